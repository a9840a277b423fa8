"""A kd-tree, for data that varies in few directions."""

from itertools import accumulate

import numpy as np

from nearkin.kernels import tree_build, tree_walk
from nearkin.kernels.distance import BUNDLE, Geometry, Points
from nearkin.kernels.formulas import Formula
from nearkin.kernels.rank import SPARE
from nearkin.kernels.shortlist import Shortlist
from nearkin.kernels.target import TARGET
from nearkin.kernels.tree_build import FANOUT, Planes
from nearkin.kernels.tree_walk import GIVE, Scratch, Tree
from nearkin.search import threads
from nearkin.search.workspace import aligned_empty

_TASK_LEAVES = 256  # a subtree that one thread builds while it is in cache
_NO_CORNERS = np.empty((0, BUNDLE))
_SINGLE_SLIP = 1.01 * float(np.finfo(np.float32).eps)
_SINGLE_BLUR, _FEW_BLURRED = 32 * _SINGLE_SLIP**2 / GIVE, 0.03


class KdTree:
    """Median splits, tight boxes, and leaves stored by column. See `Index`."""

    name = "kd_tree"
    room = 96

    def __init__(
        self, geometry: Geometry | Formula, points: Points, peak: float, n_jobs: int | None
    ) -> None:
        self._geometry = geometry
        leaves = -(-len(points.values) // BUNDLE)
        self._top_span = 1 << (leaves - 1).bit_length()
        self._planes = Planes(np.zeros(leaves, np.int32), np.zeros(leaves))
        order = self._split(points, n_jobs)
        single = not isinstance(geometry, Formula) and 1e-10 < peak < 1e15
        self._tree = _assemble(points, order, single, n_jobs)
        self.regions = leaves
        self.most_cycles = leaves * self.visit_cycles(points.width)
        self.cycles = min(self.most_cycles, 500.0 * points.width)

    @staticmethod
    def visit_cycles(width: int) -> float:
        """Estimate the cost of visiting one leaf or node."""
        return (40 + 3.5 * width) * 512 / TARGET.bits

    def _split(self, points: Points, n_jobs: int | None) -> np.ndarray:
        order = np.arange(len(points.values), dtype=np.int32)

        def split(task: tuple[int, int, int]) -> None:
            size = min(task[1] * BUNDLE, len(order))
            keys, spill = aligned_empty((size + SPARE,)), np.empty(size, np.int32)
            tree_build.split_spans(points, order, self._planes, *task, keys, spill)

        span = self._top_span
        while span > 1:
            last = span // 2 if span > _TASK_LEAVES else 1
            firsts = range(0, len(self._planes.values), span)
            threads.run(split, [(first, span, last) for first in firsts], n_jobs)
            span = last
        return order

    def locate(self, queries: np.ndarray) -> np.ndarray:
        """Give each query's leaf."""
        leaves = np.zeros(len(queries), np.int32)
        tree_build.find_leaves(self._planes, self._top_span, queries, leaves)
        return leaves

    def nominate(self, queries: np.ndarray, shortlist: Shortlist) -> int:
        """Fill the shortlist."""
        return self.walk(queries, shortlist)[0] * BUNDLE

    def walk(self, queries: np.ndarray, shortlist: Shortlist) -> tuple[int, int]:
        """Fill the shortlist, and count the leaves and the nodes visited."""
        tree = self._tree
        dtype, width, levels = tree.leaves.dtype, tree.leaves.shape[1], len(tree.level_starts)
        vectors = aligned_empty((levels + BUNDLE // FANOUT, FANOUT), dtype.type)
        near, beyond, nodes = np.empty(width, dtype), np.empty(width, dtype), np.empty(levels, int)
        corners = (
            aligned_empty((width, BUNDLE)) if isinstance(self._geometry, Formula) else _NO_CORNERS
        )
        scratch = Scratch(near, beyond, vectors[:levels], nodes, vectors[levels:].ravel(), corners)
        return tree_walk.nominate(self._geometry, tree, queries, scratch, shortlist)


def _assemble(points: Points, order: np.ndarray, single: bool, n_jobs: int | None) -> Tree:
    """Store the leaves as float32 if `single`, unless that would blur more than a few of them."""
    counts, dtype = [-(-len(order) // BUNDLE)], np.float32 if single else np.float64
    while len(counts) == 1 or counts[-1] > 1:
        counts.append(-(-counts[-1] // FANOUT))
    starts, blurred = np.array([0, *accumulate(counts[1:])]), []
    leaves = aligned_empty((counts[0], points.width, BUNDLE), dtype)
    boxes = aligned_empty((sum(counts[1:]) + 1, points.width, 2, FANOUT), dtype)
    boxes[:, :, 0], boxes[:, :, 1] = np.inf, -np.inf

    def fill(part: slice) -> None:
        data = points, order, part.start, part.stop, _SINGLE_BLUR, leaves, boxes
        blurred.append(tree_build.fill_leaves(*data))

    threads.run(fill, threads.slices(counts[0], _TASK_LEAVES), n_jobs)
    if single and sum(blurred) > _FEW_BLURRED * counts[0] + 1:  # the last may be short, and narrow
        return _assemble(points, order, False, n_jobs)
    tree_build.box_nodes(starts, boxes)
    extent, limits = np.array(boxes[-1, :, :, 0].T, np.float64, order="C"), np.finfo(dtype)
    slips = (_SINGLE_SLIP, float(limits.tiny)) if single else (0.0, 0.0)
    return Tree(
        order, leaves, boxes, starts[:-1], extent, float(limits.eps), float(limits.max), *slips
    )
