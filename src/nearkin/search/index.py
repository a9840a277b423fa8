"""What a search needs from an index."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from nearkin.kernels.distance import Points
from nearkin.kernels.shortlist import Shortlist


class Index(Protocol):
    """Nominates candidates. Exact distances, ties and duplicates are handled elsewhere.

    Attributes
    ----------
    name : str
        What users see.
    regions : int
        How many values `locate` can give; 1 if the order of queries makes no difference.
    room : int
        Candidates that a query usually needs room for, beyond a few times k.
    cycles : float
        A rough cost of one query, for sharing out work.
    most_cycles : float
        The same if nothing can be pruned, for keeping each task short.
    """

    name: str
    regions: int
    room: int
    cycles: float
    most_cycles: float

    def locate(self, queries: Any) -> np.ndarray:
        """Give each query's region as int32. Queries are searched region by region."""

    def nominate(self, queries: Any, shortlist: Shortlist) -> int:
        """Offer every point that may be within its limit. Returns the pairs looked at."""


MakeIndex = Callable[[Points], Index]


class Unordered:
    """The part of an `Index` to which the order of the queries makes no difference."""

    regions = 1
    room = 64

    def locate(self, queries: Any) -> np.ndarray:
        """Never needed, with one region."""
        raise NotImplementedError
