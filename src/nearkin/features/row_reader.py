"""Reading new rows by the meanings of the training table's columns."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from nearkin.features.categories import UNSEEN_CODE
from nearkin.features.cells import as_text, named_missing
from nearkin.features.columns import (
    Column,
    Schema,
    Values,
    in_threads,
    is_plain,
    parse,
    take,
    unreadable,
)
from nearkin.features.extraction import extract, extractors_again
from nearkin.features.items import problems_in, unread_text
from nearkin.features.notation import Notation, Parsed
from nearkin.features.numbers import FRACTION
from nearkin.features.options import ColumnOptions, Remedy, TableError, listed
from nearkin.features.vectors import with_places


class RowReader:
    """Reads the rows of one new table, in one or many batches, as training read its own.

    Attributes
    ----------
    unseen : dict
        For each column, how often each category that training never met has come up.
    target : str, optional
        The new table's column of true values, where the schema cannot find it.
    unread : list of str
        The images that `read_what_opens` has passed over.
    """

    def __init__(
        self, schema: Schema, columns: Sequence[Column], options: ColumnOptions, named: bool = True
    ) -> None:
        self.unseen: dict[str, Counter[str]] = {}
        self.target: str | None = None
        self._schema, self._columns, self._named = schema, columns, named
        self._missing = set(named_missing(options))
        self._notation = Notation(options)
        self._rows_before = 0
        self.unread: list[str] = []
        self._extractors = extractors_again(columns, options.encoder)

    def read(self, frame: pl.DataFrame, rows: slice = slice(None)) -> Values:
        """Return the typed values of the next batch, or of some `rows` of it."""
        values = self._read(frame, rows)
        if problems := problems_in(values):
            raise TableError(unread_text(list(problems.values())))
        return values

    def read_what_opens(self, frame: pl.DataFrame) -> tuple[Values, np.ndarray]:
        """Do as `read` does without the rows whose images cannot be read, and give those kept."""
        values = self._read(frame, slice(None))
        problems = problems_in(values)
        self.unread += problems.values()
        kept = np.delete(np.arange(len(frame)), list(problems))
        return take(values, kept) if problems else values, kept

    def _read(self, frame: pl.DataFrame, rows: slice) -> Values:
        frame = with_places(frame, self._schema, self.target)
        names = {} if self.target is None else {self._schema.target or "": self.target}
        wanted = [column.name for column in self._columns if column.name not in names]
        others = [name for name in frame.columns if name != self.target]
        names = self._schema.locate(wanted, others, self._named) | names
        cells = {column.name: frame[names[column.name]] for column in self._columns}
        read = in_threads(lambda c: self._parse(c, cells[c.name]), self._columns, len(frame))
        for parsed in read:
            if isinstance(parsed, Parsed):
                self._notation.observe(parsed)
        values: Values = {}
        for column, parsed in zip(self._columns, read, strict=True):
            name = column.name
            if isinstance(parsed, Parsed):
                values[name] = self._notation.settle(parsed, column.convention)[0][rows]
            elif column.extractor:
                values[name] = extract(self._extractors[name], column, parsed[rows], self._missing)
            else:
                values[name] = parsed[rows]
                self._count_unseen(name, cells[name], parsed)
        self._rows_before += len(frame)
        return values

    def _parse(self, column: Column, cells: pl.Series) -> Any:
        if not is_plain(cells):
            raise TableError(f"Column {cells.name!r} holds {cells.dtype}, not a {column.kind}.")
        missing = self._missing.union(column.missing)
        if column.extractor:
            return cells
        if column.vocabulary:
            return column.vocabulary.look_up(cells, missing)
        parsed = parse(column.kind, cells, column.unit, missing)
        if stray := unreadable(parsed, missing):
            text = next(iter(stray))
            row = self._rows_before + (as_text(cells) == text).arg_true()[0] + 1
            unit = f" in {column.unit!r}" if column.unit not in ("", FRACTION) else ""
            raise TableError(
                f"Row {row:,} of column {cells.name!r} holds {listed([text])}, but the model was "
                f"fitted with a {column.kind}{unit} there. Correct the cell if it is a mistake.",
                Remedy("missing", [text[:200]], "to read it as a missing value"),
            )
        return parsed

    def _count_unseen(self, name: str, cells: pl.Series, codes: np.ndarray) -> None:
        if (unseen := codes == UNSEEN_CODE).any():
            tally = self.unseen.setdefault(name, Counter())
            texts = as_text(cells).filter(unseen).str.strip_chars()
            if len(tally) < 1000:  # enough to name; a stream of new values must not fill memory
                tally.update(texts.to_list())
            else:
                tally[next(iter(tally))] += len(texts)
