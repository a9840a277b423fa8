"""Building a kd-tree whose leaves are full bundles.

The tree is implicit. A node covers an aligned power-of-two span of leaves and splits it in the
middle, so each boundary between two leaves belongs to exactly one node.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.distance import BUNDLE, LANES, Points, coordinate, coordinates
from nearkin.kernels.intrinsics.memory import load, prefetch
from nearkin.kernels.intrinsics.vectors import (
    absolute,
    bits,
    filled,
    lane_max,
    lane_min,
    lowest_bit,
)
from nearkin.kernels.jit import inline, kernel
from nearkin.kernels.rank import value_at_rank

FANOUT = 16  # boxes that a walk tests at once
_SAMPLE = 16  # least number of points that choose a node's column


class Planes(NamedTuple):
    """The split at each boundary, by the number of the leaf after it."""

    columns: np.ndarray
    values: np.ndarray


@kernel
def split_spans(
    points: Points,
    order: np.ndarray,
    planes: Planes,
    first_leaf: int,
    span: int,
    last_span: int,
    keys: np.ndarray,
    spill: np.ndarray,
) -> None:
    """Split the node of `span` leaves at `first_leaf`, and its descendants down to `last_span`."""
    stop_leaf = min(first_leaf + span, len(planes.values))
    while span > last_span:
        half = span // 2
        for leaf in range(first_leaf + half, stop_leaf, span):
            members = order[(leaf - half) * BUNDLE : (leaf + half) * BUNDLE]
            column = _widest_column(points, members)
            for slot in range(len(members)):
                keys[slot] = coordinate(points, members[slot], column)
            value, ties = value_at_rank(keys, len(members), half * BUNDLE, 0)
            _partition(members, keys, value, ties, spill)
            planes.columns[leaf], planes.values[leaf] = column, value
        span = half


@inline
def _widest_column(points: Points, members: np.ndarray) -> int:
    """Find the column in which sampled members differ most."""
    step = len(members) // (_SAMPLE + int(np.sqrt(len(members))))
    widest, greatest = 0, 0.0
    for column in range(0, points.width, LANES):
        spreads, previous = filled(0.0, LANES), coordinates(points, members[-1], column)
        for slot in range(0, len(members), max(step, 1)):
            current = coordinates(points, members[slot], column)
            spreads += absolute(current - previous)
            previous = current
        if lane_max(spreads) > greatest:
            greatest = lane_max(spreads)
            widest = column + lowest_bit(bits(spreads == greatest))
    return widest


@inline
def _partition(
    members: np.ndarray, keys: np.ndarray, value: float, ties: int, spill: np.ndarray
) -> None:
    """Move the members with keys up to `value` to the front; of the equal, `ties` if not zero."""
    if ties:
        for slot in range(len(members)):
            tied = keys[slot] == value
            ties -= tied
            keys[slot] = np.inf if tied & (ties < 0) else keys[slot]
    left = np.uint64(0)  # unsigned, which spares each store a test for a negative index
    for slot in range(len(members)):
        members[left] = spill[np.uint64(slot) - left] = members[slot]
        left += np.uint64(keys[slot] <= value)
    rest = members[left:]
    for slot in range(len(rest)):
        rest[slot] = spill[slot]


@kernel
def fill_leaves(
    points: Points,
    order: np.ndarray,
    start: int,
    stop: int,
    blur: float,
    leaves: np.ndarray,
    boxes: np.ndarray,
) -> int:
    """Copy points into leaves by column, and box each leaf. The last repeats a point to fill up.

    Returns how many leaves have a squared width above 0, but under `blur` of a squared length.
    """
    blurred = 0
    for leaf in range(start, stop):
        for lane in range(BUNDLE):
            point = order[min(leaf * BUNDLE + lane, len(order) - 1)]
            prefetch(points.values, (order[min((leaf + 1) * BUNDLE + lane, len(order) - 1)], 0))
            for column in range(points.width):
                leaves[leaf, column, lane] = coordinate(points, point, column)
        first, width, length = order[leaf * BUNDLE], 0.0, 0.0
        for column in range(points.width):
            values = load(leaves, (leaf, column, 0), BUNDLE)
            low, high = lane_min(values), lane_max(values)
            boxes[leaf // FANOUT, column, 0, leaf % FANOUT] = low
            boxes[leaf // FANOUT, column, 1, leaf % FANOUT] = high
            # Rounding may have closed the box, so two of its points are compared as well.
            value = coordinate(points, first, column)
            gap = max(high - low, abs(value - coordinate(points, point, column)))
            width, length = width + gap * gap, length + value * value
        blurred += 0 < width < blur * length + 1e-29
    return blurred


@kernel
def box_nodes(level_starts: np.ndarray, boxes: np.ndarray) -> None:
    """Box each node in its parent, from the lowest level up. The last level only boxes the root."""
    for level in range(len(level_starts) - 1):
        for place in range(level_starts[level + 1] - level_starts[level]):
            node = boxes[level_starts[level] + place]
            parent, lane = boxes[level_starts[level + 1] + place // FANOUT], place % FANOUT
            for column in range(len(node)):
                parent[column, 0, lane] = lane_min(load(node, (column, 0, 0), FANOUT))
                parent[column, 1, lane] = lane_max(load(node, (column, 1, 0), FANOUT))


@kernel
def find_leaves(planes: Planes, top_span: int, queries: np.ndarray, leaves: np.ndarray) -> None:
    """Add to `leaves`, all zero at first, the leaf that each query falls in."""
    half = top_span // 2
    while half:  # level by level, so that the queries' memory reads overlap
        for query in range(len(queries)):
            boundary = leaves[query] + half
            if boundary < len(planes.values):
                value = queries[query, planes.columns[boundary]]
                leaves[query] += half * (value > planes.values[boundary])
        half //= 2
