"""Condensing and editing as samplers, for imbalanced-learn's pipelines."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from nearkin.analysis import condensing, editing
from nearkin.analysis.dataset import Dataset
from nearkin.analysis.labelled import check_method, read_labelled


class _Sampler(BaseEstimator):
    metric: Any
    n_jobs: int | None

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the rows to keep.

        Parameters
        ----------
        X : array, SciPy sparse rows, or pandas or Polars frame
        y : array-like of shape (n_rows,)
            The classes.

        Returns
        -------
        self
        """
        if isinstance(self.metric, str) and self.metric == "precomputed":
            raise ValueError(
                "A sampler cannot take precomputed distances, since later steps would get columns "
                "for the rows that it removed. nearkin.condense and nearkin.edit can."
            )
        self.sample_indices_ = self._choose(read_labelled(X, y, self.metric, self.n_jobs))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Fit, and give the rows kept. The parameters are those of `fit`.

        Returns
        -------
        X, y
            Each in the kind of container that it came in.
        """
        rows = self.fit(X, y).sample_indices_
        return _take(X, rows), _take(y, rows)

    def _choose(self, data: Dataset) -> np.ndarray:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.target_tags.required = True
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class CondensedNeighbors(_Sampler):
    """Keep few rows, on which one nearest neighbour classifies every training row correctly.

    Parameters
    ----------
    method, metric, n_jobs
        As for `condense`.

    Attributes
    ----------
    sample_indices_ : ndarray of int
        The numbers of the rows kept, ascending.
    conflict_indices_ : ndarray of int
        The rows that cannot be told from a row of another class, and may be classified wrongly.
    """

    method: str = "fcnn"
    metric: Any = "euclidean"
    n_jobs: int | None = None

    def _choose(self, data: Dataset) -> np.ndarray:
        check_method(self.method, condensing.METHODS)
        kept, self.conflict_indices_ = condensing.condense_rows(data, self.method)
        return kept


@dataclass(kw_only=True, repr=False, eq=False)
class EditedNeighbors(_Sampler):
    """Remove the rows that their neighbours contradict.

    Parameters
    ----------
    method, n_neighbors, metric, n_jobs
        As for `edit`.

    Attributes
    ----------
    sample_indices_ : ndarray of int
        The numbers of the rows kept, ascending.
    spared_classes_ : ndarray
        The classes that would have lost their last rows, and kept them. A warning names them too.
    """

    method: str = "wilson"
    n_neighbors: int = editing.WILSON_K
    metric: Any = "euclidean"
    n_jobs: int | None = None

    def _choose(self, data: Dataset) -> np.ndarray:
        check_method(self.method, editing.METHODS)
        kept, spared = editing.edit_rows(data, self.method, self.n_neighbors)
        self.spared_classes_ = data.label(spared).to_numpy()
        if len(spared):
            warnings.warn(editing.spared_message(self.spared_classes_.tolist()), stacklevel=3)
        return kept


def _take(table: Any, rows: np.ndarray) -> Any:
    if hasattr(table, "iloc"):
        return table.iloc[rows]
    if hasattr(table, "tocsr"):
        return table.tocsr()[rows].asformat(table.format)
    if isinstance(table, pl.LazyFrame):
        return table.select(pl.all().gather(rows))
    if isinstance(table, dict):
        return {name: _take(column, rows) for name, column in table.items()}
    if isinstance(table, list | tuple):
        return type(table)(table[row] for row in rows)
    return table[rows]
