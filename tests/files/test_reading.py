"""Files as people save them give the cells of the clean file, or a message naming the cause."""

import gzip
import io
import json
import zipfile
from datetime import date, time

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from nearkin.features.options import TableError
from nearkin.files import source
from nearkin.files.reading import open_table
from nearkin.files.source import ReadOptions

HEADER = ["town", "size", "price", "kind"]
ROWS = [[f"Zoë {n % 3}", f"{n}.5", str(100 + n * n), "ab"[n % 2]] for n in range(12)]
LINES = [",".join(row) for row in [HEADER, *ROWS]]
TEXT = "\n".join(LINES) + "\n"
CLEAN = pl.DataFrame(ROWS, schema=HEADER, orient="row")


@pytest.fixture
def read(tmp_path):
    def read(content=None, name="table", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_table(str(path), ReadOptions(**options)) as table:
            read.source = table.source
            return table.whole()

    return read


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        with xlsxwriter.Workbook(tmp_path / "table") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)

    return write


def joined(*lines):
    return "\n".join(lines) + "\n"


SAME = {
    "clean": TEXT,
    **{f"separator {mark!r}": TEXT.replace(",", mark) for mark in ";\t|"},
    **{f"line end {end!r}": TEXT.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n")},
    **{name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "gzip": gzip.compress(TEXT.encode("utf-16")),
    "cp1252 of the other parity": (TEXT + "\n").encode("cp1252"),
    "no last line end": TEXT.strip(),
    "quotes": joined(*('"' + line.replace(",", '","') + '"' for line in LINES)),
    "space before quotes": joined(*('"' + line.replace(",", '", "') + '"' for line in LINES)),
    "title": "Sales, by town\n\n" + TEXT,
    "padded title": "Sales 2024,,,\n,,,\n" + TEXT,
    "export details": "Exported,2024-06-15\nRows,12\n" + TEXT,
    "separator hint": "sep=;\n" + TEXT.replace(",", ";"),
    "group names": "Place,Figures,Figures,Other\n" + TEXT,
    "joined files": joined(*LINES[:5], LINES[0], *LINES[5:]),
    "spaces": joined(*('"' + line.replace(",", '" ', 1).replace(",", "  ") for line in LINES)),
    "units": joined(LINES[0], ",m2,$,", *LINES[1:]),
    "blank lines": joined("", *LINES[:4], "", "  ", *LINES[4:], "", ""),
    "empty rows below": TEXT + ",,,\n,,,\n",
    "footnote": TEXT + ",,,\nSource: the registry,,,\n",
    "empty columns around": joined(*(f",{line},," for line in LINES)),
    "header spaces": joined(" town , size,price ,kind", *LINES[1:]),
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize("expected", [(), ["kind"]])
def test_same_cells_as_the_clean_file(read, name, expected):
    assert read(SAME[name], expected=expected).equals(CLEAN)


def test_decimal_commas_do_not_pass_for_separators(read):
    assert read("1,5;2,5\n3,5;4,5\n7,5;1,5\n").rows()[0] == ("1,5", "2,5")
    assert read("size\n1,5\n2,5\n3\n")["size"].to_list() == ["1,5", "2,5", "3"]


def test_comments_and_notes_around_a_narrow_table(read):
    text = "# x,y\nx,y\nNew York,1\nSan Jose,\nSource: a survey\n"
    assert read(text, expected=["y"]).rows() == [("New York", "1"), ("San Jose", None)]


def test_text_that_looks_odd_is_still_utf8(read):
    assert read("a,b\n\u221225.1,x\n\u221226.3,\x1b[31m\n")["a"][0] == "\u221225.1"


def test_another_encoding_can_be_named(read):
    assert read("town,n\nЛидия,1\n".encode("cp1251"), encoding="cp1251").row(0) == ("Лидия", "1")
    with pytest.raises(TableError, match=r"not valid utf-8 text.*encoding="):
        read(TEXT.encode("cp1252"), encoding="utf-8")
    with pytest.raises(TableError, match="no text encoding called 'latin-99'"):
        read(TEXT, encoding="latin-99")


def test_an_inch_mark_is_text(read):
    assert read('item,n\n5" nail,1\n7" nail,2\nbolt,3\n')["item"].to_list()[:2] == [
        '5" nail',
        '7" nail',
    ]


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        (joined(*LINES[1:]), ["column_1", "column_2", "column_3", "column_4"], 12),
        ("1.5,2\n2.5,4\n0.5,1\n", ["column_1", "column_2"], 3),
        ("a,x\nb,y\na,x\n", ["column_1", "column_2"], 3),
        ("a,?,?\nb,1.5,2\na,2.5,3\n", ["column_1", "column_2", "column_3"], 3),
        ("colour,shape\nred,round\nred,flat\n", ["colour", "shape"], 2),
        ("0,1,2\n0.5,1.5,7\n2.5,1.5,3\n", ["0", "1", "2"], 2),
        ("land,2023,2024\nA,5,6\nB,7,8\nA,1,2\nA,3,3\nB,1,1\nB,2,2\n", ["land", "2023", "2024"], 6),
        (",a,a\n0,1.5,2\n1,2.5,3\n", ["column_1", "a", "a_3"], 2),
        ('"a","b"\n"r1",1.5,2\n"r2",2.5,3\n', ["column_1", "a", "b"], 2),
        ("a,b,c\n", ["a", "b", "c"], 0),
        ("a,b,c\n1,2,3\n,,\n4,5\n", ["a", "b", "c"], 3),
    ],
)
def test_header_or_not(read, text, names, n_rows):
    frame = read(text)
    assert (frame.columns, len(frame)) == (names, n_rows)


def test_a_doubtful_header_is_asked_about(read):
    text = "1,2,3\n4,1,9\n7,7,2\n"
    with pytest.raises(TableError, match=r"could be column names or data.*header=True"):
        read(text)
    assert (len(read(text, header=True)), len(read(text, header=False))) == (2, 3)
    assert read("a,b,c,d\n" + TEXT, skip_rows=1).equals(CLEAN)


@pytest.mark.parametrize("last", ["Total,70,1700,", "TOTAL:,,,", ",72.0,1706,"])
def test_a_row_of_totals_is_asked_about(read, last):
    with pytest.raises(TableError, match=r"looks like totals.*totals='drop'"):
        read(TEXT + last)
    assert read(TEXT + ",,,\n" + last, totals="drop").equals(CLEAN)
    assert len(read(TEXT + last, totals="keep")) == 13


@pytest.mark.parametrize("last", ["Total,72,1706,", "Summe,6.0,1706,"])
def test_a_row_that_is_labelled_as_totals_and_holds_a_sum_is_left_out(read, last):
    assert read(TEXT + last).equals(CLEAN)
    assert "--totals keep" in read.source.notes[0]
    assert len(read(TEXT + last, totals="keep")) == 13


@pytest.mark.parametrize("cells", [[1, -1, 1, -1, 0], [1e-10, 3e-10, 2e-10, 1e-10, 2e-10]])
def test_a_row_named_total_is_not_dropped_for_a_chance_sum(read, cells):
    names = ["a", "b", "c", "d", "Total"]
    text = "firm,x\n" + "".join(f"{name},{x}\n" for name, x in zip(names, cells, strict=True))
    with pytest.raises(TableError, match="looks like totals"):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_blocks_may_end_anywhere(read, monkeypatch, encoding):
    rows = [(str(n), 'two\n"lines", é' if n > 150 else "plain") for n in range(400)]
    frame = pl.DataFrame(rows, schema=["n", "text"], orient="row")
    for size in (500, 502, 1024):
        monkeypatch.setattr(source, "BLOCK_BYTES", size)
        assert read(frame.write_csv().encode(encoding)).equals(frame)


def test_a_workbook_keeps_every_digit_and_finds_its_table(read, workbook):
    rows = [["code", "size", "mixed"], ["007", 1.23456789e-12, 0.1234567890123], ["8", 2, "n/a"]]
    workbook(notes=[["Read me"]], data=[["Report"], [], *[[None, *row] for row in rows]])
    assert read().rows() == [("007", 1.23456789e-12, "0.1234567890123"), ("8", 2.0, "n/a")]
    assert read(sheet="NOTES").columns == ["Read me"]
    with pytest.raises(TableError, match=r"no sheet 'x'. The sheets are 'notes', 'data'"):
        read(sheet="x")


def test_a_workbook_gives_dates_and_times_as_it_shows_them(read, tmp_path):
    pl.DataFrame({"day": [date(2024, 1, 31)], "at": [time(6, 30)]}).write_excel(tmp_path / "a.xlsx")
    assert read(name="a.xlsx").rows() == [(date(2024, 1, 31), "06:30:00")]


@pytest.mark.parametrize("odd", ["soon", "2024-02-30", "1850-01-01"])
def test_dates_beside_other_text_stay_as_typed(read, workbook, odd):
    workbook(data=[["day", "size"], ["2024-01-31", 1], [odd, 2]])
    assert read()["day"].to_list() == ["2024-01-31", odd]


def test_a_duration_past_a_day_is_no_date_in_1900(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["took", "born"])
        sheet.write_column(1, 0, [0.25, 1.5, 70.5], book.add_format({"num_format": "[h]:mm:ss"}))
        sheet.write_column(1, 1, [1, 45322, 45322], book.add_format({"num_format": "yyyy-mm-dd"}))
    assert read().to_dict(as_series=False) == {
        "took": ["06:00:00", "36:00:00", "1692:00:00"],
        "born": [date(1900, 1, 1), date(2024, 1, 31), date(2024, 1, 31)],
    }


def test_json(read, monkeypatch):
    records = [{"a": n} for n in range(50)] + [{"b": "late", "a": 0.5}, {"a": float("nan")}]
    assert read(json.dumps(records[:51], indent=1)).row(-1, named=True) == records[50]
    monkeypatch.setattr(source, "BLOCK_BYTES", 100)
    frame = read(joined(*map(json.dumps, records)))
    assert frame.tail(3).rows() == [(49.0, None), (0.5, "late"), (None, None)]


def test_parquet_and_arrays(read, tmp_path):
    CLEAN.write_parquet(tmp_path / "[a]*.parquet")
    assert read(name="[a]*.parquet").equals(CLEAN)
    images = np.arange(12, dtype=">u2").reshape(3, 2, 2)
    np.save(tmp_path / "a.npy", images)
    assert read(name="a.npy").row(1) == (4, 5, 6, 7)
    assert not read.source.named
    np.savez(tmp_path / "a.npz", X_train=images, y_train=list("abc"), X_test=images[:1])
    assert read(name="a.npz")["y"].to_list() == ["a", "b", "c"]
    assert read(name="a.npz", split="test").shape == (1, 4)
    np.save(tmp_path / "a.npy", np.array([{}, []], object))
    with pytest.raises(TableError, match="holds Python objects"):
        read(name="a.npy")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (TEXT + "a,1,2,b,c\n", "Line 14 has 5 cells, but the table has 4 columns"),
        (TEXT + 'a,1,2,"b\n' + LINES[1], "Line 14 opens a quote that is never closed"),
        (joined(*LINES[:3], '"' + LINES[3], *LINES[4:]), "Line 4 opens a quote"),
        (joined(*LINES[:3], '"' + LINES[3], '"' + LINES[4], LINES[5]), "Line 4 opens a quote"),
        ('{"a": 1}\n{"a": \n', "Line 2 is not a JSON object"),
        (gzip.compress(TEXT.encode())[:-20], "damaged or incomplete"),
        (b"PAR1" + bytes(50), "damaged or incomplete"),
        (b"PK\x03\x04" + bytes(50), "damaged or incomplete"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), "old or password-protected Excel"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not UTF-8, UTF-16 or Windows-1252"),
        (TEXT.encode("utf-16-le"), "encoding="),
        ("x," * 600_000 + "\n", "600,000 columns"),
        ("x," * 20_001 + "\n", "20,001 columns; the limit is 20,000"),
        (TEXT + "a" * 1_000_001 + ",1,2,b\n", "cell is longer than the limit"),
        (TEXT * 20 + "a" * 1_000_001 + ",1,2,b\n", "cell is longer than the limit"),
    ],
    ids=lambda value: value if len(value) < 60 and isinstance(value, str) else "",
)
def test_a_bad_file_is_explained(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_limits_on_expansion(read, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_EXPANDED_BYTES", 1_000_000)
    content = b"1,2\n" * 500_000
    with pytest.raises(TableError, match="unpacks to more than 1 MB"):
        read(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "table", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", content)
    with pytest.raises(TableError, match="unpacks to more than 1 MB"):
        read()


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1000000", "b")
    with pytest.raises(TableError, match="spans more than the limit"):
        read()


@pytest.mark.parametrize("form", ["csv", "gzip", "parquet"])
def test_standard_input_needs_no_writable_folder(monkeypatch, tmp_path, form):
    CLEAN.write_parquet(parquet := io.BytesIO())
    text = TEXT.encode()
    content = {"csv": text, "gzip": gzip.compress(text), "parquet": parquet.getvalue()}[form]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with open_table("-", ReadOptions()) as table:
        assert table.whole().equals(CLEAN)
