"""Reading dates and times as days since 1970, in UTC where a zone is given."""

import numpy as np
import polars as pl

from nearkin.features.cells import as_text, check_calendar, without_repeats
from nearkin.features.notation import Parsed

_MICROSECONDS_A_DAY = 86_400e6
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_PART = r"[0-9]{1,4}|[a-z]{3,9}"
_ORDINAL = r"(?:st|nd|rd|th)?"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?<a>{_PART}){_ORDINAL}(?<mark>[-/., ]+)(?<b>{_PART}){_ORDINAL}"
    r"(?:[-/., ]+(?<c>[0-9]{1,4}))?"
)
_TIME = (
    r"(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?<zone>[+-][0-9]{2}):?(?<zone_minute>[0-9]{2})?)?"
)
# With its seconds, a lone time may pass 24 hours. 45:30 could as well be minutes and seconds.
_ELAPSED = r"^(?<hours>[0-9]{2,5})(?<rest>:[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?)$"
_COMPACT = r"^((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})(?:\.0)?$"
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}


def parse_dates(cells: pl.Series) -> Parsed:
    """Read a column as dates, both day first and month first. A lone time falls on day 0."""
    check_calendar(cells)
    if cells.dtype == pl.Time:
        days = cells.to_physical().to_numpy() / 1000 / _MICROSECONDS_A_DAY
        return Parsed("date", cells, days, days)
    moments = cells if isinstance(cells.dtype, pl.Date | pl.Datetime) else _iso(as_text(cells))
    if moments is not None:
        days = moments.dt.epoch("us").to_numpy() / _MICROSECONDS_A_DAY
        return Parsed("date", cells, days, days)
    distinct, which = without_repeats(as_text(cells))
    day_first, month_first = _read_dates(distinct)
    return Parsed("date", cells, day_first[which], month_first[which])


def are_compact_dates(numbers: np.ndarray) -> bool:
    """Tell whether whole numbers are all dates written like 20240131."""
    if numbers.min() < 1900_00_00 or numbers.max() >= 2100_00_00:
        return False
    return not np.isnan(_days(numbers // 10_000, numbers // 100 % 100, numbers % 100)).any()


def _iso(text: pl.Series) -> pl.Series | None:
    """Return the moments of a column that is in one ISO format throughout, which is quick."""
    lengths = text.str.len_bytes()
    shortest = lengths.min()
    if not isinstance(shortest, int) or shortest not in _ISO_FORMATS or lengths.max() != shortest:
        return None
    if shortest > 10:
        text = text.str.replace("T", " ", literal=True)
    moments = text.str.to_datetime(_ISO_FORMATS[shortest], strict=False, cache=False)
    return moments if moments.null_count() == text.null_count() else None


def _read_dates(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False)

    def month(name: str) -> pl.Expr:
        return pl.col(name).replace_strict(_MONTH_NUMBERS, default=None, return_dtype=pl.Float64)

    def size(name: str) -> pl.Expr:
        return pl.col(name).str.len_bytes()

    a, b, c = map(number, "abc")
    short_year = c + pl.when(c < 69).then(2000).otherwise(1900)
    year = pl.when(size("c") == 4).then(c).when(size("c") == 2).then(short_year)
    # 1.2.10 is a version, and 01.02.10 a date.
    version = (pl.col("mark") == ".") & (size("a") + size("b") + size("c") < 6)
    certain = [
        ((size("a") == 4) & a.is_not_null(), (a, b.fill_null(month("b")), c.fill_null(1))),
        (c.is_null() & (size("b") == 4), (b, a.fill_null(month("a")), pl.lit(1))),
        (month("a").is_not_null(), (year, month("a"), b)),
        (month("b").is_not_null(), (year, month("b"), a)),
        (pl.col("a").is_null(), (pl.lit(1970), pl.lit(1), pl.when(number("hour") >= 0).then(1))),
    ]

    def parts(*otherwise: pl.Expr) -> list[pl.Expr]:
        chosen: list[pl.Expr] = [pl.when(~version).then(part) for part in otherwise]
        for case, known in reversed(certain):
            chosen = [
                pl.when(case).then(k).otherwise(o) for k, o in zip(known, chosen, strict=True)
            ]
        return chosen

    twelve_hour = number("hour") % 12 + 12 * (pl.col("half") == "pm")
    hour = twelve_hour.fill_null(number("hour")) + number("elapsed").fill_null(0)
    zone = number("zone").abs() * 60 + number("zone_minute").fill_null(0)
    zone = pl.when(pl.col("zone").str.starts_with("-")).then(-zone).otherwise(zone)
    minutes = hour * 60 + number("minute") - zone.fill_null(0)
    clock = ((minutes * 60 + number("second").fill_null(0)) * 1e6).round().fill_null(0)

    tidied = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.strip_chars()
    text = pl.col("text")
    plain = text.str.replace(_COMPACT, "${1}-${2}-${3}").str.replace(_ELAPSED, "0${rest}")
    outputs = [clock, *parts(year, b, a), *parts(year, a, b)]
    table = (
        pl.LazyFrame({"text": texts})
        .select(tidied)
        .select(
            plain.str.extract_groups(rf"^(?:{_DATE})?(?:(?:^|[t, ]+){_TIME})?$"),
            elapsed=text.str.extract(_ELAPSED),
        )
        .unnest("text")
        .select(part.cast(pl.Float64).alias(str(i)) for i, part in enumerate(outputs))
        .collect()
    )
    time, *ymd = (column.to_numpy() for column in table)
    day_first, month_first = (
        (_days(*order) * _MICROSECONDS_A_DAY + time) / _MICROSECONDS_A_DAY
        for order in (ymd[:3], ymd[3:])
    )
    return day_first, month_first


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Return days since 1970, and NaN where the calendar has no such date."""
    fits = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(fits, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    start, end = (
        (months + step).astype("M8[M]").astype("M8[D]").astype(np.int64) for step in (0, 1)
    )
    return np.where(fits & (day <= end - start), start + day - 1, np.nan)
