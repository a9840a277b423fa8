"""The gradient of a smooth stand-in for the leave-one-out loss.

Each query is answered by all other points of a pool, weighted by (1 - d / 16)^16, which is close
to exp(-d). Here d is the distance beyond the nearest point's.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.intrinsics.memory import load, store
from nearkin.kernels.intrinsics.vectors import (
    absolute,
    bits,
    filled,
    lane_min,
    lane_sum,
    lowest_bit,
    minimum,
    multiply_add,
    square_root,
    where,
)
from nearkin.kernels.jit import inline, kernel
from nearkin.kernels.target import TARGET

LANES = 16  # a pool's rows and columns are padded to multiples of twice this, and of this
SPAN = TARGET.bits // 16  # points measured at once: two registers for each query
GROUP = 4  # queries that share a pass over the pool
_SAMPLED_PAIRS = 48  # for each query, on average
_FLOOR = 0.01  # added to the right class's share, so that hopeless rows do not dominate
_FAR = 1e6


class Pool(NamedTuple):
    """float32 points and their targets. The first are also the queries."""

    points: np.ndarray
    targets: np.ndarray
    groups: np.ndarray  # a query is not answered by its own group; NaN for padding
    classes: bool


class Scratch(NamedTuple):
    """Working space for `soft_gradient`."""

    columns: np.ndarray  # the points transposed, SPAN at a time, without their spare columns
    distances: np.ndarray  # GROUP, point
    slopes: np.ndarray  # point
    noise: np.ndarray  # twice as many uniform random numbers as points


@kernel
def soft_gradient(pool: Pool, queries: int, scratch: Scratch, pulls: np.ndarray) -> None:
    """Add to `pulls` an unbiased estimate of the gradient of the loss by each point."""
    size, width = len(pool.points), scratch.columns.shape[1]
    for point in range(size):
        for column in range(width):
            scratch.columns[point // SPAN, column, point % SPAN] = pool.points[point, column]
    for first in range(0, queries, GROUP):
        _measure(pool, first, scratch)
        for query in range(first, first + GROUP):
            distances = scratch.distances[query - first]
            threshold = _slopes(pool, query, distances, scratch.slopes) / _SAMPLED_PAIRS
            noise = scratch.noise[query * 37 % size :]
            for start in range(0, size, 2 * LANES):
                sizes = absolute(load(scratch.slopes, start, 32))
                # Slight pairs are taken at random, and count for more when they are.
                taken = bits(sizes > load(noise, start, 32) * threshold)
                while taken:
                    point = start + lowest_bit(taken)
                    taken &= taken - 1
                    slope = scratch.slopes[point]
                    force = np.copysign(max(abs(slope), threshold), slope) / distances[point]
                    _pull(pool.points, query, point, force, pulls)


@inline
def _measure(pool: Pool, first: int, scratch: Scratch) -> None:
    points = pool.points
    for bundle in range(len(scratch.columns)):
        a = b = c = d = filled(np.float32(1e-3), SPAN)  # keeps the gradient finite between equals
        for column in range(scratch.columns.shape[1]):
            values = load(scratch.columns, (bundle, column, 0), SPAN)
            a = _add_square(a, values - points[first, column])
            b = _add_square(b, values - points[first + 1, column])
            c = _add_square(c, values - points[first + 2, column])
            d = _add_square(d, values - points[first + 3, column])
        groups = load(pool.groups, SPAN * bundle, SPAN)
        for member, total in enumerate((a, b, c, d)):
            others = absolute(groups - pool.groups[first + member]) > 0.0
            store(
                scratch.distances, (member, SPAN * bundle), where(others, square_root(total), _FAR)
            )


@inline
def _add_square(total: Any, gaps: Any) -> Any:
    return multiply_add(gaps, gaps, total)


@inline
def _squared(vector: Any) -> Any:
    return vector * vector


@inline
def _slopes(pool: Pool, query: int, distances: np.ndarray, slopes: np.ndarray) -> float:
    """Write the loss's derivative by each distance, and return the sum of their sizes."""
    least = filled(np.float32(_FAR - 100), LANES)
    for start in range(0, len(slopes), LANES):
        least = minimum(least, load(distances, start, LANES))
    nearest, truth = lane_min(least), pool.targets[query]
    totals = sums = sizes = filled(np.float32(0), LANES)
    for start in range(0, len(slopes), LANES):
        base = 1.0 - (load(distances, start, LANES) - nearest) * (1 / 16)
        base = where(base > 0.25, base, 0.0)  # the rest is negligible, and would be slow denormals
        twice = _squared(base)
        four = _squared(twice)
        derivative = _squared(four) * four * twice * base
        store(slopes, start, derivative)
        totals += derivative * base
        sums += derivative * base * _values(pool, start, truth)
    total = max(lane_sum(totals), 1.0)
    answer = lane_sum(sums) / total
    factor = (1 / (answer + _FLOOR) if pool.classes else truth - answer) / total
    for start in range(0, len(slopes), LANES):
        slope = load(slopes, start, LANES) * (_values(pool, start, truth) - answer) * factor
        store(slopes, start, slope)
        sizes += absolute(slope)
    return lane_sum(sizes)


@inline
def _values(pool: Pool, start: int, truth: float) -> Any:
    targets = load(pool.targets, start, LANES)
    if pool.classes:
        return where(targets == truth, filled(np.float32(1), LANES), 0.0)
    return targets


@inline
def _pull(points: np.ndarray, query: int, point: int, force: float, pulls: np.ndarray) -> None:
    for column in range(0, points.shape[1], LANES):
        here, there = (query, column), (point, column)
        step = (load(points, here, LANES) - load(points, there, LANES)) * force
        store(pulls, here, load(pulls, here, LANES) + step)
        store(pulls, there, load(pulls, there, LANES) - step)
