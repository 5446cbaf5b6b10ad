"""Reasons from models that are not asked directly: members, and other libraries' estimators."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from workings.base.estimator import Supervised, class_positions
from workings.base.members import task_of
from workings.engines.compiling import Array
from workings.notices import counted
from workings.reasons.asking import Predicted, certain, gather_reasons
from workings.reasons.backgrounds import dense, framed_like, known_columns, picked, stacked
from workings.reasons.cells import rows_of
from workings.reasons.contributions import Contributions, Question, Unit, strongest_rivals
from workings.reasons.mixing import by_mixing
from workings.reasons.references import References, drawn_rows, reference_count
from workings.reasons.result import Reasons
from workings.table.schema import Schema


def contributions_of(member: Any, question: Question, classes: Array | None) -> Contributions:
    """A member's amount or probability, ready for `averaged`. It may know only some classes."""
    table = question.table.in_schema(member.schema_)
    if classes is None:
        return member.contributions(Question(table))
    own = class_positions(classes, member.classes_)[question.classes]
    if len(member.classes_) == 1:
        found = certain(table.n_rows, table.schema.n_columns, 1.0)
    else:
        found = member.contributions(Question(table, own.clip(0), as_probability=True))
    return found._replace(base=found.base * (own >= 0), parts=found.parts * (own >= 0)[:, None])


def class_outputs(model: Any, X: Any) -> tuple[Array, Unit]:
    """The finest that it gives, with a column for each class."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), float), Unit.PROBABILITY
    settings = model.get_params().items()
    is_by_pairs = any(key.endswith("function_shape") and value == "ovo" for key, value in settings)
    if is_by_pairs or not hasattr(model, "decision_function"):
        return (np.reshape(model.predict(X), (-1, 1)) == model.classes_) * 1.0, Unit.VOTE
    scores = np.asarray(model.decision_function(X), float)
    return scores if scores.ndim > 1 else np.column_stack([-scores, scores]) / 2, Unit.SCORE


def _predictions(model: Any, X: Any, classes: Array | None) -> Array:
    predictions = np.asarray(model.predict(X))
    if predictions.size != len(predictions):
        raise ValueError(f"Only one target can be explained, but {model!r} predicts several.")
    flat = predictions.ravel()
    return flat.astype(float) if classes is None else class_positions(flat, classes)


def _against_background(model: Any, X: Any, background: Any, label: Any) -> Reasons:
    classes = np.asarray(model.classes_) if task_of(model) == "classification" else None
    X = known_columns(model, framed_like(rows_of(X), background))
    background = known_columns(model, background)
    source, usual = dense(X), dense(background)
    (n_rows, n_columns), both = source.shape, stacked(source, usual)
    count, n_usual = reference_count(n_columns), usual.shape[0]
    predictions, of_usual = (_predictions(model, table, classes) for table in (X, background))
    outputs, unit = (None, Unit.AMOUNT) if classes is None else class_outputs(model, X)
    drawn = drawn_rows(np.empty((n_usual, 0)), of_usual, np.ones(n_usual), count)
    # What is mixed is row numbers, so that the model sees the user's own types.
    numbers = np.broadcast_to(np.arange(both.shape[0])[:, None], both.shape)
    description = f"{counted(len(set(drawn)), 'row')} of the background, on average"
    references = References(numbers[n_rows + drawn], description)

    def ask(rows: slice, asked: Array | None) -> Contributions:
        rivals = None
        if unit == Unit.SCORE and outputs is not None and asked is not None:
            rivals = strongest_rivals(outputs[rows], asked)

        def measure(mixtures: Array, owners: Array) -> Array:
            if asked is None:
                return _predictions(model, picked(both, mixtures), None)
            found, each = class_outputs(model, picked(both, mixtures))[0], np.arange(len(owners))
            return found[each, asked[owners]] - (
                0 if rivals is None else found[each, rivals[owners]]
            )

        return by_mixing(numbers[rows], references, measure, unit)._replace(rivals=rivals)

    probabilities = outputs if unit == Unit.PROBABILITY else None
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    predicted = Predicted(getattr(last, "target_name_", "y"), predictions, classes, probabilities)
    return gather_reasons(X, Schema(n_columns, source.names), predicted, label, ask)


def explain(model: Any, X: Any, *, background: Any = None, label: Any = None) -> Reasons:
    """Each row's reasons, from any fitted classifier or regressor, such as a pipeline.

    Parameters
    ----------
    model : fitted estimator
    X : table, or one row
    background : table, optional
        The rows to compare with, such as the training rows. Up to 32 are used, spread evenly over
        their predictions. A model of another library needs it. Without it, this is `model.explain`.
    label : class, optional
        The class to explain. By default, each row's prediction.

    Examples
    --------
    >>> import workings as wk
    >>> from sklearn.linear_model import LinearRegression
    >>> X = [[0, 0], [2, 0], [0, 2], [2, 2]]
    >>> model = LinearRegression().fit(X, [0, 6, 2, 8])
    >>> reasons = wk.explain(model, [[2, 0]], background=X)
    >>> reasons.base.round(6), reasons.effects.round(6)
    (array([4.]), array([[ 3., -1.]]))
    """
    task_of(model)
    check_is_fitted(model)
    if background is not None:
        return _against_background(model, X, background, label)
    if not isinstance(model, Supervised):
        raise ValueError(
            f"{type(model).__name__} keeps nothing to compare a row with. "
            "Pass some usual rows, such as the training rows, as background=."
        )
    return model.explain(X, label=label)
