"""What metrics are called, and how their figures are written."""

from workings.steps.expressions import Number

_NAMES = {
    "r2": "R²",
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "roc_auc": "ROC AUC",
    "kappa": "κ",
    "f1": "F1",
}
MEANINGS = {
    "roc_auc": "ROC AUC is how often a row of the class sought outranks one of the other.",
    "average_precision": "That is the mean precision at the rank of each row of the class sought.",
    "f1_macro": "That weighs misses against false alarms, and counts each class alike.",
    "r2": "R² is the share of the target's variance that is explained.",
}


def metric_name(name: str) -> str:
    kind, _, average = name.partition("_")
    if average in ("macro", "micro", "weighted"):
        return f"{average} {_NAMES.get(kind, kind)}"
    return _NAMES.get(name, name.replace("_", " "))


def written(value: float, beside: float = 0) -> str:
    """Four decimals for a rate, and five digits for an amount or for the larger one `beside` it."""
    if value != value:
        return "undefined"
    size = max(abs(value), abs(beside))
    if size < 1e-12 or 1e-3 <= size < 100:
        form = "z.4f"
    else:
        form = "z,.2f" if 100 <= size < 1e4 else "z,.0f" if 1e4 <= size < 1e12 else ".4e"
    return format(value, form).replace("-", "−")


def figure(value: float, beside: float = 0) -> Number:
    return Number(value, symbol=written(value, beside))


def count(value: float) -> Number:
    return Number(value, symbol=f"{value:,.2f}".removesuffix(".00"))


def interval_text(low: float, high: float, beside: float = 0) -> str:
    return " to ".join(written(end, max(abs(beside), high - low)) for end in (low, high)) * (
        low == low
    )
