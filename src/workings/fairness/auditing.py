"""`audit`: how a model's predictions, or anyone's, fall on each group."""

from typing import Any

import numpy as np

from workings.base.estimator import class_positions
from workings.base.members import task_of
from workings.base.parameters import whole
from workings.evaluation.cross_validation import Evaluation
from workings.evaluation.measuring import with_shared_classes
from workings.fairness.criteria import find_positive
from workings.fairness.groups import COLUMNS, select_columns, sensitive_positions
from workings.fairness.result import Audit
from workings.notices import listed
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table
from workings.table.schema import Schema, label_key
from workings.table.sources import open_source
from workings.table.target import Target, one_column, read_target
from workings.table.training import TrainingData, supervised


def _columns_at(X: Any, positions: list[int]) -> Encoded:
    """Only these are encoded, since the others are not needed until the proxy check."""
    source = open_source(X)
    whole_schema = Schema(source.shape[1], source.names)
    return _as_table({whole_schema.name(at): _dense(source, at) for at in positions})


def _dense(source: Any, position: int) -> Any:
    is_sparse = hasattr(source.table, "toarray")
    return source.table[:, [position]].toarray()[:, 0] if is_sparse else source.column(position)


def _as_table(columns: dict[str, Any]) -> Encoded:
    parts = []
    for name, column in columns.items():
        is_series = hasattr(column, "to_frame")
        parts.append(learn_table(column.to_frame(name) if is_series else column[:, None]))
    special = {at: part.schema[0] for at, part in enumerate(parts) if part.schema.special}
    schema = Schema(len(parts), tuple(columns), special)
    return Encoded(schema, parts[0].n_rows, [part.column(0) for part in parts])


def _sensitive_table(X: Any, sensitive: Any, n_rows: int) -> Encoded:
    if isinstance(sensitive, list | tuple) and any(hasattr(one, "to_frame") for one in sensitive):
        raise ValueError("Give several sensitive columns as a table, or by their names.")
    # A list as long as the table is taken to be the groups themselves, unless it names columns.
    is_long = isinstance(sensitive, list | tuple) and len(sensitive) == n_rows
    if COLUMNS.accepts(sensitive) and not (is_long and (X is None or n_rows > 4)):
        if X is None:
            raise ValueError("sensitive names columns of X, but X is None.")
        source = open_source(X)
        return _columns_at(X, sensitive_positions(sensitive, Schema(source.shape[1], source.names)))
    if isinstance(sensitive, dict) or np.ndim(sensitive) == 2:
        width = open_source(sensitive).shape[1]
        return _columns_at(sensitive, sensitive_positions(list(range(width)), Schema(width)))
    if np.ndim(sensitive) != 1:
        raise ValueError(
            f"sensitive must be {COLUMNS.description}, or a column or table, not {sensitive!r}."
        )
    column = one_column(sensitive)
    name = getattr(column, "name", None)
    return _as_table({"group" if name in (None, "") else str(name): column})


def _predictions(model: Any, X: Any) -> Any:
    if not hasattr(model, "predict"):
        return model
    if hasattr(model, "__sklearn_tags__") and task_of(model) != "classification":
        raise ValueError(f"An audit is of classes, but {type(model).__name__} predicts amounts.")
    if X is None:
        raise ValueError("To audit a model, give it the table X to predict.")
    return model.predict(X)


def _read_classes(column: Any, what: str) -> Target:
    if (shape := tuple(getattr(column, "shape", ())))[1:] > (1,):
        raise ValueError(f"An audit is of classes, one a row, but {what} have the shape {shape}.")
    if read_target(column, None).classes is None and (np.asarray(column, float) % 1 > 0).any():
        raise ValueError(f"An audit is of classes, but {what} are amounts or probabilities.")
    return read_target(column, "classification")


def _check_labels(truth: Target, guessed: Target) -> None:
    """A prediction that is spelled another way would silently count as a class of its own."""
    own, other = (np.asarray(one.classes).tolist() for one in (truth, guessed))
    is_new = class_positions(guessed.classes, truth.classes) < 0
    keys = {label_key(str(label)) for label in own}
    is_respelled = any(label_key(str(other[at])) in keys for at in np.flatnonzero(is_new))
    if is_respelled or (is_new.all() and len(own) > 1):
        raise ValueError(
            f"The true labels are {listed(own)}, but the predictions are {listed(other)}."
        )


def audit(
    model: Any,
    X: Any,
    y: Any,
    sensitive: Any,
    *,
    positive: Any = None,
    sample_weight: Any = None,
    random_state: int = 0,
) -> Audit:
    """Compare how each group is treated, with intervals, and look for proxies of the groups.

    Parameters
    ----------
    model : fitted classifier, or column of predicted classes
    X : table, or None
        Rows that the model was not fitted on. With a column of predictions it serves only the
        proxy check, and may be None.
    y : column
        The true classes. Rows that lack one are left out.
    sensitive : name, position, list of them, column or table
        Columns of `X`, or the groups themselves. Several are audited singly and together. A
        column with over 20 different numbers is cut at its quartiles.
    positive : label, optional
        By default 1, true or yes, or else the rarer of two classes. Of more, it must be given.
    sample_weight : column, optional
    random_state : int, default=0
        Seeds the proxy check. Nothing else is random.

    Examples
    --------
    >>> import workings as wk
    >>> hired, predicted = ["Yes", "No", "Yes", "No"], ["Yes", "Yes", "Yes", "No"]
    >>> found = wk.audit(predicted, None, hired, ["a", "a", "b", "b"])
    >>> found.positive, found.gap("demographic_parity"), found.gap("equal_opportunity")
    ('Yes', 0.5, 0.0)
    """
    whole(0).check("random_state", random_state)
    if y is None:
        raise ValueError("An audit needs y, the true classes, to measure the errors.")
    truth = _read_classes(y, "the true values")
    guessed, n_rows = _read_classes(_predictions(model, X), "the predictions"), len(truth.values)
    table = _sensitive_table(X, sensitive, n_rows)
    lengths = {"predictions": len(guessed.values), "rows of groups": table.n_rows}
    for what, length in (
        lengths | ({} if X is None else {"rows": open_source(X).shape[0]})
    ).items():
        if length != n_rows:
            raise ValueError(f"There are {n_rows:,} true classes, but {length:,} {what}.")
    data = supervised(table, y, sample_weight, "classification")
    guessed = guessed.take(data.given_positions)
    if len(lacking := data.row_numbers[~guessed.is_labelled]):
        raise ValueError(
            f"Every row that has a target needs a prediction, but {len(lacking):,} of them "
            f"lack one, starting at row {lacking[0]:,}."
        )
    _check_labels(truth, guessed)
    truth, guessed = with_shared_classes(data.target, guessed)
    chosen = find_positive(truth, positive)
    shared = TrainingData(data.table, truth, data.weights, data.n_given, data.kept)
    return Audit(shared, guessed.values, chosen, X, random_state)


def audit_out_of_fold(evaluation: Evaluation, sensitive: Any, positive: int, X: Any) -> Audit:
    """Of what each row was predicted to be by a model that had not seen it."""
    trial, answers = evaluation.trial, evaluation.estimate.answers
    # With repeats, a row is tested many times, but it is still only one row's worth of evidence.
    rows, firsts = np.unique(answers.rows, return_index=True)
    data, schema = trial.data.take(rows), trial.data.table.schema
    table = select_columns(data.table, sensitive_positions(sensitive, schema))
    tested = TrainingData(
        table, data.target, data.weights, trial.data.n_given, trial.data.given(rows)
    )
    seed = trial.plan.random_state or 0
    return Audit(tested, answers.predictions[firsts], positive, X, seed, trial.folds.description)
