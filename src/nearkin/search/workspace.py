"""Scratch memory for searches.

It is kept between blocks and between calls, because the operating system takes longer to hand
over fresh pages than a search in few columns takes to fill them.
"""

import math
from ctypes import addressof, c_char
from functools import lru_cache

import numpy as np

from nearkin.kernels.selection import Neighborhoods, Scratch
from nearkin.kernels.shortlist import MARGIN, Shortlist, best_width
from nearkin.kernels.sorting import RUN

CANDIDATES = 2**18  # in a workspace, at 20 bytes each
MOST_QUERIES = 1024


def aligned_empty(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Allocate an array that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -addressof(c_char.from_buffer(memory.data)) % 64)


def most_queries(room: int) -> int:
    """Say how many queries a workspace holds if each has room for so many candidates."""
    return min(max(CANDIDATES // (room + MARGIN), 1), MOST_QUERIES)


class Workspace:
    """One block's shortlist, and its neighbourhoods, which overwrite it as they are settled.

    Borrow one with ``with Workspace.borrow(k, room) as workspace``.
    """

    def __init__(self, k: int, room: int) -> None:
        self._key, queries = (k, room), most_queries(room)
        # Rows start on cache lines, an odd number apart so that they spread over the cache.
        shape = queries, ((room + MARGIN + 15) // 16 | 1) * 16
        lowers, uppers = aligned_empty(shape), aligned_empty(shape)
        points = aligned_empty(shape, np.int32)
        counts, due = np.empty(queries, np.int64), np.empty(queries, np.int64)
        best = aligned_empty((queries, best_width(k)))
        slack, radii = np.tile([1.0, 0.0], (queries, 1)), np.full(queries, np.inf)
        candidates = lowers, uppers, points
        self.shortlist = Shortlist(
            k, np.empty(queries), counts, due, best, *candidates, slack, radii
        )
        pairs = aligned_empty((2, 2, shape[1] + RUN))
        self.scratch = Scratch(np.empty((4, shape[1]), np.int32), pairs)
        self.found = Neighborhoods(
            np.empty(queries + 1, np.int64),
            lowers.ravel(),
            points.ravel(),
            uppers.ravel().view(np.int32),
            np.empty(queries, np.int32),
        )

    @classmethod
    def borrow(cls, k: int, room: int) -> "Workspace":
        """Take an idle workspace of this shape, or make one."""
        try:
            return _idle(k, room).pop()
        except IndexError:
            return cls(k, room)

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None and self._key[1] <= CANDIDATES:  # an error may leave slack behind
            _idle(*self._key).append(self)


@lru_cache(maxsize=4)
def _idle(k: int, room: int) -> list[Workspace]:
    return []
