"""Fitting data that is larger than memory, straight into a model file."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from nearkin.estimators.averaging import Averaging
from nearkin.estimators.changing import Changing
from nearkin.estimators.packing import pack_estimator
from nearkin.estimators.saving import load
from nearkin.estimators.segment_file import cut, pack_segments, store_for
from nearkin.estimators.sources import Source, is_path, open_array, open_rows
from nearkin.estimators.validation import as_labels, as_numbers, as_targets, as_weights
from nearkin.estimators.voting import Voting
from nearkin.model.container import write_model
from nearkin.search import threads
from nearkin.search.changing import is_divisible
from nearkin.search.mapped import mapped_rows
from nearkin.search.place import check_here
from nearkin.search.points import LARGEST, check_shape, check_smallness, magnitude, refuse_large
from nearkin.search.recall import check_recall

_TARGETS_AT_A_TIME = 2**20
_TRIAL_ROWS = 64


def fit_to_file(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    path: str | os.PathLike[str],
    sample_weight: Any = None,
    drop: Sequence[str] = (),
) -> Any:
    """Fit a copy of an estimator in batches, into a model file, and open that mapped.

    Only the targets are ever all in memory.

    Parameters
    ----------
    estimator : object
        A plain k or radius estimator, or `NearestNeighbors`.
    X : path or array of shape (n_samples, n_features)
        A Parquet file of numbers or equally long lists of them, a ``.npy`` file, or an array,
        which may be memory-mapped.
    y : str, path or array-like, optional
        The name of a column of the Parquet file, a ``.npy`` file, or the targets.
    path : str or path
        The model file. It is replaced only if all goes well.
    sample_weight : array-like of shape (n_samples,), optional
    drop : sequence of str, optional
        Columns of the Parquet file to leave out.

    Returns
    -------
    object
        What `load` gives for `path`.
    """
    for given in filter(is_path, (X, y)):
        if Path(given).exists() and Path(path).exists() and Path(path).samefile(given):
            raise ValueError(f"path is the same file as the input {given}. Choose another name.")
    named = isinstance(y, str) and not y.lower().endswith(".npy")
    source = open_rows(X, y if named else None, [drop] if isinstance(drop, str) else drop)
    y = None if y is None or named else open_array(y) if is_path(y) else as_targets(estimator, y)
    write_fitted(estimator, source, y, sample_weight, Path(path))
    return load(path)


def write_fitted(
    estimator: Any,
    source: Source,
    y: np.ndarray | None,
    sample_weight: Any,
    path: Path,
    progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Do the work of `fit_to_file`. Without `y`, the targets are the source's."""
    if not isinstance(estimator, Changing):
        raise TypeError(
            "fit_to_file takes a plain estimator such as KNeighborsClassifier, not a "
            f"{type(estimator).__name__}. To tune, fit a CV model to a sample and pass its "
            "best_estimator_."
        )
    check_here(estimator._place(), "Fitting into a file")
    check_shape(source)
    model, (count, columns), peaks = clone(estimator), source.shape, [0.0]
    store = store_for(model, columns, source.dtype, None)
    if not is_divisible(store.metric):
        raise ValueError(
            "A mapped model needs a named metric that nearkin measures itself, and not "
            "'precomputed' or 'nan_euclidean'."
        )

    if check_recall(model.recall):
        raise ValueError("A mapped model searches exactly, so it takes no recall.")

    def read(part: slice) -> np.ndarray:
        rows = source.rows(part)
        peaks.append(magnitude(rows))
        if not peaks[-1] <= LARGEST:
            refuse_large(rows, first_row=part.start)
        if part.stop == count:
            check_smallness(max(peaks))
        progress(part.stop / count)
        return rows

    parts = cut(source.shape, source.dtype)
    searcher = mapped_rows(parts, lambda number: read(parts[number]), store)
    searcher.like(read(slice(0, min(_TRIAL_ROWS, count))))  # the metric's parameters must fit
    _fit_targets(model, searcher, source, y, sample_weight)
    if source.names:
        model.feature_names_in_ = np.array(source.names, object)
    model._target_column = source.target
    manifest, arrays = pack_estimator(model)
    # Reading the source directly spares two copies of each segment.
    write_model(path, manifest, arrays | pack_segments(source.shape, source.dtype, read, "")[1])


def _fit_targets(
    model: Any, searcher: Any, source: Source, y: np.ndarray | None, sample_weight: Any
) -> None:
    if not isinstance(model, Voting | Averaging):
        model.fit(searcher)
        return
    if y is not None or source.target is None:
        searcher.check_targets(as_targets(model, y))
    parts = threads.slices(searcher.n_rows, _TARGETS_AT_A_TIME)
    read = source.targets if y is None else y.__getitem__
    if isinstance(model, Averaging):
        batches = []
        for part in parts:
            with _from_row(part.start):
                batches.append(as_numbers(read(part)))
        model.fit(searcher, np.concatenate(batches), sample_weight)
        return
    classes, codes = None, np.empty((0, 0), np.int32)
    for part in parts:
        labels = as_labels(model, read(part))
        model.outputs_2d_ = labels.ndim == 2
        with _from_row(part.start):
            classes, places, new = model._number(classes, labels, None)
        if not part.start:
            codes = np.empty((len(classes), searcher.n_rows), np.int32)
        for column, moved, own in zip(codes, places, new, strict=True):
            if (moved != np.arange(len(moved))).any():
                column[: part.start] = moved[column[: part.start]]
            column[part] = own
    model._fit_numbered(searcher, classes, codes, as_weights(sample_weight))


@contextmanager
def _from_row(first: int) -> Iterator[None]:
    """Say where the rows that an error names are counted from."""
    try:
        yield
    except ValueError as error:
        if not first or " at row " not in str(error) or "counting from" in str(error):
            raise
        raise ValueError(f"Counting from row {first}: {error}") from None
