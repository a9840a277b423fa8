"""Finding the rows of a data set that deserve a second look."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.analysis.dataset import Dataset, all_numbers, read_dataset, table_dataset
from nearkin.analysis.repeats import Repeats, are_copies, find_repeats
from nearkin.analysis.shapley import shapley_values
from nearkin.analysis.suspicion import Suspicion, suspicion, table_suspicion, wide_answers
from nearkin.features.encoder import Encoder
from nearkin.features.frames import from_array
from nearkin.features.options import ColumnOptions, counted
from nearkin.model.table import TableModel
from nearkin.predict.reach import reach
from nearkin.search.points import spread_sample
from nearkin.search.queries import Queries

STRONG = 0.9  # another class has nine times the label's share of the vote
_SHOWN_NEIGHBORS, _SHAPLEY_K, _MOST_VALIDATION = 5, 5, 1000


@dataclass(frozen=True, eq=False)
class Audit:
    """What `audit` found. Tables are Polars frames, and a `row` is a position in X.

    Attributes
    ----------
    suspects : DataFrame
        The rows whose neighbours speak against their `target`, worst first, with the `suggested`
        one, a `score`, and the nearest `neighbors`, `neighbor_targets` and `neighbor_distances`.
    scores : ndarray
        Every row's score, from 0 to 1. Over 0.5 is suspect, and over 0.9 strongly so.
    duplicates : DataFrame
        The rows that equal another, target and all. Those of one `group` are equal.
    conflicts : DataFrame
        The rows that equal another but for the target, by `group`.
    outliers : DataFrame
        The rows that are far from all others, farthest first, with that `distance`.
    values : ndarray or None
        Every row's Shapley value, if asked for. A negative one harms the vote.
    """

    suspects: pl.DataFrame
    scores: np.ndarray
    duplicates: pl.DataFrame
    conflicts: pl.DataFrame
    outliers: pl.DataFrame
    values: np.ndarray | None = None

    def __str__(self) -> str:
        strong, rows = (self.suspects["score"] > STRONG).sum(), np.isfinite(self.scores).sum()
        spare = len(self.duplicates) - self.duplicates["group"].n_unique()
        return (
            f"Of {counted(int(rows), 'row')}, the neighbours speak against the target of "
            f"{len(self.suspects):,}, and strongly for {strong:,}. Repeats of another row: "
            f"{spare:,}. Equal rows with different targets: {len(self.conflicts):,}. "
            f"Outliers: {len(self.outliers):,}."
        )


def audit(
    X: Any,
    y: Any,
    *,
    shapley: bool = False,
    validation: tuple[Any, Any] | None = None,
    task: str | None = None,
    metric: Any = None,
    n_jobs: int | None = None,
) -> Audit:
    """Rank the rows most likely to be mislabelled, and list duplicates and outliers.

    Parameters
    ----------
    X, y, task, metric, n_jobs
        As for `bayes_error`.
    shapley : bool, default=False
        Also give each row's Shapley value to a vote of 5 neighbours. For classes only.
    validation : tuple of X and y, optional
        Trusted rows for those values, of which up to 1,000 are used. Giving them asks for the
        values. By default they are drawn from X, each leaving itself out.

    Returns
    -------
    Audit
    """
    data, model = read_dataset(X, y, task, metric, n_jobs)
    if (shapley or validation is not None) and data.labels is None:
        raise ValueError("Shapley values are for classes, but y was taken for a regression target.")
    found = _audit(data, model)
    if shapley or validation is not None:
        found = replace(found, values=row_values(data, model, validation))
    return found


def audit_table(model: TableModel, shapley: bool = False) -> Audit:
    """Do the same for a table model's rows. Those that its table skipped have the score NaN."""
    data = table_dataset(model)
    return replace(_audit(data, model), values=row_values(data, model, None) if shapley else None)


def _audit(data: Dataset, model: TableModel | None) -> Audit:
    # A learned metric mutes some columns, and can so hide what makes a row distinct, or wild.
    plain = data
    if model is not None and model.learned is not None:
        columns = {column.name: column for column in model.schema.features}
        encoder = Encoder.fit([columns[name] for name in model.encoder.codings], model.values)
        searcher = replace(model, encoder=encoder, learned=None).predictor.voters.searcher
        plain = replace(data, searcher=searcher)
    repeats = find_repeats(plain)
    if len(repeats.cases) < 2:
        raise ValueError("An audit needs at least 2 different rows.")
    gaps = None
    if model is not None:
        rated = table_suspicion(model, data)
    else:  # a wrong label must not be defended by its own copies
        copies = are_copies(data, repeats)
        rows = np.sort(repeats.cases) if copies else np.arange(len(data))
        places = np.searchsorted(rows, repeats.cases)[repeats.case_of] if copies else rows
        evidence = wide_answers(data.among(rows))
        rated = Suspicion(*(each[places] for each in suspicion(evidence, data.targets[rows])))
        gaps = evidence.nearest[places]
    duplicates, conflicts = _repeated(data, repeats)
    return Audit(
        _suspects(data, rated),
        _by_position(data, rated.scores),
        duplicates,
        conflicts,
        _outliers(plain, gaps),
    )


def _by_position(data: Dataset, numbers: np.ndarray) -> np.ndarray:
    placed = np.full(data.positions.max() + 1, np.nan)
    placed[data.positions] = numbers
    return placed


def _suspects(data: Dataset, rated: Suspicion) -> pl.DataFrame:
    rows = np.flatnonzero(rated.scores > 0.5)
    rows = rows[np.lexsort((data.positions[rows], -rated.scores[rows]))]
    k = min(_SHOWN_NEIGHBORS, len(data) - 1)
    distances, nearest = np.empty((0, k)), np.empty((0, k), np.intp)
    if len(rows):
        distances, nearest = data.searcher.kneighbors(data.leaving_out(rows), k, data.n_jobs)
    lists = {
        "neighbors": pl.Series(data.positions[nearest.ravel()].astype(np.int64)),
        "neighbor_targets": data.label(data.targets[nearest.ravel()]),
        "neighbor_distances": pl.Series(distances.ravel()),
    }
    own = {"suggested": data.label(rated.suggested[rows]), "score": rated.scores[rows]}
    own |= {name: cells.reshape((len(rows), k)).arr.to_list() for name, cells in lists.items()}
    return _listed(data, rows, own)


def _listed(data: Dataset, rows: np.ndarray, others: dict[str, Any]) -> pl.DataFrame:
    own = {"row": data.positions[rows].astype(np.int64), "target": data.label(data.targets[rows])}
    return pl.DataFrame(own | others)


def _repeated(data: Dataset, repeats: Repeats) -> tuple[pl.DataFrame, pl.DataFrame]:
    def grouped(chosen: np.ndarray, group_of: np.ndarray) -> pl.DataFrame:
        rows = np.flatnonzero(chosen)
        frame = _listed(data, rows, {"group": group_of[rows]})
        return frame.with_columns(
            group=pl.min("row").over("group").rank("dense").cast(pl.Int64) - 1
        ).sort("group", "row")

    copied = np.bincount(repeats.case_of)[repeats.case_of] > 1
    disputed = np.bincount(repeats.point_of[repeats.cases])[repeats.point_of] > 1
    return grouped(copied, repeats.case_of), grouped(disputed, repeats.point_of)


def _outliers(data: Dataset, gaps: np.ndarray | None) -> pl.DataFrame:
    if gaps is None:
        gaps = data.searcher.kneighbors(None, 1, data.n_jobs)[0][:, 0]
    rows = np.flatnonzero(gaps > reach(gaps, lambda: data.searcher, data.n_jobs))
    return _listed(data, rows, {"distance": gaps[rows]}).sort(
        "distance", "row", descending=[True, False]
    )


def row_values(
    data: Dataset, model: TableModel | None, validation: tuple[Any, Any] | None
) -> np.ndarray:
    """Give each row's Shapley value, by position. Equal rows get their average."""
    assert data.labels is not None
    if validation is None:
        rows = data.shuffled()[:_MOST_VALIDATION]
        queries, truth = data.leaving_out(rows), data.targets[rows]
    else:
        X, labels = validation[0], from_array(np.asarray(validation[1]))
        points = all_numbers(X) if model is None else model.points(model.read(X, ColumnOptions()))
        if points is None or points.shape[0] != len(labels):
            raise ValueError(
                "validation must be a pair: rows like those of X, and a label for each."
            )
        code_of = {label: code for code, label in enumerate(data.labels)}
        rows = spread_sample(len(labels), _MOST_VALIDATION)
        queries, truth = (
            Queries(points[rows]),
            np.array([code_of.get(label, -1) for label in labels.gather(rows)]),
        )
        if (truth < 0).all():
            raise ValueError("None of the labels in validation is among those of y.")
    values, case_of = shapley_values(data, queries, truth, _SHAPLEY_K), find_repeats(data).case_of
    return _by_position(data, (np.bincount(case_of, values) / np.bincount(case_of))[case_of])
