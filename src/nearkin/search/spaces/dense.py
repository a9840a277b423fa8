"""Dense rows under a named metric."""

from functools import partial
from typing import Any

import numpy as np

from nearkin.kernels.distance import Geometry, Points
from nearkin.kernels.duplicates import as_words, hash_rows
from nearkin.kernels.remeasure import remeasure
from nearkin.kernels.selection import settle
from nearkin.kernels.shortlist import Shortlist
from nearkin.search import threads
from nearkin.search.bits import BitScan
from nearkin.search.brute import BruteForce
from nearkin.search.duplicates import collapse
from nearkin.search.index import Index, MakeIndex
from nearkin.search.lenses import Lens
from nearkin.search.metrics import Metric
from nearkin.search.nearby import NearbyScan, why_not_nearby
from nearkin.search.planner import ROWS_ARE_BITS, choose_index
from nearkin.search.points import (
    LARGEST,
    check_shape,
    chunks,
    copy_rows,
    dense,
    magnitude,
    read_queries,
    refuse_large,
)
from nearkin.search.recipes import recipe_for
from nearkin.search.series import SeriesScan
from nearkin.search.spaces.space import Probe, Space
from nearkin.search.workspace import Workspace


class DenseSpace(Space):
    """Follows its metric's `Recipe`. See `Space`."""

    shortage = "it shares no column with the other training rows, and so has no distance to them"
    _exact: tuple[Index, str] | None

    def __init__(
        self,
        X: np.ndarray,
        metric: Metric,
        algorithm: str,
        n_jobs: int | None,
        nearby: bool,
        on_device: MakeIndex | None = None,
    ) -> None:
        check_shape(X)
        with np.errstate(invalid="ignore"):  # NaN is refused just below
            self._recipe = recipe = recipe_for(metric, X, algorithm)
        reading, lens = recipe.reading, recipe.lens
        first = reading if lens is None else reading._replace(normalises=False)
        stored, peak, hashes = copy_rows(X, first, n_jobs)
        self._stored, self.copies = collapse(stored, hashes)
        self._screened = self._stored
        if lens is not None:
            self._screened, peak, _ = copy_rows(
                _mapped(lens, self._stored, n_jobs), reading, n_jobs
            )
        self.n_points, self.width = len(self._stored.values), self._stored.width
        self._native = not recipe.gauge and isinstance(recipe.geometry, Geometry)
        self._measured = self._screened if self._native else self._stored
        self.points = None if reading.allows_nan else self._measured
        self._planning, self._exact = (peak, algorithm, n_jobs), None
        hindrance = why_not_nearby(recipe.geometry, self._screened)
        if on_device:
            self.index, self.reason = on_device(self._screened), "a device was asked for"
        elif nearby and not hindrance:
            hashes = self.hashes() if len(self.copies.rows) else hashes
            self.index = NearbyScan(recipe.geometry, self._screened, peak, hashes, n_jobs)  # type: ignore[arg-type]
            self.reason = f"a query scans only the nearest of {self.index.cells:,} cells"
        else:
            (self.index, self.reason), self.hindrance = self.planned(), hindrance

    def exact(self) -> tuple[Index, str]:
        return self.planned() if isinstance(self.index, NearbyScan) else (self.index, self.reason)

    def planned(self) -> tuple[Index, str]:
        """Give the planner's exact index, which is built on first use, and its reason."""
        self._exact = self._exact or self._plan(*self._planning)
        return self._exact

    def _plan(self, peak: float, algorithm: str, n_jobs: int | None) -> tuple[Index, str]:
        recipe = self._recipe
        if recipe.ratio:
            otherwise = None if recipe.geometry is None else partial(BruteForce, recipe.geometry)
            return BitScan(recipe.ratio, self._stored, otherwise), ROWS_ARE_BITS
        if recipe.warping:
            reason = f"the rows are series, which may warp by {recipe.warping.band:,} steps"
            return SeriesScan(recipe.warping, self._stored, peak, n_jobs), reason
        assert recipe.geometry is not None
        return choose_index(recipe.geometry, self._screened, peak, algorithm, n_jobs)

    def take(self, chosen: np.ndarray) -> np.ndarray:
        return self._stored.values.take(chosen, axis=0)

    def hashes(self) -> np.ndarray:
        hashes = np.empty(self.n_points, np.uint64)
        hash_rows(as_words(self._stored.values), hashes)
        return hashes

    def accept(self, X: Any) -> Any:
        if isinstance(X, np.ndarray):
            return X
        from nearkin.search.sparse_rows import canonical  # SciPy is slow to import

        return canonical(X)

    def read(self, rows: Any, positions: np.ndarray, source: Any) -> Probe:
        lens, allows_nan = self._recipe.lens, self._recipe.reading.allows_nan
        rows = dense(rows)
        if rows.dtype.kind == "f" and not magnitude(rows, allows_nan) <= LARGEST:
            refuse_large(source, allows_nan)
        if self._recipe.ratio:
            return Probe(positions, rows)
        if lens is None:
            queries = read_queries(rows, positions, self._stored)
            return Probe(positions, queries.values, queries)
        rows = rows.astype(np.float64, copy=False)
        mapped = lens(rows)
        if not magnitude(mapped) <= 4 * LARGEST:
            raise ValueError(f"With these metric_params, X has magnitudes above {LARGEST:g}.")
        screened = read_queries(mapped, positions, self._screened)
        if self._native:
            return Probe(positions, screened.values, screened)
        exact = read_queries(rows, positions, self._stored)
        return Probe(positions, screened.values, exact, lens.pads(rows, mapped))

    def coordinates(self, probe: Probe) -> np.ndarray:
        return (probe.exact or read_queries(probe.screened, probe.positions, self._stored)).values

    def reduced(self, radii: np.ndarray) -> np.ndarray:
        return self._recipe.reduced(radii)

    def fallback(self) -> Index:
        geometry = self._recipe.geometry
        return (
            self.index
            if self._recipe.ratio or geometry is None
            else BruteForce(geometry, self._screened)
        )

    def remeasure(self, probe: Probe, shortlist: Shortlist) -> int | None:
        gauge = self._recipe.gauge
        return (
            remeasure(gauge, self._stored.values, probe.exact.values, shortlist) if gauge else None
        )

    def settle(self, probe: Probe, workspace: Workspace, k: int) -> tuple[int, int | None]:
        if not self._native:
            return super().settle(probe, workspace, k)
        data = self._recipe.geometry, self._measured, probe.exact, self.copies
        return settle(*data, workspace.shortlist, k, workspace.scratch, workspace.found)  # type: ignore[arg-type]


def _mapped(lens: Lens, points: Points, n_jobs: int | None) -> np.ndarray:
    values = points.values
    mapped = np.empty((len(values), lens(values[:1].astype(np.float64)).shape[1]))

    def fill(chunk: slice) -> None:
        mapped[chunk] = lens(values[chunk].astype(np.float64))

    threads.run(fill, chunks(len(values), max(points.width, 8)), n_jobs)
    return mapped
