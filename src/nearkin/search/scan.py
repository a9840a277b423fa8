"""A scan over points rounded to bytes, for data that varies in many directions."""

import math

import numpy as np

from nearkin.kernels import scan
from nearkin.kernels.difference_screen import TOP
from nearkin.kernels.distance import BUNDLE, Geometry, Manhattan, Points
from nearkin.kernels.intrinsics.tiles import QUERY_TERMS, RUN_COLUMNS
from nearkin.kernels.product_screen import RANGE
from nearkin.kernels.screen import POINT_TERMS, QUERY_FACTS, Screen, Visitors
from nearkin.kernels.shortlist import Shortlist
from nearkin.kernels.sorting import order_by_key
from nearkin.kernels.target import TARGET
from nearkin.search import cells, threads
from nearkin.search.points import (
    CHUNK_VALUES,
    padded,
    sample_coordinates,
    spread_sample,
)
from nearkin.search.workspace import aligned_empty

_GRID_SAMPLE = 512  # points that place the grids, over all cells


class ByteScan:
    """Screens whole panels of points with integer instructions. See `Index`."""

    name = "scan"

    def __init__(self, geometry: Geometry, points: Points, peak: float, n_jobs: int | None) -> None:
        self._geometry = geometry
        self._centres = cells.choose_centres(geometry, points)
        self.room = 128 + points.width // 2
        self.regions = len(self._centres.separations)
        homes = cells.assign_points(geometry, self._centres, points, n_jobs)
        self._screen = encode_cells(geometry, points, homes, self.regions, peak, n_jobs)
        self.cycles = self.most_cycles = self.scan_cycles(geometry, *points.values.shape)

    @staticmethod
    def scan_cycles(geometry: Geometry, rows: int, width: int) -> float:
        """Estimate the cost of one query against every point."""
        work = 2 * (width + 16) if isinstance(geometry, Manhattan) else width + 16
        return 3000 + rows * work * TARGET.pace / 110

    def locate(self, queries: np.ndarray) -> np.ndarray:
        """Give each query's cell."""
        return cells.locate(self._geometry, self._centres, queries)

    def nominate(self, queries: np.ndarray, shortlist: Shortlist) -> int:
        """Fill the shortlist."""
        count, lanes = len(queries), self._screen.points.shape[1]
        visitors = make_visitors(self._screen, count)
        homes = np.empty(count, np.int64)
        distances = np.empty((count, len(self._centres.bundles) * BUNDLE))
        return lanes * scan.nominate(
            self._geometry,
            self._screen,
            self._centres,
            queries,
            homes,
            distances,
            visitors,
            shortlist,
        )


def make_visitors(screen: Screen, count: int) -> Visitors:
    """Make the scratch space for `count` queries."""
    slots, width = count + TARGET.queries, screen.origins.shape[1]
    terms = np.zeros((slots, QUERY_TERMS), np.float32)
    return Visitors(
        np.empty(slots, np.int64),
        np.zeros((slots, width), np.int8),
        np.zeros((slots, 2 * -(-width // RUN_COLUMNS)), np.int16),
        terms,
        terms.view(np.int32),
        np.empty((slots, QUERY_FACTS)),
        np.empty(width),
        aligned_empty((TARGET.queries, screen.points.shape[1]), np.int32),
        np.empty(TARGET.queries, np.int64),
    )


def encode_cells(
    geometry: Geometry,
    points: Points,
    homes: np.ndarray,
    count: int,
    peak: float,
    n_jobs: int | None,
    centres: np.ndarray | None = None,
) -> Screen:
    """Round the points of `count` cells to bytes. Euclidean cells may be given their origins."""
    order, firsts = order_by_key(homes, count)
    members, peak = np.split(order, firsts[1:-1]), peak or 1.0
    word = np.uint64 if isinstance(geometry, Manhattan) else np.uint32
    width, word_bytes = padded(points.width), np.dtype(word).itemsize
    lanes = TARGET.vectors * TARGET.bits // (8 * word_bytes)
    sizes = [-(-len(cell) // lanes) for cell in members]
    starts, panels = np.cumsum([0, *sizes]), sum(sizes)
    placed = np.full((panels, lanes), -1, np.int32)
    origins, units = np.zeros((len(members), width)), np.ones(len(members))
    for cell, held in enumerate(members):
        placed[starts[cell] :].ravel()[: len(held)] = held
        if centres is not None:
            origins[cell], units[cell] = centres[cell], peak / RANGE
        elif len(held):
            size = (
                max(32, _GRID_SAMPLE // len(members))
                if word_bytes == 8
                else 16 + 32 // len(members)
            )
            sample = sample_coordinates(points, held[spread_sample(len(held), size)])
            origins[cell], units[cell] = _place_grid(geometry, sample, peak)
    screen = Screen(
        aligned_empty((panels, width // word_bytes, lanes), word),
        aligned_empty((panels, POINT_TERMS, lanes), np.float32),
        placed,
        starts,
        origins,
        units,
        np.zeros((len(members), POINT_TERMS)),
        min(TARGET.levels, math.isqrt(2**31 // width) - 2),  # so that sums fit 32 bits
    )
    panel_cells = np.repeat(np.arange(len(members)), sizes)

    def encode(part: slice) -> None:
        codes = np.empty(width, np.int8)
        scratch = aligned_empty((width,)), codes, codes.view(word)
        scan.encode_panels(geometry, points, screen, panel_cells, part.start, part.stop, *scratch)

    threads.run(encode, threads.slices(panels, 2 * CHUNK_VALUES // (lanes * width)), n_jobs)
    filled = np.flatnonzero(sizes)
    screen.peaks[filled] = np.maximum.reduceat(screen.terms, starts[filled]).max(axis=2)
    return screen


def _place_grid(geometry: Geometry, sample: np.ndarray, peak: float) -> tuple[np.ndarray, float]:
    """Choose a cell's origin and unit so that outliers in its sample move neither."""
    ranked = np.sort(sample, axis=0)
    if not isinstance(geometry, Manhattan):
        return ranked[len(ranked) // 8 : len(ranked) - len(ranked) // 8].mean(axis=0), peak / RANGE
    trim = len(ranked) // 32
    low, high = ranked[trim], ranked[-1 - trim]
    reach = (high - low).max() or np.inf
    low, high = np.maximum(ranked[0], low - reach / 2), np.minimum(ranked[-1], high + reach / 2)
    span = max((high - low).max(), TOP * peak / RANGE**2)
    whole = span <= TOP and np.array_equal(sample, np.rint(sample))
    unit = 1.0 if whole else span / TOP
    return low - np.floor((TOP - (high - low) / unit) / 2) * unit, unit
