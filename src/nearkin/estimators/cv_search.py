"""Choosing k, the kernel and the metric from one search a metric."""

from itertools import product
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import (
    MultiOutputMixin,
    is_classifier,
)
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from sklearn.utils.validation import check_is_fitted

from nearkin.estimators.foreign import in_memory
from nearkin.estimators.metric_options import is_named, resolve_metric, tag_inputs
from nearkin.estimators.placed import Placed
from nearkin.estimators.scoring import Scoring, results_table
from nearkin.estimators.series import flat_queries, flat_series, metric_settings
from nearkin.estimators.split_calibration import calibrate_on_splits
from nearkin.estimators.validation import as_matrix, as_weights, unchanged_on_error
from nearkin.model.confidence import Decides
from nearkin.model.matrix import MatrixModel
from nearkin.predict.rule import Rule
from nearkin.search.report import SearchReport

_SWEPT = ("metric", "n_neighbors", "weights")


def _listed(given: Any) -> list[Any]:
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]


def _alone(metric: Any) -> Any:
    """Take a single metric out of its list."""
    single = isinstance(metric, list | tuple | np.ndarray) and len(metric) == 1
    return metric[0] if single else metric


def _rows_against(X: Any, rows: Any, train: Any, metric: Any) -> Any:
    """Cut out some rows for a model of the rows `train`, to which precomputed distances refer."""
    return X[rows][:, train] if is_named(metric, "precomputed") else X[rows]


class NeighborsCV(Decides, MultiOutputMixin, Placed):
    """What the classifier and the regressor share."""

    _plain: Any
    metric: Any
    p: float | None
    metric_params: dict[str, Any] | None
    cv: Any
    scoring: Any
    n_jobs: int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score every setting, and fit the best on all rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            Weighs both the neighbours and the score. A row is held out whole.
        groups : array-like of shape (n_samples,), optional
            Passed to the splitter `cv`.

        Returns
        -------
        self
        """
        with unchanged_on_error(self):
            X, params = flat_series(X, _alone(self.metric), self.metric_params)
            matrix, weights = (
                as_matrix(self, X, fitting=True),
                as_weights(sample_weight, self.client),
            )
            metrics, ks, kernels = self._grid(params)
            whole = self._unfitted(**metrics[0]).fit(matrix, y, weights)
            targets = whole._targets()
            groups = in_memory(groups, self.client)
            splits = self._splits(matrix, targets, groups)
            usable = np.ones(len(targets), bool) if weights is None else weights > 0
            supply = min(usable[train].sum() - (test is None) for train, test in splits)
            if min(ks) > supply:
                raise ValueError(
                    f"n_neighbors = {min(ks)} is more than the {supply} rows that remain after "
                    f"holding some out, with n_samples = {len(targets)}."
                )
            rules = list(product([k for k in ks if k <= supply], kernels))
            scoring, scores = Scoring(whole, self.scoring, pooled=self.cv is None), []
            for setting in metrics:
                metric, by_split = setting["metric"], []
                for train, test in splits:
                    model = whole
                    if test is not None or setting is not metrics[0]:
                        part = None if weights is None else weights[train]
                        rows = _rows_against(matrix, train, train, metric)
                        model = self._unfitted(**setting).fit(rows, targets[train], part)
                    tested = matrix if test is None else _rows_against(matrix, test, train, metric)
                    by_split.append(scoring.sweep(model, rules, tested, targets, weights, test))
                scores.append(np.stack(by_split, axis=1))
            settings = [m | {"n_neighbors": k, "weights": w} for m in metrics for k, w in rules]
            self.cv_results_ = results_table(settings, np.concatenate(scores), self.cv is None)
            if self.best_index_ >= len(rules):
                whole = self._unfitted(**settings[self.best_index_]).fit(matrix, targets, weights)
            self.best_estimator_ = whole.set_params(**settings[self.best_index_])
            self._held_out = None
            # Any other splitter may be keeping related rows apart, as leave-one-out would not.
            unrelated = self.cv is None or isinstance(self.cv, Integral | KFold | StratifiedKFold)
            if not unrelated and len(whole._model.outputs) == 1:
                self._held_out = calibrate_on_splits(whole, matrix, splits, groups)
        return self

    def _grid(self, params: Any) -> list[list[Any]]:
        grid = []
        for name in _SWEPT:
            grid.append(_listed(getattr(self, name)))
            if not grid[-1]:
                raise ValueError(f"{name} is empty. Give at least one value to try.")
        metrics, ks, kernels = grid
        metrics = metric_settings(metrics, params)
        for each in metrics:
            resolve_metric(each["metric"], self.p, each.get("metric_params", params))
            if is_named(each["metric"], "precomputed") and len(metrics) > 1:
                raise ValueError("metric='precomputed' cannot be tried beside other metrics.")
        for k, kernel in product(ks, kernels):
            Rule(k, kernel)
        return [metrics, ks, kernels]

    def _unfitted(self, **settings: Any) -> Any:
        fixed = self.get_params(deep=False)
        for name in (*_SWEPT, "cv", "scoring"):
            del fixed[name]
        return self._plain(**fixed | settings)

    def _splits(self, X: Any, y: np.ndarray, groups: Any) -> list[tuple[Any, Any]]:
        if self.cv is not None:
            splits = list(check_cv(self.cv, y, classifier=is_classifier(self)).split(X, y, groups))
            if not splits:
                raise ValueError("cv gives no splits.")
            return splits
        if groups is not None:
            raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold().")
        return [(slice(None), None)]

    @property
    def best_index_(self) -> int:
        """The chosen setting's place in `cv_results_`."""
        return int(self.cv_results_["rank_test_score"].argmin())

    @property
    def best_params_(self) -> dict[str, Any]:
        """The chosen `metric`, `n_neighbors` and `weights`, and with "dtw" the `metric_params`."""
        return dict(self.cv_results_["params"][self.best_index_])

    @property
    def best_score_(self) -> float:
        """The chosen setting's score, which being the best of many flatters a little."""
        return float(self.cv_results_["mean_test_score"][self.best_index_])

    @property
    def n_neighbors_(self) -> int:
        """The chosen k."""
        return int(self.best_params_["n_neighbors"])

    @property
    def weights_(self) -> Any:
        """The chosen kernel."""
        return self.best_params_["weights"]

    @property
    def metric_(self) -> Any:
        """The chosen metric."""
        return self.best_params_["metric"]

    @property
    def window_(self) -> float | None:
        """The chosen window, if the metric is "dtw" and has one."""
        return (self.best_params_.get("metric_params") or {}).get("window")

    @property
    def ids_(self) -> np.ndarray:
        """The identifier of the row at each position: its number in order of arrival."""
        check_is_fitted(self)
        return self.best_estimator_.ids_

    def remove(self, ids: Any) -> Self:
        """Delete training rows by their `ids_`, and keep the chosen setting."""
        self._changeable().remove(ids)
        return self

    def _add(self, X: Any, *arguments: Any) -> Self:
        self._changeable()
        self._ask("partial_fit", X, *arguments)
        return self

    def _changeable(self) -> Any:
        check_is_fitted(self)
        if self._held_out is not None:
            raise ValueError(
                "This model's confidence rests on the splits that cv made of its rows, which "
                "cannot follow a change. Fit it again, or use an Auto model with groups."
            )
        return self.best_estimator_.set_params(**self._place()._asdict())

    def _ask(self, method: str, X: Any, *arguments: Any) -> Any:
        check_is_fitted(self)
        X = flat_queries(X, self.best_estimator_._searcher.metric, self.n_features_in_)
        queries = None if X is None else as_matrix(self, X, fitting=False)
        vars(self.best_estimator_).update(self._place()._asdict(), n_jobs=self.n_jobs)
        return getattr(self.best_estimator_, method)(queries, *arguments)

    def _subject(self, X: Any) -> tuple[MatrixModel, Any]:
        model, queries = self._ask("_subject", X)
        model.names, model.held_out = getattr(self, "feature_names_in_", None), self._held_out
        return model, queries

    def _answers(self, predicted: np.ndarray) -> np.ndarray:
        return self.best_estimator_._answers(predicted)

    def predict(self, X: Any) -> np.ndarray:
        """Predict with the chosen setting. `X=None` predicts each training row from the others."""
        return self._ask("predict", X)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find neighbours under the chosen metric, as `NearestNeighbors.kneighbors` does."""
        return self._ask("kneighbors", X, n_neighbors, return_distance)

    def search_report(self, X: Any = None, n_neighbors: int | None = None) -> SearchReport:
        """Say how a search goes, as `NearestNeighbors.search_report` does."""
        return self._ask("search_report", X, n_neighbors)

    def __sklearn_tags__(self) -> Any:
        return tag_inputs(super().__sklearn_tags__(), _alone(self.metric))
