"""Gathering the spellings in a column into categories, and looking cells up among them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from nearkin.features.cells import (
    MISSING,
    as_text,
    factorize,
    fold,
    na_is_a_code,
    named_missing,
    tidy,
)
from nearkin.features.options import ColumnOptions

# Codes below zero, so that they index two extra rows at the end of a table of categories.
MISSING_CODE, UNSEEN_CODE = -1, -2


@dataclass(frozen=True)
class Vocabulary:
    """The categories of one column.

    Attributes
    ----------
    spellings : sequence of str
        Each category as it was most often typed. A category's code is its position here.
    match_case : bool
        Whether letter case tells categories apart.
    labels : bool
        Whether these are class labels, in which every digit and full stop counts. Among
        features 020 is 20, because spreadsheets drop the zero.
    """

    spellings: Sequence[str]
    match_case: bool = False
    labels: bool = False

    def key(self, text: str) -> str:
        """Return what all spellings of a category have in common."""
        text = tidy(text) if self.match_case else fold(text)
        if whole := re.fullmatch(r"(-?[0-9]+)(?:\.0+)?", text):
            return whole[1] if self.labels else whole[1].lstrip("0") or "0"
        if moment := re.fullmatch(r"(.*:[0-9]{2}:[0-9]{2}\.[0-9]*?)0*", text):  # in any unit
            return moment[1].rstrip(".")
        return text if self.labels else text.rstrip(".") or text

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {self.key(text): code for code, text in enumerate(self.spellings)}

    @cached_property
    def _as_typed(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.spellings)}

    def look_up(self, cells: pl.Series, missing: Collection[str] = ()) -> np.ndarray:
        """Return each cell's code, `MISSING_CODE` or `UNSEEN_CODE`."""
        distinct, which = factorize(as_text(cells))
        return self.codes_of(distinct.to_list(), missing)[which]

    def including(self, cells: pl.Series, missing: Collection[str]) -> "Vocabulary":
        """Add the categories of `cells` that are new. With none, this is the same object."""
        unseen = cells.filter(self.look_up(cells, missing) == UNSEEN_CODE)
        if unseen.is_empty():
            return self
        options = ColumnOptions(match_case=self.match_case)
        spellings = [*self.spellings, *gather_categories(unseen, options, self.labels)[0].spellings]
        return replace(self, spellings=sorted(spellings, key=lambda s: _numbers_first(self.key(s))))

    def codes_of(self, texts: Sequence[str], missing: Collection[str]) -> np.ndarray:
        """Return the code of each text. `missing` has further spellings of a missing value."""

        def code(text: str) -> int:
            if text in self._as_typed:  # an estimator's classes may differ by a space alone
                return self._as_typed[text]
            if (known := self._codes.get(self.key(text))) is not None:
                return known
            return MISSING_CODE if fold(text) in MISSING or fold(text) in missing else UNSEEN_CODE

        return np.array([code(text) for text in texts], np.int32)


def gather_categories(
    cells: pl.Series, options: ColumnOptions, labels: bool = False
) -> tuple[Vocabulary, np.ndarray, list[str]]:
    """Return a column's vocabulary, each cell's code, and remarks on the choices made."""
    distinct, which = factorize(as_text(cells))
    texts, counts = distinct.to_list(), np.bincount(which, minlength=len(distinct)).tolist()
    named = set(named_missing(options))
    missing = (MISSING | named) - {fold(text) for text in options.not_missing} | {""}
    remarks = []
    if "na" in missing - named and na_is_a_code(texts):
        missing -= {"na"}
        remarks.append("'NA' is read as a code like the others")

    key = Vocabulary((), options.match_case, labels).key
    spellings: dict[str, str] = {}
    merged = []
    for _, text in sorted(zip((-count for count in counts), map(str.strip, texts), strict=True)):
        if fold(text) not in missing and (usual := spellings.setdefault(key(text), text)) != text:
            merged.append(f"{text[:40]!r} is read as {usual[:40]!r}")
    if merged:
        remarks.append(merged[0] + (f", and {len(merged) - 1:,} more alike" if merged[1:] else ""))

    ordered = [spellings[each] for each in sorted(spellings, key=_numbers_first)]
    vocabulary = Vocabulary(ordered, options.match_case, labels)
    return vocabulary, vocabulary.codes_of(texts, missing)[which], remarks


def _numbers_first(key: str) -> tuple[float, str]:
    return float(key) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", key) else np.inf, key
