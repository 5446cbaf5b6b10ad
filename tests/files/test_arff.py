import datetime
import io
import subprocess

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import WEKA_EXAMPLES, read_quietly, require, weka_table

EVERYTHING = r"""% A comment, with 'one quote
@RELATION 'all of it'
@attribute 'the size' REAL % trailing
@attribute kind {small, 'very, large', "?"}
@attribute note string
@attribute day date "dd/MM/yyyy HH:mm"
@data
1.5,small,'it\'s 100%\nfine',"31/01/2024 08:30"

? , 'very, large' , plain , ?  , {2.5} % weighted
{0 7, 1 '?', 2 x}
"""


def read(text):
    return read_quietly(io.StringIO(text))


def test_quotes_comments_dates_sparse_rows_and_weights():
    table = read(EVERYTHING)
    assert table.columns == ["the size", "kind", "note", "day", "weight"]
    assert table.rows() == [
        (1.5, "small", "it's 100%\nfine", datetime.datetime(2024, 1, 31, 8, 30), 1),
        (None, "very, large", "plain", None, 2.5),
        (7, "?", "x", datetime.datetime(1970, 1, 1), 1),
    ]


def test_declared_types_are_kept():
    table = read(
        "@relation r\n@attribute a {1,2}\n@attribute b {a,A}\n@attribute c "
        "numeric\n@data\n1,a,007\n2,A,8\n"
    )
    assert table.rows() == [("1", "a", 7), ("2", "A", 8)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.5,", "1.5x,", "line 8 has '1.5x' for 'the size', which is not a number"),
        (",small,", ",tiny,", "line 8 has 'tiny' for 'kind', which is not one of its declared"),
        ("31/01", "31/13", "line 8 .* not a date in its format"),
        ("plain ,", "", "line 10 has 3 values, but there are 4 attributes"),
        ("2 x}", "9 x}", "line 11 must pair distinct indices"),
        ("'?', 2", "'?, 2", "line 11 has a quote that is not closed"),
        ("note string", "note relational", "line 5 has the attribute type 'relational'"),
        ("@data", "", "line 8 should declare an @attribute"),
    ],
)
def test_faults_name_their_line(old, new, message):
    with pytest.raises(ValueError, match=message):
        read(EVERYTHING.replace(old, new))


@settings(max_examples=400)
@given(
    start=st.integers(60, len(EVERYTHING)),
    length=st.integers(0, 12),
    junk=st.text("{},'\"\\%?\n 1a@-²", max_size=4),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(start, length, junk):
    try:
        assert read(EVERYTHING[:start] + junk + EVERYTHING[start + length :]).height > 0
    except ValueError as error:
        assert str(error).startswith("the stream: ")  # noqa: PT017


@pytest.mark.parametrize(
    "name", sorted(path.stem for path in WEKA_EXAMPLES.glob("*.arff")) or ["iris"]
)
def test_every_weka_example_has_the_shape_types_and_gaps_that_weka_finds(name):
    table = weka_table(name)
    require(WEKA_EXAMPLES.is_dir(), "Debian's weka package")
    command = [
        "java",
        "-cp",
        "/usr/share/java/weka.jar",
        "weka.core.Instances",
        WEKA_EXAMPLES / f"{name}.arff",
    ]
    lines = (
        subprocess.run(command, capture_output=True, text=True, check=True)
        .stdout.strip()
        .splitlines()
    )
    assert table.shape == (int(lines[1].split()[-1]), int(lines[2].split()[-1]))
    for column, line in zip(table, lines[5:], strict=True):
        kind, *_, n_missing = line[31:].partition("/")[0].split()
        assert (column.dtype.is_numeric(), column.dtype == pl.String) == (
            kind == "Num",
            kind != "Num",
        )
        assert column.null_count() == int(n_missing)
