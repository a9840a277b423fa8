"""Taking pandas frames, Polars frames and arrays as one kind of table, without pyarrow."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from nearkin.features.cells import as_text
from nearkin.features.inference import check_width
from nearkin.features.names import distinct_names, is_pattern, numbered_name
from nearkin.features.options import TableError


def as_frame(table: Any) -> tuple[pl.DataFrame, bool]:
    """Return a table as a Polars frame, and whether its columns came with names."""
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(table, pl.DataFrame):
        return _with_usable_names(table), True
    if hasattr(table, "iloc") and table.ndim == 2:
        names = distinct_names(map(str, table.columns))
        columns = [_from_pandas(column) for _, column in table.items()]
        return pl.DataFrame(dict(zip(names, columns, strict=True))), True
    if are_records(table):
        keys = dict.fromkeys(key for record in table for key in record)
        table = {key: [record.get(key) for record in table] for key in keys}
    if isinstance(table, Mapping):
        frame = pl.DataFrame({str(k): _from_cells(k, v) for k, v in table.items()})
        return _with_usable_names(frame), True
    array = _as_array(table)
    if array.ndim != 2:
        raise TableError(
            "Expected a pandas or Polars frame or a 2-D array, "
            f"not a {type(table).__name__} with {array.ndim} dimensions."
        )
    check_width(array.shape[1])
    by_column = np.ascontiguousarray(array.T)
    return pl.DataFrame({numbered_name(i): from_array(c) for i, c in enumerate(by_column)}), False


def are_records(table: Any) -> bool:
    """Tell whether a table is a list with a dict for each row."""
    rows = table if isinstance(table, list | tuple) else ()
    return bool(rows) and all(isinstance(row, Mapping) for row in rows)


def declared_orders(table: Any) -> dict[int, pl.Series]:
    """Give the categories of each ordered pandas column, least first, by the column's position.

    A Polars Enum has an order too, but is as often used for categories that have none.
    """
    kinds = enumerate(table.dtypes) if hasattr(table, "iloc") else ()
    return {
        position: _from_pandas(kind.categories.to_series())
        for position, kind in kinds
        if getattr(kind, "ordered", False)
    }


def from_array(values: np.ndarray) -> pl.Series:
    """Return a 1-D array as a column. Mixed objects become text, to be read like a file's."""
    kind = values.dtype.kind
    if kind in "biuf":
        return pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
    if kind in "mM":
        return pl.Series(values.astype(f"{kind}8[us]"))
    if kind == "c":
        raise TableError("Complex numbers have no distance here. Give their parts as two columns.")
    cells = (values.astype(str) if kind == "S" else values).tolist()
    texts = [None if cell is None else str(cell) for cell in cells]
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:  # half of a surrogate pair, as undecodable bytes leave
        texts = [text and text.encode(errors="backslashreplace").decode() for text in texts]
        return pl.Series(texts, dtype=pl.String)


def _with_usable_names(frame: pl.DataFrame) -> pl.DataFrame:
    if any(not name or is_pattern(name) for name in frame.columns):
        frame = frame.clone()
        frame.columns = distinct_names(frame.columns)
    return frame


def _from_cells(name: Any, cells: Any) -> pl.Series:
    array = _as_array(cells)
    if array.ndim > 2 or (array.ndim == 1 and len(array) and hasattr(array[0], "getpixel")):
        raise TableError(
            f"Column {name!r} holds pictures or arrays. A table takes images as paths; "
            "ImageEncoder takes them in memory."
        )
    return from_array(array)


def _as_array(values: Any) -> np.ndarray:
    return np.asarray(values, dtype=None if hasattr(values, "dtype") else object)


def _from_pandas(column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return from_array(column.to_numpy())
    try:
        codes, distinct = column.factorize()
    except TypeError:  # cells that are lists or dicts
        return pl.Series([[]] * len(column), dtype=pl.List(pl.Null))
    places = pl.Series(codes).replace(-1, None) if (codes < 0).any() else codes
    cells = from_array(np.asarray(distinct)).gather(places)
    if column.dtype.name == "category":
        return as_text(cells).cast(pl.Categorical)
    return cells
