"""`summary()`: a linear model's coefficients in the original units, and how sure they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from workings.base.parameters import number
from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.shown import Shown
from workings.steps.working import Working
from workings.table.schema import Kind

if TYPE_CHECKING:
    import polars as pl

NO_ERROR = -1.0  # For a coefficient that the rows do not determine.
_MOST_TERMS_PRINTED = 60
_DAY = 86_400  # Dates are in seconds, of which one changes next to nothing.
_HEADINGS = {
    "std_error": "std. error",
    "p_value": "p",
    "odds_ratio": "odds ratio",
    "odds_low": "from",
    "odds_high": "to",
    "low": "from",
    "high": "to",
}


@dataclass(frozen=True, repr=False)
class Summary(Shown):
    """It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each term: `term`, `coefficient`, `std_error`, `low`, `high` and `p_value`, null
        where not valid. Logistic regression adds `odds_ratio`, `odds_low` and `odds_high`. With
        more than two classes there is also `class`.
    notes : list of str
    """

    title: str
    table: "pl.DataFrame"
    notes: Sequence[str]

    def document(self) -> Working:
        shown = [c.head(_MOST_TERMS_PRINTED) for c in self.table if c.null_count() < len(c)]
        if self.table.get_column("odds_low", default=self.table["low"].clear()).count():
            shown = [column for column in shown if column.name not in ("low", "high")]
        rows = list(zip(*([_cell(value, c.name) for value in c] for c in shown), strict=True))
        header = [_HEADINGS.get(column.name, column.name) for column in shown]
        blocks: list[Block] = [Table(header, rows), *left_out(len(self.table), len(rows), "terms")]
        return Working(self.title, [], [Step("Coefficients", [*blocks, *map(Text, self.notes)])])


def _cell(value: Any, name: str) -> Cell:
    if value is None or isinstance(value, str):
        return value or ""
    if name == "p_value":
        return Number(value, symbol="<0.001" if value < 0.001 else f"{value:.3f}")
    return Number(
        value, symbol=format(value, ",.0f" if 1e4 <= abs(value) < 1e9 else ".4g").replace("-", "−")
    )


def standard_errors(root: Array, null_space: Array, units: Array, origin: Array) -> Array:
    """Of the coefficients in their original units, and last of the intercept.

    Rows of `root` and `null_space` are the scaled weights and then the score at the origin. The
    covariance is root·rootᵀ, and adding a column of `null_space` changes no fitted value.
    """
    lever = np.ones(len(root))
    lever[:-1] = -origin / units
    errors, of_intercept = np.sqrt(np.einsum("ij,ij->i", root, root)), lever @ root
    errors[:-1] /= units
    errors[-1] = np.sqrt(of_intercept @ of_intercept)
    if null_space.size:
        errors[:-1][null_space[:-1].any(axis=1)] = NO_ERROR
        if (np.abs(lever @ null_space) > 1e-7 * np.abs(lever) @ np.abs(null_space)).any():
            errors[-1] = NO_ERROR
    return errors


def _intervals(
    coefficients: Array, errors: Array, freedom: float, level: float
) -> dict[str, Array]:
    """By Student's t or, with infinite degrees of freedom, by the normal."""
    half = special.stdtrit(freedom, (1 + level) / 2) * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        p_values = 2 * special.stdtr(freedom, -np.abs(coefficients / errors))
    return {
        "std_error": errors,
        "low": coefficients - half,
        "high": coefficients + half,
        "p_value": p_values,
    }


def summarise(
    model: Any, names: Sequence[str], weights: Array, intercepts: Array, level: float
) -> Summary:
    """`model._errors` has a row for each output that is reported, or none."""
    import polars as pl

    if not number(0, 1, "()").accepts(level):
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    gives_odds = hasattr(model, "predict_proba")
    classes = getattr(model, "classes_", ())
    values = np.column_stack([weights, intercepts])
    if gives_odds and len(classes) > 2:
        values = values[1:] - values[0]
    errors = getattr(model, "_errors", np.empty(0))
    errors = errors.reshape(values.shape) if errors.size else np.full(values.shape, np.nan)
    has_intercept = model.fitted_params_["fit_intercept"]
    order = [len(names)] * has_intercept + list(range(len(names)))
    terms = np.array([*names, "intercept"], object)[order]
    dates = [model.schema_.name(p) for p, c in model.schema_.special.items() if c.kind == Kind.TIME]
    per = np.array([_DAY if term in dates else 1 for term in terms]) if dates else 1
    terms = np.array([f"{term}, per day" if term in dates else term for term in terms])
    values, errors = (
        (values[:, order] * per).ravel(),
        np.maximum(errors[:, order] * per, NO_ERROR).ravel(),
    )

    columns: dict[str, Any] = {}
    if len(classes) > 2:
        columns["class"] = [str(label) for label in classes[gives_odds:] for _ in order]
    columns |= {"term": terms.tolist() * (len(values) // max(len(order), 1)), "coefficient": values}
    freedom = getattr(model, "_freedom", np.inf)
    columns |= _intervals(values, np.where(errors == NO_ERROR, np.nan, errors), freedom, level)
    if gives_odds:
        with np.errstate(over="ignore"):
            columns |= {
                f"odds_{end}": np.exp(columns[key])
                for end, key in (("ratio", "coefficient"), ("low", "low"), ("high", "high"))
            }
    notes = _notes(model, errors, level)
    return Summary(
        f"{type(model).__name__} for {model.target_name_}",
        pl.DataFrame(columns).fill_nan(None),
        notes,
    )


def _notes(model: Any, errors: Array, level: float) -> list[str]:
    design, notes = model.design_, list(model._summary_notes())
    firsts = [
        f"{design.schema.name(group.column)} = {design.schema[group.column].levels[0]}"
        for group in design.indicators
        if group.is_nominal and group.feature_of[0] < 0
    ]
    if firsts:
        notes.append(
            f"Levels are measured against {'; '.join(firsts[:8])}{'; …' * (len(firsts) > 8)}."
        )
    if (errors >= 0).any():
        notes.append(f"Intervals are {100 * level:g}%, and assume independent rows.")
    if n_unknown := int((errors == NO_ERROR).sum()):
        notes.append(
            f"No standard error for {counted(n_unknown, 'term')} that other terms can stand in for "
            "exactly. Other values would fit as well."
        )
    return notes
