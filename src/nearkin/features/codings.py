"""The matrix columns that stand for one typed column.

Two rows picked at random differ by about sqrt(2) in a scaled number, and so do two different
categories, so every column has a like say. Only arithmetic that IEEE 754 rounds exactly is used,
so a model gives the same matrix on every processor.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt, ulp

import numpy as np

from nearkin.features.categories import MISSING_CODE
from nearkin.features.columns import Column
from nearkin.features.hashing import scramble

_BEND, _TAIL = 3.0, 5.0  # beyond 3 spreads from the centre, values approach 3 + 5 and stop
_OWN_COLUMNS = _SHARED_COLUMNS = 24
_LARGEST = sys.float_info.max


def _usable(spread: float) -> float:
    """Keep a spread from vanishing or overflowing at the ends of float64's range."""
    return min(max(spread, ulp(0)), _LARGEST)


@dataclass(frozen=True)
class NumberCoding:
    """A number, date or boolean: centred and scaled, with a flag if training had gaps."""

    centre: float
    spread: float
    flags_missing: bool

    @classmethod
    def fit(cls, values: np.ndarray) -> "NumberCoding":
        """Find a centre and a spread that a fifth of wild values cannot move far."""
        ordered = np.sort(values)  # puts NaN last, and makes the sums independent of row order
        ordered = ordered[: np.searchsorted(ordered, np.nan)]
        gaps = len(ordered) < len(values)
        if not len(ordered):
            return cls(0.0, 1.0, gaps)
        low, centre, high = map(float, ordered[[0, len(ordered) // 2, -1]])
        if low == high:
            return cls(low, 1.0, gaps)
        if ordered[np.searchsorted(ordered, low, "right")] == high:  # two values: two categories
            return cls(low / 2 + high / 2, _usable((high / 2 - low / 2) * sqrt(2)), gaps)
        with np.errstate(over="ignore"):
            offsets = np.clip(ordered - centre, -_LARGEST, _LARGEST)
            sizes = np.abs(offsets[offsets != 0])
            rank = int(0.8 * (len(sizes) - 1))
            reach = np.partition(sizes, rank)[rank]
            spread = reach * np.clip(offsets / reach, -3, 3).std()
        return cls(centre, _usable(float(spread)), gaps)

    @property
    def width(self) -> int:
        """The number of matrix columns."""
        return 1 + self.flags_missing

    def names(self, column: Column) -> list[str]:
        """Return a name for each matrix column."""
        return [column.name, f"{column.name} is missing"][: self.width]

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, rows by `width`. A missing value sits at the centre."""
        with np.errstate(over="ignore"):
            scaled = (values - self.centre) / self.spread
        far = np.flatnonzero(np.abs(scaled) > _BEND)
        excess = np.abs(scaled[far]) - _BEND
        scaled[far] = np.copysign(_BEND + _TAIL / (1 + _TAIL / excess), scaled[far])
        missing = np.isnan(scaled)
        scaled[missing] = 0
        out[:, 0] = scaled
        if self.flags_missing:
            out[:, 1] = missing


@dataclass(frozen=True)
class RankCoding(NumberCoding):
    """A category with a declared order: each code's place in it, coded as a number."""

    ranks: Sequence[int]

    @classmethod
    def of(cls, order: np.ndarray, codes: np.ndarray, n_categories: int) -> "RankCoding":
        """Fit to the training rows. `order` has the declared categories' codes, least first."""
        ranks = np.zeros(n_categories, np.intp)
        ranks[order[order >= 0]] = np.flatnonzero(order >= 0)
        scaled = NumberCoding.fit(_ranks_of(codes, ranks))
        return cls(scaled.centre, scaled.spread, scaled.flags_missing, ranks.tolist())

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, rows by `width`. A category that training never met counts as missing."""
        super().write(_ranks_of(values, self.ranks), out)


def _ranks_of(codes: np.ndarray, ranks: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.r_[ranks, np.nan, np.nan][codes]


@dataclass(frozen=True)
class CategoryCoding:
    """A category: a point for each one met in training, and the origin for any other.

    Attributes
    ----------
    n_categories : int
        The size of the column's vocabulary.
    ranked : sequence of int
        The codes met in training, commonest first. `MISSING_CODE` counts as a category. None
        keeps the place of one whose rows have all been removed.
    """

    n_categories: int
    ranked: Sequence[int | None]

    @classmethod
    def fit(cls, codes: np.ndarray, n_categories: int) -> "CategoryCoding":
        """Rank the categories of the training rows."""
        counts = np.bincount(codes - MISSING_CODE)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return cls(n_categories, (order + MISSING_CODE).tolist())

    @cached_property
    def _points(self) -> np.ndarray:
        count = len(self.ranked)
        if count == 2:
            points = np.array([[-sqrt(0.5)], [sqrt(0.5)]])
        elif count <= _OWN_COLUMNS + _SHARED_COLUMNS:
            points = np.eye(count)
        else:
            # Rare categories share columns: patterns of signs lie about sqrt(2) apart too.
            points = np.zeros((count, _OWN_COLUMNS + _SHARED_COLUMNS), np.float32)
            points[:_OWN_COLUMNS, :_OWN_COLUMNS] = np.eye(_OWN_COLUMNS)
            patterns = scramble(np.arange(_OWN_COLUMNS, count, dtype=np.uint64))
            bits = patterns[:, None] >> np.arange(_SHARED_COLUMNS, dtype=np.uint64) & 1
            points[_OWN_COLUMNS:, _OWN_COLUMNS:] = (2.0 * bits - 1) / sqrt(_SHARED_COLUMNS)
        by_code = np.zeros((self.n_categories + 2, points.shape[1]), np.float32)
        ranks = {code: rank for rank, code in enumerate(self.ranked) if code is not None}
        by_code[list(ranks)] = points[list(ranks.values())]
        return by_code

    @property
    def width(self) -> int:
        """The number of matrix columns."""
        return self._points.shape[1]

    def names(self, column: Column) -> list[str]:
        """Return a name for each matrix column."""
        assert column.vocabulary
        spellings = [f"{column.name}={text}" for text in column.vocabulary.spellings]
        spellings.append(f"{column.name} is missing")
        gone = f"{column.name} is a removed category"
        names = [gone if c is None else spellings[c] for c in self.ranked[: self.width + 1]]
        if len(self.ranked) == 2:
            return names[1:]
        if len(self.ranked) == self.width:
            return names
        return names[:_OWN_COLUMNS] + [f"{column.name} rare {i}" for i in range(_SHARED_COLUMNS)]

    def write(self, codes: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, rows by `width`."""
        out[:] = self._points.take(codes, axis=0)


@dataclass(frozen=True)
class StepCoding:
    """One step of a time series, as it is."""

    width = 1

    def names(self, column: Column) -> list[str]:
        """Return a name for each matrix column."""
        return [column.name]

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, rows by `width`."""
        out[:, 0] = values
