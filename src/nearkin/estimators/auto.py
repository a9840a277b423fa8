"""Estimators that go from a raw table to a tuned model."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin.estimators.docstrings import with_shared_docs
from nearkin.estimators.foreign import in_memory, is_dask
from nearkin.estimators.placed import Placed
from nearkin.estimators.series import flat_queries, flat_series
from nearkin.estimators.validation import as_labels, as_numbers, class_factors, unchanged_on_error
from nearkin.features.columns import Column, Schema, Values
from nearkin.features.frames import as_frame, from_array
from nearkin.features.names import distinct_names
from nearkin.features.options import ColumnOptions
from nearkin.model.choices import Choices
from nearkin.model.confidence import Decides, PredictsIntervals, PredictsSets
from nearkin.model.neighbor_model import NeighborModel
from nearkin.model.outcomes import class_names
from nearkin.model.recalibration import recalibrate
from nearkin.model.recoding import recode
from nearkin.model.repeats import many_repeats
from nearkin.model.table import UNNAMED_TARGET, TableModel, label_column, label_type_of
from nearkin.model.table_adding import add_rows, read_arrivals, refuse_unread
from nearkin.model.table_changing import changed
from nearkin.model.table_fit import fit_values, group_codes, read_columns, remember_groups
from nearkin.model.table_removing import find_rows, remove_rows
from nearkin.predict.classes import number_classes, with_classes
from nearkin.predict.targets import check_values
from nearkin.search.placing import check_place
from nearkin.search.report import SearchReport, report_search
from nearkin.search.threads import check_n_jobs


@dataclass(kw_only=True, repr=False, eq=False)
class AutoModel(Decides, Placed):
    """What `AutoClassifier` and `AutoRegressor` share."""

    n_neighbors: int | None = None
    weights: Any = None
    metric: str | None = None
    metric_params: dict[str, Any] | None = None
    learn_metric: bool = True
    n_jobs: int | None = None
    recall: float | None = None
    client: Any = None
    device: Any = None
    id_column: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    types: Mapping[str, str] | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Sequence[Any] = ()
    not_missing: Sequence[str] = ()
    match_case: bool = False
    encoder: str | None = None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Encode the columns, learn the metric, and choose k, the kernel and the smoother.

        Parameters
        ----------
        X : pandas or Polars frame, or 2-D array
            Numbers, categories, dates and missing values, as they come.
        y : array-like of shape (n_samples,)
            The targets.
        groups : array-like of shape (n_samples,), optional
            Rows of one group, such as one patient's visits, stay in one fold.

        Returns
        -------
        self
        """
        with unchanged_on_error(self):
            check_n_jobs(self.n_jobs)
            check_place(self._place(), self.recall)
            if self.client is not None and is_dask(X):
                from nearkin.estimators.auto_on_cluster import fit_on_cluster  # Dask is optional

                fit_on_cluster(self, X, y, groups)
                return self
            X, groups = in_memory(X), in_memory(groups, self.client)
            X, params = flat_series(X, self.metric, self.metric_params)
            choices = replace(self._settings(Choices), metric_params=params)
            y, (frame, named) = as_labels(self, y), as_frame(self._checked(X, fitting=True))
            _check_one_a_row(y, frame)
            if len(y) < 2:
                raise ValueError(f"Tuning needs at least 2 rows, but n_samples = {len(y)}.")
            options = self._settings(ColumnOptions)
            if not named and all(dtype.is_numeric() for dtype in frame.dtypes) and not options.drop:
                options = replace(options, keep=frame.columns)  # a bare matrix has no identifiers
            columns, values, ids = read_columns(
                frame, options, self.id_column, {}, choices.is_series
            )
            name = distinct_names([*frame.columns, UNNAMED_TARGET])[-1]
            target, values[name], extras = self._read_target(name, y)
            schema = Schema([*columns, target], named, name, None if ids is None else ids.name)
            related = _group_cells(groups, len(y))
            exact = ColumnOptions(match_case=True)
            self.model_ = fit_values(
                schema,
                values,
                None if related is None else group_codes(related, exact),
                ids,
                choices,
                n_jobs=self.n_jobs,
                **extras,
            )
            if related is not None:
                remember_groups(self.model_, related)
        if groups is None and many_repeats(self.model_.report["repeated_rows"], len(y)):
            warnings.warn(
                f"{self.model_.report['repeated_rows']:,} rows equal another. If they are copies "
                "of one record, cv_score_ is too high: pass groups to keep them together.",
                stacklevel=2,
            )
        return self

    def _add(self, X: Any, y: Any, groups: Any, classes: Any = None) -> Self:
        with self._changed() as draft:
            X, groups = in_memory(X), in_memory(groups)
            X = flat_queries(X, draft.distance, self.n_features_in_)
            y, (frame, named) = as_labels(self, y), as_frame(self._checked(X, fitting=False))
            _check_one_a_row(y, frame)
            targets = self._take_targets(draft, y, classes)
            new = read_arrivals(draft, frame, named, self._settings(ColumnOptions), targets)
            add_rows(draft, refuse_unread(new), _group_cells(groups, len(y)))
        return self

    def _take_targets(self, draft: TableModel, y: np.ndarray, classes: Any) -> np.ndarray:
        """Give added rows' typed targets, and `draft` any new classes."""
        return self._read_target(draft.target.name, y)[1]

    def remove(self, ids: Any) -> Self:
        """Delete training rows, with the classes, categories and words that only they held.

        Each call calibrates the model again, so pass all the identifiers at once.

        Parameters
        ----------
        ids : scalar or array-like
            Values of `ids_`. If one is unknown, no row is removed.

        Returns
        -------
        self
        """
        if len(rows := find_rows(self._placed_model(), ids)):
            with self._changed() as draft:
                remove_rows(draft, rows)
        return self

    @contextmanager
    def _changed(self) -> Iterator[TableModel]:
        """Yield a copy of the model to change. If the block fails, all stays as it was."""
        model = self._placed_model()
        with unchanged_on_error(self), changed(model) as draft:
            yield draft
            self._follow(draft)

    def _follow(self, draft: TableModel) -> None:
        """Bring the estimator's own attributes into line with a changed model."""

    @property
    def ids_(self) -> np.ndarray:
        """The identifier of the row at each position: its id cell, or its number from 0."""
        check_is_fitted(self)
        model, roster = self.model_, self.model_.roster
        if model.ids is None:
            return roster.every_number
        if len(roster) == len(model.ids):
            return model.ids_
        ids = np.full(len(roster), None)  # a row whose image could not be read keeps its position
        ids[roster.positions(model.row_numbers)] = model.ids.to_numpy()
        return ids

    @property
    def refit_due_(self) -> str | None:
        """Why the model should be fitted again, after rows were added or removed."""
        return self.model_.refit_due_

    def _positions(self, rows: np.ndarray) -> np.ndarray:
        return self.model_.roster.positions(self.model_.row_numbers[rows])

    def _read_target(self, name: str, y: np.ndarray) -> tuple[Column, np.ndarray, dict[str, Any]]:
        raise NotImplementedError

    def _settings(self, kind: Any) -> Any:
        return kind(
            **{f.name: getattr(self, f.name) for f in fields(kind) if hasattr(self, f.name)}
        )

    def _checked(self, X: Any, *, fitting: bool) -> Any:
        """Give frames as they are, and anything else as an array that passes the usual checks."""
        if isinstance(X, pl.LazyFrame) or type(X) is dict or hasattr(X, "columns"):
            if fitting:
                X = as_frame(X)[0]
                self.n_features_in_, self.feature_names_in_ = X.width, np.array(X.columns, object)
            return X
        X = np.array(X, object) if isinstance(X, list) else X  # NumPy would turn numbers into text
        return validate_data(self, X, reset=fitting, dtype=None, ensure_all_finite="allow-nan")

    def _placed_model(self) -> TableModel:
        """Give the fitted model, set to the estimator's present threads, client and device."""
        check_is_fitted(self)
        self.model_.n_jobs = self.n_jobs
        return self.model_.search_on(*self._place())

    def _read(self, X: Any) -> Values:
        model = self._placed_model()
        X = flat_queries(in_memory(X, self.client), model.distance, self.n_features_in_)
        return model.read(self._checked(X, fitting=False), self._settings(ColumnOptions))

    def _subject(self, X: Any) -> tuple[NeighborModel, Values]:
        values = self._read(X)
        return self.model_, values

    def kneighbors(
        self, X: Any, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the training rows nearest to new rows, under the model's metric.

        Parameters
        ----------
        X : pandas or Polars frame, or 2-D array
            The new rows.
        n_neighbors : int, optional
            By default, the chosen k.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only if `return_distance`.
        rows : ndarray of shape (n_queries, n_neighbors)
            Positions in the table given to `fit`, with any rows added and removed since.
        """
        values = self._read(X)
        points = self.model_.points(values)
        k = self.n_neighbors_ if n_neighbors is None else n_neighbors
        distances, rows = self.model_.predictor.voters.searcher.kneighbors(points, k, self.n_jobs)
        rows = self._positions(rows)
        return (distances, rows) if return_distance else rows

    def search_report(self, X: Any = None, n_neighbors: int | None = None) -> SearchReport:
        """Say how a search goes, as `NearestNeighbors.search_report` does."""
        model = self._placed_model()
        points = None if X is None else model.points(self._read(X))
        k = self.n_neighbors_ if n_neighbors is None else n_neighbors
        return report_search(model.predictor.voters.searcher, points, k, self.n_jobs)

    @property
    def n_neighbors_(self) -> int:
        """The chosen k."""
        return self.model_.rule.n_neighbors

    @property
    def best_params_(self) -> dict[str, Any]:
        """The chosen settings."""
        model, rule = self.model_, self.model_.rule
        chosen = {"n_neighbors": rule.n_neighbors, "weights": rule.weights, "metric": model.metric}
        smoother = {} if model.target.vocabulary else {"degree": rule.degree}
        return chosen | smoother | {"learn_metric": model.is_supervised}

    @property
    def cv_scores_(self) -> dict[str, Any]:
        """The out-of-fold scores that ``nearkin fit`` prints, with a standard error."""
        return dict(self.model_.report["validation"]["scores"])

    @property
    def cv_predictions_(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows that were held out, ascending, and their predictions."""
        rows = self._positions(self.model_.held_out.rows)
        order = np.argsort(rows)
        return rows[order], self._answers(self.model_.out_of_fold.predicted[order])

    @property
    def feature_importances_(self) -> np.ndarray:
        """How much the answers depend on each original column; 0 for one that was left out."""
        shares = self.model_.report["importances"]
        return np.array([shares.get(c.name, 0.0) for c in self.model_.schema.columns[:-1]])

    @property
    def report_(self) -> pl.DataFrame:
        """For each column: how it was read, its importance, and if it gives the target away."""
        columns, giveaways = self.model_.schema.columns[:-1], self.model_.report["giveaways"]
        rows = [
            (column.name, column.kind, share, column.name in giveaways, column.note)
            for column, share in zip(columns, self.feature_importances_, strict=True)
        ]
        return pl.DataFrame(
            rows, ["column", "kind", "importance", "giveaway", "note"], orient="row"
        )

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target of new rows, whose columns are matched by name if they have any."""
        values = self._read(X)
        return self._answers(self.model_.answer(values))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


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
        """Give each class's calibrated probability, in the order of `classes_`. None is zero."""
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


def _check_one_a_row(y: np.ndarray, frame: pl.DataFrame) -> None:
    if y.shape != (len(frame),):
        raise ValueError(f"X has {len(frame):,} rows, but y has the shape {y.shape}.")


def _group_cells(groups: Any, n_rows: int) -> pl.Series | None:
    if groups is None:
        return None
    cells = np.asarray(groups)
    if cells.shape != (n_rows,):
        raise ValueError(f"X has {n_rows:,} rows, but groups has the shape {cells.shape}.")
    return from_array(cells).alias("groups")
