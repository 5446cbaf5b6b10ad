"""The products of columns that make up a polynomial: their names, and their algebra."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array

Term = tuple[int, ...]  # The columns that are multiplied, in order, with repeats.


def count_terms(n_columns: int, degree: int) -> int:
    return math.comb(n_columns + degree, degree) - 1


def terms_of(n_columns: int, degree: int) -> list[Term]:
    return [
        term
        for size in range(1, degree + 1)
        for term in combinations_with_replacement(range(n_columns), size)
    ]


def term_name(term: Term, names: Sequence[str]) -> str:
    powers = ((column, term.count(column)) for column in dict.fromkeys(term))
    return (
        "·".join(
            names[column] + {1: "", 2: "²", 3: "³"}.get(power, f"^{power}")
            for column, power in powers
        )
        or "1"
    )


def kernel_coefficient(term: Term, degree: int, constant: float) -> float:
    """How often x(term)·z(term) occurs when (x·z + constant)^degree is multiplied out."""
    powers = [*Counter(term).values(), degree - len(term)]
    return (
        math.factorial(degree)
        // math.prod(map(math.factorial, powers))
        * float(constant) ** powers[-1]
    )


def expansion(degree: int, centres: Array, units: Array, n_others: int) -> Any:
    """The matrix from weights on products of (x − centre)/unit to weights on products of x.

    Other features follow the products, and are left as they are. The constant is last.
    """
    terms = terms_of(len(centres), degree)
    size = len(terms) + n_others + 1
    position_of = {term: position for position, term in enumerate(terms)} | {(): size - 1}
    expanded: dict[Term, dict[Term, float]] = {(): {(): 1.0}}
    cells = [(position, position, 1.0) for position in range(len(terms), size)]
    for term in terms:
        column, parts = term[-1], defaultdict[Term, float](float)
        for part, share in expanded[term[:-1]].items():
            parts[(*part, column)] += share / units[column]
            parts[part] -= share * centres[column] / units[column]
        expanded[term] = parts
        cells += [(position_of[part], position_of[term], share) for part, share in parts.items()]
    rows, columns, shares = zip(*cells, strict=True)
    return sparse.csr_array((np.array(shares), (rows, columns)), (size, size))
