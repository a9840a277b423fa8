"""A searcher whose searches run on a cluster, while its rows are in this process too."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from nearkin.kernels.selection import Neighborhoods
from nearkin.search import threads
from nearkin.search.blocks import Consumer
from nearkin.search.cluster import tasks
from nearkin.search.cluster.shards import Shards
from nearkin.search.cluster.spread import SpreadRows
from nearkin.search.cluster.workers import send, shard_starts
from nearkin.search.index import Index
from nearkin.search.merging import as_distinct
from nearkin.search.metrics import Metric
from nearkin.search.place import Place, PlaceError
from nearkin.search.planner import Plan
from nearkin.search.queries import Queries
from nearkin.search.searcher import Searcher, Work


def check_divisible(metric: Metric) -> None:
    """Refuse a metric under which some part of the rows may not supply k neighbours."""
    if isinstance(metric.name, str) and metric.name in ("nan_euclidean", "precomputed"):
        raise PlaceError(f"The metric {metric.name!r} cannot be searched on a cluster.")


def plan_on_cluster(plan: Plan, shards: int) -> Plan:
    """Add to an index's plan how the work is shared."""
    layout = "each worker has all the rows, and takes some of the queries"
    if shards > 1:
        layout = f"the rows are in {shards:,} shards, whose neighbours are merged"
    return Plan(plan.index, f"{plan.reason}; on the cluster, {layout}")


class ClusterSearcher(Searcher):
    """Sends its rows to the workers when it first searches. It is pickled as a plain `Searcher`."""

    def __init__(
        self, X: Any, metric: Metric, algorithm: str, n_jobs: int | None, place: Place
    ) -> None:
        check_divisible(metric)
        super().__init__(X, metric, algorithm, n_jobs)
        self.place, self._starts = place, shard_starts(place.client, self.n_rows, tasks.bytes_of(X))
        self.plan = plan_on_cluster(self.plan, len(self._starts) - 1)

    @cached_property
    def _shards(self) -> Shards:
        rows = partial(self._sent, None)
        return Shards(self.place.client, rows, self._starts, self.metric, self.algorithm)

    def _sent(self, X: Any, rows: slice, home: str | None) -> Any:
        """Give a future of some rows of X, or of the training rows."""
        if isinstance(X, SpreadRows):
            return X.run(rows, home)
        return send(self.place.client, self.rows(np.r_[rows]) if X is None else X[rows], home)

    def among(
        self, chosen: np.ndarray, n_jobs: int | None = None, recall: float | None = None
    ) -> Searcher:
        """Index some of the rows on the same cluster."""
        return ClusterSearcher(self.rows(chosen), self.metric, self.algorithm, n_jobs, self.place)

    def _accept(self, rows: Any) -> Any:
        return rows if isinstance(rows, SpreadRows) else super()._accept(rows)

    def _run(
        self,
        X: Queries,
        k: int,
        radii: np.ndarray | None,
        consume: Consumer,
        n_jobs: int | None,
        index: Index | None = None,
    ) -> Work:
        threads.check_n_jobs(n_jobs)
        by_rows, work = not len(self.copies.rows), np.zeros(2, np.int64)

        def take(span: slice, answer: tasks.Answer) -> None:
            work[:] += answer.screened, answer.measured
            # Arrays may come off the network read-only, for which kernels would compile again.
            found = Neighborhoods(*(np.require(field, None, ["W", "A"]) for field in answer.found))
            positions = np.arange(span.start, span.stop, dtype=np.int32)
            consume(positions, found if by_rows else as_distinct(found, self.copies))

        question = tasks.Question(0, max(k, 0), radii, X.own_rows, by_rows)
        self._shards.search(partial(self._sent, X.rows), (len(X), self.n_columns), question, take)
        return Work(len(X) * self.n_rows, *work.tolist())
