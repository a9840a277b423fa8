"""Deciding from a training table what each of its columns means."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearkin.features.categories import MISSING_CODE, gather_categories
from nearkin.features.cells import (
    BOOLEANS,
    MISSING_AMOUNT,
    as_text,
    estimate_distinct,
    fold,
    named_missing,
)
from nearkin.features.columns import (
    UNUSED,
    Column,
    Values,
    in_threads,
    is_plain,
    parse_strictly,
    unreadable,
    with_limits,
)
from nearkin.features.dates import are_compact_dates
from nearkin.features.extraction import KINDS as EXTRACTED
from nearkin.features.extraction import extract, extractors_for
from nearkin.features.identifiers import is_code, is_mostly_distinct, is_row_number
from nearkin.features.items import Items
from nearkin.features.names import check_names, find_column
from nearkin.features.notation import Notation, Parsed
from nearkin.features.notes import CONVENTION_NOTES, extent, joined, missing_note
from nearkin.features.numbers import FRACTION
from nearkin.features.options import ColumnOptions, Remedy, TableError, counted, listed
from nearkin.features.prose import is_prose

MAX_COLUMNS = 20_000
_IDENTIFIER = "an identifier: few values repeat"
_ROW_NUMBER = "a row number or identifier"
_FREE_TEXT = "free text, which TextEncoder and the Auto models can use"
_NAMING = re.compile(r"(?:name|title)\W*$", re.I)
_LONGEST_IDENTIFIER = 100  # bytes; anything longer is prose


@dataclass
class Draft:
    """A column whose kind is decided, but whose notation may hang on the other columns."""

    column: Column
    read: Parsed | np.ndarray | Items | None = None


def infer_columns(
    frame: pl.DataFrame,
    options: ColumnOptions,
    decided: Mapping[str, Draft] | None = None,
    texts: bool = True,
) -> tuple[list[Column], Values]:
    """Return the meaning of every column, and the typed values of those in use.

    Parameters
    ----------
    frame : polars.DataFrame
        The training rows.
    options : ColumnOptions
        The user's choices.
    decided : mapping, optional
        Columns that are not features, such as the target.
    texts : bool
        Whether free text is a feature, or is left out.
    """
    check_width(frame.width)
    check_names(frame.columns)
    if frame.is_empty():
        raise TableError("The table has no rows.")
    decided, names = decided or {}, frame.columns
    types = {find_column(name, names): kind for name, kind in options.types.items()}
    kept = {find_column(name, names) for name in options.keep}
    dropped = {find_column(name, names) for name in options.drop}
    if both := sorted(kept & dropped):
        raise TableError(f"Column {both[0]!r} cannot be both kept and dropped.")

    def decide(cells: pl.Series) -> Draft:
        name = cells.name
        if name in decided:
            return decided[name]
        if name in dropped:
            return _unused(cells, "dropped as asked")
        draft = _draft(cells, types.get(name), name in kept or name in types, options)
        if draft.column.kind == "text" and not texts:
            if name in types:
                return _unused(cells, _FREE_TEXT)
            draft = _draft_categories(cells, name in kept, options)
            return _unused(cells, _FREE_TEXT) if draft.column.kind == UNUSED else draft
        return draft

    drafts = in_threads(decide, frame.get_columns(), len(frame))
    notation = Notation(options)
    for draft in drafts:
        if isinstance(draft.read, Parsed):
            notation.observe(draft.read)
    columns, values = [], {}
    extractors = extractors_for([draft.column for draft in drafts], options.encoder)
    for draft in drafts:
        column, read = draft.column, draft.read
        if isinstance(read, Parsed):
            column, read = _settle(column, read, notation)
        elif column.name in extractors:
            column, extractor = extractors[column.name]
            read = extract(extractor, column, frame[column.name])
        if read is not None:
            values[column.name] = read
        columns.append(column)
    if not values.keys() - decided.keys():
        reasons = "; ".join(f"{c.name!r} is {c.note}" for c in columns[:8] if c.kind == UNUSED)
        raise TableError(
            f"No column is left to measure distances with{': ' if reasons else ''}{reasons}.",
            *[Remedy("keep", [c.name], "to use it") for c in columns if c.name not in decided][:1],
        )
    return columns, values


def find_identifier(frame: pl.DataFrame, columns: list[Column]) -> str | None:
    """Pick the column that best names the rows, among identifiers or else texts such as names."""
    numbered = [c.name for c in columns if c.kind == UNUSED and c.note == _ROW_NUMBER]
    texts = [c.name for c in columns if c.kind == UNUSED and c.note == _IDENTIFIER]
    texts += [
        c.name
        for c in columns
        if c.kind == "text"
        and _NAMING.search(c.name)
        and is_mostly_distinct(frame[c.name].n_unique(), len(frame))
    ]
    named = (
        text.name
        for text in (as_text(frame[name]) for name in texts)
        if not text.has_nulls() and (text.str.len_bytes() <= _LONGEST_IDENTIFIER).all()
    )
    return numbered[0] if numbered else next(named, None)


def check_width(n_columns: int) -> None:
    """Refuse a table with more columns than the stated limit."""
    if n_columns > MAX_COLUMNS:
        raise TableError(f"The table has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def draft_amounts(cells: pl.Series, kind: str, options: ColumnOptions, sure: bool) -> Draft | None:
    """Read a column as numbers, dates or booleans, if `sure` or if nearly all of it fits."""
    missing = set(named_missing(options))
    if not sure and not _looks_like(kind, cells, missing):
        return None
    strict = parse_strictly(kind, cells, None, missing)
    stray, values = unreadable(strict, missing), strict.either()
    n_stray, n_read = sum(stray.values()), int(np.count_nonzero(~np.isnan(values)))
    # A few slips, or a few words such as "not measured" among many different numbers. Limits
    # count among those, since in 1, 2, 3 and >3 the last is a category of its own.
    slips = n_stray <= n_read / 50 or (n_stray == 1 and n_read >= 5)
    if not (sure or slips or 10 * len(stray) <= len(np.unique(values))):
        return None
    parsed, note = with_limits(strict, None, missing) if stray else strict, ""
    if parsed is not strict:
        before, stray = stray, unreadable(parsed, missing)
        if limits := sorted(before.keys() - stray.keys()):
            count = counted(sum(before[text] for text in limits), "cell")
            note = f"{count} read as the limit: {listed(limits, 2)}"
    if stray and sure and np.isnan(parsed.either()).all():
        raise TableError(f"No cell of column {cells.name!r} is a {kind}: {listed(list(stray), 3)}.")
    if stray:
        count = counted(sum(stray.values()), "cell")
        note = joined(note, f"{count} not a {kind}: {listed(sorted(stray), 2)}")
    spellings = sorted(missing | {fold(text) for text in stray})
    return Draft(Column(cells.name, kind, note, unit=parsed.unit, missing=spellings), parsed)


def _looks_like(kind: str, cells: pl.Series, missing: set[str]) -> bool:
    """Try a sample of the texts, to spare reading a whole column of names as numbers."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric() and kind == "number"
    sample = cells.gather_every(len(cells) // 200 + 1).unique().drop_nulls()
    if kind == "number" and 2 * sample.cast(pl.Float64, strict=False).count() > len(sample):
        return True
    if len(sample) < 20:  # perhaps a column that is nearly all blanks
        sample = cells.unique().drop_nulls().sort()
        sample = sample.gather_every(len(sample) // 200 + 1)
    texts = [t for t in map(fold, sample) if t not in MISSING_AMOUNT and t not in missing]
    if kind == "boolean":
        return bool(texts) and all(t.rstrip(".") in BOOLEANS or t in ("0", "1") for t in texts)
    fewest_digits = 3 if kind == "date" else 1  # as in 1 May 24, or 6:30
    if 2 * sum(sum(map(str.isdigit, text)) >= fewest_digits for text in texts) <= len(texts):
        return False
    read = np.isfinite(parse_strictly(kind, pl.Series(texts), None, ()).either())
    return 2 * read.sum() > len(texts)


def _draft(cells: pl.Series, kind: str | None, keep: bool, options: ColumnOptions) -> Draft:
    if not is_plain(cells):
        return _unused(cells, "a column of lists, records or raw bytes")
    if cells.null_count() == len(cells):
        return _unused(cells, "empty")
    kind = kind or _kind_of(cells.dtype)
    if kind in EXTRACTED:
        return _draft_extracted(cells, kind, options)
    if kind == "category":
        return _draft_categories(cells, keep, options)
    for candidate in [kind] if kind else ["number", "date", "boolean"]:
        if draft := draft_amounts(cells, candidate, options, sure=bool(kind)):
            break
    else:
        if cells.dtype == pl.String and is_prose(cells):
            return _draft_extracted(cells, "text", options)
        draft = _draft_categories(cells, keep, options)
        if draft.column.note == _IDENTIFIER and _looks_like("number", cells, set()):
            return _unused(cells, "a mix of numbers and text, in which few values repeat")
        return draft

    assert isinstance(draft.read, Parsed)
    values = draft.read.either()
    present = values[~np.isnan(values)]
    if not len(present):
        return _unused(cells, "empty")
    low, high = present.min(), present.max()
    if low == high and len(present) == len(values) and not keep:
        return _unused(cells, "the same in every row")
    if (
        not kind
        and candidate == "number"
        and not draft.column.unit
        and (present == np.rint(present)).all()
    ):
        if are_compact_dates(present) and _looks_like("date", as_text(cells), set()):
            return _draft(cells, "date", keep, options)
        if not keep and is_row_number(cells.name, present):
            return _unused(cells, _ROW_NUMBER)
        if (low, high) == (0, 1):
            return replace(draft, column=replace(draft.column, kind="boolean"))
        if is_code(cells):
            return _draft_categories(cells, keep, options, "codes, not amounts")
    return draft


def _kind_of(dtype: pl.DataType) -> str | None:
    """Return the kind that a column's type declares. Text and numbers need a closer look."""
    if isinstance(dtype, pl.Duration):
        return "number"
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return "category"
    return "boolean" if dtype == pl.Boolean else "date" if dtype.is_temporal() else None


def _draft_extracted(cells: pl.Series, kind: str, options: ColumnOptions) -> Draft:
    note = missing_note(cells.null_count())
    return Draft(Column(cells.name, kind, note, missing=named_missing(options)))


def _draft_categories(cells: pl.Series, keep: bool, options: ColumnOptions, *remarks: str) -> Draft:
    text = as_text(cells)
    # Tidying a million different texts takes seconds, and they would still be different.
    if not keep and text.count() > 10_000 and estimate_distinct(text) > 0.75 * text.count():
        return _unused(cells, _IDENTIFIER)
    vocabulary, codes, choices = gather_categories(text, options)
    count, n_missing = len(vocabulary.spellings), int((codes == MISSING_CODE).sum())
    if not count:
        return _unused(cells, "empty")
    if not keep and count == 1 and not n_missing:
        return _unused(cells, "the same in every row")
    if not keep and is_mostly_distinct(count, len(codes) - n_missing):
        return _unused(cells, _IDENTIFIER)
    note = joined(counted(count, "value"), missing_note(n_missing), *remarks, *choices)
    missing = named_missing(options)
    return Draft(
        Column(cells.name, "category", note, missing=missing, vocabulary=vocabulary), codes
    )


def _settle(column: Column, parsed: Parsed, notation: Notation) -> tuple[Column, np.ndarray]:
    values, convention = notation.settle(parsed)
    low, high, unit = np.nanmin(values), np.nanmax(values), column.unit
    clock = column.kind == "date" and (
        0 <= low <= high < 1
        or (high < 366 and as_text(parsed.cells).str.contains(r"^\s*[0-9]+:").any())
    )
    spanned = extent(column.kind, low, high, unit, clock)
    if column.kind == "number":
        unit = unit or (FRACTION if -1 <= low <= high <= 1 else "")
    evident = parsed.first is not parsed.second or parsed.proven
    shown = CONVENTION_NOTES.get(convention or "", "") if evident else ""
    note = joined(spanned, shown, missing_note(int(np.isnan(values).sum())), column.note)
    return replace(column, note=note, convention=convention, unit=unit), values


def _unused(cells: pl.Series, reason: str) -> Draft:
    return Draft(Column(cells.name, UNUSED, reason))
