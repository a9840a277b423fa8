"""Adding rows to a table model, under the metric and settings that it has."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.features.cells import named_missing
from nearkin.features.columns import Values, is_plain, take
from nearkin.features.identifiers import as_identifiers
from nearkin.features.items import Items, unread_text
from nearkin.features.names import find_column
from nearkin.features.options import ColumnOptions, TableError, listed
from nearkin.features.row_reader import RowReader
from nearkin.features.vectors import with_places
from nearkin.model.grouping import join_groups
from nearkin.model.predictor import extended
from nearkin.model.recalibration import calibrate_added, recalibrate
from nearkin.model.recoding import take_in
from nearkin.model.table import TableModel
from nearkin.model.table_changing import describe_again
from nearkin.predict.targets import LARGEST_TARGET
from nearkin.search.changing import with_rows
from nearkin.search.growing import appended
from nearkin.search.segmented import stacked

_STALE = 0.02  # the share of the rows that may arrive before the old ones are answered again


@dataclass
class Arrivals:
    """The usable rows of a new table.

    Attributes
    ----------
    values : dict
        Their typed values, the target included.
    rows : ndarray
        Their positions in `frame`.
    frame : polars.DataFrame
    found : dict of str to str
        The frame's name for each of the model's columns that it has.
    unread : list of str
        The images that could not be read.
    """

    values: Values
    rows: np.ndarray
    frame: pl.DataFrame
    found: dict[str, str]
    unread: list[str]


def read_arrivals(
    model: TableModel,
    frame: pl.DataFrame,
    named: bool,
    options: ColumnOptions,
    target: str | np.ndarray | None = None,
) -> Arrivals:
    """Read a new table, and give `model`, a copy for changing, its new categories and classes.

    `target` is the targets' typed values, or their column if that is not the model's.
    """
    schema, name = model.schema, model.target.name
    columns = schema.features + [model.target] * (not isinstance(target, np.ndarray))
    given = {name: find_column(target, frame.columns)} if isinstance(target, str) else {}
    frame = with_places(frame, schema, given.get(name))
    wanted = [column.name for column in columns if column.name not in given]
    wanted += filter(None, [schema.identifier, model.report.get("validation", {}).get("group")])
    others = [each for each in frame.columns if each != given.get(name)]
    found = schema.locate(list(dict.fromkeys(wanted)), others, named) | given
    for column in columns:
        if column.vocabulary and is_plain(cells := frame[found[column.name]]):
            take_in(model, column, cells, set(named_missing(options)))
    names = {column.name for column in columns}
    columns = [column for column in model.schema.columns if column.name in names]
    reader = RowReader(model.schema, columns, options, named)
    reader.target = given.get(name)
    values, rows = reader.read_what_opens(frame)
    if isinstance(target, np.ndarray):
        values[name] = target[rows]
    known = np.flatnonzero(values[name] >= 0 if model.n_classes else ~np.isnan(values[name]))
    if not len(known):
        cause = unread_text(reader.unread) if reader.unread else f"None has a value in {name!r}."
        raise TableError(f"There are no rows to add. {cause if len(frame) else ''}".strip())
    if not model.n_classes and np.abs(values[name][known]).max() > LARGEST_TARGET:
        raise TableError(f"The target {name!r} has values beyond ±{LARGEST_TARGET}.")
    return Arrivals(take(values, known), rows[known], frame, found, reader.unread)


def refuse_unread(new: Arrivals) -> Arrivals:
    """Let the rows pass only if all their images could be read."""
    if new.unread:
        raise TableError(unread_text(new.unread))
    return new


def add_rows(model: TableModel, new: Arrivals, groups: pl.Series | None = None) -> None:
    """Give `model`, a copy for changing, the rows that `read_arrivals` read for it."""
    count, changes = len(new.rows), model.report["changes"]
    points = model.points(new.values)
    _add_ids(model, new)
    _add_groups(model, new, groups)
    model.row_numbers = appended(model.row_numbers, model.roster.arrived + new.rows)
    model.roster = model.roster.longer(len(new.frame))
    model.values = {name: _joined(old, new.values[name]) for name, old in model.values.items()}
    if old := vars(model).get("predictor"):
        searcher = with_rows(old.voters.searcher, points, model.n_jobs)
        longer = extended(old, searcher, new.values[model.target.name])
        model.predictor = longer or model.predictor_over(searcher)
    changes["added"] += count
    changes["uncalibrated"] += count
    describe_again(model)
    # A held-out group must not be answered from its new members.
    stale = changes["uncalibrated"] > _STALE * len(model.row_numbers)
    if stale or model.groups is not None:
        recalibrate(model)
    else:
        calibrate_added(model, count)


def _joined(old: Any, new: Any) -> Any:
    if not isinstance(old, Items):
        return appended(old, new)
    previews = None if old.previews is None else pl.concat([old.previews, new.previews])
    cells = pl.concat([old.cells, new.cells.alias(old.cells.name)])
    return Items(cells, stacked([old.features, new.features]), previews)


def _add_ids(model: TableModel, new: Arrivals) -> None:
    if (old := model.ids) is None:
        return
    if not is_plain(cells := new.frame[new.found[old.name]].gather(new.rows)):
        raise TableError(f"Column {cells.name!r} holds {cells.dtype}, not names.")
    ids = as_identifiers(cells).alias(old.name)
    if ids.dtype != old.dtype:
        old, ids = old.cast(pl.String), ids.cast(pl.String)
    repeats = pl.concat([old.filter(old.is_in(ids.implode())), ids.filter(ids.is_duplicated())])
    if len(repeats) and old.n_unique() == len(old):  # if not, an id never named a single row
        raise TableError(
            f"In column {old.name!r}, more than one row would have the id "
            f"{listed(repeats.unique().sort().to_list(), 3)}, so none was added. To replace a "
            "row, remove it first."
        )
    model.ids = pl.concat([old, ids])


def _add_groups(model: TableModel, new: Arrivals, cells: pl.Series | None) -> None:
    if (name := model.report["validation"]["group"]) is not None:
        cells = new.frame[new.found[name]]
    if model.groups is None:
        if cells is not None:
            raise TableError("This model was fitted without groups, so added rows cannot have any.")
        return
    if model.group_keys is None:
        raise TableError("This model's file does not say which group is which. Fit it again.")
    if cells is None:
        raise TableError("This model was fitted with groups, so partial_fit needs groups too.")
    model.group_keys, groups = join_groups(model.group_keys, cells.gather(new.rows))
    model.groups = np.r_[model.groups, groups]
