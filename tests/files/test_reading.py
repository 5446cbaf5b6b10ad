"""Files as people save them give the table that a clean file gives, or a message that says why."""

import csv
import datetime
import gzip
import io
import json
import warnings

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import read_quietly

import workings as wk
from workings.files import limits

PENGUINS = wk.load_sample("penguins").with_columns(
    pl.col("island").replace("Dream", "Île du Rêve"),
    seen=pl.date("year", 11, pl.int_range(pl.len()) % 28 + 1),
)


def written(table=PENGUINS, cell=lambda value: value, gap="", **dialect):
    def text(value, name):
        if value is None:
            return gap if table.schema[name].is_numeric() else ""
        return cell(value)

    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n"} | dialect)
    writer.writerow(table.columns)
    writer.writerows([text(value, name) for name, value in row.items()] for row in table.to_dicts())
    return out.getvalue()


def for_type(kind, change):
    return lambda value: change(value) if isinstance(value, kind) else value


def european(value):
    return (
        f"{value:,}".translate(str.maketrans(",.", ".,")) if value > 2010 or value < 1000 else value
    )


def read(content, **options):
    return read_quietly(
        io.BytesIO(content.encode() if isinstance(content, str) else content), **options
    )


def notes(content, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        wk.read_table(
            io.BytesIO(content.encode() if isinstance(content, str) else content), **options
        )
    return " ".join(str(warning.message) for warning in caught)


def workbook(*sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "dd/mm/yyyy", "in_memory": True}) as book:
        for name, rows in sheets:
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    return out.getvalue()


def parquet(table):
    out = io.BytesIO()
    table.write_parquet(out)
    return out.getvalue()


CLEAN = written()
ROWS = [PENGUINS.columns, *PENGUINS.rows()]
SAVED_WAYS = {
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "bars": written(delimiter="|"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "decimal commas": written(cell=for_type(int | float, european), delimiter=";"),
    "quoted decimal commas": written(cell=for_type(float, european)),
    "thousands": written(cell=for_type(int, lambda n: f"{n:,}" if n > 2010 else n)),
    "spaced thousands": written(cell=for_type(int, lambda n: f"{n:,}".replace(",", "\u202f"))),
    "12.0": written(cell=for_type(int, float)),
    "exponents": written(cell=for_type(float, "{:.6E}".format)),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": written(quoting=csv.QUOTE_NONNUMERIC).replace(",", " , ").replace('""', ""),
    "mixed case": CLEAN.replace("Adelie", "ADELIE ", 3).replace(",male", ",Male", 2),
    "decomposed accents": CLEAN.replace("ê", "e\u0302"),
    **{f"gaps as {gap}": written(gap=gap) for gap in ("?", "NA", "#N/A", "NaN", "null", "-", " ")},
    **{
        name: CLEAN.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
    },
    "CRLF": written(lineterminator="\r\n"),
    "CR": written(lineterminator="\r"),
    "no last newline": CLEAN.rstrip(),
    "sep=": "sep=;\n" + written(delimiter=";"),
    "title": "Penguins of Palmer Station\nExported 3 May 2024, by the field team\n\n" + CLEAN,
    "padded title": "Penguins,,,,,,,,\n,,,,,,,,\n" + CLEAN,
    "comment": "# species, island, and six more\n" + CLEAN,
    "footer": CLEAN + "\nSource: Palmer Station LTER\n344 rows\n",
    "padded footer": CLEAN + ",,,,,,,,\nConfidential,,,,,,,,\n",
    "totals": CLEAN + "Total,,15021.3,5865.7,68713,1437000,,,\n",
    "empty rows": CLEAN.replace("\nGentoo", "\n\n,,,,,,,,\nGentoo", 2) + "\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty column after the rows only": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    **{
        f"dates as {style}": written(
            cell=for_type(datetime.date, lambda day, style=style: day.strftime(style))
        )
        for style in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%Y/%m/%d",
            "%d-%b-%y",
            "%B %d, %Y",
            "%Y-%m-%dT00:00:00Z",
        )
    },
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": parquet(PENGUINS),
    "JSON Lines": PENGUINS.write_ndjson(),
    "JSON array": json.dumps(PENGUINS.to_dicts(), default=str, indent=1),
    "xlsx": workbook(("Birds", ROWS)),
    "xlsx with a cover, title and footer": workbook(
        ("Cover", [["Field report"]]), ("Birds", [["Penguins"], [], *ROWS, [], ["Source: LTER"]])
    ),
}


@pytest.mark.parametrize("way", SAVED_WAYS)
def test_the_same_table_however_it_was_saved(way):
    assert_frame_equal(read(SAVED_WAYS[way]), PENGUINS, check_exact=True)


@pytest.mark.parametrize("delimiter", [",", " ", "   \t"])
def test_files_with_no_header(delimiter):
    table = wk.load_sample("penguins").drop_nulls()
    content = "".join(delimiter.join(map(str, row)) + "\n" for row in table.rows())
    assert read(content).rows() == table.rows()
    assert "named column_1 to column_8" in notes(content)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("country,2019,2020\nFrance,5,7\nPeru,3,1\n", ["country", "2019", "2020"]),
        ("0,1,2\n0.5,3,4\n0.7,1,9\n", ["0", "1", "2"]),
        ("colour,shape\nred,round\nred,long\n", ["colour", "shape"]),
        ("red,round\nred,long\nblue,round\n", ["column_1", "column_2"]),
        (",a\n0,5\n1,6\n", ["column_1", "a"]),
        ('"a","b"\n"1",5,6\n"2",7,8\n', ["column_1", "a", "b"]),
        ("region,2019,2021,2022\nN,5,6,7\nS,8,9,10\n", ["region", "2019", "2021", "2022"]),
        ("sku,2024-01,2024-02\nA,5,6\nB,8,9\n", ["sku", "2024-01", "2024-02"]),
        (",0,1\n0,5.5,1.1\n1,6.5,2.2\n", ["column_1", "0", "1"]),
        ('"city" "v"\n"3" "Oslo" 1.5\n"7" "New York" 2.5\n', ["column_1", "city", "v"]),
        ("price\n1,5\n2,25\n", ["price"]),
        ("1\t10:30\n2\t11:45\n", ["column_1", "column_2"]),
        ("1\n-1 2:1\n", ["label", "x1", "x2"]),
        ("*,^a$\nx,1\ny,2\n", ["*_", "^a$_"]),
        ("a,b,a\n1,2,3\n", ["a", "b", "a_3"]),
        ("home town\nNew York\nSan Jose\n", ["home town"]),
    ],
)
def test_what_the_first_row_is(content, names):
    assert read(content).columns == names


@pytest.mark.parametrize(
    ("content", "options", "n_rows"),
    [
        ("text,y\n" + "a new review of it,\n" * 15, {}, 15),
        ("city,pop\nParis,1\nRome,2\nRio de Janeiro RJ,\n", {}, 3),
        ("event,ms\nclick,1\nscroll,2\npage view,\n", {}, 3),
        ("brand,sales\nShell,1\nBP,9\nTotal,5\n", {}, 3),
        ("name,a,b\nx,1,2\ny,3,4\n,4,6\n", {}, 2),
        ("name,a\nx,1\ny,3\nTotal sales,4\nAverage,2\n", {}, 2),
        ("name,a\nx,1\ny,3\nTotal,4\n", {"footer_rows": 0}, 3),
        ("name,a\nx,1\ny,3\nz,9\n\n", {"footer_rows": 1}, 2),
        ("name,\nBob,1\nCy,4\n", {}, 2),
        ("Ann,\nBob,1\nCy,4\n", {"header": False}, 3),
        (",,Staff list,\nname,a,b,c\nx,1,2,3\n", {}, 1),
        ("Report:,Staff,\n,,\nname,a,b\nx,1,2\n", {}, 1),
        ("# comment, here\na,b\n1,2\n", {}, 1),
        ("p,q\na,b\n1,2\n", {"title_rows": 1}, 1),
        ("a,b\n----,----\n1,2\n", {}, 1),
    ],
)
def test_which_rows_are_data(content, options, n_rows):
    assert read(content, **options).height == n_rows


def test_true_numbers_are_never_regrouped():
    book = workbook(("S", [["a", "b", "c"], [1.234, "1,5", "3.750"], [2.345, 2.125, "4.000"]]))
    for options in ({}, {"decimal": ","}):
        assert read(book, **options).rows() == [(1.234, 1.5, 3750), (2.345, 2.125, 4000)]


def test_a_missing_code_matches_by_value():
    assert read("a,b\n-99.0,1\n1.5,-99\n", missing=[-99]).rows() == [(None, 1), (1.5, None)]
    halves = pl.DataFrame(
        {
            "a": pl.Series([0.25, 1.75], dtype=pl.Float16),
            "b": pl.Series([-99.9, 1], dtype=pl.Float32),
        }
    )
    assert read(parquet(halves), missing=[-99.9]).rows() == [(0.25, None), (1.75, 1)]


def test_a_last_row_with_many_gaps_is_data():
    assert read("name,a,b,c\nAnn,1,2,3\nBob,4,5,6\nCy,,,\n")["name"].to_list() == [
        "Ann",
        "Bob",
        "Cy",
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("город,число\nМосква,1\nСанкт-Петербург,2\nНовосибирск,3\nЕкатеринбург,4\n", "cp1251"),
        ("都市,人口\n東京都の中央区,1\n大阪府のさかい市,2\nさいたま市,3\nつくば市,4\n", "cp932"),
        (
            "城市,人口数量\n北京市朝阳区,1\n上海市浦东新区,2\n广州市天河区,3\n深圳市南山区,4\n",
            "gb18030",
        ),
        ("ville,prix\n" + "Paris,1\n" * 40_000 + "Besançon,2\n", "cp1252"),
    ],
    ids=["cp1251", "cp932", "gb18030", "late cp1252"],
)
def test_a_code_page_is_found_and_named(text, encoding):
    assert_frame_equal(read(text.encode(encoding)), read(text))
    assert encoding in notes(text.encode(encoding))


def test_na_and_none_are_labels_among_labels_and_missing_among_numbers():
    content = "region,plan,age\nNA,None,30\nEU,Full,NA\n,Basic,41\n"
    assert read(content).rows() == [("NA", "None", 30), ("EU", "Full", None), (None, "Basic", 41)]
    assert "Read 'NA' as missing in 'age'" in notes(content)
    assert read(content, missing="NA")["region"].null_count() == 2


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["007", "12"], ["007", "12"]),
        (["12345678901234567", "1"], ["12345678901234567", "1"]),
        (["0", "0.5", "-3"], [0, 0.5, -3]),
        (["$1,234.50", "($5.25)", "−$2"], [1234.5, -5.25, -2]),
        (["12%", "50 %"], [0.12, 0.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1.2.10", "3.4.11"], ["1.2.10", "3.4.11"]),
        (
            ["2024-03-01 14:05", "1/3/2024 2:05 pm", "13/3/2024"],
            [
                datetime.datetime(2024, 3, d, h, m)
                for d, h, m in ((1, 14, 5), (1, 14, 5), (13, 0, 0))
            ],
        ),
        (["2024-03-01T12:00:00+02:00"], [datetime.datetime(2024, 3, 1, 10)]),
        (["1", "2", "3", "4+", "4+"], ["1", "2", "3", "4+", "4+"]),
    ],
    ids=str,
)
def test_how_cells_are_typed(cells, values):
    assert read(written(pl.DataFrame({"key": "k", "value": cells})))["value"].to_list() == values


def test_a_column_is_typed_from_all_its_rows():
    assert read("a,b\n" + "1,1\n" * 30_000 + "1.5,01\n").dtypes == [pl.Float64, pl.String]


def test_options_override_the_reader():
    content = "Zip,size,age,note\n10115,m,-99,a\n20095,S,41,A\n"
    table = read(
        content, nominal="zip", ordinal={"size": ["S", "M", "L"]}, missing=[-99], ignore=["note"]
    )
    assert table.schema == {"Zip": pl.String, "size": pl.Enum(["S", "M", "L"]), "age": pl.Int64}
    assert table.rows() == [("10115", "M", None), ("20095", "S", 41)]
    assert read(content, keep_case=True)["note"].n_unique() == 2
    assert read("a,b\nc,d\n", header=False).height == 2
    assert read("a,b\n01/02/2024,1\n", day_first=False)["a"][0] == datetime.date(2024, 1, 2)
    assert read("a;b\n1,234;1\n", decimal=",")["a"][0] == 1.234
    assert read("a,b\nš,1\n".encode("cp1250"), encoding="cp1250")["a"][0] == "š"
    assert read(
        workbook(("One", [["a", "b"], [1, 2]]), ("Two", [["c"], [3]])), sheet="two"
    ).rows() == [(3,)]


def test_libsvm():
    table = read("+1 1:0.5 3:2 # a comment\n-1 qid:4 2:7\n")
    assert (table.columns, table.rows()) == (
        ["label", "x1", "x2", "x3"],
        [(1, 0.5, 0, 2), (-1, 0, 7, 0)],
    )


def test_a_path_is_not_a_pattern(tmp_path):
    (tmp_path / "a1.csv").write_text("x\n1\n")
    (tmp_path / "a[1].csv").write_text("x\n2\n")
    assert wk.read_table(tmp_path / "a[1].csv").item() == 2


def test_a_short_file_is_typed_as_the_training_file_was():
    training = read(
        "code,size,day,y\n" + "007,1.5,2024-01-02,a\n12,2.5,2024-03-04,b\nX9,1,2024-05-06,a\n" * 3
    )
    model = wk.NaiveBayes().fit(training.drop("y"), training["y"])
    new = read("Code,size,day\n12.0,NA,\n", like=model)
    assert (new.schema["code"], new.schema["size"], new.row(0)) == (
        pl.String,
        pl.Float64,
        ("12", None, None),
    )
    with pytest.raises(ValueError, match="line 2 has 'big' in the column 'size'"):
        read("code,size,day\n12,big,\n", like=model)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("\n \n", "it is empty"),
        ("a,b\n", "no rows of data"),
        (bytes(range(256)) * 40, "binary data"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-99], "cut short"),
        (parquet(PENGUINS)[:-99], "not a whole Parquet file"),
        (SAVED_WAYS["xlsx"][:-99], "not a workbook"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells, but the header has 3"),
        ("a,b,c\n1,2,3\n4,5,6,7\n6,7,8\n", "line 3 has 4 cells"),
        (CLEAN[:-20], "line 345 has 7 cells"),
        ('a,b\n"x\ny",1\n"open,2\nz,3\n', "line 4 has a quote that is not closed"),
        (CLEAN.replace("\nGentoo", '\n"Gentoo', 2), "line 154 has a quote that is not closed"),
        (
            CLEAN.replace("50.7", "5o.7", 1),
            "line 223 has '5o.7' in the column 'bill_length_mm'.*missing=\\['5o.7'\\]",
        ),
        (
            workbook(("S", [["a", "b"], *[[n, n] for n in range(3000)], ["late", 1]])),
            "row 3002 has 'late'",
        ),
        ("a,b\n1,2\n-inf,3\n", "line 3 has infinity in the column 'a'"),
        ("a,b\n1,2\n1e999,3\n", "line 3 has infinity"),
        (parquet(pl.DataFrame({"a": [1.0, float("inf")]})), "row 2 has infinity"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "line 2 has '01/02/2024'.*day_first=True"),
        (
            "a,b\n" + "13/02/2024,1\n" * 20 + "02/13/2024,2\n",
            "line 22 has '02/13/2024'.*order of day and month",
        ),
        ('a,b\n"1,234",1\n', "line 2 has '1,234'.*decimal="),
        ('a,b\n"1,2",1.234\n', "line 2 has '1.234'.*decimal="),
        ("a,b\n24-03-01,1\n24-03-30,2\n", "year could come first or last"),
        ("name,a,b,c,d\nx,1,2,3,4\nz,1\n", "line 3 has 2 cells"),
        ("a;b\n1.234;1\n", "line 2 has '1.234'.*decimal="),
        ('{"a": 1}\n{"a": \n', "line 2 is not valid JSON"),
        ('{"a": 1, "b": [2]}\n', "'b' must hold one plain value"),
        ("1 1:2\n1 3:x\n", "line 2 is not a number followed by"),
        ("1 999999999:1\n", "the limit is 50,000"),
        ("a," * 60_000 + "\n", "the limit is 50,000"),
        ("a,b\n1," + "x" * 1_000_001 + "\n", "line 2 has a cell longer"),
        (
            "a,b\n" + "1,x\n" * 500 + "1," + "x" * 1_000_001 + "\n" + "1,x\n" * 20,
            "line 502 has a cell longer",
        ),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_what_cannot_be_read_is_refused_with_its_cause(content, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(content)
    assert "\n" not in str(caught.value)


def test_the_size_limit_counts_bytes_after_decompression(monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 150_000_000)
    with pytest.raises(ValueError, match="more than the limit"):
        read(gzip.compress(b"1,2\n" * 2_500_000, 1) * 20)


def test_one_far_cell_does_not_fill_memory():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(1_000_000, 16_000, "b")
    with pytest.raises(ValueError, match="stray cells"):
        read(out.getvalue())


CELLS = st.text('ab,;"\n', min_size=0, max_size=5).map("x{}x".format)


@given(rows=st.lists(st.tuples(CELLS, st.integers(0, 9), CELLS), min_size=1, max_size=8))
def test_whatever_the_csv_module_writes_comes_back(rows):
    table = pl.DataFrame(rows, ["first", "number", "last"], orient="row")
    assert read(written(table), delimiter=",", keep_case=True).rows() == rows


@given(
    way=st.sampled_from(sorted(SAVED_WAYS)),
    start=st.integers(0, 400),
    length=st.integers(0, 60),
    junk=st.binary(max_size=3) | st.text('",;\n\t {}:', max_size=4).map(str.encode),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(way, start, length, junk):
    content = SAVED_WAYS[way]
    content = content.encode()[:900] if isinstance(content, str) else content
    try:
        assert read(content[:start] + junk + content[start + length :]).height > 0
    except ValueError as error:
        assert str(error).startswith("the stream: ")  # noqa: PT017
