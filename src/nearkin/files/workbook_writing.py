"""Writing an xlsx workbook."""

import tempfile
from collections.abc import Collection, Iterable
from typing import IO, Any

import polars as pl
import xlsxwriter

from nearkin.features.options import TableError

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_576, 16_384, 32_767


def write_workbook(
    batches: Iterable[pl.DataFrame], out: IO[bytes], numeric: Collection[str]
) -> None:
    """Write one sheet, in which text stays text. Text in the `numeric` columns becomes numbers."""
    settings = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    settings |= {"constant_memory": True, "remove_timezone": True}
    try:
        tempfile.gettempdir()
    except OSError:  # no temporary folder is writable
        settings["in_memory"] = True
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
    frame = pl.concat(frames)
    with xlsxwriter.Workbook(out, settings) as book:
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
    if cells.dtype != pl.String:
        return cells.to_list()
    decimals = "[0-9]+" if numeric else "[0-9]{0,9}[1-9]"
    plain = cells.str.contains(rf"^\s*-?(?:0|[1-9][0-9]{{0,14}})(?:\.{decimals})?\s*$")
    if not (numeric or plain.all()):
        return cells.to_list()
    return [float(cell) if is_plain else cell for cell, is_plain in zip(cells, plain, strict=True)]
