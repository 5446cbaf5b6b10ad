"""Ensembles whose members are given as a list of (name, estimator) pairs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Bunch

from workings.base.members import CLASSIFIER, REGRESSOR
from workings.base.parameters import Rule
from workings.engines.compiling import Array
from workings.ensembles.ensemble import Ensemble
from workings.ensembles.members import checked
from workings.notices import listed
from workings.table.naming import input_names

DROP = "drop"


def _are_pairs(value: object) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        for pair in value
    )


PAIRS = Rule("a list of (name, estimator) pairs", _are_pairs)


def is_dropped(model: object) -> bool:
    return isinstance(model, str) and model == DROP


class NamedEnsemble(TransformerMixin, Ensemble):
    """A member is a parameter too, by its name, and so are its own, as `name__parameter`."""

    estimators: Any

    @property
    def _pairs(self) -> Sequence[Any]:
        return self.estimators if _are_pairs(self.estimators) else ()

    @property
    def _templates(self) -> list[Any]:
        return [model for _, model in self._pairs if not is_dropped(model)]

    @property
    def member_names(self) -> list[str]:
        """Those of `estimators_`, in order."""
        return [name for name, model in self.fitted_params_["estimators"] if not is_dropped(model)]

    @property
    def named_estimators(self) -> Bunch:
        return Bunch(**dict(self._pairs))

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members by name, and "drop" for each that was dropped."""
        members = zip(self.estimators_, self.member_names, strict=True)
        fitted = {name: member for member, name in members}
        return Bunch(**dict(self.fitted_params_["estimators"]) | fitted)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        parameters: dict[str, Any] = super().get_params(deep)
        for name, model in self._pairs if deep else ():
            parameters.setdefault(name, model)
            if hasattr(model, "get_params") and not isinstance(model, type):
                parameters |= {f"{name}__{key}": item for key, item in model.get_params().items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """The list is set first, then its members, and then their parameters."""
        self.estimators = parameters.pop("estimators", self.estimators)
        if any(name in parameters for name, _ in self._pairs):
            self.estimators = [(name, parameters.pop(name, model)) for name, model in self._pairs]
        super().set_params(**parameters)
        return self

    def check_parameters(self) -> None:
        super().check_parameters()
        owner, names = type(self).__name__, Counter(name for name, _ in self._pairs)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"Two estimators of {owner} have the name {listed(repeated)}.")
        if unusable := [name for name in names if "__" in name or name in self._rules]:
            raise ValueError(
                f"An estimator's name cannot hold '__' or be a parameter of {owner}, "
                f"as {listed(unusable)} does."
            )
        kind = CLASSIFIER if self._task == "classification" else REGRESSOR
        for name, model in self._pairs:
            if not (is_dropped(model) or kind.accepts(model)):
                raise ValueError(
                    f"The estimator {name!r} of {owner} must be {kind.description} or 'drop', "
                    f"not {model!r}."
                )
        if not self._templates:
            raise ValueError(f"The estimators of {owner} must have one that is not dropped.")

    def restore_members(self, members: Sequence[Any]) -> None:
        if len(members) != len(self._templates):
            raise ValueError("its members do not match its estimators")
        self._members = [checked(member, self.schema_, self._classes) for member in members]

    def _output_names(self, widths: Sequence[int], input_features: Any) -> tuple[list[str], Array]:
        """scikit-learn's names for the members' columns, and for those of the table."""
        return [
            f"{type(self).__name__.lower()}_{name}{slot if width > 1 else ''}"
            for name, width in zip(self.member_names, widths, strict=True)
            for slot in range(width)
        ], np.array(input_names(self.schema_, input_features), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
