"""Neighbour search over a fixed set of rows."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.distance import Points
from nearkin.kernels.selection import UNSORTED, Neighborhoods, first_rows
from nearkin.search import threads
from nearkin.search.blocks import BlockSearch, Consumer
from nearkin.search.index import Index, MakeIndex
from nearkin.search.metrics import metric_named
from nearkin.search.nearby import NearbyScan
from nearkin.search.place import HERE
from nearkin.search.planner import ALGORITHMS, Plan
from nearkin.search.points import dense, spread_sample
from nearkin.search.queries import AnyQueries, Queries, joined
from nearkin.search.radius import (
    Collector,
    Ragged,
    check_pairs,
    check_radius,
    most_pairs,
    row_counts,
)
from nearkin.search.recall import calibrate, check_recall
from nearkin.search.spaces.choice import space_for
from nearkin.search.spaces.space import Probe

_TRIAL_QUERIES = 15
_SPARE_ENTRIES = 2**24


class _TooManyTies(Exception):
    pass


class Work(NamedTuple):
    """Counts of query-point pairs in one search."""

    pairs: int  # that a naive search would measure
    screened: int  # that the index looked at
    measured: int  # whose distance was computed in full


def check_n_neighbors(k: object) -> None:
    """Refuse anything but a positive integer."""
    if not isinstance(k, int | np.integer) or isinstance(k, bool) or k < 1:
        raise ValueError(f"n_neighbors must be a positive integer, not {k!r}.")


def check_algorithm(algorithm: object) -> None:
    """Refuse an unknown name."""
    if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
        raise ValueError(f"algorithm must be one of {ALGORITHMS}, not {algorithm!r}.")


class Searcher:
    """An own copy of some rows, and the index that suits them.

    Parameters
    ----------
    X : ndarray or SciPy sparse rows, of shape (n_rows, n_columns)
        Numbers of any real dtype and layout.
    metric : str, callable or Metric
    algorithm : str
        "kd_tree" and "brute" overrule the planner. No choice changes a result.
    n_jobs : int or None
        Threads for building the index.
    origins : ndarray, optional
        Where X is a subset of some rows, its positions among them: the columns of a precomputed
        matrix that belong to it.
    recall : float, optional
        Lets a search for k rows miss some, so long as it finds this share on average.
    on_device : callable, optional
        Makes the index of dense points, in place of the planner.
    """

    is_whole = True  # whether `space` has all the rows
    is_mapped = False  # whether the rows stay in a file
    in_file: Any = None  # if so, perhaps how another machine can `read` them, if the file `is_here`
    is_held = False  # whether they stay on a cluster
    place = HERE
    block_search = BlockSearch

    def __init__(
        self,
        X: Any,
        metric: Any = "euclidean",
        algorithm: str = "auto",
        n_jobs: int | None = None,
        origins: np.ndarray | None = None,
        recall: float | None = None,
        on_device: MakeIndex | None = None,
    ) -> None:
        self.metric, self.algorithm, self._origins = metric_named(metric), algorithm, origins
        check_algorithm(algorithm)
        threads.check_n_jobs(n_jobs)
        self.recall, (self.n_rows, self.n_columns) = check_recall(recall), X.shape
        self.space = space = space_for(
            X, self.metric, algorithm, n_jobs, origins, bool(self.recall), on_device
        )
        self.copies, self.approximate = space.copies, isinstance(space.index, NearbyScan)
        self.plan = self._plan(
            space.index, space.reason, "" if self.approximate else space.hindrance
        )
        self._by_k: dict[int, tuple[Index, Plan]] = {}

    def _plan(self, index: Index, reason: str, hindrance: str = "") -> Plan:
        if len(self.copies.rows):
            reason += f"; {self.space.n_points:,} distinct rows stand for all {self.n_rows:,}"
        if self.recall and hindrance:
            reason += f"; the search is exact despite recall={self.recall}: {hindrance}"
        return Plan(index.name, reason)

    def index_for(self, k: int, n_jobs: int | None = None) -> tuple[Index, Plan]:
        """Give the index that searches for k rows. With `recall`, each new k is calibrated."""
        index = self.space.index
        if not (self.recall and isinstance(index, NearbyScan)):
            return index, self.plan
        if k not in self._by_k:  # threads that race here get equal results
            outcome = calibrate(self.space, index, k, self.recall, n_jobs)
            if isinstance(outcome, str):
                index, reason = self.space.exact()
                self._by_k[k] = index, self._plan(index, reason, outcome)
            else:
                self._by_k[k] = outcome, self.plan
        return self._by_k[k]

    def __reduce__(self) -> tuple[Any, ...]:
        # An index is laid out for one processor, and is quick to build again.
        return Searcher, (
            self.rows(),
            self.metric,
            self.algorithm,
            None,
            self._origins,
            self.recall,
        )

    def rows(self, chosen: np.ndarray | None = None) -> Any:
        """Copy the chosen training rows, or all of them."""
        chosen = np.arange(self.n_rows) if chosen is None else chosen
        return self.space.take(self.copies.point_of[chosen] if len(self.copies.rows) else chosen)

    def among(
        self, chosen: np.ndarray, n_jobs: int | None = None, recall: float | None = None
    ) -> "Searcher":
        """Index some of the rows under the same metric: exactly, unless given a `recall`."""
        origins = chosen if self._origins is None else self._origins[chosen]
        return Searcher(self.rows(chosen), self.metric, self.algorithm, n_jobs, origins, recall)

    def like(self, X: Any, n_jobs: int | None = None) -> "Searcher":
        """Index other rows with the same settings."""
        return Searcher(X, self.metric, self.algorithm, n_jobs, recall=self.recall)

    @property
    def has_coordinates(self) -> bool:
        """Whether a plane can be fitted through the rows."""
        return self.is_mapped or self.space.points is not None

    def coordinates(
        self, points: np.ndarray, queries: Queries, positions: np.ndarray
    ) -> tuple[Points, np.ndarray, np.ndarray]:
        """Give what a plane is fitted to: coordinates, `points` among them, and some queries'."""
        if self.is_whole:
            assert self.space.points is not None
            return self.space.points, points, self.space.coordinates(self.read(queries, positions))
        rows = self.copies.rows[self.copies.starts[points]] if len(self.copies.rows) else points
        rows, places = np.unique(rows, return_inverse=True)
        gathered = Searcher(self.rows(rows), self.metric, "brute", 1)
        places = gathered.copies.point_of[places] if len(gathered.copies.rows) else places
        asked = Queries(dense(self.query_rows(queries, positions)))
        return gathered.coordinates(places.astype(np.int32), asked, np.arange(len(positions)))

    def row_hashes(self) -> np.ndarray:
        """Give each row a uint64 that depends only on what it holds."""
        hashes = self.space.hashes()
        return hashes[self.copies.point_of] if len(self.copies.rows) else hashes

    def check_targets(self, y: np.ndarray) -> None:
        """Refuse targets that are not one a row."""
        if len(y) != self.n_rows:
            raise ValueError(f"X has {self.n_rows:,} rows, but y has {len(y):,}.")

    def queries(self, X: AnyQueries, k: int | None) -> Queries:
        """Check that a search is possible. With `X=None` each training row leaves itself out."""
        if k is not None:
            check_n_neighbors(k)
        if not isinstance(X, Queries):
            X = Queries(X, np.arange(self.n_rows, dtype=np.int32) if X is None else None)
        if k is not None and k > self.n_rows - (X.own_rows is not None):
            raise ValueError(
                f"n_neighbors = {k} is more than the training rows can supply: n_samples_fit = "
                f"{self.n_rows}{'' if X.own_rows is None else ', and each row leaves itself out'}."
            )
        if X.rows is not None and X.rows.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {X.rows.shape[1]} columns, but the model has {self.n_columns}."
            )
        if X.rows is None or X.recorded is not None:
            return X
        rows = self._accept(X.rows)
        return X if rows is X.rows else replace(X, rows=rows)

    def _accept(self, rows: Any) -> Any:
        return self.space.accept(rows)

    def kneighbors(
        self, X: AnyQueries, k: int, n_jobs: int | None = None, index: Index | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the distances and numbers of each query's k nearest rows, by (distance, row)."""
        check_n_neighbors(k)
        X = self.queries(X, k)
        distances, rows = np.empty((len(X), k)), np.empty((len(X), k), np.intp)

        def write(positions: np.ndarray, found: Neighborhoods) -> None:
            self.write_rows(found, positions, distances, rows)

        self.search(X, k, write, n_jobs, index)
        return distances, rows

    def record(self, X: AnyQueries, k: int, n_jobs: int | None = None) -> Queries:
        """Search once, and give queries that need no further search for any k up to this one.

        If so many distinct rows tie that the record would be huge, nothing is recorded.
        """
        X, blocks, sizes = self.queries(X, k), [], []

        def keep(positions: np.ndarray, found: Neighborhoods) -> None:
            sizes.append(len(found.points))
            if sum(sizes) > _SPARE_ENTRIES + 2 * k * len(X):
                raise _TooManyTies
            blocks.append((positions, Neighborhoods(*map(np.copy, found))))

        try:
            self.search(X, k, keep, n_jobs)
        except _TooManyTies:
            return X
        return Queries(X.rows, X.own_rows, joined(blocks), k)

    def write_rows(
        self, found: Neighborhoods, positions: np.ndarray, distances: np.ndarray, rows: np.ndarray
    ) -> None:
        """Cut neighbourhoods down to exactly k rows, and write them at `positions`."""
        cursors = np.empty(len(found.points) if len(self.copies.rows) else 0, np.int64)
        first_rows(found, self.copies, cursors, positions, distances, rows)

    def search(
        self,
        X: AnyQueries,
        k: int,
        consume: Consumer,
        n_jobs: int | None = None,
        index: Index | None = None,
    ) -> Work:
        """Hand each query's neighbourhood, ties included, to `consume`, a block at a time.

        A recorded neighbourhood may go on past the k-th row. `index` overrules `index_for(k)`.
        """
        check_n_neighbors(k)
        X = self.queries(X, k)
        if X.recorded is not None and k <= X.recorded_k:
            threads.run(lambda block: consume(*block), X.recorded, n_jobs)
            return Work(len(X) * self.n_rows, 0, 0)
        return self._run(X, int(k), None, consume, n_jobs, index)

    def search_radius(
        self, X: AnyQueries, radius: Any, consume: Consumer, n_jobs: int | None = None
    ) -> Work:
        """Do as `search` does, for the rows at no more than `radius`. There may be none."""
        X = self.queries(X, None)
        return self._run(X, 0, check_radius(radius, len(X)), consume, n_jobs)

    def within(
        self, X: AnyQueries, radius: Any, sort: bool = False, n_jobs: int | None = None
    ) -> Ragged:
        """List the rows at no more than `radius`: in order, or by (distance, row) if `sort`."""
        X = self.queries(X, None)
        radii, collector = check_radius(radius, len(X)), Collector(len(X), self.copies)
        if len(X) * self.n_rows > most_pairs():
            check_pairs(len(X) * self._usual_count(X, radii, n_jobs))
        self._run(X, UNSORTED, radii, collector.add, n_jobs)
        return collector.ragged(bool(sort), n_jobs)

    def _usual_count(self, X: Queries, radii: np.ndarray, n_jobs: int | None) -> float:
        """Give the median number of rows within the radius of a few queries."""
        few, counts = spread_sample(len(X), _TRIAL_QUERIES), list[int]()

        def count(_: np.ndarray, found: Neighborhoods) -> None:
            counts.extend(row_counts(found, self.copies))

        try:
            self._run(Queries(self.query_rows(X, few)), UNSORTED, radii[few], count, n_jobs)
        except ValueError:  # the real search will name the bad row by its true place
            return 0.0
        return float(np.median(counts))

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
        index = index or (self.index_for(k, n_jobs) if radii is None else self.space.exact())[0]
        n_jobs, read = n_jobs if self.space.threaded else 1, partial(self.read, X)
        search = self.block_search(self.space, read, X.own_rows, k, radii, consume, n_jobs, index)
        search.run(count := len(X))
        screened, measured = map(sum, zip((0, 0), *search.work, strict=True))
        pairs = count * self.n_rows
        return Work(pairs, min(screened, pairs), min(measured, pairs))  # less padding and retries

    def query_rows(self, queries: Queries, positions: np.ndarray) -> Any:
        """Copy some queries as they were given."""
        X = queries.rows
        if X is None:
            return self.rows(positions)
        quick = isinstance(X, np.ndarray) and X.flags.c_contiguous
        return X.take(positions, axis=0) if quick else X[positions]

    def read(self, queries: Queries, positions: np.ndarray) -> Probe:
        """Check and convert some queries."""
        return self.space.read(self.query_rows(queries, positions), positions, queries.rows)
