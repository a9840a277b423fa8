"""An encoder as part of a model file."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from nearkin.features.codings import CategoryCoding, NumberCoding, RankCoding, StepCoding
from nearkin.features.columns import Column
from nearkin.features.date_coding import DateCoding
from nearkin.features.encoder import Coding, Encoder
from nearkin.features.term_coding import TermCoding
from nearkin.features.vector_coding import VectorCoding
from nearkin.model.blocks import MODEST, Blocks
from nearkin.model.container import Arrays
from nearkin.model.forms import require


def pack_encoder(encoder: Encoder, prefix: str) -> tuple[list[dict[str, Any]], Arrays]:
    """Return each coding's plain fields, and the arrays of them all."""
    stored, arrays = [], {}
    for number, (name, coding) in enumerate(encoder.codings.items()):
        stored.append(plain := {"column": name})
        for field in fields(coding):
            if isinstance(value := getattr(coding, field.name), np.ndarray):
                arrays[f"{prefix}{field.name}.{number}"] = value
            else:
                plain[field.name] = value
    return stored, arrays


def unpack_codings(
    stored: list[dict[str, Any]], blocks: Blocks, columns: Mapping[str, Column]
) -> dict[str, Coding]:
    """Read what `pack_encoder` gave, for the `columns` by name."""
    codings = {}
    for number, given in enumerate(map(dict, stored)):
        column = columns[given.pop("column")]
        codings[column.name] = _coding(column, given, blocks, number)
    return codings


def _coding(column: Column, given: dict[str, Any], blocks: Blocks, number: int) -> Coding:
    fault = f"its coding of {column.name!r} does not suit that column"
    if column.vocabulary and "ranks" in given:
        require(len(given["ranks"]) == len(column.vocabulary.spellings), fault)
        return RankCoding(**given)
    if column.vocabulary:
        coding, count = CategoryCoding(**given), len(column.vocabulary.spellings)
        highest = max(filter(None, coding.ranked), default=-1)
        require(coding.ranked and highest < count == coding.n_categories, fault)
        return coding
    if not column.extractor:
        return (DateCoding if "cycles" in given else NumberCoding if given else StepCoding)(**given)
    if column.extractor["name"] != "terms":
        axes = blocks.read(f"axes.{number}", np.float32, (None, None), MODEST)
        require(len(axes), fault)
        return VectorCoding(axes=axes, **given)
    terms = blocks.read(f"terms.{number}", np.int32, (None,), (0, np.inf))
    require(column.kind == "text" and (terms[1:] > terms[:-1]).all(), fault)
    weights = blocks.read(f"weights.{number}", np.float32, (len(terms) + 1,), (1e-30, 1e30))
    return TermCoding(terms, weights, **given)
