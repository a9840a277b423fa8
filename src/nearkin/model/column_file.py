"""A table's columns as the arrays of a model file."""

from typing import Any

import numpy as np
import polars as pl

from nearkin.features.categories import MISSING_CODE
from nearkin.features.columns import Column
from nearkin.features.extractors import extractor_for
from nearkin.features.items import Items
from nearkin.model.blocks import FINITE, MODEST, Blocks
from nearkin.model.container import Arrays, narrowed
from nearkin.model.forms import require


def pack_column(values: Any, name: str) -> Arrays:
    """Return the arrays of one column's typed values."""
    if not isinstance(values, Items):
        return {name: narrowed(values)}
    arrays = _pack_cells(values.cells, name)
    if not values.is_sparse:
        arrays[f"{name}.features"] = values.features
    if values.previews is not None:
        arrays |= _pack_cells(values.previews, f"{name}.previews")
    return arrays


def unpack_column(blocks: Blocks, column: Column, rows: int, is_target: bool) -> Any:
    """Read what `pack_column` gave under the prefix of `blocks`. A target is never missing."""
    if column.vocabulary:
        codes = 0 if is_target else MISSING_CODE, len(column.vocabulary.spellings) - 1
        return blocks.read("", np.int32, (rows,), codes)
    if not column.extractor:
        values = blocks.read("", np.float64, (rows,), FINITE if is_target else None)
        require(not np.isinf(values).any(), f"its column {column.name!r} holds infinity")
        return values
    cells = _unpack_cells(blocks, rows).cast(pl.String).alias(column.name)
    if column.extractor["name"] == "terms":
        return extractor_for(column.extractor).extract(cells)
    previews = _unpack_cells(blocks.under(".previews"), rows) if column.kind == "image" else None
    features = blocks.read(".features", None, (rows, None), MODEST)
    require(features.dtype in (np.uint8, np.float32), f"its {column.name!r} has the wrong type")
    return Items(cells, features, previews)


def _pack_cells(cells: pl.Series, name: str) -> Arrays:
    """Return texts or bytes end to end, and each one's length, which is -1 for a null."""
    raw = cells.cast(pl.Binary)
    joined = b"".join(raw.drop_nulls().to_list())
    lengths = raw.bin.size().cast(pl.Int64).fill_null(-1).to_numpy()
    return {name: np.frombuffer(joined, np.uint8), f"{name}.lengths": narrowed(lengths)}


def _unpack_cells(blocks: Blocks, rows: int) -> pl.Series:
    joined = blocks.read("", np.uint8, (None,)).tobytes()
    lengths = blocks.read(".lengths", np.int64, (rows,), (-1, len(joined)))
    ends = np.cumsum(np.maximum(lengths, 0)).tolist()
    require(ends[-1] == len(joined), f"its block {blocks.prefix!r} has the wrong length")
    cells = [
        None if n < 0 else joined[end - n : end]
        for n, end in zip(lengths.tolist(), ends, strict=True)
    ]
    return pl.Series(cells, dtype=pl.Binary)


def pack_ids(ids: pl.Series) -> np.ndarray:
    """Return whole numbers in a signed type, or text as UTF-8 bytes with zeros between.

    An id is never null and has no zero byte, so this needs no Python object for each row.
    """
    if ids.dtype == pl.String:
        return np.frombuffer(ids.str.join("\0").item().encode(), np.uint8)
    return ids.shrink_dtype().to_numpy()


def unpack_ids(blocks: Blocks, rows: int) -> pl.Series:
    """Read what `pack_ids` gave."""
    stored = blocks.read("ids", None, (None,))
    if stored.dtype == np.uint8:
        ids = pl.Series([stored.tobytes().decode()]).str.split("\0").item()
    else:
        ids = pl.Series(stored).cast(pl.Int64)
    require(len(ids) == rows, "it does not have one id for each row")
    return ids
