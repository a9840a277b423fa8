"""What the regressors share, however they choose their neighbours."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from nearkin.estimators.changing import Changing, check_outputs
from nearkin.estimators.validation import as_numbers, as_targets, as_weights
from nearkin.model.predictor import Regressor, extended
from nearkin.predict.rule import Rule
from nearkin.predict.targets import check_values
from nearkin.search.searcher import Searcher


class Averaging(RegressorMixin, Changing):
    """An estimator that answers with a weighted mean."""

    _model: Regressor

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Copy and index the training rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers, or a fitted neighbour estimator.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Finite numbers.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 is the row twice. One below 1 is a neighbour with a smaller say.

        Returns
        -------
        self
        """
        rule, values = self._rule(), as_numbers(as_targets(self, y))
        with self._fitting(X) as searcher:
            if rule.degree and not searcher.has_coordinates:
                raise ValueError(
                    "degree=1 fits a plane through dense rows, so it cannot take sparse X, a "
                    "callable metric, 'precomputed' or 'nan_euclidean'."
                )
            self._fit_values(searcher, values, as_weights(sample_weight, self.client))
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add training rows. The first call is a `fit`.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. A row that is given no weight has the weight 1.

        Returns
        -------
        self
        """
        if "_searcher" not in vars(self):
            return self.fit(X, y, sample_weight)
        values = as_numbers(as_targets(self, y))
        with self._adding(X, values) as searcher:
            check_outputs(values, len(self._model.outputs))
            for column in np.atleast_2d(values.T):
                check_values(column)
            weights = self._weights_with(sample_weight, len(values))
            if weights is None and (longer := extended(self._model, searcher, values)):
                self._model = longer
            else:
                old = self._targets()
                values = np.concatenate([old, values.reshape(-1, *old.shape[1:])])
                self._fit_values(searcher, values, weights)
        return self

    def _drop_targets(self, searcher: Searcher, rows: np.ndarray) -> None:
        values = np.delete(self._targets(), rows, axis=0)
        self._fit_values(searcher, values, self._weights_without(rows))

    def _fit_values(
        self, searcher: Searcher, values: np.ndarray, weights: np.ndarray | None
    ) -> None:
        self._sample_weight = weights
        self._model = Regressor(searcher, values, weights, self.n_jobs)

    def predict(self, X: Any) -> np.ndarray:
        """Give each query's number.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), or None
            The queries. None predicts each training row from the others.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            In float64.
        """
        queries = self._queries(X)
        return self._model.predict(queries, self._rule(), self.n_jobs)

    def _rule(self) -> Rule:
        raise NotImplementedError

    def _targets(self) -> np.ndarray:
        values = np.stack([output.values for output in self._model.outputs], axis=1)
        return values[:, 0] if self._model.flat else values
