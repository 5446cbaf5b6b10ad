"""Columns of labels: spellings that differ only by case or padding are one label."""

from collections.abc import Sequence

import polars as pl

from workings.table.schema import label_key, tidy_label

_MOST_TIDIED_ONE_BY_ONE = 2000


def _keys(spellings: pl.Series, keep_case: bool) -> list[str]:
    return [
        label_key(spelling) if not keep_case else tidy_label(spelling) for spelling in spellings
    ]


def _is_clearly_tidy(spellings: pl.Series) -> bool:
    """For a column of identifiers, this saves a visit to each in Python."""
    if len(spellings) <= _MOST_TIDIED_ONE_BY_ONE:
        return False
    has_oddity = spellings.str.contains(r"[^ -~]|^ | $|  |\.0+$").any()
    return not has_oddity and spellings.str.to_lowercase().n_unique() == len(spellings)


def merge_spellings(
    texts: pl.Series, spellings: pl.Series, keep_case: bool, preferred: Sequence[str] = ()
) -> dict[str, str]:
    """What each spelling that is not its label's usual one becomes.

    The usual one is the preferred one if there is such, and otherwise the commonest.
    """
    if not preferred and _is_clearly_tidy(spellings):
        return {}
    keys, exact = _keys(spellings, keep_case), set(preferred)
    usual = dict(
        zip(_keys(pl.Series(preferred, dtype=pl.String), keep_case), preferred, strict=True)
    )
    ranked = list(zip(spellings, keys, strict=True))
    if len(set(keys)) < len(keys):
        count_of = dict(texts.alias("text").value_counts().iter_rows())
        ranked.sort(key=lambda pair: (-count_of[pair[0]], len(pair[0]), pair[0]))
    for spelling, key in ranked:
        usual.setdefault(key, tidy_label(spelling))
    return {
        spelling: usual[key]
        for spelling, key in ranked
        if spelling != usual[key] and spelling not in exact
    }
