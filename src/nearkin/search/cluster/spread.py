"""Rows that lie on the workers, and are cut and joined there."""

from collections.abc import Sequence
from itertools import pairwise
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from nearkin.search import threads
from nearkin.search.cluster import tasks
from nearkin.search.cluster.workers import check_room, submit

_BLOCK_BYTES = 2**27


class RowFormat(NamedTuple):
    """What one row is like."""

    columns: int
    dtype: np.dtype
    size: int  # in bytes; for sparse rows, an average

    @classmethod
    def of(cls, rows: Any) -> "RowFormat":
        """Describe dense or SciPy sparse rows."""
        return cls(rows.shape[1], rows.dtype, max(tasks.bytes_of(rows) // rows.shape[0], 1))


class SpreadRows:
    """A matrix as futures of its blocks, each of which starts at a row in `starts`."""

    def __init__(
        self, client: Any, blocks: Sequence[Any], starts: np.ndarray, row_format: RowFormat
    ) -> None:
        self.client, self.row_format = client, row_format
        self._blocks, self._starts = blocks, starts
        self.shape, self.dtype = (int(starts[-1]), row_format.columns), row_format.dtype
        self.nbytes = self.shape[0] * row_format.size

    @classmethod
    def of(cls, client: Any, X: Any, dtype: np.dtype, training: bool) -> "SpreadRows":
        """Have the workers compute a Dask array or DataFrame."""
        known = training and hasattr(X, "rechunk") and not np.isnan(X.nbytes)
        check_room(client, X.nbytes if known else 0)
        if hasattr(X, "rechunk"):
            parts, lengths = X.rechunk({1: -1}).to_delayed().ravel().tolist(), X.chunks[0]
        else:
            parts, lengths = X.to_delayed(), (np.nan,)
        blocks = [submit(client, tasks.as_block, part, dtype) for part in client.compute(parts)]
        if np.isnan(lengths).any():
            lengths = client.gather([submit(client, len, block) for block in blocks])
        row_format = RowFormat(X.shape[1], dtype, X.shape[1] * dtype.itemsize)
        return cls(client, blocks, np.cumsum([0, *lengths]), row_format)

    def __getitem__(self, chosen: Any) -> Any:
        """Pick rows, which stay on the workers. Picking columns as well fetches them."""
        if isinstance(chosen, tuple):
            return self[chosen[0]].fetch()[:, chosen[1]]
        if isinstance(chosen, slice):
            if chosen == slice(None):
                return self
            chosen = np.arange(*chosen.indices(self.shape[0]))
        chosen = np.asarray(chosen)
        chosen = np.flatnonzero(chosen) if chosen.dtype.kind == "b" else chosen
        parts = threads.slices(len(chosen), _BLOCK_BYTES // self.row_format.size)
        starts = np.array([0, *(part.stop for part in parts)])
        blocks = [self._taken(chosen[part]) for part in parts]
        return SpreadRows(self.client, blocks, starts, self.row_format)

    def _taken(self, chosen: np.ndarray) -> Any:
        distinct, places = np.unique(chosen, return_inverse=True)
        cuts = pairwise(np.searchsorted(distinct, self._starts))
        pieces = [
            submit(self.client, getitem, block, distinct[low:high] - start)
            for block, start, (low, high) in zip(self._blocks, self._starts, cuts, strict=False)
            if high > low
        ]
        return submit(self.client, tasks.stack, pieces, places)

    def run(self, rows: slice, home: str | None = None) -> Any:
        """Give a future of consecutive rows. Only they leave the workers that hold their blocks."""
        pieces, first = [], np.searchsorted(self._starts, rows.start, "right") - 1
        for number in range(first, np.searchsorted(self._starts, rows.stop)):
            start, stop = map(int, self._starts[number : number + 2])
            own = slice(max(rows.start, start) - start, min(rows.stop, stop) - start)
            pieces.append(submit(self.client, getitem, self._blocks[number], own, rank=1))
        return submit(self.client, tasks.stack, pieces, None, home=home, rank=1)

    def fetch(self) -> Any:
        """Bring the rows here."""
        if not self.shape[0]:
            return np.empty(self.shape, self.dtype)
        return self.run(slice(0, self.shape[0])).result()

    toarray = fetch  # as sparse rows have, so that `dense` takes both
