"""A date's place in time, and in the day, the week or the year if the target follows those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from nearkin.features.codings import NumberCoding
from nearkin.features.columns import Column
from nearkin.features.effects import target_columns

# Each cycle's length in days, and the parts that it is cut into to look for a pattern.
CYCLES = {"day": (1.0, 24), "week": (7.0, 7), "year": (365.2425, 12)}
_LEAST_TURNS = 1.5  # with fewer, a cycle cannot be told from a trend
_SURE = 4  # standard deviations of what chance explains


@dataclass(frozen=True)
class DateCoding(NumberCoding):
    """A date as a number, and then as a point on a closed loop for each of its `cycles`.

    The loop is a square and not a circle, because sines differ between processors.
    """

    cycles: Sequence[str] = ()

    def learned(self, days: np.ndarray, targets: np.ndarray) -> "DateCoding":
        """Take just the cycles in which the targets show a pattern."""
        if not (known := ~np.isnan(days)).any():
            return replace(self, cycles=())
        seen = days[known], target_columns(targets[known], targets.dtype.kind != "f")
        return replace(self, cycles=[name for name in CYCLES if _has_pattern(*seen, *CYCLES[name])])

    @property
    def width(self) -> int:
        """The number of matrix columns."""
        return super().width + 2 * len(self.cycles)

    def names(self, column: Column) -> list[str]:
        """Return a name for each matrix column."""
        own = super().names(column)[: super().width]
        return own + [f"{column.name} in the {cycle} {n}" for cycle in self.cycles for n in (1, 2)]

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, rows by `width`. A missing date sits in the middle of each loop."""
        super().write(values, out)
        turns = (values / CYCLES[cycle][0] + lag for cycle in self.cycles for lag in (0, 0.25))
        for place, turn in enumerate(turns, super().width):
            out[:, place] = np.nan_to_num(np.abs(4 * (turn % 1) - 2) - 1)


def _has_pattern(days: np.ndarray, columns: np.ndarray, length: float, n_parts: int) -> bool:
    """Tell whether the parts of a cycle explain more of centred `columns` than chance would."""
    if np.ptp(days) < _LEAST_TURNS * length:
        return False
    parts = (days / length % 1 * n_parts + 1e-6).astype(np.intp) % n_parts
    counts = np.bincount(parts)
    sums = np.array([np.bincount(parts, column) for column in columns.T])
    explained, free = (sums**2 / np.maximum(counts, 1)).sum(), np.count_nonzero(counts) - 1
    return bool(free and explained > free + _SURE * sqrt(2 * free))
