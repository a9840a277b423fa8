"""Reading the rows and classes that condensing and editing take."""

from collections.abc import Collection
from typing import Any

from nearkin.analysis.dataset import Dataset, all_numbers, read_dataset
from nearkin.features.columns import Schema
from nearkin.features.encoder import Encoder
from nearkin.features.frames import as_frame
from nearkin.features.inference import infer_columns
from nearkin.features.options import ColumnOptions, listed
from nearkin.features.target import task_for_numbers


def check_method(method: object, methods: Collection[str]) -> None:
    """Refuse a method that is not on the list."""
    if not isinstance(method, str) or method not in methods:
        raise ValueError(f"method must be one of {listed(list(methods))}, not {method!r}.")


def read_labelled(X: Any, y: Any, metric: Any, n_jobs: int | None) -> Dataset:
    """Take numbers as they are, and any other table as a default `TableEncoder` gives it.

    No metric is learned, so that a later step can measure the same distances.
    """
    if (matrix := all_numbers(X)) is None:
        if isinstance(metric, str) and metric == "dtw":  # encoding would scale each step apart
            raise ValueError("metric='dtw' needs a table of numbers alone, with no gaps.")
        columns, values = infer_columns(as_frame(X)[0], ColumnOptions(), texts=False)
        matrix = Encoder.fit(Schema(columns).features, values).transform(values)
    data = read_dataset(matrix, y, "classification", metric, n_jobs)[0]
    assert data.labels is not None
    if data.labels.dtype.is_float() and (data.labels % 1 != 0).any():
        cells = data.label(data.targets)
        task, reason = task_for_numbers(cells, cells.to_numpy())
        if task == "regression":
            raise ValueError(
                f"Condensing and editing need classes, but {reason}. If they are classes, give "
                "them as text."
            )
    return data
