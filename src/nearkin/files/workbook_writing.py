"""Writing an xlsx workbook."""

import io
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any

import polars as pl
import xlsxwriter

from nearkin.features.options import TableError
from nearkin.model.atomic import writing_to

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_576, 16_384, 32_767
_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(("strings_to_formulas", "strings_to_urls"), False),
    **dict.fromkeys(("nan_inf_to_errors", "constant_memory", "remove_timezone"), True),
}


def write_workbook(
    batches: Iterable[pl.DataFrame], out: IO[bytes], numeric: Collection[str]
) -> None:
    """Write one sheet, in which text stays text. Text in the `numeric` columns becomes numbers."""
    frames, n_rows = [], 0
    for batch in batches:
        frames.append(batch)
        n_rows += len(batch)
        too_long = any(
            (c.str.len_chars() > _SHEET_CELL).any() for c in batch if c.dtype == pl.String
        )
        if n_rows >= _SHEET_ROWS or batch.width > _SHEET_COLUMNS or too_long:
            raise TableError(
                f"A sheet holds at most {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and "
                f"{_SHEET_CELL:,} characters in a cell. Write CSV or Parquet instead."
            )
    # The archive is made in memory, since one that fails to write tries again when it is freed.
    archive = _Archive()
    with _scratch_settings() as settings:
        book = xlsxwriter.Workbook(archive, _SETTINGS | settings)
        _fill(book, pl.concat(frames), numeric)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    out.write(archive.getbuffer())


@contextmanager
def _scratch_settings() -> Iterator[dict[str, Any]]:
    """Keep a sheet's parts in a folder that goes afterwards, or in memory if there can be none."""
    try:
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    except OSError:
        scratch = None
    with scratch or nullcontext("") as folder, writing_to(folder):
        yield {"tmpdir": folder} if folder else {"in_memory": True}


class _Archive(io.BytesIO):
    def close(self) -> None:
        """Stay open for a half-made archive that is freed later than this."""


def _fill(book: xlsxwriter.Workbook, frame: pl.DataFrame, numeric: Collection[str]) -> None:
    sheet = book.add_worksheet("predictions")
    # The plain write() would still take "{=...}" for a formula.
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
    for position, (name, dtype) in enumerate(frame.schema.items()):
        sheet.set_column(
            position, position, min(max(len(name) + 3, 20 if dtype.is_temporal() else 12), 40)
        )
    formats = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
    styles = [
        book.add_format({"num_format": formats[kind]})
        if (kind := dtype.base_type()) in formats
        else None
        for dtype in frame.dtypes
    ]
    sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    columns = [_sheet_values(cells, cells.name in numeric) for cells in frame]
    for number, row in enumerate(zip(*columns, strict=True), 1):
        for position, value in enumerate(row):
            if value is not None:
                sheet.write(number, position, value, styles[position])


def _sheet_values(cells: pl.Series, numeric: bool) -> list[Any]:
    """Return a column's cells, as numbers where that loses nothing: 007 and long ids stay text."""
    if cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 1e15).any():
        return cells.cast(pl.String).to_list()
    dated = isinstance(cells.dtype, pl.Date | pl.Datetime)
    if dated and not cells.dt.year().is_between(1900, 9999).all():  # a sheet has no other years
        return cells.cast(pl.String).to_list()
    if cells.dtype != pl.String:
        return cells.to_list()
    decimals = "[0-9]+" if numeric else "[0-9]{0,9}[1-9]"
    plain = cells.str.contains(rf"^\s*-?(?:0|[1-9][0-9]{{0,14}})(?:\.{decimals})?\s*$")
    if not (numeric or plain.all()):
        return cells.to_list()
    return [float(cell) if is_plain else cell for cell, is_plain in zip(cells, plain, strict=True)]
