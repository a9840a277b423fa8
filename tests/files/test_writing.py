"""Text stays text in every output, and a failure loses nothing."""

import gzip
import io
import zipfile
from datetime import date

import polars as pl
import pytest

from nearkin.features.options import TableError
from nearkin.files.writing import format_for, write_file, write_stream

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =A1", "\tx", "{=A1}"]
HARMLESS = ["-1", "+1.5e-3", "-1,5", "-5%", "-$7", "-", "a=b", "007"]


def test_csv_defuses_formulas_and_nothing_else():
    out = io.BytesIO()
    write_stream([pl.DataFrame({"=name": FORMULAS[:-1] + HARMLESS})], out, "csv")
    cells = pl.read_csv(out.getvalue(), infer_schema=False)["'=name"].to_list()
    assert cells == ["'" + text for text in FORMULAS[:-1]] + HARMLESS


def test_a_workbook_has_no_formulas_and_keeps_codes_as_text(tmp_path):
    frame = pl.DataFrame({"=text": FORMULAS, "code": ["007"] * 7, "label": ["1.10"] * 7})
    frame = frame.with_columns(size=pl.lit("1.50"), day=date(2024, 1, 31), long=2**60)
    write_file([frame[:3], frame[3:]], tmp_path / "out.xlsx", "xlsx", numeric={"size"})
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")
    back = pl.read_excel(tmp_path / "out.xlsx")
    assert back["=text"].to_list() == FORMULAS
    assert back.row(0)[1:] == ("007", "1.10", 1.5, date(2024, 1, 31), str(2**60))


def test_a_terminal_gets_no_control_codes():
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    for form in ("csv", "jsonl"):
        write_stream([pl.DataFrame({"\x1b]0;a": ["\x1b[2J\x9b"]})], out := Terminal(), form)
        assert not {"\x1b", "\x9b"} & set(out.getvalue().decode())
    with pytest.raises(TableError, match="terminal cannot show parquet"):
        write_stream([], Terminal(), "parquet")


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.parquet", pl.read_parquet),
        ("out.JSONL", pl.read_ndjson),
        ("out.tsv", lambda path: pl.read_csv(path, separator="\t")),
        ("out.csv.gz", lambda path: pl.read_csv(gzip.decompress(path.read_bytes()))),
    ],
)
def test_batches_come_back_in_order(tmp_path, name, read):
    frame, path = pl.DataFrame({"n": range(30), "text": ["é,\n", None, "x"] * 10}), tmp_path / name
    write_file(frame.iter_slices(2), path, format_for(path))
    assert read(path).equals(frame)


def test_lists_become_json_in_a_csv():
    write_stream([pl.DataFrame({"a": [[1, 2]], "b": [{"c": 1}]})], out := io.BytesIO(), "csv")
    assert pl.read_csv(out.getvalue()).row(0) == ("[1,2]", '{"c":1}')


@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx"])
def test_a_failure_midway_leaves_the_old_file(tmp_path, form):
    def batches():
        yield pl.DataFrame({"a": [1]})
        raise TableError("bad row")

    (path := tmp_path / "out").write_text("old")
    with pytest.raises(TableError, match="bad row"):
        write_file(batches(), path, form)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_dates_that_a_format_lacks_become_text_or_are_refused(tmp_path):
    frame = pl.DataFrame({"day": pl.Series([0, -40_000, 4_000_000, 2**31 - 1]).cast(pl.Date)})
    write_file([frame[:3]], tmp_path / "out.xlsx", "xlsx")
    assert pl.read_excel(tmp_path / "out.xlsx")["day"].to_list()[1] == "1860-06-26"
    with pytest.raises(TableError, match="years away"):
        write_stream([frame], io.BytesIO(), "csv")
