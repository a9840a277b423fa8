"""Typed columns to the matrix in which distances are measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.features.codings import CategoryCoding, NumberCoding, StepCoding
from nearkin.features.columns import Column, Values, in_threads
from nearkin.features.date_coding import DateCoding
from nearkin.features.items import Items
from nearkin.features.term_coding import TermCoding
from nearkin.features.vector_coding import VectorCoding

Coding = NumberCoding | CategoryCoding | VectorCoding | TermCoding | StepCoding
_BLOCK_ROWS = 16_384  # a block of the matrix stays in cache while its columns are written


@dataclass(frozen=True)
class Encoder:
    """The coding of each feature column, by name, in the order of the matrix.

    Texts' terms take no room in that matrix, and come as sparse rows beside it.
    """

    codings: dict[str, Coding]

    @classmethod
    def fit(cls, columns: Sequence[Column], values: Values) -> "Encoder":
        """Learn the codings from the training rows."""

        def fit_one(column: Column) -> Coding:
            seen = values[column.name]
            if isinstance(seen, Items):
                return TermCoding.fit(seen) if seen.is_sparse else VectorCoding.fit(seen)
            if column.vocabulary:
                return CategoryCoding.fit(seen, len(column.vocabulary.spellings))
            return (DateCoding if column.kind == "date" else NumberCoding).fit(seen)

        codings = in_threads(fit_one, columns, len(values[columns[0].name]))
        return cls({column.name: coding for column, coding in zip(columns, codings, strict=True)})

    @property
    def spans(self) -> dict[str, slice]:
        """The matrix columns that belong to each original column."""
        ends = np.cumsum([coding.width for coding in self.codings.values()]).tolist()
        return {
            name: slice(start, end)
            for name, start, end in zip(self.codings, [0, *ends], ends, strict=False)
        }

    @property
    def width(self) -> int:
        """The number of matrix columns."""
        return sum(coding.width for coding in self.codings.values())

    def transform(self, values: Values) -> np.ndarray:
        """Return the float32 matrix."""
        spans = self.spans
        n_rows = len(values[next(iter(spans))])
        matrix = np.empty((n_rows, self.width), np.float32)

        def write(start: int) -> None:
            block = slice(start, start + _BLOCK_ROWS)
            for name, coding in self.codings.items():
                if not isinstance(coding, TermCoding):
                    coding.write(values[name][block], matrix[block, spans[name]])

        in_threads(write, range(0, n_rows, _BLOCK_ROWS), n_rows)
        return matrix

    def parts(self, values: Values) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Give each original column's name, its matrix columns, and what they hold."""
        matrix = self.transform(values)
        return ((name, np.r_[span], matrix[:, span]) for name, span in self.spans.items())

    @property
    def texts(self) -> dict[str, TermCoding]:
        """The codings of the texts whose terms have any say."""
        return {n: c for n, c in self.codings.items() if isinstance(c, TermCoding) and c.length}

    def terms(self, values: Values) -> dict[str, Any]:
        """Return the sparse rows of each of `texts`."""
        return {name: coding.rows(values[name]) for name, coding in self.texts.items()}

    @property
    def vectors(self) -> "Encoder":
        """The part for dense features, which a learned metric leaves alone."""
        return Encoder({n: c for n, c in self.codings.items() if isinstance(c, VectorCoding)})

    @property
    def others(self) -> "Encoder":
        """All but `vectors`."""
        return Encoder({n: c for n, c in self.codings.items() if not isinstance(c, VectorCoding)})

    @property
    def extracted(self) -> dict[str, Any]:
        """The codings of `texts` and `vectors`."""
        return {**self.texts, **self.vectors.codings}

    def supervised(self, values: Values, targets: np.ndarray) -> "Encoder":
        """Stress what tells of the targets in the features of texts and images, and in dates."""
        classes = as_classes(targets) if self.extracted else targets
        learned = {n: coding.learned(values[n], classes) for n, coding in self.extracted.items()}
        for name, coding in self.codings.items():
            if isinstance(coding, DateCoding):
                learned[name] = coding.learned(values[name], targets)
        return Encoder(self.codings | learned)

    def stretched(self, factor: float) -> "Encoder":
        """Give every text and image more say, or less."""
        return Encoder(self.codings | {n: c.stretched(factor) for n, c in self.extracted.items()})


def as_classes(targets: np.ndarray) -> np.ndarray:
    """Give class codes as they are, and numbers by which eighth they fall in."""
    if targets.dtype.kind != "f":
        return targets
    return np.searchsorted(np.quantile(targets, np.arange(1, 8) / 8), targets)


def beside(matrix: np.ndarray, terms: Sequence[Any]) -> Any:
    """Put texts' sparse rows after a matrix's columns, if there are any."""
    if not terms:
        return matrix
    from scipy.sparse import csr_array, hstack  # slow to import

    return hstack([csr_array(matrix, dtype=np.float64), *terms], "csr")
