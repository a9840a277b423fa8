"""Giving each column of texts or images its extractor."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from nearkin.features.cells import MISSING, as_text
from nearkin.features.columns import Column
from nearkin.features.extractors import Extractor, extractor_for
from nearkin.features.items import Items
from nearkin.features.options import Remedy, TableError

_USUAL = {
    "text": ("terms", "words and runs of letters, as TF-IDF"),
    "image": ("gradients", "the directions of edges, and broad colours"),
}
KINDS = tuple(_USUAL)


def extractors_for(
    columns: Sequence[Column], encoder: str | None
) -> dict[str, tuple[Column, Extractor]]:
    """Choose for training columns, and record the choice in each. `encoder` serves its own kind."""
    pretrained = extractor_for({"name": "pretrained", "source": str(encoder)}) if encoder else None
    if pretrained and not any(column.kind == pretrained.kind for column in columns):
        problem = f"The encoder {encoder!r} reads {pretrained.kind}s"
        if any(column.kind == "image" for column in columns):  # a folder has no other to name
            raise TableError(f"{problem}, but only images were found. Name an encoder of those.")
        raise TableError(
            f"{problem}, and no column was read as those.",
            Remedy("type", f"COL={pretrained.kind}", "to name one"),
        )
    chosen = {}
    for column in (column for column in columns if column.kind in KINDS):
        if pretrained and column.kind == pretrained.kind:
            extractor, revision = pretrained, pretrained.spec["revision"]
            note = f"embedded by {pretrained.spec['source']}"
            note += f" at {revision[:8]}" if revision else ""
        else:
            name, note = _USUAL[column.kind]
            extractor = extractor_for({"name": name})
        note = "; ".join(filter(None, [note, column.note]))
        chosen[column.name] = replace(column, note=note, extractor=extractor.spec), extractor
    return chosen


def extractors_again(columns: Sequence[Column], encoder: str | None) -> dict[str, Extractor]:
    """Make the extractors that fitted columns recorded. `encoder` says where theirs now is."""
    specs = {column.name: column.extractor for column in columns if column.extractor}
    pretrained = {name: spec for name, spec in specs.items() if spec["name"] == "pretrained"}
    if encoder and not pretrained:
        raise TableError(f"This model was fitted without an encoder, so it cannot use {encoder!r}.")
    for name, spec in pretrained.items():
        if encoder and str(encoder) != spec["source"]:
            specs[name] = spec | {"source": str(encoder), "revision": None}
    return {name: extractor_for(spec) for name, spec in specs.items()}


def extract(
    extractor: Extractor, column: Column, cells: pl.Series, missing: Collection[str] = ()
) -> Items:
    """Give the features of a column of texts or image files."""
    text, gaps = as_text(cells).alias(column.name), [*MISSING, *missing, *column.missing]
    blank = text.str.strip_chars().str.to_lowercase().is_in(gaps)
    return extractor.extract(text.set(blank.fill_null(False), None))
