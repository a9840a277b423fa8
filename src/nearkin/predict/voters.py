"""The training rows that take part in answers, and each one's share of an answer."""

from collections.abc import Callable

import numpy as np

from nearkin.kernels.duplicates import NO_COPIES
from nearkin.kernels.local_linear import tilt_weights
from nearkin.kernels.places import NO_MASSES, Masses, Shares, place_distances, share_places
from nearkin.kernels.selection import NO_ROW, Neighborhoods
from nearkin.predict.radius_shares import radius_shares
from nearkin.predict.rule import Rule
from nearkin.predict.weights import weigher
from nearkin.search.queries import AnyQueries, Queries
from nearkin.search.searcher import Searcher
from nearkin.search.workspace import aligned_empty

_UNIFORM = np.empty((0, 0))
_MOST_WEIGHT = 1e15
_LEAST_RATIO = 1e-12  # a weight this far below another still shows in their sum


class Voters:
    """Rows with sample weights.

    A row casts as many votes as its weight, and fills as many of the k places, but at least one.
    Rows of weight zero are left out, in an index of their own.
    """

    def __init__(
        self, searcher: Searcher, sample_weight: np.ndarray | None, n_jobs: int | None
    ) -> None:
        self.searcher, self._all_rows, self.masses = searcher, searcher, NO_MASSES
        self.kept: np.ndarray | slice = slice(None)
        if sample_weight is None:
            return
        _check_weights(sample_weight, searcher.n_rows)
        if not sample_weight.all():
            self.kept = np.flatnonzero(sample_weight)
            self.searcher = searcher.among(self.kept, n_jobs, searcher.recall)
        votes = np.maximum(sample_weight[self.kept], max(_LEAST_RATIO * sample_weight.max(), 1e-30))
        by_row = np.stack([np.maximum(votes, 1), votes])
        self._places = by_row[0].sum(), by_row[0].sum() - by_row[0].max()
        point_of = self.searcher.copies.point_of
        by_point = np.stack([np.bincount(point_of, m) for m in by_row]) if len(point_of) else by_row
        self.masses = Masses(by_row, by_point)

    def queries(self, X: AnyQueries, k: int | None) -> Queries:
        """Check that answers are possible. With `X=None` every training row is a query."""
        if X is None and self.searcher is not self._all_rows:
            own_rows = np.full(self._all_rows.n_rows, NO_ROW, np.int32)
            own_rows[self.kept] = np.arange(self.searcher.n_rows)
            X = Queries(self._all_rows.rows(), own_rows)
        return self.searcher.queries(X, k and self.rows_for(X, k))

    def rows_for(self, X: AnyQueries, k: int) -> int:
        """Say how many rows to search for: k, unless fewer exist and yet fill the k places."""
        leaves_out = X is None or (isinstance(X, Queries) and X.own_rows is not None)
        enough = self.masses.rows.size and k <= self._places[leaves_out]
        return min(k, self.searcher.n_rows - leaves_out) if enough else k

    def record(self, X: AnyQueries, k: int, n_jobs: int | None = None) -> Queries:
        """Search once, so that many rules with up to k neighbours can answer the queries."""
        return self.searcher.record(self.queries(X, k), self.rows_for(X, k), n_jobs)

    def share(
        self,
        queries: Queries,
        rule: Rule,
        consume: Callable[[np.ndarray, Shares, Neighborhoods], None],
        n_jobs: int | None,
        at_least: int = 1,
    ) -> None:
        """Hand `consume` each block's positions, shares, and neighbourhoods of `at_least` rows.

        With a radius, queries that have no neighbour are passed over.
        """

        def share_radius(positions: np.ndarray, found: Neighborhoods) -> None:
            if len(found.points):
                data = positions, found, self.searcher.copies, self.masses, rule
                consume(*radius_shares(*data), found)

        if rule.radius is not None:
            self.searcher.search_radius(queries, rule.radius, share_radius, n_jobs)
            return
        k, weigh = int(rule.n_neighbors), weigher(rule.weights)
        rows, merged = self.rows_for(queries, k), rule.distance_ties == "share"

        def share_block(positions: np.ndarray, found: Neighborhoods) -> None:
            count, used, copies, masses = len(positions), found, self.searcher.copies, self.masses
            if not merged:
                used, copies = self._first_rows(found, rows), NO_COPIES
                masses = Masses(masses.rows, masses.rows)
            results = np.empty(count, np.int64), np.empty(len(used.points)), np.empty(count)
            shares, place_weights = Shares(used, copies, masses, merged, *results), _UNIFORM
            if weigh is not None:
                distances = np.empty((count, k))
                place_distances(shares, distances)
                place_weights = weigh(distances)
            share_places(shares, k, place_weights)
            consume(positions, shares, found)

        # Looking further must not change the answer, as calibrating for more rows would.
        index = self.searcher.index_for(rows, n_jobs)[0] if at_least > rows else None
        self.searcher.search(queries, max(rows, at_least), share_block, n_jobs, index)

    def _first_rows(self, found: Neighborhoods, k: int) -> Neighborhoods:
        count = len(found.own_rows)
        distances, rows = np.empty((count, k)), np.empty((count, k), np.intp)
        self.searcher.write_rows(found, np.arange(count, dtype=np.int32), distances, rows)
        entries = distances.ravel(), rows.ravel().astype(np.int32), np.ones(count * k, np.int32)
        return Neighborhoods(np.arange(count + 1) * k, *entries, found.own_rows)

    def tilt(self, shares: Shares, queries: Queries, positions: np.ndarray, rule: Rule) -> Shares:
        """Overwrite a mean's weights with those of a local linear fit, if the rule asks for one."""
        if not rule.degree:
            return shares
        if not self.searcher.has_coordinates:
            raise ValueError(
                "degree=1 needs dense rows with no missing values, and a named metric."
            )
        located, point_of = shares.found.points, self.searcher.copies.point_of
        if len(point_of) and not shares.merged:  # the entries are rows, not distinct points
            located = point_of[located]
        points, located, places = self.searcher.coordinates(located, queries, positions)
        most, width = (shares.stops - shares.found.starts[:-1]).max(), places.shape[1]
        scratch = aligned_empty((most, width)), np.empty(most), aligned_empty((4, width))
        tilt_weights(shares, points, located, places, float(rule.ridge), *scratch)
        return shares._replace(merged=False)  # tied entries now differ in weight


def _check_weights(weights: np.ndarray, n_rows: int) -> None:
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {n_rows:,} rows.")
    for row in np.flatnonzero(~((weights >= 0) & (weights <= _MOST_WEIGHT)))[:1]:
        raise ValueError(
            f"sample_weight contains {weights[row]} at row {row}. Weights must be from 0 to "
            f"{_MOST_WEIGHT:g}."
        )
    if not weights.any():
        raise ValueError(
            "sample_weight is zero for every row. At least one weight must be non-zero."
        )
