"""Turning what users pass into arrays, or saying what is wrong with it."""

import operator
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from nearkin.estimators.foreign import in_memory, is_dask
from nearkin.search.placing import check_place

_POLARS_NUMBERS = {f"{kind}{bits}" for kind in ("Int", "UInt", "Float") for bits in (8, 16, 32, 64)}
_READY = (np.ndarray, sparse.csr_array, sparse.csr_matrix)


@contextmanager
def unchanged_on_error(estimator: Any) -> Iterator[None]:
    """Put an estimator back as it was if fitting fails."""
    before = dict(estimator.__dict__)
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


def as_matrix(estimator: Any, X: Any, *, fitting: bool) -> Any:
    """Give X as a 2-D array or CSR matrix of real numbers, and record or check its columns.

    The values are checked later, while they are being copied anyway.
    """
    # scikit-learn's validation takes several times as long as a one-row search.
    plain = type(X) in _READY and X.ndim == 2 and 0 not in X.shape and X.dtype.kind in "biuf"
    if plain and not hasattr(estimator, "feature_names_in_"):
        if fitting:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_:
            return X
    if (matrix := _frame_of_numbers(estimator, X, fitting)) is not None:
        return matrix
    if getattr(estimator, "client", None) is not None:
        check_place(estimator._place())
        from nearkin.search.cluster.spread import SpreadRows

        if isinstance(X, SpreadRows):  # a CV model has read it already
            as_matrix(estimator, np.zeros((1, X.shape[1])), fitting=fitting)
            return X
        if is_dask(X):
            dtype = as_matrix(estimator, _specimen(X), fitting=fitting).dtype
            if not (spread := SpreadRows.of(estimator.client, X, dtype, fitting)).shape[0]:
                raise ValueError("X has no rows.")
            return spread
    X = in_memory(X)
    if sparse.issparse(X):
        _check_keeps_zeros(estimator, X.format)
    elif np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    try:
        matrix = validate_data(
            estimator, X, reset=fitting, accept_sparse="csr", ensure_all_finite=False
        )
        if matrix.dtype.kind == "O":
            matrix = matrix.astype(np.float64)
    except (ValueError, TypeError) as error:
        cell = _first_non_number(X)
        if cell is None:
            raise
        raise type(error)(f"X contains {cell}, which is not a number: {error}") from None
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"X must hold numbers, not {matrix.dtype} values.")
    return matrix if sparse.issparse(matrix) else np.asarray(matrix)


def _frame_of_numbers(estimator: Any, X: Any, fitting: bool) -> np.ndarray | None:
    """Do as `as_matrix` does for a pandas or Polars frame with nothing to remark on."""
    if (
        not all(hasattr(type(X), name) for name in ("columns", "dtypes", "to_numpy"))
        or 0 in X.shape
    ):
        return None
    if not all(map(_is_number_type, set(X.dtypes))):
        return None
    names = list(X.columns) if isinstance(X.columns, list) else X.columns.tolist()
    if fitting and set(map(type, names)) == {str} and len(set(names)) == len(names):
        estimator.n_features_in_, estimator.feature_names_in_ = len(names), np.array(names, object)
    elif fitting or names != list(getattr(estimator, "feature_names_in_", ())):
        return None
    return X.to_numpy()


def _is_number_type(dtype: Any) -> bool:
    if isinstance(dtype, np.dtype):
        return dtype.kind in "iuf"
    return type(dtype).__module__.startswith("polars") and str(dtype) in _POLARS_NUMBERS


def _specimen(X: Any) -> Any:
    """Make up a row with the columns and dtypes of a Dask collection."""
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError("A Dask X must have two dimensions, and a known number of columns.")
    if hasattr(X, "columns"):
        for name, dtype in X.dtypes.items():
            if dtype.kind not in "biuf":
                raise ValueError(f"X must hold numbers, but column {name!r} holds {dtype} values.")
        return X._meta_nonempty
    if not isinstance(X._meta, np.ndarray):
        raise ValueError(f"A Dask X must have NumPy blocks, not {type(X._meta).__name__} ones.")
    return np.zeros((1, X.shape[1]), X.dtype)


def _check_keeps_zeros(estimator: Any, layout: str) -> None:
    # A stored zero is a neighbour at no distance. These formats add or drop such entries.
    if layout in ("bsr", "dia", "dok") and get_tags(estimator).input_tags.pairwise:
        raise TypeError(
            f"A precomputed graph in {layout.upper()} format is not supported due to its handling "
            "of explicit zeros. Build it as CSR, CSC, COO or LIL."
        )


def _first_non_number(X: Any) -> str | None:
    if getattr(getattr(X, "dtype", None), "kind", "O") not in "OSU":
        return None
    cells = np.asarray(X, dtype=object)
    if cells.ndim != 2:
        return None
    names = list(getattr(X, "columns", range(cells.shape[1])))
    for name, column in zip(names, cells.T, strict=True):
        for row, value in enumerate(column):
            try:
                float(value)
            except (ValueError, TypeError):
                return f"{value!r:.60} at row {row}, column {name!r}"
    return None


def as_targets(estimator: Any, y: Any) -> np.ndarray:
    """Give y as an array of one or two dimensions, with each value's type kept."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    y = in_memory(y, getattr(estimator, "client", None))
    if np.ma.is_masked(y):
        raise ValueError(f"y is masked at row {np.argwhere(y.mask)[0, 0]}. Remove such rows.")
    targets = y.toarray() if sparse.issparse(y) else np.asarray(y)
    if isinstance(y, list | tuple) and targets.dtype.kind in "Uf":
        objects = np.asarray(y, dtype=object)
        if not all(map(operator.eq, objects.flat, targets.ravel().tolist())):
            targets = objects  # NumPy would turn 1 into text, and round 2**63 + 1
    if targets.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: y has the dtype {targets.dtype}.")
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise ValueError(
            "y must be an array of labels or real numbers, with one or two dimensions, "
            f"not {type(y).__name__} of shape {targets.shape} and dtype {targets.dtype}."
        )
    return targets


def as_labels(estimator: Any, y: Any) -> np.ndarray:
    """Give y as `as_targets` does, with a single column flattened."""
    labels = as_targets(estimator, y)
    if labels.shape[1:] != (1,):
        return labels
    message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
    warnings.warn(message, DataConversionWarning, stacklevel=3)
    return labels[:, 0]


def as_numbers(targets: np.ndarray) -> np.ndarray:
    """Give regression targets as float64."""
    if targets.dtype.kind in "mM":
        raise ValueError(f"y must hold numbers, not {targets.dtype} values.")
    try:
        return targets.astype(np.float64, copy=False)
    except (ValueError, TypeError):
        cell = _first_non_number(targets.reshape(len(targets), -1))
        raise ValueError(f"y contains {cell}, which is not a number.") from None


def as_weights(sample_weight: Any, client: Any = None) -> np.ndarray | None:
    """Copy sample weights as float64."""
    sample_weight = in_memory(sample_weight, client)
    try:
        return None if sample_weight is None else np.array(np.asarray(sample_weight), np.float64)
    except (ValueError, TypeError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None


def class_factors(class_weight: Any, classes: np.ndarray) -> np.ndarray | str | None:
    """Resolve one output's `class_weight` to a factor for each class, "balanced" or None."""
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return class_weight
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}.")
    labels = list(classes)
    # A fold may lack a class, so an unknown key is a mistake only if a class has no weight.
    unknown = set(class_weight) - set(labels)
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {list(unknown)}, but the classes are {classes}.")
    factors = [class_weight.get(label, 1) for label in labels]
    if not all(isinstance(factor, Real) and 0 <= float(factor) <= 1e15 for factor in factors):
        raise ValueError(f"class_weight must hold numbers from 0 to 1e15, not {class_weight!r}.")
    return np.array(factors, np.float64)


def check_leaf_size(leaf_size: Any) -> None:
    """Refuse anything but a positive integer."""
    if not isinstance(leaf_size, Integral) or int(leaf_size) < 1:
        raise ValueError(f"leaf_size must be a positive integer, not {leaf_size!r}.")
