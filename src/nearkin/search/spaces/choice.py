"""Picking the space that suits some rows and their metric."""

from typing import Any

import numpy as np

from nearkin.search.index import MakeIndex
from nearkin.search.metrics import Metric
from nearkin.search.spaces.dense import DenseSpace
from nearkin.search.spaces.space import Space
from nearkin.search.stand_ins import NoRecipe


def space_for(
    X: Any,
    metric: Metric,
    algorithm: str,
    n_jobs: int | None,
    columns: np.ndarray | None,
    nearby: bool = False,
    on_device: MakeIndex | None = None,
) -> Space:
    """Copy and index X. `Searcher` describes the parameters."""
    # The other spaces need SciPy's sparse module, which is slow to import.
    if not isinstance(metric.name, str) or metric.name == "precomputed":
        from nearkin.search.spaces.given import CallableSpace, PrecomputedSpace

        return (
            PrecomputedSpace(X, columns)
            if metric.name == "precomputed"
            else CallableSpace(X, metric)
        )
    if isinstance(X, np.ndarray):
        try:
            return DenseSpace(X, metric, algorithm, n_jobs, nearby, on_device)
        except NoRecipe as lack:
            return space_for(X, lack.metric, algorithm, n_jobs, columns)
    from nearkin.search.spaces.sparse import SparseSpace

    return SparseSpace(X, metric)
