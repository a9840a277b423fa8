"""Reading a sheet of an xlsx workbook."""

import re
import zipfile
from collections.abc import Iterator

import fastexcel
import polars as pl

from nearkin.features.names import distinct_names, match_names, name_key
from nearkin.features.options import TableError, listed
from nearkin.files.delimited import blank_rows
from nearkin.files.layout import SAMPLE_ROWS, find_layout
from nearkin.files.source import Source

MAX_SHEET_CELLS = 100_000_000
_DATE = r"^(19|[2-9][0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}$"  # a sheet has none before 1900
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]+)"[^>/]*>')


def read_workbook(source: Source) -> Iterator[pl.DataFrame]:
    """Yield the table on the sheet that was asked for, or that has the expected columns."""
    _check_extent(source)
    source.stream.seek(0)
    try:
        book = fastexcel.read_excel(source.stream.read())
        name, text = _choose_sheet(book, source)
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise TableError(f"The workbook cannot be read: {reason}.") from None
    top = text.head(source.options.skip_rows + SAMPLE_ROWS).fill_null("").rows()
    layout = find_layout(top, source)
    pairs = zip(text[layout.start :], numbers[layout.start :], strict=True)
    columns = [_typed(*pair) for pair in pairs]
    frame = pl.DataFrame(dict(zip(distinct_names(layout.header), columns, strict=True)))
    source.share_read = 1.0
    yield frame.filter(~blank_rows(frame))


def with_dates(frame: pl.DataFrame) -> pl.DataFrame:
    """Give a column of nothing but dates its type back, now that no totals or notes are in it."""
    columns = []
    for cells in frame:
        if cells.dtype == pl.String and cells.count() and cells.str.contains(_DATE).all():
            dates = cells.str.to_date("%Y-%m-%d", strict=False)
            columns += [dates] * (dates.count() == cells.count())
    return frame.with_columns(columns)


def _choose_sheet(book: fastexcel.ExcelReader, source: Source) -> tuple[str, pl.DataFrame]:
    names, wanted = book.sheet_names, source.options.sheet
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        chosen = match_names([wanted], names).get(wanted) or numbered.get(wanted)
        if chosen is None:
            raise TableError(f"There is no sheet {wanted!r}. The sheets are {listed(names, 30)}.")
        names = [chosen]
    expected = {name_key(name) for name in source.options.expected}
    found = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        text = sheet.to_polars()
        cells = {name_key(cell) for row in text.head(SAMPLE_ROWS).rows() for cell in row if cell}
        is_table = text.height > 1 and text.width > 1
        found.append(((sheet.visible == "visible", len(expected & cells), is_table), name, text))
        if found[-1][0] == (True, len(expected), True):
            break
    _, name, text = max(found, key=lambda each: each[0])
    if wanted is None and len(names) > 1:
        source.notes.append(f"Read the sheet {name!r}. Pass --sheet for another.")
    return name, text


def _typed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Return a column as numbers if it holds nothing else, or as text with every digit."""
    shown = text.cast(pl.Float64, strict=False)
    # A number cell's text has at most nine decimals and no padding; other text was typed so.
    is_number = text.str.contains(r"^-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?$") & numbers.is_not_null()
    long_code = text.str.contains(r"^[0-9]{16,}$")
    if (is_number & ~long_code).sum() == text.count():
        return numbers.cast(pl.Int64) if (numbers == numbers.floor()).all() else numbers
    text = numbers.cast(pl.String).zip_with((is_number & (numbers != shown)).fill_null(False), text)
    text = _elapsed_times(text)
    # A workbook has one type for dates and times, so each comes with a blank other half.
    return text.str.replace(r"^1899-12-3[01] |^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$", "$1")


def _elapsed_times(text: pl.Series) -> pl.Series:
    """Write durations as hours. A workbook counts days from 1900, so 36:00 comes as a date."""
    stamps = text.str.extract(r"^((?:1899|19..|2...)-..-.. ..:..:..)").drop_nulls()
    if not (stamps < "1901").all() or stamps.str.ends_with("00:00:00").all():
        return text
    day = text.str.extract(r"^(1900-..-..) ").str.to_date("%Y-%m-%d", strict=False)
    # Workbooks take 1900 for a leap year.
    days = day.dt.ordinal_day().cast(pl.Int64) + (day.dt.month() > 2)
    hours = 24 * days + text.str.slice(11, 2).cast(pl.Int64, strict=False)
    return (hours.cast(pl.String) + text.str.slice(13)).fill_null(text).alias(text.name)


def _check_extent(source: Source) -> None:
    """Refuse a sheet whose corners lie so far apart that its empty cells would fill memory."""
    with zipfile.ZipFile(source.stream) as archive:
        for name in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                continue
            with archive.open(name) as sheet:
                stated = re.search(rb'dimension ref="(?:\w+:)?([A-Z]+)([0-9]+)"', sheet.read(4096))
            if stated and _area([stated.groups()]) <= MAX_SHEET_CELLS:
                continue
            # The stated range also counts cells that are only formatted.
            if _area(_FILLED_CELL.findall(archive.read(name))) > MAX_SHEET_CELLS:
                raise TableError(
                    f"A sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells. Delete any "
                    "stray cells far from the table, or save it as CSV."
                )


def _area(cells: list[tuple[bytes, ...]]) -> int:
    letters = max((cell[0] for cell in cells), key=lambda text: (len(text), text), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * max((int(cell[1]) for cell in cells), default=0)
