"""The one merge: from the neighbourhoods of several searchers to those of all their rows.

A row that is among the k nearest of all, or ties with the k-th, is so within its own part too. So
each part is searched for k rows with its ties, and merging loses nothing. The steps are `Gatherer`
for each part, `as_rows` if it has copies, a shift to the common numbering, and `merge`. Each takes
and gives plain arrays, which can be sent between processes.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from nearkin.kernels.duplicates import Copies
from nearkin.kernels.merge import merge_two, take_queries
from nearkin.kernels.selection import NO_ROW, Neighborhoods
from nearkin.search.queries import Block, end_to_end


class TooManyNeighbors(Exception):
    """Says that fewer queries must be gathered at a time."""


class Gatherer:
    """Keeps the blocks of one search, and lines them up in the order of the queries.

    Parameters
    ----------
    most : float
        The limit on entries, above which `add` raises `TooManyNeighbors`.
    by_rows : bool
        Whether an entry counts as the rows that it stands for, because `as_rows` will follow.
    """

    def __init__(self, most: float = np.inf, by_rows: bool = False) -> None:
        self._most, self._by_rows = most, by_rows
        self._blocks: list[Block] = []
        self._sizes: list[int] = []

    def add(self, positions: np.ndarray, found: Neighborhoods) -> None:
        """Take in one block. This is the `consume` of a search."""
        self._sizes.append(int(found.sizes.sum()) if self._by_rows else len(found.points))
        if sum(self._sizes) > self._most:
            raise TooManyNeighbors
        self._blocks.append((positions, Neighborhoods(*map(np.copy, found))))

    def in_order(self) -> Neighborhoods:
        """Give one neighbourhood a query."""
        positions, found = end_to_end(self._blocks)
        if (positions[1:] > positions[:-1]).all():
            return found
        places = np.empty(len(positions), np.intp)
        places[positions] = np.arange(len(positions))
        return of_queries(found, places)


def _blank(size: int, own_rows: np.ndarray) -> Neighborhoods:
    entries = np.empty(size), np.empty(size, np.int32), np.empty(size, np.int32)
    return Neighborhoods(np.zeros(len(own_rows) + 1, np.int64), *entries, own_rows)


def of_queries(found: Neighborhoods, chosen: np.ndarray) -> Neighborhoods:
    """Copy the neighbourhoods of some of the queries."""
    taken = _blank(int(np.diff(found.starts)[chosen].sum()), found.own_rows[chosen])
    take_queries(found, chosen, taken)
    return taken


def of_entries(found: Neighborhoods, kept: np.ndarray) -> Neighborhoods:
    """Keep only the entries that are marked."""
    starts = found.starts - np.searchsorted(np.flatnonzero(~kept), found.starts)
    return _with_entries(found._replace(starts=starts), kept)


def _with_entries(found: Neighborhoods, chosen: np.ndarray | slice) -> Neighborhoods:
    entries = found.distances[chosen], found.points[chosen], found.sizes[chosen]
    return Neighborhoods(found.starts, *entries, found.own_rows)


def as_rows(found: Neighborhoods, copies: Copies) -> Neighborhoods:
    """Give each row an entry of its own, by (distance, row)."""
    if not len(copies.rows):
        return found
    firsts, count = copies.starts[found.points], len(found.own_rows)
    sizes = copies.starts[found.points + 1] - firsts
    entries = np.arange(len(sizes)).repeat(sizes)
    rows = copies.rows[np.arange(len(entries)) + (firsts - (np.cumsum(sizes) - sizes))[entries]]
    owners = np.arange(count).repeat(np.diff(found.starts))[entries]
    distances = found.distances[entries]
    order = np.lexsort((rows, distances, owners))
    order = order[rows[order] != found.own_rows[owners]]
    starts = np.searchsorted(owners[order], np.arange(count + 1))
    ones = np.ones(len(order), np.int32)
    return Neighborhoods(starts, distances[order], rows[order], ones, found.own_rows)


def as_distinct(found: Neighborhoods, copies: Copies) -> Neighborhoods:
    """Undo `as_rows`. An entry may also be a row that stands for some of its copies."""
    owners = np.arange(len(found.own_rows)).repeat(np.diff(found.starts))
    points = copies.point_of[found.points]
    order = np.lexsort((points, found.distances, owners))
    points, own_rows = points[order], found.own_rows[owners]
    sizes = copies.starts[points + 1] - copies.starts[points]
    sizes -= (own_rows != NO_ROW) & (copies.point_of[own_rows] == points)
    fresh = (np.diff(points, prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0)
    return of_entries(found._replace(points=points, sizes=sizes), fresh)


def own_rows_within(own_rows: np.ndarray, first: int, count: int) -> np.ndarray:
    """Renumber the rows that queries leave out for a part that has `count` rows from `first`."""
    inside = (own_rows >= first) & (own_rows < first + count)
    return np.where(inside, own_rows - first, NO_ROW).astype(np.int32)


def merge(parts: Sequence[Neighborhoods], k: int, own_rows: np.ndarray) -> Neighborhoods:
    """Give what one search of all the parts' rows would, ties included.

    Merging is associative, so parts may be merged in any order or grouping.

    Parameters
    ----------
    parts : sequence of Neighborhoods
        For the same queries in the same order, with their points in one numbering. Each holds its
        part's k nearest rows and their ties, or all its rows if it has fewer. It may hold more.
    k : int
        Or 0 to keep every entry, as a radius search does.
    own_rows : ndarray of int32
        The row that each query has left out, in the common numbering, or `NO_ROW`.
    """

    def pair(first: Neighborhoods, second: Neighborhoods) -> Neighborhoods:
        merged = _blank(len(first.points) + len(second.points), own_rows)
        merge_two(first, second, k, merged)
        return _with_entries(merged, slice(merged.starts[-1]))

    return reduce(pair, parts if len(parts) > 1 else [*parts, _blank(0, own_rows)])
