"""Opening a table in whichever format it has."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import chain

import polars as pl

from nearkin.features.inference import check_width
from nearkin.features.names import check_names
from nearkin.features.options import TableError
from nearkin.files.delimited import read_delimited
from nearkin.files.margins import trim_margins
from nearkin.files.source import MAX_CELL_BYTES, ReadOptions, Source, open_source
from nearkin.files.typed_formats import read_arrays, read_json_array, read_json_lines, read_parquet
from nearkin.model.container import is_model_file

MAX_CELLS = 1_000_000_000
_JSON_SUFFIX = re.compile(r"\.(json|jsonl|ndjson)(\.gz)?$", re.I)
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF": "a PDF",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zX": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"ARROW1": "an Arrow file",
}


@dataclass
class Table:
    """An open table.

    Attributes
    ----------
    first : polars.DataFrame
        The first batch of rows.
    source : Source
        Whether the columns are named, and notes for the user.
    """

    first: pl.DataFrame
    source: Source
    _batches: Iterator[pl.DataFrame]

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self.first.columns

    def read(
        self, progress: Callable[[float], None] = lambda share: None
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows, once, in at least one batch. `progress` hears the share done."""
        for batch in self._batches:
            yield batch
            progress(self.source.share_read)

    def whole(self, progress: Callable[[float], None] = lambda share: None) -> pl.DataFrame:
        """Return all the rows as one frame."""
        frames, cells = [], 0
        for batch in self.read(progress):
            frames.append(batch)
            check_cells(cells := cells + batch.height * batch.width)
        return pl.concat(frames)


def check_cells(count: int) -> None:
    """Refuse to hold a table of too many cells."""
    if count > MAX_CELLS:
        raise TableError(f"The table has more than the limit of {MAX_CELLS:,} cells.")


@contextmanager
def open_table(path: str, options: ReadOptions) -> Iterator[Table]:
    """Open a file, or standard input for "-", and read as far as its first batch of rows."""
    with open_source(path, options) as source:
        batches = _checked(source, path)
        first = next(batches)
        yield Table(first, source, chain([first], batches))


def table_of(frame: pl.DataFrame, notes: list[str], batch_rows: int) -> Table:
    """Serve rows that no file holds as a table."""
    source = Source(BytesIO(), BytesIO(), ReadOptions(), notes=notes)

    def batches() -> Iterator[pl.DataFrame]:
        for start in range(0, len(frame), batch_rows):
            source.share_read = min(1, (start + batch_rows) / len(frame))
            yield frame.slice(start, batch_rows)

    return Table(frame.head(batch_rows), source, batches())


def _checked(source: Source, path: str) -> Iterator[pl.DataFrame]:
    """Yield the file's batches, holding them to the limits and explaining a library's errors."""
    too_long = TableError(
        f"A cell is longer than the limit of {MAX_CELL_BYTES:,} bytes. Is a quote left open?"
    )
    try:
        for batch in _batches(source, path):
            check_width(batch.width)
            check_names(batch.columns)
            if any(
                (c.str.len_bytes() > MAX_CELL_BYTES).any() for c in batch if c.dtype == pl.String
            ):
                raise too_long
            yield batch
    except csv.Error:
        raise too_long from None
    except (
        pl.exceptions.PolarsError,
        EOFError,
        gzip.BadGzipFile,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise TableError(f"The file is damaged or incomplete: {reason}.") from None


def _batches(source: Source, path: str) -> Iterator[pl.DataFrame]:
    """Pick the reader by the file's first bytes, since names lie and a pipe has none."""
    start = source.stream.read(64)
    source.stream.seek(0)
    if not start:
        raise TableError("The file is empty.")
    if start.startswith(b"PAR1"):
        return read_parquet(source)
    if start.startswith(b"\x93NUMPY"):
        return read_arrays(source)
    if start.startswith(b"PK\x03\x04"):
        return _archive(source)
    for magic, description in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise TableError(f"The file is {description}. Save it as CSV, xlsx or Parquet.")
    if is_model_file(start):
        raise TableError("This is a model file, where a table was expected.")
    opening = re.match(rb'(?:\xef\xbb\xbf)?\s*(\[)?\s*\{\s*"', start)
    if opening or _JSON_SUFFIX.search(path):
        return read_json_array(source) if opening and opening[1] else read_json_lines(source)
    return trim_margins(read_delimited(source), source)


def _archive(source: Source) -> Iterator[pl.DataFrame]:
    with zipfile.ZipFile(source.stream) as archive:
        source.check_expansion(sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
    source.stream.seek(0)
    if all(name.endswith(".npy") for name in names):
        return read_arrays(source)
    if "xl/workbook.xml" not in names:
        raise TableError(
            "The file is a zip archive but no xlsx workbook. Unpack it, or save it as CSV."
        )
    from nearkin.files.workbook import read_workbook, with_dates  # fastexcel takes time to import

    return map(with_dates, trim_margins(read_workbook(source), source))
