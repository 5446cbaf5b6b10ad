"""Dot products between a panel and a run of source rows, a strip for each source.

Each has the two rows' offsets added to it. These are 0, or for the radial kernel −½‖x‖², since
x·z − ½‖x‖² − ½‖z‖² = −½‖x − z‖². Sums go in column order, whichever rows share the panel.
"""

from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.instructions import element, fma
from workings.engines.simd import splat
from workings.engines.singles import add_singles, fma_singles
from workings.engines.svm.panels import WIDTH, Pairing, Strip, add_multiple, load_strip, store_strip

SOURCES_AT_ONCE = 6  # Their 12 vectors of sums, and the operands, fill 16 registers.


@inline
def _add_product(total: Strip, factor: float, strip: Strip, in_singles: bool) -> Strip:
    if not in_singles:
        return add_multiple(total, factor, strip)
    factors = splat(factor)
    return fma_singles(factors, strip[0], total[0]), fma_singles(factors, strip[1], total[1])


@inline
def _finish(
    out: Array, at: int, dot: Strip, offset: float, others: Strip, in_singles: bool
) -> None:
    low, high = (add_singles(dot[0]), add_singles(dot[1])) if in_singles else dot
    own = splat(offset)
    store_strip(out, at * WIDTH, (low + (own + others[0]), high + (own + others[1])))


@inline
def _dense_dots(pairing: Pairing, first: int, stop: int, in_singles: bool) -> None:
    """The last source pads the last six."""
    cells, width, picks = pairing.sources.values, pairing.sources.n_columns, pairing.source_picks
    panel, offsets, out, last = pairing.panel, pairing.source_offsets, pairing.values, stop - 1
    for source in range(first, stop, SOURCES_AT_ONCE):
        row0 = picks[unsigned(source)]
        row1 = picks[unsigned(min(source + 1, last))]
        row2 = picks[unsigned(min(source + 2, last))]
        row3 = picks[unsigned(min(source + 3, last))]
        row4 = picks[unsigned(min(source + 4, last))]
        row5 = picks[unsigned(min(source + 5, last))]
        dot0 = dot1 = dot2 = dot3 = dot4 = dot5 = (splat(0.0), splat(0.0))
        for column in range(width):
            strip = load_strip(panel, column * WIDTH)
            dot0 = _add_product(dot0, element(cells, row0 * width + column), strip, in_singles)
            dot1 = _add_product(dot1, element(cells, row1 * width + column), strip, in_singles)
            dot2 = _add_product(dot2, element(cells, row2 * width + column), strip, in_singles)
            dot3 = _add_product(dot3, element(cells, row3 * width + column), strip, in_singles)
            dot4 = _add_product(dot4, element(cells, row4 * width + column), strip, in_singles)
            dot5 = _add_product(dot5, element(cells, row5 * width + column), strip, in_singles)
        at, others = source - first, load_strip(pairing.panel_offsets, 0)
        _finish(out, at, dot0, element(offsets, row0), others, in_singles)
        _finish(out, at + 1, dot1, element(offsets, row1), others, in_singles)
        _finish(out, at + 2, dot2, element(offsets, row2), others, in_singles)
        _finish(out, at + 3, dot3, element(offsets, row3), others, in_singles)
        _finish(out, at + 4, dot4, element(offsets, row4), others, in_singles)
        _finish(out, at + 5, dot5, element(offsets, row5), others, in_singles)


@subroutine
def dense_dots(pairing: Pairing, first: int, stop: int) -> None:
    _dense_dots(pairing, first, stop, False)


@subroutine
def single_precision_dots(pairing: Pairing, first: int, stop: int) -> None:
    """Each cell holds two columns as singles, so this takes half the time."""
    _dense_dots(pairing, first, stop, True)


@subroutine
def sparse_dots(pairing: Pairing, first: int, stop: int) -> None:
    cells, starts, columns = pairing.sources.values, pairing.sources.starts, pairing.sources.columns
    panel, strip_of, others = pairing.panel, pairing.strip_of, load_strip(pairing.panel_offsets, 0)
    picks, offsets, out = pairing.source_picks, pairing.source_offsets, pairing.values
    for source in range(first, stop):
        row, dot = picks[unsigned(source)], (splat(0.0), splat(0.0))
        for cell in range(starts[unsigned(row)], starts[unsigned(row + 1)]):
            strip = load_strip(panel, strip_of[unsigned(columns[unsigned(cell)])] * WIDTH)
            dot = add_multiple(dot, element(cells, cell), strip)
        _finish(out, source - first, dot, element(offsets, row), others, False)


@subroutine
def dense_differences(pairing: Pairing, first: int, stop: int) -> None:
    """−½‖x − z‖² from the differences themselves, which is slower but loses no digits."""
    cells, width, panel = pairing.sources.values, pairing.sources.n_columns, pairing.panel
    for source in range(first, stop):
        start = pairing.source_picks[source] * width
        low = high = splat(0.0)
        for column in range(width):
            strip, value = load_strip(panel, column * WIDTH), splat(element(cells, start + column))
            low = fma(strip[0] - value, strip[0] - value, low)
            high = fma(strip[1] - value, strip[1] - value, high)
        half = splat(-0.5)
        store_strip(pairing.values, (source - first) * WIDTH, (low * half, high * half))
