"""What everything that has parameters, is fitted and can be saved has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from workings.base.parameters import Rule
from workings.engines.compiling import Array

State = Mapping[str, Array]
Facts = Mapping[str, Any]


class Model(BaseEstimator, ABC):
    """A file holds its parameters, facts, members and state, which are restored in that order.

    Each `restore_` method raises ValueError if what it is given is bad.
    """

    _rules: ClassVar[Mapping[str, Rule]]
    _read_when_predicting: ClassVar[tuple[str, ...]] = ()  # Parameters that need no new fit.

    # Saving needs these, since `set_params` may change the parameters but not the fit.
    fitted_params_: dict[str, Any]

    @abstractmethod
    def saved_state(self) -> State:
        """The fitted model's arrays of numbers."""

    @abstractmethod
    def restore_state(self, state: State) -> None: ...

    def saved_facts(self) -> Facts:
        """What is not numbers, such as names and labels, as JSON can hold it."""
        return {}

    def restore_facts(self, facts: Facts) -> None:
        return

    def saved_members(self) -> Sequence["Model"]:
        """The fitted models inside this one."""
        return ()

    def restore_members(self, members: Sequence[Any]) -> None:
        if members:
            raise ValueError(f"a {type(self).__name__} has no members")

    def _keep_parameters(self, arguments: Mapping[str, Any]) -> None:
        """For `__init__` to call with `locals()`. As scikit-learn requires, nothing is changed."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    @contextmanager
    def fitting(self) -> Iterator[None]:
        """Check the parameters, and put the attributes back as they were if the fit fails."""
        before = dict(vars(self))
        try:
            self.check_parameters()
            self.fitted_params_ = self.own_parameters
            yield
        except BaseException:
            # Half a fit would pair one table's columns with another's model.
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    def check_parameters(self) -> None:
        defaults = type(self).__init__.__kwdefaults__ or {}
        for name, rule in self._rules.items():
            value = getattr(self, name)
            if value is not defaults.get(name, rule) and not rule.accepts(value):
                raise ValueError(
                    f"The {name!r} parameter of {type(self).__name__} must be "
                    f"{rule.description}, not {value!r}."
                )

    @property
    def own_parameters(self) -> dict[str, Any]:
        """As `get_params(deep=False)` gives, without the cost of reading the signature."""
        return {name: value for name, value in vars(self).items() if name in self._rules}

    @property
    def template_parameters(self) -> dict[str, Any]:
        """What a file keeps of this model, where it is another's parameter."""
        return self.own_parameters

    @property
    def parameters_in_use(self) -> dict[str, Any]:
        live = self.fitted_params_.keys() & self._read_when_predicting
        return self.fitted_params_ | {name: getattr(self, name) for name in live}

    @property
    def _threads(self) -> int | None:
        return getattr(self, "n_jobs", None)

    def require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return "fitted_params_" in vars(self)
