"""Telling numbers and texts that name a row from those that describe it.

No test here looks at the order of the rows, so a shuffled table gives the same answer.
"""

import math
import re

import numpy as np
import polars as pl

from nearkin.features.cells import as_text

_ID_WORD = r"(?:^|[\W_])(?:id|uuid|guid|zip|zipcode|postcode)\W*$|(?-i:[a-z]I[dD])$|^id[\W_]"
# Weaker signs, which count only if no value repeats. "Paid" and "acid" are no signs at all.
_ID_ENDING = (
    r"(?:^|[\W_])(?:key|index|idx|row|number|no|nr)\W*$|#$|^unnamed"
    r"|(?<![abu])(?<!ac|al|ol|gr|ip|um)id$"
)


def is_mostly_distinct(n_distinct: int, n_values: int) -> bool:
    """Tell whether so few texts repeat that new rows would rarely share one."""
    return n_distinct == n_values > 3 or n_distinct > max(20, n_values / 2)


def is_row_number(name: str, numbers: np.ndarray) -> bool:
    """Tell whether whole numbers were handed out one to a row instead of measured."""
    count, low, high = len(numbers), float(numbers.min()), float(numbers.max())
    span = high - low + 1
    if span < 0.95 * count or count < 5 or 1800 <= low <= high <= 2100:  # the last are years
        return False
    repeats = count - 1 - np.count_nonzero(np.diff(np.sort(numbers)))
    if repeats == 0 and (span == count or re.search(_ID_ENDING, name, re.I)):
        return True
    # Measurements repeat at least as often as draws from an even spread over their range do.
    expected = count + span * math.expm1(-count / span)
    return bool(expected >= 8 and repeats <= expected / 20)


def is_code(cells: pl.Series) -> bool:
    """Tell whether whole numbers are codes, by the column's name or by zeros as in 007."""
    return bool(re.search(_ID_WORD, cells.name, re.I)) or has_leading_zeros(cells)


def has_leading_zeros(cells: pl.Series) -> bool:
    """Tell whether any cell is typed like 007."""
    return cells.dtype == pl.String and bool(cells.str.contains(r"^\s*0[0-9]+\s*$").any())


def as_identifiers(cells: pl.Series) -> pl.Series:
    """Give cells as whole numbers if that loses nothing of how they were typed, or else as text."""
    text = as_text(cells)
    whole = (cells if cells.dtype.is_numeric() else text).cast(pl.Int64, strict=False)
    exact = whole == cells if cells.dtype.is_numeric() else whole.cast(pl.String) == text
    if not whole.has_nulls() and exact.all():
        return whole
    return text.fill_null("").str.replace_all("\0", "", literal=True)
