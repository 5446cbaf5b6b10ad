"""Whether a model has more to learn than its rows can teach."""

from typing import Any

import numpy as np

from workings.notices import counted

_ROWS_FOR_EACH = 10


def count_parameters(model: Any) -> int | None:
    """Weights, probabilities or leaves. None for a kind of model whose size says little."""
    model = getattr(model, "foreign", model)
    model = model[-1] if hasattr(model, "steps") else model
    if hasattr(model, "coefs_"):
        return sum(map(np.size, [*model.coefs_, *model.intercepts_]))
    if hasattr(model, "coef_"):
        return np.size(model.coef_) + np.size(getattr(model, "intercept_", ()))
    if hasattr(model, "theta_"):
        tables = getattr(model, "category_count_", {}).values()
        of_levels = sum(counts.size - len(counts) for counts in tables)
        return 2 * int(np.isfinite(model.theta_).sum()) + of_levels + len(model.classes_) - 1
    return int(model.get_n_leaves()) if hasattr(model, "get_n_leaves") else None


def rows_per_parameter(model: Any, n_rows: int) -> float | None:
    count = count_parameters(model)
    return n_rows / count if count else None


def scarcity_notice(rows_for_each: float | None) -> str | None:
    if rows_for_each is None or rows_for_each >= _ROWS_FOR_EACH:
        return None
    rows = counted(max(np.floor(rows_for_each * 100) / 100, 0.01), "training row")
    return f"The model has only {rows} for each parameter. With fewer than ten, it can fit noise."
