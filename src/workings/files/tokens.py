"""What people and programs write in place of a missing value."""

_NEVER_LABELS = (
    "?",
    "#N/A",
    "#DIV/0!",
    "#VALUE!",
    "#REF!",
    "#NUM!",
    "#NAME?",
    "#NULL!",
    r"\N",
    "<NA>",
)
_WORDS = ("NA", "N/A", "n.a.", "NaN", "NaT", "null", "None", "nil", "missing")

# Missing in any column.
ALWAYS_GAPS = frozenset(_NEVER_LABELS)
# Missing among numbers and dates. Among labels, NA may be North America and None a kind of plan.
GAP_TOKENS = (
    ALWAYS_GAPS
    | {"-", "--", "–", "—", ".", ".."}
    | {spelling for word in _WORDS for spelling in (word, word.lower(), word.upper(), word.title())}
)
# Labels that are kept, but are worth a remark.
SUSPECT_LABELS = frozenset({"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null"})
