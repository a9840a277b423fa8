"""A searcher whose rows are only on a cluster."""

from typing import Any, NoReturn

import numpy as np

from nearkin.kernels.duplicates import NO_COPIES, Copies
from nearkin.kernels.sorting import order_by_key
from nearkin.search.cluster import tasks
from nearkin.search.cluster.searcher import ClusterSearcher, check_divisible, plan_on_cluster
from nearkin.search.cluster.shards import Shards
from nearkin.search.cluster.spread import SpreadRows
from nearkin.search.cluster.workers import shard_starts
from nearkin.search.duplicates import distinct_rows, sketch_is_crowded
from nearkin.search.metrics import Metric
from nearkin.search.place import Place, PlaceError
from nearkin.search.planner import Plan
from nearkin.search.points import MOST_ROWS, check_shape
from nearkin.search.searcher import Searcher, check_algorithm
from nearkin.search.spaces.dense import DenseSpace
from nearkin.search.spaces.space import Space
from nearkin.search.threads import check_n_jobs


class _Elsewhere(Space):
    """Stands for rows that are not in this process."""

    accept = DenseSpace.accept


class HeldSearcher(ClusterSearcher):
    """Builds its shards from blocks that the workers compute."""

    is_whole, is_held = False, True

    def __init__(
        self, X: SpreadRows, metric: Metric, algorithm: str, n_jobs: int | None, place: Place
    ) -> None:
        check_divisible(metric)
        check_algorithm(algorithm)
        check_n_jobs(n_jobs)
        check_shape(X, MOST_ROWS)  # each shard checks the columns, by its kind of rows
        self.metric, self.algorithm, self.place = metric, algorithm, place
        self.recall, self.approximate, self.space = None, False, _Elsewhere()
        self.n_rows, self.n_columns = X.shape
        starts = shard_starts(place.client, self.n_rows, X.nbytes)
        self._shards = shards = Shards(place.client, X.run, starts, metric, algorithm)
        self._rows = SpreadRows(place.client, shards.futures, starts, X.row_format)
        self.plan = plan_on_cluster(shards.summaries[0].plan, len(starts) - 1)
        self.copies = self._find_copies()

    def _find_copies(self) -> Copies:
        """Group equal rows just where one process would, so that votes add up to the same bits."""
        sketches = [each.sketch for each in self._shards.summaries if each.sketch is not None]
        if not sketches or not sketch_is_crowded(np.sum(sketches, axis=0), self.n_rows):
            return NO_COPIES
        numbers, digests = zip(*self._shards.ask_each(tasks.digests), strict=True)
        points, firsts = distinct_rows(np.concatenate(digests))
        before = np.cumsum([0, *map(len, digests)])
        point_of = np.concatenate([points[n + b] for n, b in zip(numbers, before, strict=False)])
        return Copies(point_of, *order_by_key(point_of, len(firsts)))

    @property
    def has_coordinates(self) -> bool:
        """Whether a plane can be fitted through the rows, which are then fetched as needed."""
        return self._shards.summaries[0].has_coordinates

    def refuse_all_rows(self) -> NoReturn:
        """Raise the error for a job that needs every training row in this process."""
        raise PlaceError(
            "This model was fitted on a Dask collection, so its training rows stay on that "
            "cluster, and this needs them all here. Fit it on X.compute() instead."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        self.refuse_all_rows()

    def rows(self, chosen: np.ndarray | None = None) -> Any:
        """Fetch the chosen rows."""
        if chosen is None:
            self.refuse_all_rows()
        return self._rows[chosen].fetch()

    def among(
        self, chosen: np.ndarray, n_jobs: int | None = None, recall: float | None = None
    ) -> Searcher:
        """Index some of the rows, which stay on the cluster."""
        return HeldSearcher(self._rows[chosen], self.metric, self.algorithm, n_jobs, self.place)

    def row_hashes(self) -> np.ndarray:
        """Give each row a uint64 that depends only on what it holds."""
        return np.concatenate(self._shards.ask_each(tasks.row_hashes))

    def index_for(self, k: int, n_jobs: int | None = None) -> tuple[Any, Plan]:
        """Give no index, since each shard has its own."""
        return None, self.plan

    def _sent(self, X: Any, rows: slice, home: str | None) -> Any:
        return super()._sent(self._rows if X is None else X, rows, home)
