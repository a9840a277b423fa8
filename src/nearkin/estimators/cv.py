"""The estimators that tune themselves on a matrix of numbers."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import (
    ClassifierMixin,
    RegressorMixin,
    clone,
)

from nearkin.estimators.classifier import KNeighborsClassifier
from nearkin.estimators.cv_search import NeighborsCV
from nearkin.estimators.docstrings import with_shared_docs
from nearkin.estimators.regressor import KNeighborsRegressor
from nearkin.estimators.validation import unchanged_on_error
from nearkin.model.confidence import PredictsIntervals, PredictsSets
from nearkin.predict.rule import Rule

_KS = tuple(range(1, 31))
_KERNELS = ("uniform", "distance", "triangular", "exponential")


@with_shared_docs
class KNeighborsClassifierCV(ClassifierMixin, NeighborsCV, PredictsSets):
    """A `KNeighborsClassifier` that picks k, the kernel and the metric by cross-validation.

    Parameters
    ----------
    {sweep}
    scoring : str or callable, optional
        A scikit-learn scorer. By default, accuracy, with rows weighed by `class_weight`.
    class_weight, distance_ties, vote_ties, n_jobs
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    {results}
    """

    _plain = KNeighborsClassifier

    def __init__(
        self,
        n_neighbors: int | Sequence[int] = _KS,
        *,
        weights: Any = _KERNELS,
        metric: Any = "euclidean",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        cv: Any = None,
        scoring: Any = None,
        class_weight: Any = None,
        distance_ties: str = "share",
        vote_ties: str = "first",
        n_jobs: int | None = None,
        recall: float | None = None,
        client: Any = None,
        device: Any = None,
    ) -> None:
        self.n_neighbors, self.weights, self.metric = n_neighbors, weights, metric
        self.p, self.metric_params = p, metric_params
        self.cv, self.scoring, self.n_jobs, self.recall = cv, scoring, n_jobs, recall
        self.class_weight, self.distance_ties, self.vote_ties = (
            class_weight,
            distance_ties,
            vote_ties,
        )
        self.client, self.device = client, device

    @property
    def classes_(self) -> Any:
        """The sorted labels."""
        return self.best_estimator_.classes_

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows as `KNeighborsClassifier` does. Only the first call chooses the setting."""
        if hasattr(self, "best_estimator_"):
            return self._add(X, y, classes, sample_weight)
        with unchanged_on_error(self):
            self.fit(X, y, sample_weight)
            if classes is not None:
                rows = self.best_estimator_._searcher.rows()
                self.best_estimator_ = clone(self.best_estimator_)
                self.best_estimator_.partial_fit(rows, y, classes, sample_weight)
        return self

    def predict_proba(self, X: Any) -> Any:
        """Give each class's share of the vote, with the chosen setting."""
        return self._ask("predict_proba", X)


@with_shared_docs
class KNeighborsRegressorCV(RegressorMixin, NeighborsCV, PredictsIntervals):
    """A `KNeighborsRegressor` that picks k, the kernel and the metric by cross-validation.

    Parameters
    ----------
    {sweep}
    scoring : str or callable, optional
        A scikit-learn scorer. By default, as in `RidgeCV`, the negative mean squared error for
        leave-one-out and R² with `cv`.
    degree, ridge, distance_ties, n_jobs
        As for `KNeighborsRegressor`.

    Attributes
    ----------
    {results}
    """

    _plain = KNeighborsRegressor

    def __init__(
        self,
        n_neighbors: int | Sequence[int] = _KS,
        *,
        weights: Any = _KERNELS,
        metric: Any = "euclidean",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        cv: Any = None,
        scoring: Any = None,
        degree: int = 0,
        ridge: float = Rule.ridge,
        distance_ties: str = "share",
        n_jobs: int | None = None,
        recall: float | None = None,
        client: Any = None,
        device: Any = None,
    ) -> None:
        self.n_neighbors, self.weights, self.metric = n_neighbors, weights, metric
        self.p, self.metric_params = p, metric_params
        self.cv, self.scoring, self.n_jobs, self.recall = cv, scoring, n_jobs, recall
        self.degree, self.ridge, self.distance_ties = degree, ridge, distance_ties
        self.client, self.device = client, device

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows as `KNeighborsRegressor` does. Only the first call chooses the setting."""
        fitted = hasattr(self, "best_estimator_")
        return self._add(X, y, sample_weight) if fitted else self.fit(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.degree
        return tags
