"""Distances between rows of bits, which all follow from counting the bits that both have set."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.brute import scattering_stride
from nearkin.kernels.distance import BUNDLE
from nearkin.kernels.intrinsics.bit_patterns import add_ones, byte_sums
from nearkin.kernels.intrinsics.memory import load, store
from nearkin.kernels.intrinsics.vectors import bits, filled, lowest_bit
from nearkin.kernels.jit import inline, kernel
from nearkin.kernels.screen import SINGLE
from nearkin.kernels.shortlist import Shortlist, accept, offer, open_query

_RUN = 31  # words whose counts fit a byte


class Ratio(NamedTuple):
    """A distance as a ratio of two weighted sums, with 0 / 0 as 0.

    Each weighs the columns that differ, those set in both rows, and those set in neither. Yule's
    distance, a ratio of products, has zeros for weights.
    """

    above: tuple[float, float, float]
    below: tuple[float, float, float]
    base: float = 0.0  # is added below


class Bits(NamedTuple):
    """Rows as bits."""

    words: np.ndarray  # int32; for points by bundle, word and lane
    ones: np.ndarray  # float32, by row: how many are set. NaN pads the last bundle.


@inline
def _fraction(ratio: Ratio, both: Any, theirs: Any, own: float, columns: float) -> tuple[Any, Any]:
    either = theirs + own - both
    differ, neither = either - both, columns - either
    if ratio.above[0] == 0:
        crossed = (theirs - both) * (own - both)
        return crossed * 2.0, both * neither + crossed
    above = differ * ratio.above[0] + neither * ratio.above[2]
    below = differ * ratio.below[0] + both * ratio.below[1] + neither * ratio.below[2]
    return above, below + ratio.base


@inline
def _shared_ones(words: np.ndarray, own: np.ndarray) -> Any:
    """Count, as float32, the bits that each point of a bundle has in common with a query."""
    both = filled(np.float32(0), BUNDLE)
    for start in range(0, len(words), _RUN):
        counts = filled(np.int32(0), BUNDLE)
        for word in range(start, min(start + _RUN, len(words))):
            counts = add_ones(counts, load(words, (word, 0), BUNDLE) & own[np.uint64(word)])
        both += byte_sums(counts)
    return both


@kernel
def nominate(
    ratio: Ratio,
    columns: float,
    points: Bits,
    queries: Bits,
    shared: np.ndarray,
    shortlist: Shortlist,
) -> None:
    """Compare every query with every point. `shared` is float64 scratch, one bundle long."""
    for query in range(len(queries.ones)):
        open_query(shortlist, query)
    bundles = len(points.words)
    stride = scattering_stride(bundles)
    for visit in range(bundles):
        bundle = visit * stride % bundles
        words, theirs = points.words[bundle], load(points.ones, bundle * BUNDLE, BUNDLE)
        for query in range(len(queries.ones)):
            both, own = _shared_ones(words, queries.words[query]), np.float64(queries.ones[query])
            above, below = _fraction(ratio, both, theirs, own, columns)
            # This test is in float32, and does not divide. No distance is above 2 * columns.
            limit = shortlist.limits[query]
            passed = bits(above <= below * (min(limit, 2 * columns) * (1 + SINGLE)))
            if passed and limit >= 0:
                store(shared, 0, both)
                held = shortlist.counts[query]
                while passed:
                    lane = lowest_bit(passed)
                    point, passed = bundle * BUNDLE + lane, passed & (passed - 1)
                    top, bottom = _fraction(ratio, shared[lane], points.ones[point], own, columns)
                    distance = top / bottom if bottom else 0.0
                    offer(shortlist, query, held, point, distance, distance)
                    held += 1
                accept(shortlist, query, held)
