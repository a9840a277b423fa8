"""The bytes of a user's file: opened, unpacked, and cut into blocks of whole UTF-8 lines."""

import codecs
import gzip
import io
import math
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

from nearkin.features.options import Remedy, TableError

BLOCK_BYTES = 8 << 20
MAX_CELL_BYTES = 1_000_000
MAX_LINE_BYTES = 32_000_000
# A compressed file may grow to whichever is larger.
MAX_EXPANDED_BYTES, MAX_EXPANSION = 256_000_000, 200


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file's layout, and what the command expects of it.

    Attributes
    ----------
    expected : sequence of str
        Column names that help to find the header.
    width : int
        The number of columns of the training table, if there is one.
    split : str
        The arrays to take from an ``.npz`` that has both ``X_train`` and ``X_test``.
    """

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    sheet: str | None = None
    totals: str | None = None
    expected: Sequence[str] = ()
    width: int = 0
    split: str = "train"


@dataclass
class Source:
    """A file being read, and what its reader has found out about it.

    Attributes
    ----------
    stream : file
        The unpacked bytes.
    raw : file
        The file on disk. It can seek, because a pipe is first copied to a temporary file.
    named : bool
        Whether the file names its columns.
    notes : list of str
        What the user should know about how it was read.
    channels : int
        How many series a row holds end to end: the second axis of a 3-D array.
    share_read : float
        How far reading has come, from 0 to 1.
    """

    stream: IO[bytes]
    raw: IO[bytes]
    options: ReadOptions
    named: bool = True
    notes: list[str] = field(default_factory=list)
    channels: int = 1
    share_read: float = 0.0

    @property
    def size(self) -> int:
        """The number of bytes on disk."""
        place, size = self.raw.tell(), self.raw.seek(0, os.SEEK_END)
        self.raw.seek(place)
        return size

    @property
    def expansion_limit(self) -> int:
        """The most bytes that the file may unpack to."""
        return max(MAX_EXPANDED_BYTES, MAX_EXPANSION * self.size)

    def check_expansion(self, expanded: int) -> None:
        """Refuse a compressed file that unpacks to more than the stated limit."""
        if expanded > self.expansion_limit:
            raise TableError(
                f"The file unpacks to more than {MAX_EXPANDED_BYTES // 10**6} MB and more than "
                f"{MAX_EXPANSION} times its size, which is the limit. Unpack it or save it as CSV."
            )

    def blocks(self) -> Iterator[bytes]:
        """Yield the text from its start, as UTF-8 blocks that end where a line does."""
        self.stream.seek(0)
        rest, started = b"", False
        for chunk in self._utf8_chunks():
            chunk = rest + chunk if started else chunk.removeprefix(codecs.BOM_UTF8)
            started = True
            if self.stream.peek(1) == b"":  # type: ignore[attr-defined]
                end = len(chunk)
            else:
                end = (chunk.rfind(b"\n") + 1) or (chunk.rfind(b"\r", 0, -1) + 1)
            rest = chunk[end:]
            if len(rest) > MAX_LINE_BYTES:
                raise TableError(f"A line is longer than the limit of {MAX_LINE_BYTES:,} bytes.")
            if end:
                self.share_read = self.raw.tell() / self.size
                yield chunk[:end]

    def _utf8_chunks(self) -> Iterator[bytes]:
        encoding, decoder = self.options.encoding, None
        while chunk := self.stream.read(BLOCK_BYTES):
            self.check_expansion(self.stream.tell())
            if decoder is None:
                # ASCII suits every encoding, so the choice waits for a block that shows more.
                if encoding is None and chunk.isascii():
                    yield chunk
                    continue
                encoding = encoding or _detect_encoding(chunk)
                decoder = _decoder(encoding)
            try:
                text = decoder.decode(chunk, final=len(chunk) < BLOCK_BYTES)
            except UnicodeError:
                raise _not_text(f"valid {encoding}") from None
            yield text.encode()


@contextmanager
def open_source(path: str, options: ReadOptions) -> Iterator[Source]:
    """Open a file, or standard input for "-"."""
    with ExitStack() as stack:
        raw = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        if path == "-" or not raw.seekable():
            pipe, raw = raw, stack.enter_context(_scratch())
            shutil.copyfileobj(pipe, raw)
            raw.seek(0)
        stream = raw
        if cast(io.BufferedReader, raw).peek(2)[:2] == b"\x1f\x8b":
            stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=raw, mode="rb")))
        source = Source(stream, raw, options)
        if stream is not raw:
            _check_stated_size(source)
        yield source


def _scratch() -> IO[bytes]:
    try:
        return tempfile.TemporaryFile()
    except OSError:  # no folder is writable
        return io.BufferedRandom(io.BytesIO())  # type: ignore[arg-type]


def _check_stated_size(source: Source) -> None:
    """Refuse a gzip file that grows past the limit without first parsing all that fits."""
    source.raw.seek(max(source.size - 4, 0))
    stated = int.from_bytes(source.raw.read(4), "little")
    source.raw.seek(0)
    if stated > source.expansion_limit:  # in a damaged file that figure is noise, so make sure
        with suppress(EOFError, OSError, zlib.error):  # reading will meet and explain these
            source.check_expansion(source.stream.seek(source.expansion_limit + 1))
        source.stream.seek(0)


def _detect_encoding(chunk: bytes) -> str:
    import charset_normalizer

    if len(chunk) == BLOCK_BYTES:  # end at a line, and on a whole UTF-16 unit
        chunk = chunk[: (chunk.rfind(b"\n") + 1) // 2 * 2]
    candidates = ["utf_8", "utf_16", "cp1252"]
    # Any text is welcome however odd it looks, and valid UTF-8 is never anything else.
    matches = charset_normalizer.from_bytes(
        chunk, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False
    )
    for encoding in candidates:
        # Nearly any bytes pass for UTF-16, so it needs its byte-order mark.
        if any(
            encoding in m.could_be_from_charset for m in matches if m.bom or encoding != "utf_16"
        ):
            return encoding
    raise _not_text("UTF-8, UTF-16 or Windows-1252")


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)
    except LookupError:
        raise TableError(f"There is no text encoding called {encoding!r}.") from None
    return codecs.getincrementaldecoder(encoding)()


def _not_text(expected: str) -> TableError:
    return TableError(
        f"The file is not {expected} text.", Remedy("encoding", "NAME", "to name its encoding")
    )
