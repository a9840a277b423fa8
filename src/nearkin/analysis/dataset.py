"""Rows and targets as an analysis sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nearkin.features.frames import as_frame, from_array
from nearkin.features.hashing import scramble
from nearkin.features.names import distinct_names
from nearkin.features.options import listed
from nearkin.features.target import TASKS, task_for_numbers
from nearkin.model.choices import Choices
from nearkin.model.predictor import Classifier, Regressor
from nearkin.model.table import TableModel
from nearkin.model.table_fit import fit_table
from nearkin.predict.classes import number_classes
from nearkin.predict.targets import check_values
from nearkin.search.queries import Queries
from nearkin.search.searcher import Searcher


@dataclass(frozen=True, eq=False)
class Dataset:
    """Indexed rows, each with a class code or a number.

    Attributes
    ----------
    searcher : Searcher
    targets : ndarray
    labels : polars.Series or None
        The label of each code; None for regression.
    positions : ndarray
        Each row's position in the user's data.
    n_jobs : int or None
    """

    searcher: Searcher
    targets: np.ndarray
    labels: pl.Series | None
    positions: np.ndarray
    n_jobs: int | None = None

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def keys(self) -> np.ndarray:
        """A well-mixed uint64 for each row, which equal rows share whatever their targets."""
        return scramble(self.searcher.row_hashes())

    def among(self, rows: np.ndarray) -> "Dataset":
        """Keep some distinct rows, in ascending order."""
        if len(rows) == len(self):
            return self
        searcher = self.searcher.among(rows, self.n_jobs)
        return replace(
            self, searcher=searcher, targets=self.targets[rows], positions=self.positions[rows]
        )

    def shuffled(self) -> np.ndarray:
        """List the rows in a random order that depends only on what they hold."""
        order = np.lexsort((self.targets, self.keys))
        return order[np.argsort(scramble(np.arange(len(order), dtype=np.uint64)))]

    def leaving_out(self, rows: np.ndarray) -> Queries:
        """Make queries of some rows, each of which leaves itself out."""
        return Queries(self.searcher.rows(rows), rows.astype(np.int32))

    def predictor(self) -> Classifier | Regressor:
        """Make the model of these rows."""
        if self.labels is None:
            return Regressor(self.searcher, self.targets)
        return Classifier(self.searcher, self.targets, len(self.labels))

    def label(self, targets: np.ndarray) -> pl.Series:
        """Turn class codes into labels. Numbers stay as they are."""
        return pl.Series(targets) if self.labels is None else self.labels.gather(targets)


def table_dataset(model: TableModel) -> Dataset:
    """Give a table model's training rows, under its own metric."""
    labels, targets = model.labels if model.n_classes else None, model.values[model.target.name]
    return Dataset(
        model.exact().predictor.voters.searcher, targets, labels, model.row_numbers, model.n_jobs
    )


def all_numbers(X: Any) -> Any:
    """Give X as an array or sparse rows if it is all numbers, and otherwise None."""
    if hasattr(X, "tocsr"):
        return X.tocsr()
    if hasattr(X, "columns") or isinstance(X, dict):
        frame = as_frame(X)[0]
        plain = all(
            (c.dtype.is_numeric() or c.dtype == pl.Boolean) and not c.has_nulls() for c in frame
        )
        matrix = frame.to_numpy() if plain else None
        return None if matrix is None or (matrix != matrix).any() else matrix
    matrix = np.asarray(X)
    if matrix.ndim != 2:
        raise ValueError(
            f"X must have two dimensions, rows by columns, not the shape {matrix.shape}."
        )
    return matrix if matrix.dtype.kind in "biuf" else None


def read_targets(y: Any, task: str | None) -> tuple[np.ndarray, pl.Series | None]:
    """Give class codes and their labels, or numbers and None."""
    if task not in (None, *TASKS):
        raise ValueError(f"task must be one of {listed(TASKS)}, not {task!r}.")
    given = np.asarray(y)
    if given.ndim != 1 or not len(given):
        raise ValueError(f"y must have one target for each row, not the shape {given.shape}.")
    if task is None and given.dtype.kind in "iuf":
        task = task_for_numbers(
            from_array(given), given.astype(np.float64), given.dtype.kind != "f"
        )[0]
    if task == "regression":
        check_values(numbers := given.astype(np.float64))
        return numbers, None
    if given.dtype.kind == "f" and np.isfinite(given).all():  # grades such as 0.5 are labels too
        classes, codes = np.unique(given, return_inverse=True)
    else:
        classes, codes = number_classes(given)
    return codes.astype(np.int32), from_array(classes)


def read_dataset(
    X: Any, y: Any, task: str | None, metric: Any, n_jobs: int | None
) -> tuple[Dataset, TableModel | None]:
    """Take numbers as they are. Any other table gets a tuned model, which is returned too."""
    (targets, labels), matrix = read_targets(y, task), all_numbers(X)
    frame, named = (None, False) if matrix is not None else as_frame(X)
    count = matrix.shape[0] if frame is None else len(frame)
    if count != len(targets):
        raise ValueError(f"X has {count:,} rows, but y has {len(targets):,}.")
    if frame is None:
        searcher = Searcher(matrix, metric or "euclidean", n_jobs=n_jobs)
        return Dataset(searcher, targets, labels, np.arange(count), n_jobs), None
    name = distinct_names([*frame.columns, "target"])[-1]
    model = fit_table(
        frame.hstack([pl.Series(name, targets)]),
        name,
        named=named,
        task="regression" if labels is None else "classification",
        choices=Choices(metric=metric),
    )
    model.n_jobs = n_jobs
    return replace(table_dataset(model), labels=labels), model
