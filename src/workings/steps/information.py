"""The arithmetic of entropy, which trees, bins and the scores of columns all show."""

from collections.abc import Sequence
from typing import Any

from workings.steps.expressions import Expression, Ratio, call, chain, write_count

MOST_TERMS = 8


def entropy_of(counts: Sequence[float], total: float) -> Expression:
    """−Σ p·log₂ p, for counts above 0."""
    first, *rest = (Ratio(count, total) * call("log2", Ratio(count, total)) for count in counts)
    return chain("-", [-first, *rest])


def average_of(counts: Any, values: Any) -> Expression:
    """Each value times its share of the counts."""
    total = sum(counts)
    return chain("+", (Ratio(n, total) * value for n, value in zip(counts, values, strict=True)))


def counts_in_words(counts: Sequence[float], labels: Sequence[str]) -> str:
    """Such as 9 yes, 5 no. Only the first few need a label."""
    pairs = zip(counts[:MOST_TERMS], labels, strict=False)
    more = len(counts) - MOST_TERMS
    words = [f"{write_count(count)} {label}" for count, label in pairs]
    return ", ".join(words + [f"… {more:,} more classes"] * (more > 0))
