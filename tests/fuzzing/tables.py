"""Small tables of odd cells, types and layouts."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import nearkin
from fuzzing.judging import attempt, command, pick

_ODD = [
    *(
        "",
        " ",
        "NA",
        "?",
        "-",
        "none",
        "inf",
        "-inf",
        "nan",
        "1e308",
        "-1.7e308",
        "1e999",
        "5e-324",
    ),
    *(
        "0",
        "-0",
        "007",
        "1,234",
        "1.234",
        "1 234,5",
        "(7)",
        "7-",
        "$ -",
        "12%",
        "0.12",
        "5 kg",
        "5 g",
    ),
    *(
        "<0.1",
        "> 99",
        "9" * 19,
        "9" * 400,
        "\u0663",
        "\uff11\uff12",
        "\u00bd",
        "1e",
        ".",
        "+",
        "1_000",
    ),
    *("2024-02-30", "0001-01-01", "9999-12-31", "31/01/2024", "01/02/03", "2024-01-01 24:00:00"),
    *(
        "20240131",
        "99999:00:00",
        "6:30 PM",
        "2024-01-01T00:00+99:99",
        "Jan 2024",
        "true",
        "T",
        "no",
    ),
    *(
        "Total",
        "total:",
        "a,b",
        "a;b",
        'a"b',
        '"',
        "a\nb",
        "\t",
        "\0",
        "\ufeff",
        "\u200b",
        "\x1b[2J",
    ),
    *("\u00df", "\u0130", "\U0001f600", "=1+1", "[red]", "{0}", "%s", "x" * 3000, "# note", "*"),
]
_NAMES = [
    *(
        "",
        " ",
        "a",
        "A",
        "a ",
        "y ",
        "id",
        "name",
        "zip",
        "1",
        "-1",
        "column_1",
        "the target",
        "^a",
    ),
    *("prediction", "probability", "row", "query", "distance", "weight", "text", "literal", "len"),
    *("a\nb", "[b]", "\u00e9", "c0=a", "c0 is missing", "*", "^a$", "target", "share", "v", "unit"),
]
_WORDS = ["red", "Red", "green", "a blue card", "is lost", "in the post", "\u8d37\u6b3e", "X."]
_WRITERS = [
    lambda n: str(n),
    lambda n: str(n % 3),
    lambda n: f"{n / 7:.2f}",
    lambda n: f"{n / 7:.3f}".replace(".", ","),
    lambda n: f"${n * 137:,}",
    lambda n: f"{n}%",
    lambda n: f"{n} kg",
    lambda n: f"{n - 500}e305",
    lambda n: f"{n % 3}e-323",
    lambda n: f"{n:05}",
    lambda n: str(dt.date(2020, 1, 1) + dt.timedelta(n)),
    lambda n: str(dt.datetime(2020, 1, 1) + dt.timedelta(n / 7))[:19],
    lambda n: f"{n % 28 + 1}/{n % 12 + 1}/{n % 100:02}",
    lambda n: f"{n % 24}:{n % 60:02}",
    lambda n: ["yes", "no"][n % 2],
    lambda n: _WORDS[n % 8],
    lambda n: " ".join(_WORDS[int(digit) % 8] for digit in str(n)),
    lambda n: f"u{n}",
    lambda n: "",
    lambda n: _ODD[n % len(_ODD)],
]
_OBJECTS = [None, np.nan, pd.NA, pd.NaT, 1, 2.5, True, "a", b"\xff", Decimal("1.5"), 2**70, 1j]
_OBJECTS += [dt.date(2024, 1, 1), dt.time(3), dt.timedelta(1), (1, 2), "\ud800", np.float32(3)]
_TYPED = [
    lambda n: pl.Series([int(k) << 100 for k in n], dtype=pl.Int128),
    lambda n: pl.Series(n.astype(np.uint64) + np.uint64(2**63)),
    lambda n: pl.Series(n / 7).cast(pl.Decimal(20, 3)),
    lambda n: pl.Series(n / 7).cast(pl.Float16),
    lambda n: pl.Series(np.where(n % 5, n, np.inf)),
    lambda n: pl.Series(np.where(n % 2, 1.7e308, -1.7e308)),
    lambda n: pl.Series(n * 90_000).cast(pl.Date),
    lambda n: pl.Series(n * 2_000_000).cast(pl.Date),
    lambda n: pl.Series(n * 10**15).cast(pl.Datetime("ns", "Asia/Tokyo")),
    lambda n: pl.Series(n * 10**15).cast(pl.Datetime("ms")),
    lambda n: pl.Series(n * 10**15).cast(pl.Duration("ms")),
    lambda n: pl.Series(n * 10**10).cast(pl.Time),
    lambda n: pl.Series(n % 3).cast(pl.String).cast(pl.Categorical),
    lambda n: pl.Series(n % 3).cast(pl.String).cast(pl.Enum(["2", "1", "0", "unmet"])),
    lambda n: pl.Series(n % 2 == 0),
    lambda n: pl.Series([None] * len(n)),
    lambda n: pl.Series([b"\xff"] * len(n)),
    lambda n: pl.Series([[1]] * len(n), dtype=pl.List(pl.Int8)),
    lambda n: pl.Series([{"a": 1}] * len(n)),
    lambda n: pl.Series([object()] * len(n), dtype=pl.Object),
]
_PANDAS_TYPED = [
    lambda n: pd.array([k if k % 4 else None for k in n], "Int16"),
    lambda n: pd.array([bool(k % 2) if k % 5 else None for k in n], "boolean"),
    lambda n: pd.array([None] * len(n), "Float32"),
    lambda n: n.astype(np.float16),
    lambda n: n.astype(np.longdouble),
    lambda n: n.astype(">i4"),
    lambda n: n * 1j,
    lambda n: (n * 10**11).astype("M8[s]"),
    lambda n: n.astype("m8[ns]"),
    lambda n: pd.to_datetime(n, unit="D", utc=True),
    lambda n: pd.to_datetime(n, unit="D").to_period("M"),
    lambda n: pd.Categorical(n % 3, ordered=True),
    lambda n: pd.Categorical(pd.to_datetime(n % 3, unit="D", utc=True)),
    lambda n: pd.Categorical(pd.to_timedelta(n % 3, unit="D")),
    lambda n: pd.Categorical([None] * len(n)),
    lambda n: pd.cut(n, [0, 500, 900]),
    lambda n: pd.arrays.SparseArray(n % 2),
    lambda n: pd.Series([_OBJECTS[k % len(_OBJECTS)] for k in n], dtype=object),
    lambda n: pd.Series([[k] for k in n], dtype=object),
]
_OPTIONS = [
    *("--task regression", "--task classification", "--keep 1", "--id 1", "--group 1", "--plain"),
    *(f"--type 1={kind}" for kind in ("number", "date", "boolean", "category", "text")),
    *("--missing 0", "--not-missing NA", "--decimal ,", "--date-order day-first", "--no-header"),
    *("--totals drop", "--skip-rows 1", "--metric dtw", "--metric cosine", "--match-case"),
]


def _cells(rng, write, rows):
    odd, rate = [pick(rng, _ODD) for _ in range(2)], pick(rng, [0, 0, 0.03, 0.3])
    return [pick(rng, odd) if rng.random() < rate else write(int(n)) for n in _numbers(rng, rows)]


def _numbers(rng, rows):
    return rng.integers(1000, size=rows)


def _text(rng, names, writers, rows):
    """Lay a table out as people and programs do, and now and then as none does."""
    mark, quoted = pick(rng, [",", ",", ";", "\t", "|", " "]), rng.random() < 0.8
    lines = [names, *map(list, zip(*(_cells(rng, write, rows) for write in writers), strict=True))]
    for _ in range(pick(rng, [0, 0, 1, 3])):
        extra = [[], [""] * len(names), names, ["Title"], ["Total", *lines[-1][1:]], lines[-1] * 2]
        lines.insert(pick(rng, [0, 1, len(lines), rng.integers(len(lines))]), pick(rng, extra))
    margin = [""] * (rng.random() < 0.1)

    def typed(cell):
        risky = quoted and any(sign in cell for sign in (mark, '"', "\n"))
        return '"' + cell.replace('"', '""') + '"' if risky else cell

    end = pick(rng, ["\n", "\n", "\r\n", "\r"])
    text = end.join(mark.join(map(typed, margin + line + margin)) for line in lines)
    data = text.encode(pick(rng, [*["utf-8"] * 5, "utf-8-sig", "utf-16", "cp1252"]), "replace")
    cut = rng.integers(len(data) + 1)
    return pick(rng, [*[data] * 18, data[:cut], data[:cut] + rng.bytes(2) + data[cut:]])


def _files(rng, names, rows):
    writers = [*(pick(rng, _WRITERS) for _ in names), pick(rng, [*_WRITERS, *_WRITERS[1:3] * 15])]
    for file, count in (("train.csv", rows), ("new.csv", pick(rng, [0, 1, 6, 6]))):
        Path(file).write_bytes(_text(rng, [*names, "y"], writers, count))
    options = " ".join(pick(rng, _OPTIONS) for _ in range(pick(rng, [0, 0, 1, 2])))
    if command(f"fit train.csv -t y -o table {options}"):
        form = pick(rng, ["csv", "jsonl", "parquet", "xlsx"])
        command(f"predict table {pick(rng, ['train', 'new'])}.csv --neighbors 1 -o out.{form}")
        command(f"{pick(rng, ['explain', 'evaluate', 'add'])} table new.csv")
        command("remove table --id 2")
        nearkin.load("table")  # the checks of a file must never refuse a true one
    return f"file {options}"


def _frame(rng, library, names, makers, rows):
    columns = [
        _cells(rng, make, rows) if make in _WRITERS else make(_numbers(rng, rows))
        for make in makers
    ]
    if library is pl:
        return pl.DataFrame(dict(zip(names, map(pl.Series, columns), strict=True)))
    return pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis=1)


def _frames(rng, names, rows):
    library = pick(rng, [pl, pd])
    kinds = [*(_TYPED if library is pl else _PANDAS_TYPED), *_WRITERS[::2]]
    makers = [pick(rng, kinds) for _ in names]
    others = [pick(rng, kinds) if rng.random() < 0.3 else make for make in makers]
    X, new = _frame(rng, library, names, makers, rows), _frame(rng, library, names, others, 4)
    if library is pd and rng.random() < 0.2:
        X = X.astype(object).to_numpy()
    types = {names[0]: pick(rng, ["number", "date", "boolean", "category"])}
    options = pick(rng, [{}, {}, {"types": types}, {"keep": names[0]}, {"missing": [0, "x"]}])
    if encoder := attempt(nearkin.TableEncoder(**options).fit, X):
        for rows_read in (X, new):
            matrix = attempt(encoder.transform, rows_read)
            assert matrix is None or np.isfinite(matrix).all()
    options |= pick(rng, [{}, {}, {}, {"id_column": names[0]}])
    if model := attempt(nearkin.AutoClassifier(**options).fit, X, np.arange(rows) % 2):
        attempt(model.explain, new)
        attempt(model.partial_fit, new, [0, 1, 2, 0])
        nearkin.save(model, "frame")
        attempt(nearkin.load("frame").predict_proba, X)
    return f"{library.__name__} {list(map(kinds.index, makers + others))} {options}"


def case(rng):
    """Fit a table, from a file or a frame, and use the model on another."""
    count, rows = rng.integers(1, 5), pick(rng, [0, 1, 2, 3, 5, 12, 12, 40, 40, 40, 40, 120])
    names = [pick(rng, _NAMES) if rng.random() < 0.25 else f"c{n}" for n in range(count)]
    return f"{names} {rows} rows, {pick(rng, [_files, _frames])(rng, names, rows)}"
