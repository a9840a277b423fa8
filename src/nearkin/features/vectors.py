"""Columns that hold a vector in each cell, as embeddings do, spread over a column a place."""

from collections.abc import Collection, Sequence
from itertools import count, takewhile

import polars as pl

from nearkin.features.columns import Schema
from nearkin.features.names import match_names
from nearkin.features.options import TableError, counted


def vector_widths(frame: pl.DataFrame) -> dict[str, int]:
    """Give the width of each column whose cells are equally long lists of numbers."""
    widths = {}
    for name in _lists_of_numbers(frame):
        lengths = _lengths(frame[name]).drop_nulls().unique()
        if len(lengths) == 1 and lengths[0] > 1:
            widths[name] = lengths[0]
    return widths


def spread_vectors(frame: pl.DataFrame, widths: dict[str, int]) -> pl.DataFrame:
    """Put NAME_1, NAME_2 and so on in the place of each of a training table's vector columns."""
    columns = []
    for cells in frame:
        names = [f"{cells.name}_{place + 1}" for place in range(widths.get(cells.name, 0))]
        if taken := set(names).intersection(frame.columns):
            raise TableError(
                f"The numbers in column {cells.name!r} need the name {min(taken)!r}, which "
                "another column has. Rename one of the two."
            )
        columns += _places(cells, names) if names else [cells]
    return pl.DataFrame(columns)


def with_places(frame: pl.DataFrame, schema: Schema, target: str | None = None) -> pl.DataFrame:
    """Add to a new table those of the model's columns that its vectors hold."""
    if not (vectors := _lists_of_numbers(frame)):
        return frame
    if not schema.named:
        targets = match_names(filter(None, [target or schema.target]), frame.columns).values()
        return _by_position(frame, [column.name for column in schema.features], targets)
    absent = {column.name for column in schema.columns} - set(frame.columns)
    stems = [name.removesuffix("_1") for name in absent if name.endswith("_1")]
    for stem, name in match_names(stems, vectors).items():
        names = takewhile(absent.__contains__, (f"{stem}_{n}" for n in count(1)))
        frame = frame.with_columns(_places(frame[name], list(names)))
    return frame


def _by_position(frame: pl.DataFrame, names: list[str], targets: Collection[str]) -> pl.DataFrame:
    """Fill a nameless model's columns from the vectors, and if need be the numbers among them."""
    if set(names) <= set(frame.columns):
        return frame
    vectors = _lists_of_numbers(frame)
    widths = {name: int(_lengths(frame[name]).drop_nulls().head(1).sum()) for name in vectors}
    beside = {
        name: widths.get(name, 1)
        for name, dtype in frame.schema.items()
        if name in widths or (name not in targets and (dtype.is_numeric() or dtype == pl.Boolean))
    }
    choices = [widths, beside, *({name: width} for name, width in widths.items())]
    fitting = [choice for choice in choices if sum(choice.values()) == len(names)]
    if len(fitting) > 1 and fitting[0] not in (widths, beside):
        raise TableError(
            f"The model has no column names, and {' and '.join(repr(*c) for c in fitting)} are "
            "each as wide as its rows. Leave only one in the table."
        )
    if not fitting and len(vectors) > 1:
        return frame
    added: list[pl.Series] = []
    for name, width in (fitting[0] if fitting else {vectors[0]: len(names)}).items():
        own = names[len(added) : len(added) + width]
        added += _places(frame[name], own) if name in widths else [frame[name].alias(own[0])]
    return frame.with_columns(added)


def _lists_of_numbers(frame: pl.DataFrame) -> list[str]:
    return [
        name
        for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
        if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()
    ]


def _lengths(cells: pl.Series) -> pl.Series:
    return cells.list.len() if isinstance(cells.dtype, pl.List) else cells.arr.len()


def _places(cells: pl.Series, names: Sequence[str]) -> list[pl.Series]:
    lengths = _lengths(cells)
    if len(wrong := lengths.filter(lengths != len(names))):
        raise TableError(
            f"A cell of column {cells.name!r} holds {counted(wrong[0], 'number')}, but the model "
            f"takes {len(names):,}."
        )
    arrays = cells.list.to_array(len(names)) if isinstance(cells.dtype, pl.List) else cells
    return arrays.arr.to_struct(names).struct.unnest().get_columns()
