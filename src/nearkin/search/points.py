"""Checking rows and copying them into the form that the kernels read."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.distance import LANES, Euclidean, Points, measure_norms
from nearkin.kernels.duplicates import as_words, hash_rows
from nearkin.search import threads

# Within this range, squared differences neither overflow nor vanish in float64.
SMALLEST, LARGEST = 1e-140, 1e150
MOST_ROWS, MOST_COLUMNS = 2**31 - 64, 2**22
CHUNK_VALUES = 2**17  # a chunk stays in cache between the passes over it
_NO_NORMS = np.empty(0)


class Reading(NamedTuple):
    """What a metric does to rows as they come in."""

    normalises: bool = False
    allows_nan: bool = False
    as_bits: bool = False


class Borrowed(np.ndarray):
    """Marks C-contiguous training rows that will never change, and so need no copy."""


def padded(width: int) -> int:
    """Round a number of columns up to whole vectors."""
    return -(-width // LANES) * LANES


def chunks(rows: int, columns: int) -> list[slice]:
    """Cut rows into pieces that fit in cache."""
    return threads.slices(rows, CHUNK_VALUES // columns)


def spread_sample(count: int, size: int) -> np.ndarray:
    """Pick up to `size` distinct positions, the same each time, free of any period in the data."""
    if size >= count:
        return np.arange(count)
    steps = np.arange(size + 1)
    starts, shares = steps * count // size, (steps * steps)[:-1] * 0.6180339887 % 1
    return starts[:-1] + (shares * (starts[1:] - starts[:-1])).astype(np.intp)


def dense(rows: Any) -> np.ndarray:
    """Give dense or SciPy sparse rows as an array."""
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def check_shape(X: Any, most_columns: int = MOST_COLUMNS) -> None:
    """Refuse training data that is empty, or past the limits."""
    rows, columns = X.shape
    if not 0 < rows <= MOST_ROWS or not 0 < columns <= most_columns:
        raise ValueError(
            f"X has {rows:,} rows and {columns:,} columns. It needs 1 to {MOST_ROWS:,} rows "
            f"and 1 to {most_columns:,} columns."
        )


def magnitude(values: np.ndarray, allows_nan: bool = False) -> float:
    """Give the largest magnitude. It is NaN if any value is, unless that is allowed."""
    if values.size < 256 and values.dtype.kind == "f" and not allows_nan:  # one call, not two
        return float(np.maximum.reduce(np.abs(values), None, initial=0))
    low, high = (np.fmin, np.fmax) if allows_nan else (np.minimum, np.maximum)
    return max(
        -float(low.reduce(values, None, initial=0)), float(high.reduce(values, None, initial=0))
    )


def check_smallness(peak: float) -> None:
    """Refuse training data whose squared differences would vanish."""
    if 0 < peak < SMALLEST:
        raise ValueError(f"The largest magnitude in X is {peak:.3g}. {_RANGE}")


def copy_rows(
    X: np.ndarray, reading: Reading, n_jobs: int | None
) -> tuple[Points, float, np.ndarray]:
    """Check and copy training rows. Also returns the largest magnitude, and their hashes."""
    rows, columns = X.shape
    dtype = np.uint8 if reading.as_bits else stored_dtype(X.dtype)
    borrowed = isinstance(X, Borrowed) and X.dtype == dtype and not reading.as_bits
    values = X.view(np.ndarray) if borrowed else np.empty(X.shape, dtype)
    norms = np.empty(rows) if reading.normalises else _NO_NORMS
    hashes, peaks = np.empty(rows, np.uint64), []

    def copy(chunk: slice) -> None:
        if not borrowed:
            values[chunk] = X[chunk] != 0 if reading.as_bits else X[chunk]
        peaks.append(magnitude((X if reading.as_bits else values)[chunk], reading.allows_nan))
        hash_rows(as_words(values[chunk]), hashes[chunk])
        if reading.normalises:
            measure_norms(Euclidean(), values[chunk], np.zeros(columns), norms[chunk])

    threads.run(copy, chunks(rows, columns), n_jobs)
    peak = float(np.max(peaks))
    if not peak <= LARGEST:
        refuse_large(X, reading.allows_nan)
    if reading.normalises:
        _refuse_short(values, norms, np.arange(rows))
        return Points(values, norms, columns + (not norms.all())), 1.0, hashes
    check_smallness(0 if reading.as_bits else peak)
    return Points(values, norms, columns), peak, hashes


def read_queries(rows: np.ndarray, numbers: np.ndarray, points: Points) -> Points:
    """Give finite `rows` as padded float64 coordinates. Errors name a row by its `numbers`."""
    values = np.zeros((len(rows), padded(points.width)))
    values[:, : rows.shape[1]] = rows
    if not len(points.norms):
        return Points(values, _NO_NORMS, points.width)
    norms, unpadded = np.empty(len(rows)), np.ascontiguousarray(values[:, : rows.shape[1]])
    measure_norms(Euclidean(), unpadded, np.zeros(rows.shape[1]), norms)
    _refuse_short(unpadded, norms, numbers)
    values /= np.where(norms == 0, 1, norms)[:, None]
    return Points(values, norms, points.width)


def sample_coordinates(points: Points, chosen: np.ndarray) -> np.ndarray:
    """Give some of the points as padded float64 coordinates, read as queries."""
    return read_queries(points.values[chosen], chosen, points).values


def subset(points: Points, chosen: np.ndarray) -> Points:
    """Copy some of the points."""
    norms = points.norms[chosen] if len(points.norms) else points.norms
    return Points(points.values.take(chosen, axis=0), norms, points.width)


def stored_dtype(dtype: np.dtype) -> np.dtype:
    """Keep a dtype that is smaller than float64 and that Numba can read."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    if dtype.itemsize >= 8:
        return np.dtype(np.float64)
    return np.dtype(np.float32) if dtype.kind == "f" else dtype.newbyteorder("=")


_RANGE = f"Distances are exact for magnitudes from {SMALLEST:g} to {LARGEST:g}; rescale the data."


def refuse_value(value: float, row: int, column: int) -> None:
    """Raise the error for a value that is too large, or not a number."""
    place = f"at row {row}, column {column}"
    if np.isfinite(value):
        raise ValueError(f"X contains {value:.3g} {place}. {_RANGE}")
    kind = "NaN" if np.isnan(value) else "infinity"
    raise ValueError(f"X contains {kind} {place}. Fill in or remove such values.")


def refuse_large(X: np.ndarray, allows_nan: bool = False, first_row: int = 0) -> None:
    """Raise the error for the first value of X that is out of range."""
    for chunk in chunks(*X.shape):
        sizes = np.abs(X[chunk])
        wild = sizes > np.float64(LARGEST) if allows_nan else ~(sizes <= np.float64(LARGEST))
        for row, column in np.argwhere(wild)[:1]:
            refuse_value(X[chunk][row, column], first_row + chunk.start + row, column)


def refuse_short_row(number: int, peak: float) -> None:
    """Raise the error for a row that is too short to be given unit length."""
    raise ValueError(f"The largest magnitude in row {number} of X is {peak:.3g}. {_RANGE}")


def _refuse_short(values: np.ndarray, norms: np.ndarray, numbers: np.ndarray) -> None:
    short = np.flatnonzero(norms < SMALLEST)
    for row in short[values[short].any(axis=1)][:1]:
        refuse_short_row(numbers[row], np.abs(values[row]).max())
