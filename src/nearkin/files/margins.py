"""What surrounds a table without being part of it: empty edges, notes and a row of totals."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from nearkin.features.cells import fold
from nearkin.features.names import distinct_names, numbered_name
from nearkin.features.numbers import parse_numbers
from nearkin.features.options import Remedy, TableError, counted, listed
from nearkin.files.delimited import blank_rows
from nearkin.files.source import Source

_MOST_FOOTNOTES = 20
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|gesamt|average|mean)\W*")


def trim_margins(batches: Iterator[pl.DataFrame], source: Source) -> Iterator[pl.DataFrame]:
    """Pass a sheet's batches on, holding each back until it is known whether it is the last."""
    batches = (_without_repeated_headers(batch, source) for batch in batches)
    held, whole = next(batches), True
    for batch in batches:
        if (~blank_rows(batch)).sum() < 3:  # perhaps the totals, judged beside the rows above
            held = pl.concat([held, batch])
        else:
            yield held
            held, whole = batch, False
    held = _without_blank_end(held)
    # Among columns that are matched by position, an empty one holds its place.
    if whole and len(held) and (source.named or held.width > source.options.width):
        held = _without_empty_edges(held)
    held = _without_footnotes(held, source)
    if source.options.totals != "keep":
        held = _without_totals(held, source, whole)
    yield held


def _without_repeated_headers(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Drop the header where it comes again, as it does in files that were joined end to end."""
    named = [cells for i, cells in enumerate(frame) if cells.name != numbered_name(i)]
    if len(named) < 2 or not any(re.search(r"[^\W\d]", cells.name) for cells in named):
        return frame  # a row of data may well equal names such as 0, 1, 2
    repeats = pl.repeat(True, len(frame), eager=True)
    for cells in named:
        repeats &= (cells.cast(pl.String).str.strip_chars() == cells.name).fill_null(False)
        if not repeats.any():
            return frame
    source.notes.append(f"Skipped {counted(int(repeats.sum()), 'repeat')} of the header.")
    return frame.filter(~repeats)


def _without_blank_end(frame: pl.DataFrame) -> pl.DataFrame:
    filled = (~blank_rows(frame)).arg_true()
    return frame.head(filled[-1] + 1 if len(filled) else 0)


def _without_footnotes(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Drop last rows that hold one phrase, found nowhere else, in the first of several columns."""
    # With only two columns, a lone cell is too often data with a gap for any phrase to count.
    phrase = r"[^\W\d]\W* |^\W+$" if frame.width > 2 else r"[^\W\d]: |^\W{3,}$"
    for _ in range(_MOST_FOOTNOTES):
        if len(frame) < 2 or frame.width < 2:
            break
        first, *others = frame.row(-1)
        if not isinstance(first, str) or any(cell not in (None, "") for cell in others):
            break
        if not re.search(phrase, first.strip()) or (frame[:, 0] == first).sum() > 1:
            break
        source.notes.append(f"Skipped the note {listed([first])} below the table.")
        frame = _without_blank_end(frame.head(-1))
    return frame


def _without_empty_edges(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop the columns left and right of the table that have neither a name nor a value."""
    nameless = [name == numbered_name(i) for i, name in enumerate(frame.columns)]
    used = [
        i for i, cells in enumerate(frame) if not nameless[i] or cells.null_count() < len(frame)
    ]
    kept = frame[:, used[0] : used[-1] + 1]
    kept.columns = distinct_names(
        None if nameless[used[0] + i] else n for i, n in enumerate(kept.columns)
    )
    return kept


def _without_totals(frame: pl.DataFrame, source: Source, whole: bool) -> pl.DataFrame:
    """Drop a last row that is labelled as totals and holds a sum. One such sign is asked about."""
    if len(frame) < 3:
        return frame
    last = {name: cell for name, cell in frame.row(-1, named=True).items() if cell is not None}
    label = _label_of_totals(frame, last)
    numbers = [name for name, cell in last.items() if re.search("[0-9]", str(cell))]
    numbers *= whole and len(frame) >= 5
    if label:
        sign, sure = f"it begins with {label!r}", any(_ends_in_sum(frame[n]) for n in numbers)
    else:
        lone = len(numbers) == 1 and len(last) == frame.width
        if not numbers or lone or not all(_ends_in_sum(frame[name]) for name in numbers):
            return frame
        sign, sure = f"in column {numbers[0]!r} it holds the sum of the rows above", False
    if source.options.totals is None and not sure:
        raise TableError(
            f"The last row looks like totals: {sign}.",
            Remedy("totals", "drop", "to leave it out"),
            Remedy("totals", "keep", "if it is data"),
        )
    overrule = " --totals keep reads it as data." * (source.options.totals is None)
    source.notes.append(f"Left out the row of totals.{overrule}")
    return _without_blank_end(frame.head(-1))


def _label_of_totals(frame: pl.DataFrame, last: dict[str, Any]) -> str | None:
    name, cell = next(iter(last.items()), ("", None))
    if isinstance(cell, str) and _TOTAL.fullmatch(fold(cell)) and (frame[name] == cell).sum() == 1:
        return cell.strip()
    return None


def _ends_in_sum(cells: pl.Series) -> bool:
    values = parse_numbers(cells).either()
    above = values[:-1][~np.isnan(values[:-1])]
    telling = np.count_nonzero(above) >= 3 and values[-1] != 0  # values often cancel by chance
    return bool(telling and np.isclose(above.sum(), values[-1], rtol=1e-4, atol=0))
