"""What each column of a table means."""

import re
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import numpy as np
import polars as pl

from nearkin.features.categories import Vocabulary
from nearkin.features.cells import MISSING_AMOUNT, as_text, fold
from nearkin.features.dates import parse_dates
from nearkin.features.names import match_names, suggestion
from nearkin.features.notation import Parsed
from nearkin.features.numbers import parse_booleans, parse_numbers
from nearkin.features.options import Remedy, TableError, counted, listed

T = TypeVar("T")
R = TypeVar("R")

# Typed columns by name: int32 codes for a category, `Items` for texts and images, and otherwise
# float64 with NaN where missing.
Values = dict[str, Any]
UNUSED = "unused"
_LIMIT = re.compile(r"^\s*(?:[<>]=?|[\u2264\u2265])\s*")


@dataclass(frozen=True)
class Column:
    """How one column is read.

    Attributes
    ----------
    name : str
    kind : {"number", "boolean", "date", "category", "text", "image", "unused"}
    note : str
        What was found in the column, or why it is unused.
    convention : str, optional
        The decimal mark or date order of the training table, where it showed.
    unit : str
        The currency, percent sign or unit of a number.
    missing : sequence of str
        Spellings of a missing value beyond the usual ones, in lower case.
    vocabulary : Vocabulary, optional
        The categories.
    extractor : dict, optional
        What makes features of a text or image; see `Extractor.spec`.
    """

    name: str
    kind: str
    note: str = ""
    convention: str | None = None
    unit: str = ""
    missing: Sequence[str] = ()
    vocabulary: Vocabulary | None = None
    extractor: dict[str, Any] | None = None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Column":
        """Rebuild a column from `dataclasses.asdict` of one."""
        vocabulary = stored["vocabulary"] and Vocabulary(**stored["vocabulary"])
        return cls(**{**stored, "vocabulary": vocabulary})


@dataclass(frozen=True)
class Schema:
    """The columns of a training table, in its order.

    Attributes
    ----------
    columns : sequence of Column
        Every column, the target and the unused ones included.
    named : bool
        Whether the table named its columns.
    target : str, optional
        The name of the column to predict.
    identifier : str, optional
        The name of the column whose cells name the rows.
    """

    columns: Sequence[Column]
    named: bool = True
    target: str | None = None
    identifier: str | None = None

    @property
    def features(self) -> list[Column]:
        """The columns that enter the distance."""
        return [c for c in self.columns if c.kind != UNUSED and c.name != self.target]

    def to_dict(self) -> dict[str, Any]:
        """Return the schema as JSON-ready data."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Schema":
        """Rebuild a schema from `to_dict`."""
        return cls(**{**stored, "columns": [Column.from_dict(c) for c in stored["columns"]]})

    def locate(self, wanted: Sequence[str], present: Sequence[str], named: bool) -> dict[str, str]:
        """Map the wanted columns to a new table's: by name, or by position if either has none."""
        everything = [column.name for column in self.columns]
        found = match_names(everything, present) if named else {}
        if not named or not (self.named or {c.name for c in self.features} <= found.keys()):
            inputs = [name for name in everything if name != self.target]
            order = everything if len(present) == len(everything) else inputs
            if len(present) != len(order):
                raise TableError(
                    f"{'The training table' if named else 'This table'} has no column names, so "
                    f"columns are matched by position. That takes {counted(len(inputs), 'column')}"
                    f"{' besides the target' if self.target else ''}, not {len(present):,}."
                )
            found = dict(zip(order, present, strict=True))
        if lacking := [name for name in wanted if name not in found]:
            spare = set(present) - set(found.values())
            if lacking == [self.target]:
                raise TableError(
                    f"The table lacks the column {self.target!r}, with the true values."
                    f"{suggestion(lacking[0], spare)}",
                    Remedy("target", "COL", "if they are in another column"),
                )
            raise TableError(
                f"The table lacks {counted(len(lacking), 'column')} that the model needs: "
                f"{listed(lacking)}.{suggestion(lacking[0], spare)}"
            )
        return found


def is_plain(cells: pl.Series) -> bool:
    """Tell whether each cell holds one value that can be read, unlike a list or raw bytes."""
    return not (cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object))


def parse(kind: str, cells: pl.Series, unit: str | None, missing: Collection[str]) -> Parsed:
    """Read cells as numbers, dates or booleans. `missing` may name some of those, like -999."""
    return with_limits(parse_strictly(kind, cells, unit, missing), unit, missing)


def parse_strictly(
    kind: str, cells: pl.Series, unit: str | None, missing: Collection[str]
) -> Parsed:
    """Do as `parse` does, but take a cell such as <0.1 for no number."""
    if kind == "number":
        parsed = parse_numbers(cells, unit)
    else:
        parsed = parse_dates(cells) if kind == "date" else parse_booleans(cells)
    if missing:
        texts = pl.Series(list(missing))
        blanks = (parse_dates(texts) if kind == "date" else parse_numbers(texts, "")).either()
        blank = np.isin(parsed.either(), blanks)
        if blank.any():
            parsed.cells = parsed.cells.clone().scatter(np.flatnonzero(blank), None)
            parsed.first, parsed.second = (
                np.where(blank, np.nan, v) for v in (parsed.first, parsed.second)
            )
    return parsed


def with_limits(parsed: Parsed, unit: str | None, missing: Collection[str]) -> Parsed:
    """Read an instrument's limit, such as <0.1, as that number: the nearest that is known."""
    if parsed.kind != "number":
        return parsed
    limits = [text for text in unreadable(parsed, missing) if _LIMIT.match(text)]
    if not limits:
        return parsed
    numbers = pl.Series([_LIMIT.sub("", text) for text in limits])
    fit = ~np.isnan(parse_numbers(numbers, parsed.unit.strip("%")).either())
    cells = parsed.cells.replace(pl.Series(limits).filter(fit), numbers.filter(fit))
    return parse_strictly("number", cells, unit, missing)


def unreadable(parsed: Parsed, missing: Collection[str]) -> dict[str, int]:
    """Count, in order of appearance, the texts that neither fit nor spell a missing value."""
    failed = np.isnan(parsed.either())
    if failed.sum() == parsed.cells.null_count() or (
        parsed.cells.dtype.is_numeric() and parsed.kind != "date"
    ):
        return {}
    texts = as_text(parsed.cells.filter(failed)).drop_nulls()
    return {
        text: count
        for text, count in zip(
            texts.unique(maintain_order=True), texts.unique_counts(), strict=True
        )
        if (folded := fold(text)) not in MISSING_AMOUNT and folded not in missing
    }


def in_threads(work: Callable[[T], R], items: Sequence[T], n_rows: int) -> list[R]:
    """Apply `work` to each item, in threads when the table is long enough to repay them."""
    if n_rows < 20_000:
        return [work(item) for item in items]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, items))


def take(values: Values, rows: np.ndarray) -> Values:
    """Pick rows from every column."""
    taken = in_threads(lambda column: column.take(rows), list(values.values()), len(rows))
    return dict(zip(values, taken, strict=True))
