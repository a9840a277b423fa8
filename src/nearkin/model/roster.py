"""Rows' numbers in order of arrival, which stay the same when other rows go."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.features.options import TableError, listed
from nearkin.model.container import Arrays


@dataclass(frozen=True, eq=False)
class Roster:
    """The numbers that remain of those given out, as runs.

    Attributes
    ----------
    firsts, stops : ndarray
        Each run's first number, and the one after its last. The last run may be empty: it ends at
        the number that the next row will get.
    """

    firsts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, count: int) -> "Roster":
        """Give out the first numbers."""
        return cls(np.array([0]), np.array([count]))

    @property
    def arrived(self) -> int:
        """How many numbers have been given out."""
        return int(self.stops[-1])

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.r_[0, np.cumsum(self.stops - self.firsts)]

    def __len__(self) -> int:
        return int(self._starts[-1])

    def numbers(self, positions: np.ndarray) -> np.ndarray:
        """Give the numbers of the rows at some positions."""
        runs = np.searchsorted(self._starts, positions, "right") - 1
        return positions + (self.firsts - self._starts[:-1])[runs]

    def positions(self, numbers: np.ndarray) -> np.ndarray:
        """Give the position of each number, or -1 if no row has it."""
        runs = np.searchsorted(self.firsts, numbers, "right") - 1
        present = (runs >= 0) & (numbers < self.stops[runs])
        return np.where(present, numbers - self.firsts[runs] + self._starts[runs], -1)

    @cached_property
    def every_number(self) -> np.ndarray:
        """All the numbers, ascending and read-only."""
        numbers = self.numbers(np.arange(len(self)))
        numbers.flags.writeable = False
        return numbers

    def longer(self, count: int) -> "Roster":
        """Give out some more numbers."""
        return Roster(self.firsts, np.r_[self.stops[:-1], self.arrived + count])

    def without(self, numbers: np.ndarray) -> "Roster":
        """Strike off distinct numbers that are present."""
        firsts, stops = (
            np.sort(np.r_[self.firsts, numbers + 1]),
            np.sort(np.r_[self.stops, numbers]),
        )
        kept = np.r_[firsts[:-1] < stops[:-1], True]
        return Roster(firsts[kept], stops[kept])

    def pack(self, prefix: str) -> Arrays:
        """Return what a model file holds of it."""
        return {f"{prefix}roster": np.column_stack([self.firsts, self.stops]).astype(np.int64)}


def as_id_list(ids: Any) -> np.ndarray:
    """Give one identifier, or any collection of them, as a 1-D array."""
    several = np.iterable(ids) and not isinstance(ids, str | bytes)
    given = np.ravel(list(ids) if several and not hasattr(ids, "__array__") else ids)
    if given.dtype.kind == "b":
        raise TableError("remove takes identifiers, not a mask. Pass model.ids_[mask].")
    return given


def as_row_numbers(ids: Any) -> np.ndarray:
    """Give the distinct whole numbers that `ids` holds, ascending."""
    given = as_id_list(ids)
    given = np.array(given.tolist()) if given.dtype.kind == "O" else given
    if len(given) and given.dtype.kind not in "iu":
        raise TableError(
            "This model's rows are identified by their numbers in order of arrival, so ids must "
            f"be whole numbers, not {listed(list(given), 3)}."
        )
    return np.unique(given.astype(np.int64))


def check_removal(unknown: Any, removed: int, rows: int) -> None:
    """Refuse identifiers that no row has, and the removal of every row."""
    if len(unknown):
        raise TableError(f"No row has the id {listed(list(unknown))}, so none was removed.")
    if removed == rows:
        raise TableError("That would remove every row, and a model needs at least one.")
