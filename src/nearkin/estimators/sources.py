"""Training data on disk, read a run of rows at a time."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from nearkin.estimators.foreign import in_memory
from nearkin.features.names import find_column, numbered_name
from nearkin.features.options import Remedy, TableError
from nearkin.features.vectors import vector_widths
from nearkin.search.points import stored_dtype

_PANDAS_INDEX = re.compile(r"__index_level_[0-9]+__")


class Source(Protocol):
    """Rows of numbers, and perhaps a column of targets.

    Attributes
    ----------
    shape : tuple of int
        Of the features.
    dtype : numpy.dtype
        One that the kernels read, and that holds every feature.
    names : list of str or None
    target : tuple of (str, int) or None
        The name of the targets' column, and its place among the features if they have no names.
    """

    shape: tuple[int, int]
    dtype: np.dtype
    names: list[str] | None
    target: tuple[str, int] | None

    def rows(self, part: slice) -> np.ndarray:
        """Give some rows' features."""

    def targets(self, part: slice) -> np.ndarray:
        """Give some rows' targets."""


def open_rows(X: Any, target: str | None, drop: Sequence[str]) -> Source:
    """Open an array, or the path of a Parquet or ``.npy`` file."""
    if is_path(X) and _start_of(X).startswith(b"PAR1"):
        return _Parquet(Path(X), target, drop)
    if drop:
        raise TableError("Columns can be dropped from a Parquet file, but not from an array.")
    if hasattr(X, "columns"):
        raise TableError("X is a frame. Pass it to fit, or write it to Parquet and pass the path.")
    return _Array(open_array(X), target)


def is_path(given: Any) -> bool:
    """Tell a file's name from data."""
    return isinstance(given, str | os.PathLike)


def _start_of(path: Any) -> bytes:
    if Path(path).exists() and not Path(path).is_file():
        raise TableError(f"{path} is a folder or a pipe, and large data must be in one file.")
    with Path(path).open("rb") as file:
        return file.read(8)


def open_array(given: Any) -> np.ndarray:
    """Map a ``.npy`` file, or take an array as it is."""
    if np.ma.is_masked(given):
        raise TableError("The array has masked values. Fill them in or remove their rows.")
    if not is_path(given):
        return np.asarray(in_memory(given))
    if not _start_of(given).startswith(b"\x93NUMPY"):
        raise TableError(
            f"{given} is neither Parquet nor .npy, the formats that are fitted in batches."
        )
    try:
        return np.asarray(np.load(given, mmap_mode="r"))
    except (ValueError, EOFError) as error:
        raise TableError(f"{given} is cut short, or holds Python objects: {error}.") from None


class _Array:
    names: list[str] | None = None

    def __init__(self, array: np.ndarray, target: str | None) -> None:
        if array.ndim != 2 or array.dtype.kind not in "biuf":
            raise TableError(
                f"X must be a dense 2-D array of numbers, not {array.dtype} of shape {array.shape}."
            )
        self._array, self.dtype = array, stored_dtype(array.dtype)
        self.shape = len(array), array.shape[1] - (target is not None)
        self.target: tuple[str, int] | None = None
        if target is not None:
            names = list(map(numbered_name, range(array.shape[1])))
            name = find_column(target, names)
            self.target = name, names.index(name)

    def rows(self, part: slice) -> np.ndarray:
        rows = self._array[part]
        return rows if self.target is None else np.delete(rows, self.target[1], axis=1)

    def targets(self, part: slice) -> np.ndarray:
        assert self.target
        return self._array[part, self.target[1]].copy()


class _Parquet:
    names: list[str] | None

    def __init__(self, path: Path, target: str | None, drop: Sequence[str]) -> None:
        with _explained():
            self._table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            schema, count = self._table.collect_schema(), self._table.select(pl.len()).collect()
        present = schema.names()
        target = None if target is None else find_column(target, present)
        unused = {target, *(find_column(str(name), present) for name in drop)}
        unused.update(name for name in present if _PANDAS_INDEX.fullmatch(name))
        if target is not None and (schema[target].is_nested() or schema[target] == pl.Binary):
            raise TableError(f"The target {target!r} holds {schema[target]}, not single values.")
        self.names = self._names = [name for name in present if name not in unused]
        if not self._names:
            raise TableError("No column is left to measure distances with.")
        # pandas and pyarrow write vectors as lists. The first row says how long they all must be.
        lists = [name for name in self._names if isinstance(schema[name], pl.List)]
        with _explained():
            first = self._table.select(pl.selectors.by_name(lists)).head(1).collect()
        self._lists = vector_widths(first)
        for name, width in self._lists.items():
            schema[name] = pl.Array(first[name].explode().dtype, width)
        widths, dtypes = zip(
            *(_numbers_in(name, schema[name]) for name in self._names), strict=True
        )
        self.shape, self.dtype = (count.item(), sum(widths)), stored_dtype(np.result_type(*dtypes))
        self._widths, self.target = widths, None if target is None else (target, sum(widths))
        if any(isinstance(schema[name], pl.Array) for name in self._names):
            self.names = None  # queries come as arrays, since a vector's places have no names

    def _read(self, names: list[str], part: slice) -> pl.DataFrame:
        with _explained():
            asked = self._table.select(pl.selectors.by_name(names))
            frame = asked.slice(part.start, part.stop - part.start).collect()
        for cells in frame:
            if cells.has_nulls():
                raise TableError(
                    f"Column {cells.name!r} has no value at row "
                    f"{part.start + cells.is_null().arg_true()[0]}, counting from 0. Fill in or "
                    "remove such rows."
                )
        return frame

    def rows(self, part: slice) -> np.ndarray:
        frame = self._read(self._names, part)
        if self.names is not None and len(set(frame.dtypes)) == 1:
            return frame.to_numpy(order="c")
        rows, start = np.empty((len(frame), self.shape[1]), self.dtype), 0
        for cells, width in zip(frame, self._widths, strict=True):
            if cells.name in self._lists:
                if len(wrong := (cells.list.len() != width).arg_true()):
                    raise TableError(
                        f"Column {cells.name!r} has {width:,} numbers in its first row, but not at "
                        f"row {part.start + wrong[0]}, counting from 0."
                    )
                cells = cells.list.to_array(width)
            values = cells.to_numpy()
            if values.dtype.kind in "fO" and self.dtype.kind != "f":  # nulls within vectors
                raise TableError(f"Column {cells.name!r} has vectors with missing values.")
            rows[:, start : start + width] = values.reshape(len(frame), width)
            start += width
        return rows

    def targets(self, part: slice) -> np.ndarray:
        assert self.target
        return self._read([self.target[0]], part).to_series().to_numpy()


def _numbers_in(name: str, dtype: pl.DataType) -> tuple[int, np.dtype]:
    """Give the count and dtype of the numbers in each of a column's cells."""
    count, inner = (dtype.size, dtype.inner) if isinstance(dtype, pl.Array) else (1, dtype)
    if not (inner.is_float() or inner.is_integer() or inner == pl.Boolean):
        raise TableError(
            f"Column {name!r} holds {dtype}, and a model fitted in batches takes only numbers and "
            "vectors of them.",
            Remedy("drop", [name], "to leave it out"),
        )
    return count, pl.Series(dtype=inner).to_numpy().dtype


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise TableError(f"The file is damaged or incomplete: {reason}.") from None
