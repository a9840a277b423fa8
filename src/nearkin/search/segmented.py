"""Several indexes that answer as one index of all their rows would."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from nearkin.kernels.duplicates import NO_COPIES, Copies, as_words, hash_rows
from nearkin.kernels.selection import NO_ROW, Neighborhoods
from nearkin.search import threads
from nearkin.search.blocks import Consumer
from nearkin.search.index import Index
from nearkin.search.merging import TooManyNeighbors, merge, of_queries, own_rows_within
from nearkin.search.planner import Plan
from nearkin.search.points import chunks
from nearkin.search.queries import Queries
from nearkin.search.searcher import Searcher, Work
from nearkin.search.segment import Errand, Segment
from nearkin.search.spaces.space import Space

_MOST_ENTRIES = 2**21  # of one batch's neighbourhoods
_BATCH_VALUES = 2**23  # of its queries
_BLOCK_ENTRIES = 2**15  # handed to a consumer at a time


def stacked(parts: Sequence[Any]) -> Any:
    """Put dense rows, or sparse ones, one after another."""
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    from scipy.sparse import vstack  # slow to import

    return vstack(parts, "csr")


class Segmented(Searcher):
    """Searches each segment for a batch of queries, and merges what they find.

    Parameters
    ----------
    segments : sequence of Segment
        In the order of their rows.
    copies : Copies, optional
        Those of the first segment, which then has no mask, and a point for each later row.
    """

    is_whole = False

    def __init__(self, segments: Sequence[Segment], copies: Copies = NO_COPIES) -> None:
        self.segments, self.copies, first = list(segments), copies, segments[0].searcher
        self.metric, self.algorithm, self.n_columns = first.metric, first.algorithm, first.n_columns
        self.recall, self._recalled_ks = first.recall, dict[int, int]()  # by the id of an index
        self._first, self._origins, self.is_mapped = first, None, first.is_mapped
        self.starts = np.cumsum([0, *(segment.n_rows for segment in segments)])
        self.n_rows = int(self.starts[-1])

    def __reduce__(self) -> tuple[Any, ...]:
        return Segmented, (self.segments, self.copies)

    @property
    def space(self) -> Space:  # type: ignore[override]
        """The first segment's, which reads queries as any other would."""
        return self._first.space

    @property
    def plan(self) -> Plan:  # type: ignore[override]
        """The first segment's."""
        plan, count = self._first.plan, len(self.segments)
        return Plan(plan.index, plan.reason + f"; the rows are in {count} segments" * (count > 1))

    @property
    def approximate(self) -> bool:  # type: ignore[override]
        """Whether the first segment is, which is the largest."""
        return self._first.approximate

    def index_for(self, k: int, n_jobs: int | None = None) -> tuple[Index, Plan]:
        """Give the first segment's. To `search`, it stands for each segment's own for that k."""
        index, plan = self._first.index_for(k, n_jobs)
        if index is not self.space.index:
            self._recalled_ks[id(index)] = k
        return index, self.plan if plan is self._first.plan else plan

    def rows(self, chosen: np.ndarray | None = None) -> Any:
        """Copy the chosen rows, or all of them."""
        chosen = np.arange(self.n_rows) if chosen is None else chosen
        if (chosen[1:] < chosen[:-1]).any():
            distinct, places = np.unique(chosen, return_inverse=True)
            return self.rows(distinct)[places]
        return stacked([segment.rows(own) for segment, own in self.split(chosen)])

    def among(
        self, chosen: np.ndarray, n_jobs: int | None = None, recall: float | None = None
    ) -> Searcher:
        """Index some of the rows. Mapped ones stay out of memory."""
        if self.is_mapped:
            return self._first.gathered(self, chosen)  # type: ignore[attr-defined]
        return super().among(chosen, n_jobs, recall)

    def split(self, rows: np.ndarray) -> list[tuple[Segment, np.ndarray]]:
        """Give each segment its share of some ascending rows, in its own numbering."""
        cuts = pairwise(np.searchsorted(rows, self.starts))
        parts = zip(self.segments, self.starts, cuts, strict=False)
        return [(segment, rows[slice(*cut)] - start) for segment, start, cut in parts]

    def row_hashes(self) -> np.ndarray:
        """Give each row a uint64 that depends only on what it holds."""
        if not isinstance(self.rows(np.arange(0)), np.ndarray):
            return np.concatenate(
                [np.delete(each.searcher.row_hashes(), each.removed) for each in self.segments]
            )
        hashes = np.empty(self.n_rows, np.uint64)  # segments may differ in dtype, so not theirs
        for chunk in chunks(self.n_rows, max(self.n_columns // 8, 1)):
            hash_rows(as_words(self.rows(np.r_[chunk])), hashes[chunk])
        return hashes

    def _run(
        self,
        X: Queries,
        k: int,
        radii: np.ndarray | None,
        consume: Consumer,
        n_jobs: int | None,
        index: Index | None = None,
    ) -> Work:
        threads.check_n_jobs(n_jobs)
        recalled_k = max(k, 0) if index is None else self._recalled_ks.get(id(index), 0)
        # A batch is as large as memory allows, since each reads every segment once.
        largest = size = min(_MOST_ENTRIES // (2 * k + 16), _BATCH_VALUES // self.space.width) or 1
        work: list[Work] = []
        done = 0
        while done < len(X):
            positions = np.arange(done, min(done + size, len(X)), dtype=np.int32)
            most = _MOST_ENTRIES if len(positions) > 1 else np.inf
            reach = None if radii is None else radii[positions]
            errand = Errand(max(k, 0), reach, most, n_jobs, work, recalled_k)
            try:
                found = self._merged(X, positions, errand)
            except TooManyNeighbors:
                size = len(positions) // 8 or 1
                continue
            _hand_out(positions, found, consume, n_jobs)
            done += len(positions)
            size = min(2 * size, largest) if 4 * len(found.points) < _MOST_ENTRIES else size
        pairs = len(X) * self.n_rows
        _, screened, measured = map(sum, zip((0, 0, 0), *work, strict=True))
        return Work(pairs, min(screened, pairs), min(measured, pairs))

    def _merged(self, X: Queries, positions: np.ndarray, errand: Errand) -> Neighborhoods:
        rows, given = self.query_rows(X, positions), X.own_rows
        own = np.full(len(positions), NO_ROW) if given is None else given[positions]
        own, grouped, parts = own.astype(np.int32), bool(len(self.copies.rows)), []
        spared = self.n_rows - (len(self.copies.starts) - 1) if grouped else 0  # rows less points
        for segment, start in zip(self.segments, self.starts.tolist(), strict=False):
            within = None if given is None else own_rows_within(own, start, segment.n_rows)
            try:
                found = segment.neighborhoods(Queries(rows, within), errand, grouped and not start)
            except ValueError:
                self.read(X, positions)  # names a bad query by its place in the whole call
                raise
            parts.append(found._replace(points=found.points + (start and start - spared)))
            if len(parts) > 1 or len(self.segments) == 1:
                parts = [merge(parts, errand.k, own)]
            if len(parts[0].points) > errand.most:
                raise TooManyNeighbors
        return parts[0]


def _hand_out(
    positions: np.ndarray, found: Neighborhoods, consume: Consumer, n_jobs: int | None
) -> None:
    if len(found.points) <= _BLOCK_ENTRIES:
        consume(positions, found)
        return
    blocks = threads.slices(len(positions), len(positions) * _BLOCK_ENTRIES // len(found.points))
    threads.run(lambda b: consume(positions[b], of_queries(found, np.r_[b])), blocks, n_jobs)
