"""Rare categories and classes that are one slip of the finger away from a common one."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from nearkin.features.cells import fold

if TYPE_CHECKING:
    from nearkin.model.table import TableModel

_RARER = 10  # the right spelling is at least this many times as common
_MOST_CATEGORIES = 1000  # among more, some are alike by chance
_LONGEST, _SHOWN = 60, 3
# In a shorter word or a code, one letter makes another name.
_WORD = re.compile(r"\b[^\W\d_]{4,}\b")


def misspelling_notes(model: "TableModel") -> list[str]:
    """Give a sentence for each column of categories, the target included, that has some."""
    notes = []
    for column in [model.target, *model.schema.features]:
        spellings = column.vocabulary.spellings if column.vocabulary else ()
        if not 1 < len(spellings) <= _MOST_CATEGORIES:
            continue
        codes = np.asarray(model.values[column.name])
        counts = np.bincount(codes[codes >= 0], minlength=len(spellings))
        if pairs := misspellings(spellings, counts.tolist()):
            shown = ", ".join(f"{rare!r} may be {usual!r}" for rare, usual in pairs[:_SHOWN])
            shown += f", and {len(pairs) - _SHOWN:,} more alike" * (len(pairs) > _SHOWN)
            notes.append(
                f"In column {column.name!r}, {shown}. The model keeps them apart, so correct "
                "any that are typing mistakes."
            )
    return notes


def misspellings(spellings: Sequence[str], counts: Sequence[int]) -> list[tuple[str, str]]:
    """Pair each rare spelling with a common one that has a letter more or less, or two swapped.

    One changed letter is not enough: it too often makes another word, as in Iran and Iraq.
    """
    rows = {text: n for text, n in zip(spellings, counts, strict=True) if len(text) <= _LONGEST}
    by_key = {fold(text): text for text in rows}
    pairs = set()
    for text in rows:
        for other in filter(None, map(by_key.get, _slips(fold(text)))):
            rare, usual = sorted([text, other], key=rows.__getitem__)
            if 0 < _RARER * rows[rare] <= rows[usual]:
                pairs.add((rare, usual))
    return sorted(pairs, key=lambda pair: (-rows[pair[0]], pair))


def _slips(text: str) -> Iterator[str]:
    for word in _WORD.finditer(text):
        for at in range(word.start() + 1, word.end()):  # a first letter is seldom mistyped
            yield text[:at] + text[at + 1 :]
            if at + 1 < word.end():
                yield text[:at] + text[at + 1] + text[at] + text[at + 2 :]
