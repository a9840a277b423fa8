"""Estimators that go from a raw table to a tuned model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin, RegressorMixin

from nearkin.estimators.auto_model import AutoModel
from nearkin.estimators.docstrings import with_shared_docs
from nearkin.estimators.validation import as_numbers, class_factors, unchanged_on_error
from nearkin.features.columns import Column
from nearkin.features.frames import from_array
from nearkin.model.confidence import PredictsIntervals, PredictsSets
from nearkin.model.outcomes import class_names
from nearkin.model.recalibration import recalibrate
from nearkin.model.recoding import recode
from nearkin.model.table import TableModel, label_column, label_type_of
from nearkin.predict.classes import number_classes, with_classes
from nearkin.predict.targets import check_values


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class AutoClassifier(ClassifierMixin, AutoModel, PredictsSets):
    """A nearest-neighbour classifier that encodes a table and tunes itself.

    Parameters
    ----------
    {auto}
    class_weight : dict or "balanced", optional
        Multiplies each class's votes, and its rows' say in the tuning.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    cv_score_ : float
        Accuracy on rows that took no part in the encoding, the learning or the choices.
    {tuned}
    """

    class_weight: Any = None

    def _read_target(
        self, name: str, y: np.ndarray, adding: bool = False
    ) -> tuple[Column, np.ndarray, dict[str, Any]]:
        self.classes_, codes = number_classes(y)
        given = self.class_weight
        if adding and isinstance(given, Mapping):  # it may name a class whose rows were removed
            given = dict.fromkeys(self.classes_, 1) | dict(given)
        factors = class_factors(given, self.classes_)
        labels = self._labels()
        class_weight = factors.tolist() if isinstance(factors, np.ndarray) else factors
        extras = {"label_type": label_type_of(labels), "class_weight": class_weight}
        return label_column(name, labels), codes, extras

    def _labels(self) -> pl.Series:
        numeric = self.classes_.dtype.kind in "biuf"
        return from_array(self.classes_) if numeric else pl.Series(map(str, self.classes_))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, groups: Any = None) -> Self:
        """Add rows, which may be of new classes, under the present metric and settings.

        The first call is a `fit`. A warning, and `refit_due_`, say when to fit again.

        Parameters
        ----------
        X, y, groups
            As for `fit`. A model that was fitted with an id column or groups needs them here too.
        classes : array-like, optional
            Labels to have in `classes_` even before a row has them. They must cover y.

        Returns
        -------
        self
        """
        if hasattr(self, "model_"):
            return self._add(X, y, groups, classes)
        with unchanged_on_error(self):
            self.fit(X, y, groups)
            if len(with_classes(None, self.classes_, classes)[0]) > len(self.classes_):
                with self._changed() as draft:
                    self._take_targets(draft, self.classes_, classes)
                    recalibrate(draft)
        return self

    def _take_targets(self, draft: TableModel, y: np.ndarray, classes: Any) -> np.ndarray:
        joined, places, codes = with_classes(self.classes_, y, classes)
        column, _, extras = self._read_target(draft.target.name, joined, adding=True)
        assert column.vocabulary
        draft.class_weight, draft.label_type = extras["class_weight"], extras["label_type"]
        recode(draft, draft.target, column.vocabulary, places)
        return codes

    def _follow(self, draft: TableModel) -> None:
        old, new = class_names(self.model_), class_names(draft)
        if old == new or self._labels().cast(pl.String).to_list() == new:
            return
        known = dict(zip(old, self.classes_, strict=True))
        if set(new) <= known.keys():
            self.classes_ = np.array([known[name] for name in new], self.classes_.dtype)
        else:  # a table's cells have brought new ones
            self.classes_ = draft.classes_.copy()

    def _answers(self, predicted: np.ndarray) -> np.ndarray:
        return self.classes_.take(predicted)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's calibrated probability, in the order of `classes_`. All are above 0."""
        values = self._read(X)
        return self.model_.probabilities(values)

    @property
    def cv_score_(self) -> float:
        """The out-of-fold accuracy."""
        return float(self.cv_scores_["accuracy"])


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class AutoRegressor(RegressorMixin, AutoModel, PredictsIntervals):
    """A nearest-neighbour regressor that encodes a table and tunes itself.

    Parameters
    ----------
    {auto}
    degree : {0, 1}, optional
        Fixes the smoother: the neighbours' mean, or a local linear fit.

    Attributes
    ----------
    cv_score_ : float
        R² on rows that took no part in the encoding, the learning or the choices.
    {tuned}
    """

    degree: int | None = None

    def partial_fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Add rows under the present metric and settings, as `AutoClassifier.partial_fit` does."""
        return self._add(X, y, groups) if hasattr(self, "model_") else self.fit(X, y, groups)

    def _read_target(self, name: str, y: np.ndarray) -> tuple[Column, np.ndarray, dict[str, Any]]:
        values = as_numbers(y)
        check_values(values)
        return Column(name, "number"), values, {}

    @property
    def cv_score_(self) -> float:
        """The out-of-fold R², which is 1 for a constant target."""
        r2 = self.cv_scores_["r2"]
        return 1.0 if r2 is None else float(r2)
