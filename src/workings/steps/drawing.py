"""Figures drawn by Matplotlib. Each series has a colour, a dash and a shape, for print too."""

import io
import itertools
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import figure as canvas
from matplotlib import ticker

from workings.steps.blocks import printable
from workings.steps.figures import Axis, Bars, Figure, Guide, Heat, Histogram, Line, Mark, Points

_WIDTH, _HEIGHT, _NAME_HEIGHT = 4.6, 3.2, 0.23  # In inches.
_LONGEST_NAME, _MOST_MARKED, _GREY = 24, 15, "#666666"


class _Style(NamedTuple):
    colour: str
    dashes: Any
    shape: str


# Okabe and Ito's colours, which colour-blind readers can tell apart.
_STYLES = (
    _Style("#0072b2", "-", "o"),
    _Style("#d55e00", (0, (5, 1.5)), "s"),
    _Style("#009e73", (0, (1, 1)), "^"),
    _Style("#cc79a7", "-.", "D"),
    _Style("#e69f00", (0, (3, 1, 1, 1, 1, 1)), "v"),
    _Style("#56b4e9", (0, (8, 2)), "P"),
    _Style("#000000", (0, (2, 3)), "X"),
)


def _literal(text: str) -> str:
    return printable(text).replace("$", r"\$")  # Between dollars, it would be typeset.


def _name(text: str) -> str:
    return _literal(text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…")


def _draw_bars(axes: Any, bars: Bars, style: _Style, place: int, n_groups: int) -> Any:
    values = np.asarray(bars.values, float)
    rows = np.arange(len(values)) + 0.75 * (place - (n_groups - 1) / 2) / n_groups
    if bars.low is not None:
        axes.hlines(rows, bars.low, bars.high, style.colour if bars.as_dots else "black", zorder=3)
    if bars.as_dots:
        return axes.plot(values, rows, style.shape, color=style.colour, markersize=5)[0]
    return axes.barh(rows, values, 0.75 / n_groups, color=style.colour)


def _draw_heat(axes: Any, heat: Heat) -> None:
    values = np.asarray(heat.values, float)
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    reach = np.abs(known).max() or 1
    low, high = (-reach, reach) if heat.is_signed else (known.min(), known.max())
    colours = matplotlib.colormaps["PuOr_r" if heat.is_signed else "Blues"]
    colours = colours.with_extremes(bad="#bbbbbb")
    mesh = axes.pcolormesh(values, cmap=colours, vmin=low, vmax=high, shading="flat")
    mesh.set_transform(matplotlib.transforms.Affine2D().translate(-0.5, -0.5) + axes.transData)
    axes.set(xlim=(-0.5, values.shape[1] - 0.5), ylim=(len(values) - 0.5, -0.5))
    size = min(9, 70 / values.shape[1] + 1)
    for row, texts in enumerate(heat.texts or ()):
        for column, text in enumerate(texts):
            is_dark = sum(mesh.to_rgba(values[row, column])[:3]) < 1.4
            ink = "white" if is_dark and np.isfinite(values[row, column]) else "black"
            axes.text(column, row, _literal(text), ha="center", va="center", size=size, color=ink)


def _draw_mark(axes: Any, mark: Line | Points | Histogram | Guide, style: _Style) -> Any:
    match mark:
        case Line(is_guide=True):
            return axes.plot(mark.x, mark.y, "--", color=_GREY, linewidth=1)[0]
        case Line():
            if mark.low is not None:
                axes.fill_between(mark.x, mark.low, mark.high, color=style.colour, alpha=0.15, lw=0)
            shape = style.shape if np.size(mark.x) <= _MOST_MARKED else None
            options = {"linestyle": style.dashes, "marker": shape, "markersize": 4}
            return axes.plot(mark.x, mark.y, color=style.colour, **options)[0]
        case Points():
            for text, *place in zip(mark.texts or (), np.ravel(mark.x), np.ravel(mark.y)):  # noqa: B905
                axes.annotate(_name(text), place, (5, 4), textcoords="offset points", size=8)
            options = {"markersize": 6} if np.size(mark.x) <= 60 else {"ms": 3, "alpha": 0.4}
            return axes.plot(mark.x, mark.y, style.shape, color=style.colour, mew=0, **options)[0]
        case Histogram():
            return axes.stairs(mark.counts, mark.edges, fill=True, color=style.colour, alpha=0.8)
        case Guide():
            across, at = (axes.axhline, mark.y) if mark.x is None else (axes.axvline, mark.x)
            return across(at, color=_GREY, linestyle="--", linewidth=1)


def _tick(value: float, _: object) -> str:
    return (f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:z.6g}").replace("-", "−")


def _set_axis(axes: Any, which: str, axis: Axis) -> None:
    own = getattr(axes, f"{which}axis")
    own.set_label_text(_literal(axis.label), size=9)
    if axis.names is not None:
        names = list(map(_name, axis.names))
        is_crowded = which == "x" and len(names) * max(map(len, names), default=0) > 40
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        own.set_ticks(range(len(names)), names, **slant)
        ends = (-0.5, len(names) - 0.5)
        axes.set(**{f"{which}lim": ends if which == "x" else ends[::-1]})
        return
    if axis.is_log:
        axes.set(**{f"{which}scale": "log"})
        own.set_major_locator(ticker.LogLocator(subs=(1,) if _decades(own) > 2.5 else (1, 2, 5)))
        own.set_minor_locator(ticker.NullLocator())
    elif own.get_major_locator().__class__ is ticker.AutoLocator:
        own.get_major_locator().set_params(nbins=5)
    if axis.limits is not None:
        axes.set(**{f"{which}lim": axis.limits})
    own.set_major_formatter(ticker.PercentFormatter(1) if axis.is_share else _tick)
    own.grid(color="#e6e6e6")


def _decades(axis: Any) -> float:
    return float(np.ptp(np.log10(axis.get_view_interval())))


def _is_guide(mark: Mark) -> bool:
    return isinstance(mark, Guide) or getattr(mark, "is_guide", False)


def draw(figure: Figure, axes: Any) -> None:
    styles, places, legend = itertools.cycle(_STYLES), itertools.count(), []
    n_groups = sum(isinstance(mark, Bars) for mark in figure.marks)
    for mark in figure.marks:
        if isinstance(mark, Heat):
            _draw_heat(axes, mark)
            continue
        style = _STYLES[0] if _is_guide(mark) else next(styles)
        if isinstance(mark, Bars):
            drawn = _draw_bars(axes, mark, style, next(places), n_groups)
        else:
            drawn = _draw_mark(axes, mark, style)
        if mark.label:
            legend.append((drawn, _name(mark.label)))
    _set_axis(axes, "x", figure.x)
    _set_axis(axes, "y", figure.y)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    if legend:
        above = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 3, "borderaxespad": 0}
        options = {"fontsize": 8, "framealpha": 0.85, "edgecolor": "none"} | (
            above if n_groups else {}
        )
        axes.legend(*zip(*legend, strict=True), **options)


def _height(figure: Figure) -> float:
    if figure.y.names is None:
        return _HEIGHT / (1 + figure.is_short)
    n_groups = max(sum(isinstance(mark, Bars) for mark in figure.marks), 1)
    is_grid = any(isinstance(mark, Heat) for mark in figure.marks)
    rows = len(figure.y.names) * _NAME_HEIGHT * n_groups**0.6
    return min(max(rows + 0.8, _HEIGHT if is_grid else 1.5), 9)


def as_svg(figure: Figure) -> str:
    """An element for a page. Its text stays text, in the reader's own font."""
    page = canvas.Figure((_WIDTH, _height(figure)), layout="constrained")
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": figure.title, "text.usetex": False}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(figure, page.add_subplot())
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        page.savefig(svg := io.StringIO(), format="svg", metadata=no_metadata)
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def plot(figures: Sequence[Figure]) -> Any:
    """Draw them side by side with pyplot. As in pandas, the result is the axes."""
    from matplotlib import pyplot

    n_across = min(len(figures), 2)
    n_down = -(-len(figures) // n_across)
    size = (_WIDTH * n_across, (max(map(_height, figures)) + 0.3) * n_down)
    page = pyplot.figure(figsize=size, layout="constrained")
    for place, figure in enumerate(figures, 1):
        draw(figure, page.add_subplot(n_down, n_across, place))
        page.axes[-1].set_title(_literal(figure.title), size=10, weight="bold", loc="left", pad=18)
    return page.axes[0] if len(figures) == 1 else page.axes
