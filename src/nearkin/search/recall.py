"""Finding how far a search must reach for the recall that the user asks for."""

import math
from bisect import bisect_left
from copy import copy
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.duplicates import NO_COPIES
from nearkin.kernels.selection import Neighborhoods
from nearkin.search.blocks import BlockSearch
from nearkin.search.cells import as_points
from nearkin.search.nearby import NearbyScan
from nearkin.search.spaces.space import Probe, Space

_LEAST_QUERIES = 500
_WANTED_MISSES, _FEWEST_MISSES = 48, 8  # that the sample would hold at the recall asked for
_LEAST_SCOUTS, _SCOUTED_MISSES = 64, 12
_WIDER, _LEAST_WIDE_SHARE = 1.25, 0.1  # than the scouts' reach, and of the cells
_INDEPENDENT_NEIGHBORS = 10  # a query's misses come together, so more than this add little
_STANDARD_ERRORS = 3  # by which the sample must beat the recall; with 2, one fit in 20 fell short
_WORTHWHILE_SHARE = 0.6  # of the points scanned


class Recall(NamedTuple):
    """The share of the true neighbours that some queries found."""

    mean: float = 1.0
    standard_error: float = 0.0

    @classmethod
    def of(cls, shares: np.ndarray) -> "Recall":
        """Sum up each query's own share."""
        return cls(float(shares.mean()), float(shares.std() / math.sqrt(max(len(shares) - 1, 1))))


def check_recall(recall: Any) -> float | None:
    """Refuse anything but None or a share. Gives None if the search is to be exact."""
    if recall is None:
        return None
    if not isinstance(recall, Real) or isinstance(recall, bool) or not 0 < float(recall) <= 1:
        raise ValueError(
            f"recall must be above 0 and at most 1, such as 0.95, or None for an exact search, "
            f"not {recall!r}."
        )
    return None if recall == 1 else float(recall)


def calibrate(
    space: Space, index: NearbyScan, k: int, recall: float, n_jobs: int | None
) -> NearbyScan | str:
    """Give the view of `index` with the least reach for `recall`, or the reason for staying exact.

    A search of some held-out points shows the reach that each true neighbour needs. It is exact for
    the first, the scouts, and for the rest goes well past what those needed.
    """
    if k >= _WORTHWHILE_SHARE * space.n_points:
        return f"{k:,} neighbours are most of the rows"
    misses_a_query = (1 - recall) * min(k, _INDEPENDENT_NEIGHBORS)
    sample = index.held_out[: max(math.ceil(_WANTED_MISSES / misses_a_query), _LEAST_QUERIES)]
    too_few = "there are too few distinct rows to confirm so high a recall"
    if len(sample) * misses_a_query < _FEWEST_MISSES:
        return too_few
    scouts = max(math.ceil(_SCOUTED_MISSES / misses_a_query), _LEAST_SCOUTS)
    needs, leads = _needs(space, index, sample[:scouts], k, n_jobs)
    if len(sample) > scouts:
        # Few neighbours lie past all that the scouts found. The recall makes up for that many.
        wide = max(_WIDER * np.nanmax(needs, initial=0), np.quantile(leads, _LEAST_WIDE_SHARE))
        recall += (1 - recall) / (scouts * misses_a_query)
        view = index.reaching(float(wide), 2 * _LEAST_WIDE_SHARE)
        more = _needs(space, view, sample[scouts:], k, n_jobs)
        needs, leads = map(np.concatenate, zip((needs, leads), more, strict=True))
    needs = needs[~np.isnan(needs).all(axis=1)]
    if len(needs) * misses_a_query < _FEWEST_MISSES:
        return too_few
    reach = _least_reach(needs, recall)
    share = float(((leads <= reach) @ index.sizes[: index.cells]).mean() / space.n_points)
    if share > _WORTHWHILE_SHARE:
        return f"that recall takes a scan of {share:.0%} of the rows"
    return index.reaching(reach, share)


def _needs(
    space: Space, index: NearbyScan, sample: np.ndarray, k: int, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Give the reach at which each sampled point finds each of its neighbours, and each cell.

    A point's own copies would flatter the search. They are passed over, or their need is NaN.
    """
    distinct = copy(space)
    distinct.copies = NO_COPIES

    def read(positions: np.ndarray) -> Probe:
        rows = space.take(sample[positions])
        return space.read(rows, positions, rows)

    leads = index.router.distances(as_points(read(np.arange(len(sample))).screened))
    leads -= leads.min(axis=1, keepdims=True)
    needs = np.empty((len(sample), k))

    def note(positions: np.ndarray, found: Neighborhoods) -> None:
        owners = np.arange(len(positions)).repeat(np.diff(found.starts))
        need = leads[positions[owners], index.homes[found.points]]
        # Any of the points that tie for the last places will do, so the easiest count.
        order = np.lexsort((need, found.distances, owners))
        first = order[found.starts[:-1, None] + np.arange(k)]
        needs[positions] = np.where(found.distances[first] > 0, need[first], np.nan)

    BlockSearch(distinct, read, sample, k, None, note, n_jobs, index).run(len(sample))
    return needs, leads


def _least_reach(needs: np.ndarray, recall: float) -> float:
    counted = ~np.isnan(needs)
    steps, totals = np.unique(needs[counted]), counted.sum(axis=1)

    def suffices(reach: float) -> bool:
        mean, error = Recall.of((needs <= reach).sum(axis=1) / totals)
        return mean - _STANDARD_ERRORS * error >= recall

    return float(steps[bisect_left(steps, True, hi=len(steps) - 1, key=suffices)])
