"""What runs on the workers."""

import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.selection import NO_ROW, Neighborhoods
from nearkin.search.duplicates import distinct_rows, sketch_of
from nearkin.search.merging import Gatherer, TooManyNeighbors, as_rows, merge, own_rows_within
from nearkin.search.metrics import Metric
from nearkin.search.planner import Plan
from nearkin.search.queries import Queries
from nearkin.search.searcher import Searcher
from nearkin.search.segmented import stacked
from nearkin.search.spaces.dense import DenseSpace

MOST_ENTRIES = 2**22  # that one shard gives for one batch of queries


@contextmanager
def _rows_from(first: int) -> Iterator[None]:
    """Make an error name a row by its place in the user's data, not in the part at hand."""
    try:
        yield
    except ValueError as error:
        text = re.sub(r"(?<=\b[Rr]ow )\d+", lambda row: str(first + int(row[0])), str(error))
        raise ValueError(text) from None


def bytes_of(rows: Any) -> int:
    """Give the size of dense or SciPy sparse rows."""
    return int(rows.nbytes if isinstance(rows, np.ndarray) else 12 * rows.nnz)


class Shard:
    """The training rows from `first` on. It travels as rows, and is indexed on first use."""

    def __init__(self, rows: Any, first: int, settings: tuple[Metric, str, int]) -> None:
        self.first, self._settings, self._size = first, settings, bytes_of(rows)
        self._held, self._lock, self._mark = rows, Lock(), 0

    def __reduce__(self) -> tuple[Any, ...]:
        held = self._held
        rows = held.rows() if isinstance(held, Searcher) else held
        return Shard, (rows, self.first, self._settings)

    def __sizeof__(self) -> int:  # Dask weighs moving and spilling by it
        return self._size * 5 // 4

    def __getitem__(self, chosen: slice | np.ndarray) -> Any:
        whole = isinstance(chosen, slice)
        return self.indexed()[0].rows(np.r_[chosen] if whole else np.asarray(chosen))

    def indexed(self) -> tuple[Searcher, int]:
        """Give the searcher, and a checksum of its rows in their order."""
        with self._lock, _rows_from(self.first):
            if not isinstance(self._held, Searcher):
                searcher = Searcher(self._held, *self._settings)
                self._held, self._mark = searcher, zlib.crc32(searcher.row_hashes().data)
        return self._held, self._mark


class Summary(NamedTuple):
    """What the client knows of a shard."""

    plan: Plan
    cycles: float
    mark: int
    sketch: np.ndarray | None  # see `sketch_of`; None if copies are never indexed as one
    has_coordinates: bool


def summary(shard: Shard) -> Summary:
    """Index a shard, and describe it."""
    searcher, mark = shard.indexed()
    sketch = sketch_of(searcher.row_hashes()) if isinstance(searcher.space, DenseSpace) else None
    return Summary(
        searcher.plan, searcher.space.index.cycles, mark, sketch, searcher.has_coordinates
    )


def row_hashes(shard: Shard) -> np.ndarray:
    """Do as `Searcher.row_hashes` does."""
    return shard.indexed()[0].row_hashes()


def digests(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    """Give equal rows one number, and each number 16 bytes that tell it from any other shard's."""
    rows = shard.indexed()[0].rows()
    numbers, firsts = distinct_rows(rows)
    joined = bytearray().join(blake2b(rows[row], digest_size=16).digest() for row in firsts)
    return numbers, np.frombuffer(joined, np.uint8).reshape(-1, 16)


def same(value: Any) -> Any:
    """Put a value on a worker in a way that Dask can repeat."""
    return value


def replica(shard: Shard) -> Shard:
    """Keep a shard, indexed, on the worker that runs this."""
    shard.indexed()
    return shard


def as_block(block: Any, dtype: np.dtype) -> np.ndarray:
    """Give a block of a Dask array, or a partition of a DataFrame, as an array."""
    if np.ma.is_masked(block):
        block = block.astype(np.float64).filled(np.nan)
    values = np.asarray(block)
    if values.dtype.kind == "O" and hasattr(block, "to_numpy"):
        values = block.to_numpy(np.float64, na_value=np.nan)
    with np.errstate(invalid="ignore"):
        cast = values.astype(dtype, copy=False)
    if cast is not values and not np.array_equal(cast, values, equal_nan=True):
        raise ValueError(f"X is declared as {dtype}, but a block of it holds values that are not.")
    return cast


def stack(pieces: Sequence[Any], places: np.ndarray | None) -> Any:
    """Put pieces end to end, and take their rows in the order of `places`."""
    rows = pieces[0] if len(pieces) == 1 else stacked(pieces)
    return rows if places is None else rows[places]


class Question(NamedTuple):
    """What every shard is asked about one batch of queries, which starts at `first`."""

    first: int
    k: int  # 0 with radii
    radii: np.ndarray | None
    own_rows: np.ndarray | None
    by_rows: bool  # whether each row needs an entry, or a shard's first copy may stand for the rest

    def about(self, span: slice) -> "Question":
        """Ask the same of some of the queries."""
        radii, own_rows = (None if a is None else a[span] for a in (self.radii, self.own_rows))
        return self._replace(first=span.start, radii=radii, own_rows=own_rows)


class Answer(NamedTuple):
    """A batch's neighbourhoods, whose points are row numbers, and the pairs that they took."""

    found: Neighborhoods
    screened: int
    measured: int


def search_shard(shard: Shard, mark: int, rows: Any, question: Question) -> Answer | None:
    """Search one shard. None asks for fewer queries at a time."""
    (searcher, present), count, own_rows = shard.indexed(), rows.shape[0], question.own_rows
    if present != mark:
        raise ValueError(
            "Dask computed some training rows again after losing a worker, and they came out "
            "differently. Their source has changed, or has no fixed order. Fit the model again."
        )
    if own_rows is not None:
        own_rows = own_rows_within(own_rows, shard.first, searcher.n_rows)
    gatherer = Gatherer(MOST_ENTRIES if count > 1 else np.inf, question.by_rows)
    queries, copies = Queries(rows, own_rows), searcher.copies
    try:
        with _rows_from(question.first):
            if 0 < question.k < searcher.n_rows:
                work = searcher.search(queries, question.k, gatherer.add, 1)
            else:  # a shard of k rows or fewer gives them all
                radii = np.inf if question.radii is None else question.radii
                work = searcher.search_radius(queries, radii, gatherer.add, 1)
    except TooManyNeighbors:
        return None
    found = gatherer.in_order()
    if question.by_rows:
        found = as_rows(found, copies)
    elif len(copies.rows):
        found = found._replace(points=copies.rows[copies.starts[found.points]])
    own_rows = np.full(count, NO_ROW, np.int32) if own_rows is None else question.own_rows
    found = found._replace(points=found.points + shard.first, own_rows=own_rows)  # type: ignore[arg-type]
    return Answer(found, work.screened, work.measured)


def merge_answers(answers: Sequence[Answer | None], k: int) -> Answer | None:
    """Give the answer of several shards together."""
    if any(answer is None for answer in answers):
        return None
    parts, screened, measured = zip(*filter(None, answers), strict=True)
    return Answer(merge(parts, k, parts[0].own_rows), sum(screened), sum(measured))
