"""A segmentation in figures."""

import numpy as np

from workings.segments.segmentation import Segmentation
from workings.steps.blocks import Block
from workings.steps.figures import Axis, Bars, Figure, Guide, Heat, Line, Points
from workings.table.schema import Kind

_MOST_COLUMNS, _MOST_SEGMENTS, _MOST_DRAWN, _MOST_POINTS = 12, 20, 7, 800


def _scatter(result: Segmentation) -> list[Block]:
    table, schema = result.table, result.table.schema
    position_of = {schema.name(position): position for position in range(schema.n_columns)}
    ranked = [position_of[profile.column] for profile in result.profiles]
    numbers = [position for position in ranked if schema[position].kind == Kind.CONTINUOUS][:2]
    if len(numbers) < 2 or result.k > _MOST_DRAWN:
        return []
    rows = np.random.default_rng(0).permutation(table.n_rows)[:_MOST_POINTS]
    (x, y), labels = (table.column(position)[rows] for position in numbers), result.labels[rows]
    marks = [Points(f"segment {k}", x[labels == k], y[labels == k]) for k in range(result.k)]
    caption = "The two measurements that differ most between segments."
    caption += f" These are {len(rows):,} rows, picked at random." * (len(rows) < table.n_rows)
    across, up = (Axis(schema.name(position)) for position in numbers)
    return [Figure("The rows", marks, across, up, caption)]


def of_segments(result: Segmentation) -> list[Block]:
    sizes = result.sizes[:_MOST_SEGMENTS]
    names = [f"segment {label}" for label in range(len(sizes))]
    return [*_scatter(result), Figure("Sizes", [Bars("", sizes)], Axis("rows"), Axis(names=names))]


def of_profiles(result: Segmentation) -> Figure:
    profiles, k = result.profiles[:_MOST_COLUMNS], min(result.k, _MOST_SEGMENTS)
    leans = [[own.lean for own in profile.by_segment[:k]] for profile in profiles]
    texts = [["" if abs(lean) < 0.5 else "↑" if lean > 0 else "↓" for lean in row] for row in leans]
    return Figure(
        "How each segment differs from the other rows",
        [Heat(leans, texts, is_signed=True)],
        Axis("segment", list(map(str, range(k)))),
        Axis(names=[profile.column for profile in profiles]),
        "↑ is higher, or has more of its commonest label, and ↓ is lower. Darker is further.",
    )


def of_choice(result: Segmentation) -> Figure:
    trials = sorted(result.trials)
    line = Line("", range(len(trials)), [trial.silhouette for trial in trials])
    chosen = Guide("chosen", x=[trial.k for trial in trials].index(result.k))
    counts = Axis("segments", [str(trial.k) for trial in trials])
    return Figure("Silhouette", [line, chosen], counts, Axis("silhouette"), "Higher is better.")
