"""``nearkin predict``."""

import sys
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from nearkin.cli.answers import Answerer, Extras
from nearkin.cli.models import load_model, open_new_rows, tell_unseen
from nearkin.cli.outputs import check_table_output
from nearkin.cli.terminal import tell
from nearkin.features.items import unread_text
from nearkin.features.names import free_names
from nearkin.features.options import ColumnOptions, TableError, counted
from nearkin.features.progress import progress
from nearkin.features.row_reader import RowReader
from nearkin.features.vectors import with_places
from nearkin.files.source import ReadOptions
from nearkin.files.writing import format_for, write_file, write_stream
from nearkin.search.place import Place


def run_predict(
    path: Path,
    data: list[str],
    output: Path | None,
    form: str | None,
    extras: Extras,
    reading: ReadOptions,
    options: ColumnOptions,
    place: Place,
) -> None:
    """Write the table's rows, a batch at a time, with a prediction in front of each."""
    check_table_output(output, *data, path)
    form = form or (format_for(output) if output else "csv")
    model = load_model(path, place)
    schema = model.schema
    with (
        open_new_rows(data, model, reading) as table,
        progress("Predicting", bool(output) or not sys.stdout.isatty()) as advance,
    ):
        reader = RowReader(schema, schema.features, options, table.source.named)
        present = with_places(table.first, schema).columns
        found = schema.locate([c.name for c in schema.features], present, table.source.named)
        numeric = {found.get(c.name, "") for c in schema.columns if c.kind == "number"}
        # Only now, since a large model takes seconds to calibrate.
        answerer = Answerer(model, extras, form in ("jsonl", "parquet"))

        def predictions() -> Iterator[pl.DataFrame]:
            for batch in table.read(advance):
                values, kept = reader.read_what_opens(batch)
                answers = answerer.columns(values)
                if len(kept) < len(batch):  # an image that cannot be read gets an empty answer
                    places = pl.repeat(None, len(batch), dtype=pl.Int64, eager=True)
                    answers = answers.select(
                        pl.all().gather(places.scatter(kept, range(len(kept))))
                    )
                yield answers.hstack(batch.rename(free_names(batch.columns, answers.columns)))

        if output:
            write_file(predictions(), output, form, numeric)
        else:
            write_stream(predictions(), sys.stdout.buffer, form, numeric)
    if reader.unread and not answerer.rows:
        raise TableError(unread_text(reader.unread))
    tell_unseen(reader)
    answerer.tell_totals()
    if output:
        tell(f"Wrote {counted(answerer.rows, 'prediction')} to {output}.")
