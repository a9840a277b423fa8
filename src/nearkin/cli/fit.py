"""``nearkin fit``."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from nearkin.cli.errors import UsageError
from nearkin.cli.outputs import check_model_output, check_report
from nearkin.cli.report import describe_table_model, show_table_model
from nearkin.cli.terminal import print_json, tell
from nearkin.features.inference import check_width
from nearkin.features.names import find_column
from nearkin.features.options import ColumnOptions, TableError, listed
from nearkin.features.progress import progress
from nearkin.features.vectors import spread_vectors, vector_widths
from nearkin.files.folders import CLASS, FILE, are_images, list_images
from nearkin.files.reading import check_cells, open_table
from nearkin.files.source import ReadOptions
from nearkin.model.container import write_model
from nearkin.model.table_file import pack_table
from nearkin.report.misspellings import misspelling_notes

if TYPE_CHECKING:
    from nearkin.model.table import TableModel

_COLUMNS = ("group", "id_column")  # the settings that name one


def run_fit(
    data: str,
    target: str | None,
    output: Path | None,
    report: Path | None,
    reading: ReadOptions,
    options: ColumnOptions,
    settings: dict[str, Any],
    fixed: dict[str, Any],
    as_json: bool,
) -> None:
    """Fit, save and report. `settings` are passed on to `fit_table`, and `fixed` to `Choices`."""
    check_model_output(output, data)
    check_report(report, output, data)
    frame, model = fit_file(data, target, reading, options, settings, fixed)
    manifest, arrays = pack_table(model)
    if output:
        write_model(output, manifest, arrays)
    if report:
        from nearkin.report.findings import find
        from nearkin.report.page import write_training_page

        with progress("Drawing"):
            write_training_page(report, data, find(model, frame, options))
    (print_json if as_json else show_table_model)(describe_table_model(manifest))
    tell(f"Saved the model to {output}." if output else "Pass -o FILE to save the model.")
    if report:
        tell(f"Wrote the report to {report}.")


def fit_file(
    data: str,
    target: str | None,
    reading: ReadOptions,
    options: ColumnOptions,
    settings: dict[str, Any],
    fixed: dict[str, Any],
) -> tuple[pl.DataFrame, "TableModel"]:
    """Give a table as it was typed, and its model. The parameters are those of `run_fit`."""
    if are_images([data]):
        if target is not None and target.lower() != CLASS:
            raise UsageError("The folders' names are the classes, so leave --target out.")
        chosen = options.drop, options.keep, options.types, settings["group"], settings["id_column"]
        if any(chosen) or reading != ReadOptions():
            raise UsageError(
                "A folder of images has no columns, so leave out --drop, --keep, --type, --group, "
                "--id and the options for reading a table."
            )
        (frame, notes), target, named = list_images([data], True), CLASS, True
        labels = frame[CLASS].drop_nulls().unique().to_list()
        options = replace(options, keep=[FILE], types={FILE: "image"}, not_missing=labels)
        settings = settings | {"task": settings["task"] or "classification", "id_column": FILE}
    elif target is None:
        raise UsageError(f"Name the column to predict with --target.{_columns_of(data, reading)}")
    else:
        with (
            progress("Reading") as advance,
            open_table(data, replace(reading, expected=[target])) as table,
        ):
            frame = table.whole(advance)
        notes, named = table.source.notes, table.source.named
        if widths := vector_widths(frame):
            target, options, settings = _by_name(frame.columns, target, options, settings)
            spoken_for = {target, *options.drop, *options.types, *map(settings.get, _COLUMNS)}
            widths = {name: width for name, width in widths.items() if name not in spoken_for}
            check_width(width := frame.width - len(widths) + sum(widths.values()))
            check_cells(width * len(frame))
            frame = spread_vectors(frame, widths)
            options = replace(options, keep=[name for name in options.keep if name not in widths])
            notes += [f"Read {name!r} as {n:,} columns of numbers." for name, n in widths.items()]
        if fixed.get("metric") == "dtw":
            params = {"channels": table.source.channels} | fixed["metric_params"]
            fixed = fixed | {"metric_params": params}
    for note in notes:
        tell(note, "Note")

    from nearkin.model.choices import Choices  # a mistake above need not wait for Numba
    from nearkin.model.table_fit import fit_table

    with progress("Fitting") as advance:
        settings = settings | {"named": named, "choices": Choices(**fixed)}
        model = fit_table(frame, target, options=options, progress=advance, **settings)
    for note in misspelling_notes(model):
        tell(note, "Note")
    return frame, model


def _columns_of(data: str, reading: ReadOptions) -> str:
    """List a file's columns, if it opens. One that is missing may be a mistyped folder."""
    if data == "-" or not Path(data).stat().st_size:  # a pipe may never end
        return ""
    with suppress(TableError), open_table(data, replace(reading, totals="keep")) as table:
        for note in table.source.notes:
            tell(note, "Note")
        return f" The columns are {listed(table.columns, 30)}."
    return ""


def _by_name(
    columns: list[str], target: str, options: ColumnOptions, settings: dict[str, Any]
) -> tuple[str, ColumnOptions, dict[str, Any]]:
    """Give each column that the user chose its exact name, before the columns' numbers change."""
    find = partial(find_column, present=columns)
    drop, keep = [*map(find, options.drop)], [*map(find, options.keep)]
    types = {find(name): kind for name, kind in options.types.items()}
    chosen = {key: find(settings[key]) for key in _COLUMNS if settings[key] is not None}
    return find(target), replace(options, drop=drop, keep=keep, types=types), settings | chosen
