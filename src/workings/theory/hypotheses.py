"""How many hypotheses a space holds."""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from workings.base.parameters import Rule, one_of, whole
from workings.steps.blocks import Block, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, chain
from workings.steps.notation import Notation
from workings.steps.working import Working
from workings.table.encoding import learn_table
from workings.theory.arguments import is_flat, is_list, refuse_unused
from workings.theory.counts import LARGEST_FLOAT, Count, HugeCount, natural_log, precisely

_MOST_EXACT_BITS = 2**21
_MOST_SHOWN = 12
_SIZE = Rule("a whole number from 0 to 10^12", lambda v: whole(0).accepts(v) and v <= 10**12)
_SPACES = {
    "conjunctions": "A conjunction requires one value of an attribute, or ignores the attribute. "
    "So one with v values gives v + 1 choices: for a binary one, true, false or ignored. The rule "
    "that accepts nothing is not counted.",
    "positive_conjunctions": "A conjunction of positive literals requires an attribute to be true, "
    "or ignores it. So each gives 2 choices.",
    "truth_tables": "A truth table has a row for each combination of the attributes' values, and "
    "gives each row either of 2 classes.",
    "trees": "A full tree of depth k has 2^k − 1 splits, each on any attribute, and 2^k leaves, "
    "each of either class. Trees that give the same function are counted separately.",
}


class _Power(NamedTuple):
    base: int
    exponent: Decimal
    written_exponent: Expression


def hypothesis_count(
    attributes: Any, space: str = "conjunctions", *, depth: int | None = None
) -> Count | HugeCount:
    """The number of two-class hypotheses of one kind.

    Parameters
    ----------
    attributes : int, list of int, or table
        How many binary attributes there are, or how many values each attribute has, or a table
        whose columns' distinct values are counted.
    space : {"conjunctions", "positive_conjunctions", "truth_tables", "trees"}
        Over m binary attributes these number 3^m, 2^m, 2^(2^m) and m^(2^depth − 1)·2^(2^depth).
    depth : int, optional
        For "trees" only.

    Returns
    -------
    An exact int with a `working` or, past 2^21 bits, a `HugeCount`, which still prints, compares
    and can be given to `pac_sample_size`.

    Examples
    --------
    >>> import workings as wk
    >>> wk.hypothesis_count(10), wk.hypothesis_count(4, "truth_tables")
    (59049, 65536)
    >>> wk.hypothesis_count(100, "truth_tables")
    about 10^(3.816e+29)
    """
    one_of(*_SPACES).check("space", space)
    if space == "trees":
        _SIZE.check("depth", depth)
    else:
        refuse_unused("only trees have one", depth=depth)
    sizes, steps = _read_attributes(attributes)
    if space in ("positive_conjunctions", "trees") and (others := sizes.keys() - {2}):
        raise ValueError(
            f"{space!r} are counted over binary attributes, but one has {min(others):,} values."
        )
    if depth and not sizes:
        raise ValueError("A tree needs at least one attribute to split on.")
    with precisely():
        powers = _powers(space, sizes, int(depth or 0))
        ln = sum((power.exponent * natural_log(power.base) for power in powers), Decimal(0))
        bits = ln / natural_log(2)
    count: Count | HugeCount = HugeCount(ln)
    if bits < _MOST_EXACT_BITS + 1:
        count = Count(math.prod(power.base ** int(power.exponent) for power in powers))
    is_long = len(sizes) > _MOST_SHOWN
    total = Text(f"H is {count!r}.") if is_long else _product(powers, count)
    steps.append(Step("Count", [Text(_SPACES[space]), total, _bits(bits)]))
    what = space.replace("_", " ") + (f" of depth {depth:,}" if space == "trees" else "")
    kind = "binary attribute" if sizes.keys() == {2} else "attribute"
    title = f"Hypotheses: {what} over {sizes.total():,} {kind}{'s' * (sizes.total() != 1)}"
    return count.with_working(Working(title, [], steps))


def _read_attributes(attributes: Any) -> tuple[Counter[int], list[Step]]:
    """How many attributes have each number of values."""
    if not is_list(attributes):
        _SIZE.check("attributes", attributes)
        return +Counter({2: int(attributes)}), []
    if is_flat(attributes):
        for size in attributes:
            whole(1).check("Each attribute's number of values", size)
        return Counter(map(int, attributes)), []
    table = learn_table(attributes)
    if table.is_sparse:
        raise TypeError("hypothesis_count does not take sparse input. Use X.toarray().")
    columns = map(table.column, range(table.schema.n_columns))
    sizes = [max(len(np.unique(values[values == values])), 1) for values in columns]
    rows: list[Any] = [
        [table.schema.name(at), Number(n)] for at, n in enumerate(sizes[:_MOST_SHOWN])
    ]
    blocks = [Table(["attribute", "values"], rows), *left_out(len(sizes), len(rows), "attributes")]
    return Counter(sizes), [Step("Distinct values", blocks)]


def _powers(space: str, sizes: Counter[int], depth: int) -> list[_Power]:
    """The count, as a product of powers."""
    if space == "truth_tables":
        n_rows = math.prod((Decimal(size) ** n for size, n in sizes.items()), start=Decimal(1))
        written = chain("*", (_raised(size, Number(n)) for size, n in sizes.items()))
        return [_Power(2, n_rows, written)]
    if space == "trees":
        n_leaves, written = Decimal(2) ** depth, Number(2) ** depth
        splits = [_Power(sizes.total(), n_leaves - 1, written - 1)] * (sizes.total() > 1)
        return [*splits, _Power(2, n_leaves, written)]
    ignored = space == "conjunctions"
    return [_Power(size + ignored, Decimal(n), Number(n)) for size, n in sizes.items()]


def _raised(base: int, exponent: Expression) -> Expression:
    return Number(base) if exponent == Number(1) else Number(base) ** exponent


def _product(powers: Sequence[_Power], count: Count | HugeCount) -> Block:
    product = chain("*", (_raised(power.base, power.written_exponent) for power in powers))
    if isinstance(count, Count) and count < LARGEST_FLOAT:
        return Formula("H", product, Number(int(count)))
    return Text(f"H = {Notation(3).write(product)}, which is {count!r}.")


def _bits(bits: Decimal) -> Block:
    if bits >= LARGEST_FLOAT:
        return Text(f"log₂ H = {bits:.3e}, the bits needed to name one hypothesis.")
    result = Number(float(bits))
    return Formula("log₂ H", result, result, "bits to name one hypothesis")
