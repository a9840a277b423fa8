"""The commands and their options."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer
from typer import Option

from nearkin import __version__
from nearkin.cli import arguments as a
from nearkin.cli.connection import connected
from nearkin.cli.errors import explained
from nearkin.cli.option_groups import cell_options, column_options, file_options, with_groups

if TYPE_CHECKING:
    from nearkin.features.options import ColumnOptions
    from nearkin.files.source import ReadOptions

app = typer.Typer(
    help="Predict a column of a table from its most similar rows.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"nearkin {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        Option(
            "--version",
            metavar=" ",
            help="Print the version.",
            callback=_print_version,
            is_eager=True,
        ),
    ] = False,
) -> None:
    pass


@app.command()
@with_groups(options=column_options, reading=file_options)
def fit(
    data: a.Data,
    target: a.Target = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = None,
    task: a.Task = None,
    k: Annotated[
        int | None,
        Option(
            "--k",
            "-k",
            min=1,
            metavar="N",
            help="The number of neighbours. Tuned if not given.",
        ),
    ] = None,
    metric: Annotated[
        Literal["euclidean", "manhattan", "cosine", "dtw"] | None,
        Option(
            metavar="NAME",
            help="euclidean, manhattan, cosine, or dtw for time series. Tuned if not given.",
        ),
    ] = None,
    window: a.Window = None,
    channels: a.Channels = None,
    weights: Annotated[
        a.Kernel | None,
        Option(metavar="NAME", help=f"One of {', '.join(get_args(a.Kernel))}. Tuned if not given."),
    ] = None,
    plain: Annotated[
        bool,
        Option("--plain", metavar=" ", help="Do not learn a metric: every column has a like say."),
    ] = False,
    recall: Annotated[
        float | None,
        Option(
            metavar="RATE",
            parser=a.share,
            help="Search faster, finding only this share of the true neighbours.",
        ),
    ] = None,
    large: Annotated[
        bool,
        Option(
            "--large",
            metavar=" ",
            help="Fit a Parquet or .npy file of numbers in batches, unscaled and untuned.",
        ),
    ] = False,
    device: a.Device = None,
    group: a.Group = None,
    id_column: a.Id = None,
    report: a.Report = None,
    as_json: a.Json = False,
    *,
    options: "ColumnOptions",
    reading: "ReadOptions",
) -> None:
    """Fit a model to a table, and show how well it predicts rows that it has not seen."""
    if large:
        from nearkin.cli.fit_large import run_fit_large as run_fit
    else:
        from nearkin.cli.fit import run_fit

    settings = {"task": task, "group": group, "id_column": id_column}
    fixed = {"n_neighbors": k, "metric": metric, "weights": weights, "learn_metric": not plain}
    series = a.series_params(metric, window=window, channels=channels)
    search = {"metric_params": series, "recall": recall, "device": device}
    run_fit(data, target, output, report, reading, options, settings, fixed | search, as_json)


@app.command()
@with_groups(options=cell_options, reading=file_options)
def predict(
    model: a.Model,
    data: Annotated[
        list[str],
        typer.Argument(metavar="DATA...", help="A table as for fit, or image files and folders."),
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A .csv, .tsv, .jsonl, .parquet or .xlsx file to write.",
        ),
    ] = None,
    form: a.Format = None,
    as_json: Annotated[
        bool, Option("--json", metavar=" ", help="The same as --format jsonl.")
    ] = False,
    min_agree: Annotated[
        str | None,
        a.sure(metavar="N", help="Answer only where all, or this many, of the neighbours agree."),
    ] = None,
    max_error: Annotated[
        float | None,
        a.sure(
            metavar="RATE",
            parser=a.share,
            help="Answer only so often that, with 95% confidence, the error stays under this.",
        ),
    ] = None,
    confidence: Annotated[
        float | None,
        a.sure(
            metavar="RATE",
            parser=a.share,
            help="Add a set of classes, or a range, that holds the truth at this rate.",
        ),
    ] = None,
    neighbors: Annotated[
        int | None,
        a.sure(
            metavar="N",
            min=1,
            max=100,
            help="Add the N nearest training rows. --min-agree counts these.",
        ),
    ] = None,
    device: a.Device = None,
    scheduler: a.Scheduler = None,
    *,
    options: "ColumnOptions",
    reading: "ReadOptions",
) -> None:
    """Write each row of a table with its prediction, by default as CSV on standard output."""
    from nearkin.cli.answers import Extras
    from nearkin.cli.predict import run_predict

    extras = Extras(a.agreement(min_agree), max_error, confidence, neighbors)
    output = None if output == Path("-") else output
    form = "jsonl" if as_json else form
    with connected(scheduler, device) as place:
        run_predict(model, data, output, form, extras, reading, options, place)


@app.command()
@with_groups(options=cell_options, reading=file_options)
def evaluate(
    model: a.Model,
    data: a.Data,
    target: Annotated[
        str | None,
        Option(
            "--target", "-t", metavar="COL", help="The column of true values, if not the model's."
        ),
    ] = None,
    report: a.Report = None,
    as_json: a.Json = False,
    device: a.Device = None,
    scheduler: a.Scheduler = None,
    *,
    options: "ColumnOptions",
    reading: "ReadOptions",
) -> None:
    """Score a model on a table whose true values are known."""
    from nearkin.cli.evaluate import run_evaluate

    with connected(scheduler, device) as place:
        run_evaluate(model, data, target, report, reading, options, as_json, place)


@app.command()
@with_groups(options=cell_options, reading=file_options)
def explain(
    model: a.Model,
    data: a.Data,
    row: Annotated[
        int,
        Option("--row", "-r", min=1, metavar="N", help="The row: 1 is the first under the header."),
    ] = 1,
    neighbors: Annotated[int, Option(min=1, metavar="N", help="The most neighbours to list.")] = 8,
    as_json: a.Json = False,
    *,
    options: "ColumnOptions",
    reading: "ReadOptions",
) -> None:
    """Show the training rows behind one row's prediction, and how they differ from it."""
    from nearkin.cli.explain import run_explain

    run_explain(model, data, row, neighbors, reading, options, as_json)


@app.command()
@with_groups(options=cell_options, reading=file_options)
def add(
    model: a.Model,
    data: a.Data,
    target: Annotated[
        str | None,
        Option("--target", "-t", metavar="COL", help="The targets' column, if not the model's."),
    ] = None,
    as_json: a.Json = False,
    *,
    options: "ColumnOptions",
    reading: "ReadOptions",
) -> None:
    """Add a table's rows to a model file, under the metric and settings that it has."""
    from nearkin.cli.change import run_add

    run_add(model, data, target, reading, options, as_json)


@app.command()
def remove(
    model: a.Model,
    ids: Annotated[
        list[str],
        Option(
            "--id",
            metavar="ID",
            help="A row's cell in the id column, or if there is none its number, from 1.",
        ),
    ],
    more: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="Further ids.", show_default=False)
    ] = None,
    as_json: a.Json = False,
) -> None:
    """Delete rows from a model file, with whatever only they held."""
    with explained():
        from nearkin.cli.change import run_remove

        run_remove(model, [*ids, *(more or ())], as_json)


@app.command()
@with_groups(options=cell_options, reading=file_options)
def reduce(
    model: a.Model,
    output: Annotated[
        Path, Option("--output", "-o", metavar="SMALL", help="Where to save the small model.")
    ],
    test: Annotated[
        str | None,
        Option(metavar="DATA", help="Compare the two models on this table, and not on a split."),
    ] = None,
    target: Annotated[
        str | None,
        Option(
            "--target",
            "-t",
            metavar="COL",
            help="The test's true values, if not the model's target.",
        ),
    ] = None,
    edit: Annotated[
        Literal["wilson", "repeated", "all_knn", "tomek", "none"],
        Option(metavar="NAME", help="wilson, repeated, all_knn, tomek or none."),
    ] = "wilson",
    condense: Annotated[
        Literal["fcnn", "hart", "gates", "none"],
        Option(metavar="NAME", help="fcnn, hart, gates or none."),
    ] = "fcnn",
    as_json: a.Json = False,
    *,
    options: "ColumnOptions",
    reading: "ReadOptions",
) -> None:
    """Shrink a model to the rows that it needs, and show what that costs and saves."""
    if edit == condense == "none":
        raise typer.BadParameter("with --edit none too, no row would go.", param_hint="--condense")
    from nearkin.analysis.reducing import Methods
    from nearkin.cli.reduce import run_reduce

    methods = Methods(*(None if name == "none" else name for name in (edit, condense)))
    run_reduce(model, output, test, target, methods, reading, options, as_json)


@app.command()
@with_groups(options=column_options, reading=file_options)
def audit(
    data: a.Data,
    target: a.Target = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="Save the suspect rows as .csv, .tsv, .jsonl, .parquet or .xlsx.",
        ),
    ] = None,
    form: a.Format = None,
    report: a.Report = None,
    shapley: Annotated[
        bool,
        Option(
            "--shapley", metavar=" ", help="Also rate how much each row helps or harms the vote."
        ),
    ] = False,
    task: a.Task = None,
    group: a.Group = None,
    id_column: a.Id = None,
    as_json: a.Json = False,
    *,
    options: "ColumnOptions",
    reading: "ReadOptions",
) -> None:
    """Find how good any model of a table could be, and which rows look wrong."""
    from nearkin.cli.audit import run_audit

    settings = {"task": task, "group": group, "id_column": id_column}
    run_audit(data, target, output, form, report, reading, options, settings, shapley, as_json)


@app.command()
def info(model: a.Model, as_json: a.Json = False) -> None:
    """Show what a model file holds."""
    with explained():
        from nearkin.cli.info import run_info

        run_info(model, as_json)
