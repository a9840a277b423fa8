"""Fitting, changing and asking the table model inside an Auto estimator."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin.estimators.auto_findings import AutoFindings
from nearkin.estimators.foreign import in_memory, is_dask
from nearkin.estimators.placed import Placed
from nearkin.estimators.series import flat_queries, flat_series
from nearkin.estimators.validation import as_labels, unchanged_on_error
from nearkin.features.columns import Column, Schema, Values
from nearkin.features.frames import are_records, as_frame, from_array
from nearkin.features.names import distinct_names
from nearkin.features.options import ColumnOptions
from nearkin.model.choices import Choices
from nearkin.model.confidence import Decides
from nearkin.model.neighbor_model import NeighborModel
from nearkin.model.scores import many_repeats
from nearkin.model.table import UNNAMED_TARGET, TableModel
from nearkin.model.table_adding import add_rows, read_arrivals, refuse_unread
from nearkin.model.table_changing import changed
from nearkin.model.table_fit import fit_values, group_codes, read_columns, remember_groups
from nearkin.model.table_removing import find_rows, remove_rows
from nearkin.search.placing import check_place
from nearkin.search.report import SearchReport, report_search
from nearkin.search.threads import check_n_jobs


@dataclass(kw_only=True, repr=False, eq=False)
class AutoModel(Decides, AutoFindings, Placed):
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
        X : pandas or Polars frame, 2-D array, or list of dicts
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

    def _read_target(self, name: str, y: np.ndarray) -> tuple[Column, np.ndarray, dict[str, Any]]:
        raise NotImplementedError

    def _settings(self, kind: Any) -> Any:
        return kind(
            **{f.name: getattr(self, f.name) for f in fields(kind) if hasattr(self, f.name)}
        )

    def _checked(self, X: Any, *, fitting: bool) -> Any:
        """Give frames as they are, and anything else as an array that passes the usual checks."""
        if are_records(X):
            X = as_frame(X)[0]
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

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target of new rows, whose columns are matched by name if they have any."""
        values = self._read(X)
        return self._answers(self.model_.answer(values))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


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
