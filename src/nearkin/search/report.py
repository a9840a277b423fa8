"""How much work a search takes, and how many of the true neighbours it finds."""

from dataclasses import dataclass

import numpy as np

from nearkin.search.nearby import NearbyScan
from nearkin.search.planner import Plan
from nearkin.search.points import spread_sample
from nearkin.search.queries import AnyQueries, Queries
from nearkin.search.recall import Recall
from nearkin.search.searcher import Searcher, check_n_neighbors

_MOST_CHECKED = 1000  # queries that are also searched exactly


@dataclass(frozen=True)
class SearchReport(Plan):
    """How a search went.

    Attributes
    ----------
    index : {"kd_tree", "scan", "nearby", "bits", "inverted_lists", "dtw", "brute", "device"}
        The index that the search used. Only "nearby" is approximate.
    reason : str
        Why it was chosen.
    screened : float
        The share of all query-row pairs that the index looked at, however cheaply.
    computed_in_full : float
        The share whose distance was computed in float64 over every column.
    recall : float
        The share of the neighbours found that are no farther than the true k-th, measured on up
        to 1,000 of the queries. It is 1 for an exact search.
    recall_error : float
        Its standard error.
    """

    screened: float
    computed_in_full: float
    recall: float
    recall_error: float


def report_search(
    searcher: Searcher, X: AnyQueries, k: int, n_jobs: int | None, sampled: bool = False
) -> SearchReport:
    """Run a search of every query, or if `sampled` of only those that recall is measured on."""
    check_n_neighbors(k)
    queries = searcher.queries(X, k)
    (index, plan), recall = searcher.index_for(k, n_jobs), Recall()
    if sampled:
        queries = _sample(searcher, queries)
    work = searcher.search(queries, k, lambda *_: None, n_jobs)
    if isinstance(index, NearbyScan):
        sample = _sample(searcher, queries)
        found = searcher.kneighbors(sample, k, n_jobs)[0]
        true = searcher.kneighbors(sample, k, n_jobs, searcher.space.index)[0]  # of infinite reach
        recall = Recall.of((found <= true[:, -1:]).mean(axis=1))
    shares = work.screened / work.pairs, work.measured / work.pairs
    return SearchReport(plan.index, plan.reason, *shares, *recall)


def _sample(searcher: Searcher, queries: Queries) -> Queries:
    """Pick some queries. Training rows are those that neither placed nor calibrated the cells."""
    index, chosen = searcher.space.index, np.arange(len(queries))
    if queries.rows is None and isinstance(index, NearbyScan):
        point_of = searcher.copies.point_of
        chosen = chosen[~np.isin(point_of if len(point_of) else chosen, index.sampled)]
    chosen = chosen[spread_sample(len(chosen), _MOST_CHECKED)]
    rows = searcher.rows(chosen) if queries.rows is None else queries.rows[chosen]
    return Queries(rows, None if queries.own_rows is None else queries.own_rows[chosen])
