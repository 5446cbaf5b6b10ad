"""The table that a stack's final model sees: the members' answers, and perhaps the columns too."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from workings.base.members import predictions_of, probabilities_of
from workings.engines.compiling import Array
from workings.ensembles.answers import decisions_of, offers
from workings.table.encoded import Encoded
from workings.table.naming import distinct_names
from workings.table.schema import Schema

_HEADINGS = {"predict_proba": "{}: P({})", "decision_function": "{}: score({})", "predict": "{}"}


def method_for(name: str, model: Any, wanted: str) -> str:
    for method in _HEADINGS if wanted == "auto" else [wanted]:
        if offers(model, method):
            return method
    raise ValueError(f"stack_method is {wanted!r}, which the estimator {name!r} does not have.")


class Stack:
    """Of two classes only the second has a column. A predicted class is its position.

    Without `is_named`, plain numbers get no names, so another library's model gets an array.
    """

    def __init__(
        self,
        names: Sequence[str],
        methods: list[str],
        given: Schema,
        classes: Array | None,
        passthrough: bool,
        is_named: bool,
    ) -> None:
        self.methods, self.passthrough, self._classes = methods, passthrough, classes
        labels = [""] if classes is None else classes[int(len(classes) == 2) :].tolist()
        by_member = [
            [
                _HEADINGS[method].format(name, label)
                for label in labels[: 1 if method == "predict" else None]
            ]
            for name, method in zip(names, methods, strict=True)
        ]
        self.widths = list(map(len, by_member))
        self.headings = [heading for own in by_member for heading in own]
        passed = range(given.n_columns if passthrough else 0)
        special = {len(self.headings) + at: given[at] for at in passed if at in given.special}
        every = distinct_names([*self.headings, *map(given.name, passed)])
        self.schema = Schema(len(every), every if is_named or special else None, special)

    def answer(self, position: int, member: Any, table: Encoded) -> Array:
        """The columns of the member in this position."""
        method, classes = self.methods[position], self._classes
        if method == "predict" or classes is None:
            return predictions_of(member, table, classes).astype(float)[:, None]
        ask = probabilities_of if method == "predict_proba" else decisions_of
        return ask(member, table, classes).reshape(table.n_rows, -1)[:, -self.widths[position] :]

    def table(self, answers: Array, given: Encoded | None) -> Encoded:
        if not np.isfinite(answers).all():
            heading = self.headings[np.isfinite(answers).all(axis=0).argmin()]
            raise ValueError(f"The final model cannot use {heading!r}, which is not always finite.")
        if given is None or not self.passthrough:
            return Encoded(self.schema, len(answers), answers, is_complete=True)
        data: Any
        if given.is_sparse:
            data = sparse.hstack([sparse.csr_matrix(answers), given.data], "csr")
        elif isinstance(given.data, list):
            data = [*np.ascontiguousarray(answers.T), *given.data]
        else:
            data = np.hstack([answers, given.data])
        return Encoded(self.schema, len(answers), data, given.is_complete)
