"""What the text in a cell says, apart from how it was typed."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import polars as pl

from nearkin.features.options import ColumnOptions, TableError

# Spellings that no one gives to a real category, in lower case.
MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "\\n", "#n/a", "#div/0!", "#value!"}
    | {"#ref!", "#num!", "#name?", "#null!"}
)
# "None" and "-" can be categories, but they are never amounts or dates.
MISSING_AMOUNT = MISSING | {
    *("-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "none", "nil", "nat"),
    *("missing", "unknown", "inf", "+inf", "-inf", "infinity", "-infinity"),
}
BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "off"), 0.0),
}
_MOST_YEARS = 200_000
_TICKS_A_DAY = {None: 1, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_INVISIBLE = re.compile("[\0\u200b\ufeff]")


def tidy(text: str) -> str:
    """Return text in one Unicode form, trimmed, with single spaces."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).split())


def fold(text: str) -> str:
    """Return tidy text without letter case."""
    return tidy(text).casefold()


def named_missing(options: ColumnOptions) -> list[str]:
    """Return the user's own spellings of a missing value, folded."""
    return sorted({fold(text) for text in options.missing})


def as_text(cells: pl.Series) -> pl.Series:
    """Return cells of any plain type as text."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    elif isinstance(cells.dtype, pl.Duration):
        return cells.dt.to_string()
    check_calendar(cells)
    return cells.cast(pl.String)


def check_calendar(cells: pl.Series) -> None:
    """Refuse dates so remote that Polars can neither write them nor change their unit."""
    if isinstance(cells.dtype, pl.Date | pl.Datetime):
        a_day = _TICKS_A_DAY[getattr(cells.dtype, "time_unit", None)]
        if (cells.to_physical().cast(pl.Float64).abs() > _MOST_YEARS * 365.0 * a_day).any():
            raise TableError(
                f"Column {cells.name!r} has a date over {_MOST_YEARS:,} years away. If that "
                "stands for no date, make it null."
            )


def factorize(text: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """Return the distinct texts, with nulls as "", and each cell's position among them."""
    text = text.fill_null("")
    distinct = text.unique()
    return distinct, text.cast(pl.Enum(distinct)).to_physical().to_numpy()


def without_repeats(text: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """Return what `factorize` does, unless finding the few repeats costs more than it saves."""
    if len(text) > 10_000 and estimate_distinct(text) > len(text) / 5:
        return text, np.arange(len(text))
    return factorize(text)


def estimate_distinct(text: pl.Series) -> int:
    """Count the distinct texts quickly, to within a few percent."""
    return text.to_frame().select(pl.first().approx_n_unique()).item()


def na_is_a_code(spellings: Iterable[str]) -> bool:
    """Tell whether "NA" stands among two-letter codes, as Namibia does among countries."""
    texts = {tidy(text) for text in spellings}
    others = [text for text in texts if text.casefold() not in MISSING]
    codes = sum(len(text) == 2 and text.isupper() and text.isalpha() for text in others)
    booleans = any(text.casefold() in BOOLEANS for text in others) and len(others) <= 2
    return "NA" in texts and 2 * codes > len(others) and not booleans
