"""Choosing an index by trying the candidates on a few of the data's own rows."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from nearkin.kernels.distance import Geometry, Points
from nearkin.kernels.formulas import HAMMING, Formula
from nearkin.kernels.shortlist import ABANDONED, MARGIN
from nearkin.search.bits import DIFFERING, BitScan, is_binary
from nearkin.search.brute import BruteForce
from nearkin.search.duplicates import FEW_ROWS
from nearkin.search.index import Index
from nearkin.search.points import sample_coordinates, spread_sample, subset
from nearkin.search.scan import ByteScan
from nearkin.search.tree import KdTree
from nearkin.search.workspace import CANDIDATES, Workspace

ALGORITHMS = ("auto", "ball_tree", "brute", "kd_tree")

_FEW_COLUMNS = 6  # a tree always wins
_MANY_COLUMNS = 64  # a tree is tried only if the scan fails
_TRIAL_K, _TRIAL_QUERIES, _TRIAL_POINTS = 10, 12, 1024
_TRIAL_ROOM = 4096
# Cycles for one query, and for as many as there are rows. A tree could not repay its trial.
_QUICK_SCAN, _QUICK_SCANS = 5000, 2e7
ROWS_ARE_BITS = "the rows are bits, so one instruction compares many columns"


@dataclass(frozen=True)
class Plan:
    """The index that a model uses, and why."""

    index: str
    reason: str


def choose_index(
    geometry: Geometry | Formula, points: Points, peak: float, algorithm: str, n_jobs: int | None
) -> tuple[Index, str]:
    """Build the index that should search `points` fastest, and say why."""
    rows, columns = points.values.shape
    if isinstance(geometry, Formula) and geometry.kind > HAMMING:
        return BruteForce(geometry, points), "no tree can prune under this metric"
    if algorithm == "kd_tree":
        return KdTree(geometry, points, peak, n_jobs), "algorithm='kd_tree' asked for it"
    if rows <= FEW_ROWS and columns <= _MANY_COLUMNS:
        return BruteForce(geometry, points), f"{rows} points are too few to need an index"
    free = algorithm != "brute"
    if free and columns <= _FEW_COLUMNS:
        return KdTree(geometry, points, peak, n_jobs), f"a tree prunes well in {columns} columns"

    queries = sample_coordinates(points, spread_sample(rows, _TRIAL_QUERIES))
    if isinstance(geometry, Formula):
        brute = BruteForce(geometry, points)
        if free and columns <= _MANY_COLUMNS // 2:
            tried = _try_tree(geometry, points, peak, queries, brute.cycles, n_jobs)
            if tried:
                return tried
        return brute, "this metric has no screen" + ", and a tree rules out too little" * free
    scan_cycles = ByteScan.scan_cycles(geometry, rows, columns)
    slow = scan_cycles > _QUICK_SCAN and rows * scan_cycles > _QUICK_SCANS
    roomy = columns <= 2 * _FEW_COLUMNS or slow
    if free and roomy and columns <= _MANY_COLUMNS and _tree_fits(points):
        tried = _try_tree(geometry, points, peak, queries, scan_cycles, n_jobs)
        if tried:
            return tried
    if columns > _MANY_COLUMNS and peak == 1 and _are_own_bits(points):
        otherwise = partial(ByteScan, geometry, peak=peak, n_jobs=1)
        return BitScan(DIFFERING, points, otherwise), ROWS_ARE_BITS
    scan = ByteScan(geometry, points, peak, n_jobs)
    seen, candidates = _try_scan(scan, queries, rows)
    if candidates < np.inf:
        scan.room = max(scan.room, int(candidates) // 128 * 256)
        cells = f", and its {scan.regions} cells spare {max(0, 1 - seen):.0%} of the scan"
        cause = "the data varies in too many directions for a tree" if free else "algorithm='brute'"
        return scan, cause + (cells if scan.regions > 1 else "")
    brute = BruteForce(geometry, points)
    if free and _tree_fits(points):
        tried = _try_tree(geometry, points, peak, queries, brute.cycles, n_jobs)
        if tried:
            return tried
    return brute, "neither a tree nor rounding to bytes rules out enough points"


def _try_scan(scan: ByteScan, queries: np.ndarray, rows: int) -> tuple[float, float]:
    """Give the share of the points scanned, and a query's usual candidates: infinite if too many.

    In thousands of columns the bounds let many through, of which few are then measured.
    """
    count, columns = queries.shape
    room = max(_TRIAL_ROOM, min(rows // 4, 4 * columns, CANDIDATES // count - MARGIN))
    with Workspace.borrow(min(_TRIAL_K, rows), room) as trial:
        found = trial.shortlist
        seen = scan.nominate(queries, found) / (rows * count)
        candidates = [
            np.inf if limit == ABANDONED else np.count_nonzero(lowers[:held] <= limit)
            for limit, lowers, held in zip(
                found.limits[:count], found.lowers[:count], found.counts[:count], strict=True
            )
        ]
    return seen, sorted(candidates)[count // 2]


def _are_own_bits(points: Points) -> bool:
    """Pass over mapped rows, since the scan that other queries need would stay in memory."""
    return points.values.flags.owndata and not len(points.norms) and is_binary(points.values)


def _tree_fits(points: Points) -> bool:
    """Tell whether float32 leaves and boxes stay within the promised memory."""
    return bool(4.3 * points.width <= points.values[0].nbytes + 48)


def _try_tree(
    geometry: Geometry | Formula,
    points: Points,
    peak: float,
    queries: np.ndarray,
    budget: float,
    n_jobs: int | None,
) -> tuple[Index, str] | None:
    """Build trees on ever larger samples, for as long as one on all points may beat `budget`."""
    rows = len(points.values)
    shrinkage = 8 ** int(math.log(max(rows / _TRIAL_POINTS, 1), 8))
    while True:
        size = rows // shrinkage
        sample = points if size == rows else subset(points, spread_sample(rows, size))
        tree = KdTree(geometry, sample, peak, n_jobs)
        # In a thin sample, the k-th row could lie in another cluster than it does among all rows.
        with Workspace.borrow(_TRIAL_K if size == rows else 2, _TRIAL_ROOM) as trial:
            leaves, nodes = np.divide(tree.walk(queries, trial.shortlist), len(queries))
        cycles, share = (leaves + nodes) * tree.visit_cycles(points.width), leaves / tree.regions
        # The larger the share of leaves visited, the nearer to linear the cost grows.
        if cycles * shrinkage ** (share / 2) > budget / (1 if shrinkage == 1 else 3):
            return None
        if size == rows:
            tree.cycles = cycles
            return tree, f"in a trial, a tree looked at {share:.2%} of the points"
        shrinkage //= 8
