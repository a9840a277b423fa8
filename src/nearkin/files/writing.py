"""Writing batches of rows as CSV, TSV, JSON Lines, Parquet or xlsx."""

import gzip
import io
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

import polars as pl

from nearkin.features.cells import check_calendar
from nearkin.features.options import Remedy, TableError
from nearkin.model.atomic import replacing

_SUFFIXES = {
    **{".csv": "csv", ".txt": "csv", "": "csv", ".tsv": "tsv", ".tab": "tsv", ".xlsx": "xlsx"},
    **{".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet", ".pq": "parquet"},
}
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
# Signed amounts, and lone dashes, which a spreadsheet leaves as they are.
_HARMLESS = r"^\s*(?:[+-] ?\p{Sc}?[0-9.,][0-9.,'\s]*(?:[eE][+-]?[0-9]+)?[%\p{Sc}]?|[+-]+)\s*$"
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def format_for(path: Path) -> str:
    """Return the format that an output's name asks for."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in _SUFFIXES:
        raise TableError(
            f"Cannot tell a format from {path.name!r}. End the name in .csv, .tsv, .jsonl, "
            ".parquet or .xlsx.",
            Remedy("format", "csv", "to keep the name"),
        )
    return _SUFFIXES[suffix]


def write_file(
    batches: Iterable[pl.DataFrame], path: Path, form: str, numeric: Collection[str] = ()
) -> None:
    """Write the batches to `path`, which changes only once all of them are written."""
    with ExitStack() as stack:
        out: IO[bytes] = stack.enter_context(stack.enter_context(replacing(path)).open("wb"))
        if path.suffix.lower() == ".gz":
            out = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 6, out)))
        write_stream(batches, out, form, numeric)


def write_stream(
    batches: Iterable[pl.DataFrame], out: IO[bytes], form: str, numeric: Collection[str] = ()
) -> None:
    """Write the batches to an open file. A workbook stores `numeric` text columns as numbers."""
    terminal = out.isatty()
    if form in ("xlsx", "parquet") and terminal:
        raise TableError(
            f"A terminal cannot show {form}.", Remedy("output", f"out.{form}", "to write a file")
        )
    if form != "parquet":
        batches = map(_with_dates_checked, batches)
    if form == "xlsx":
        from nearkin.files.workbook_writing import write_workbook  # xlsxwriter is slow to import

        write_workbook((pl.DataFrame([_flat(c) for c in batch]) for batch in batches), out, numeric)
    elif form == "parquet":
        _write_parquet(batches, out)
    else:
        # Python does the writing, because Polars hides which error a closed pipe or full disk is.
        for number, batch in enumerate(batches):
            text = _json_lines(batch) if form == "jsonl" else _delimited(batch, form, number == 0)
            out.write(_CONTROL.sub("\ufffd", text.decode()).encode() if terminal else text)
    out.flush()


def _with_dates_checked(batch: pl.DataFrame) -> pl.DataFrame:
    for cells in batch.select(pl.col(pl.Date, pl.Datetime)):
        check_calendar(cells)
    return batch


def _json_lines(batch: pl.DataFrame) -> bytes:
    batch.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_ndjson(text := io.BytesIO())
    return text.getvalue()


def _delimited(batch: pl.DataFrame, form: str, header: bool) -> bytes:
    text, separator = io.BytesIO(), "\t" if form == "tsv" else ","
    if header:  # as a row, since two names may be alike once they are defused
        names = pl.DataFrame([_inert(pl.Series(batch.columns)).to_list()], orient="row")
        names.write_csv(text, separator=separator, include_header=False)
    cells = pl.DataFrame([_inert(_flat(column)) for column in batch])
    cells.write_csv(text, separator=separator, include_header=False)
    return text.getvalue()


def _flat(cells: pl.Series) -> pl.Series:
    """Return a column in a type that a spreadsheet has."""
    if cells.dtype.is_nested():
        wrapped = cells.alias("v").to_frame().to_struct(cells.name).struct.json_encode()
        return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").set(cells.is_null(), None)
    if isinstance(cells.dtype, pl.Duration):
        return cells.dt.to_string()
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    return cells.cast(pl.String) if isinstance(cells.dtype, pl.Categorical | pl.Enum) else cells


def _inert(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype != pl.String or not (risky := cells.str.contains(_FORMULA)).any():
        return cells
    risky &= ~cells.str.contains(_HARMLESS)
    return ("'" + cells).zip_with(risky, cells).alias(cells.name) if risky.any() else cells


def _write_parquet(batches: Iterable[pl.DataFrame], out: IO[bytes]) -> None:
    # Polars cannot append to a Parquet file, but it can stream one from parts on disk.
    with tempfile.TemporaryDirectory() as folder:
        parts = []
        for number, batch in enumerate(batches):
            parts.append(Path(folder, f"{number}.arrow"))
            with _polars_writing_in(folder):
                batch.write_ipc(parts[-1], compression="lz4")
        whole = Path(folder, "whole.parquet")
        with _polars_writing_in(folder):
            pl.scan_ipc(parts, glob=False).sink_parquet(whole)
        with whole.open("rb") as written:
            shutil.copyfileobj(written, out)


@contextmanager
def _polars_writing_in(folder: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:  # either may be a full disk
        cause = str(error).partition("\n")[0]
        raise OSError(f"Writing Parquet by way of {folder} failed: {cause}") from None
