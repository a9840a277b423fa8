"""One column of training targets, and its answer for weighted neighbourhoods."""

from copy import copy
from functools import cached_property

import numpy as np

from nearkin.kernels.agreement import count_agreement
from nearkin.kernels.mean import sum_copies, weighted_means
from nearkin.kernels.places import VOTES, Shares
from nearkin.kernels.selection import Neighborhoods
from nearkin.kernels.vote import Ballots, Tallies, count_votes, pick_winners, weigh_classes
from nearkin.predict.voters import Voters
from nearkin.search.growing import appended, roomy

LARGEST_TARGET = 1e100  # leaves room to weigh and add
_NO_TALLIES = Tallies(*(np.empty(0, kind) for kind in (np.int32, np.int32, np.int32, np.float64)))

ClassWeight = np.ndarray | str | None  # a factor for each class, or "balanced"


class Labels:
    """Each row's class, as a number below `n_classes`."""

    def __init__(
        self, codes: np.ndarray, n_classes: int, voters: Voters, class_weight: ClassWeight
    ) -> None:
        self.codes, self.n_classes = roomy(codes, np.int32), n_classes
        self._codes, self._tallies = self.codes[voters.kept], _NO_TALLIES
        self._copies, self.class_weight = voters.searcher.copies, class_weight
        votes = voters.masses.rows[VOTES] if voters.masses.rows.size else None
        self._balanced, self._factors = isinstance(class_weight, str), class_weight
        if self._balanced:
            self._factors = np.bincount(self._codes, votes, n_classes).astype(np.float64)
        if len(point_of := voters.searcher.copies.point_of):
            kind = np.int32 if len(point_of) * n_classes < 2**31 else np.int64  # quicker to sort
            pairs = point_of * kind(n_classes) + self._codes
            if votes is None:  # several times quicker
                pairs, rows = np.unique(pairs, return_counts=True)
                sums = rows.astype(np.float64)
            else:
                pairs, places, rows = np.unique(pairs, return_inverse=True, return_counts=True)
                sums = np.bincount(places, votes).astype(np.float64)
            points, classes = np.divmod(pairs, n_classes)
            starts = np.r_[0, np.cumsum(np.bincount(points))].astype(np.int32)
            self._tallies = Tallies(starts, classes.astype(np.int32), rows.astype(np.int32), sums)

    def extended(self, codes: np.ndarray, voters: Voters) -> "Labels":
        """Give these labels and then more, for unweighted rows that are each a new point."""
        longer = copy(self)
        longer.codes = longer._codes = appended(self.codes, codes)
        longer._copies = voters.searcher.copies
        if self._balanced and isinstance(self._factors, np.ndarray):
            longer._factors = np.bincount(codes, minlength=self.n_classes) + self._factors
        if len(self._tallies.starts):
            ones = np.ones(len(codes), np.int32)
            more = self._tallies.starts[-1] + ones.cumsum(), codes, ones, ones
            longer._tallies = Tallies(*map(appended, self._tallies, more))
        return longer

    def row_factors(self) -> np.ndarray:
        """Give the class weight of each row, up to a common factor."""
        if not isinstance(self._factors, np.ndarray):
            return np.ones(len(self.codes))
        if not self._balanced:
            return self._factors[self.codes]
        return len(self.codes) / np.where(self._factors > 0, self._factors, np.inf)[self.codes]

    def vote(self, shares: Shares, vote_ties: str) -> Ballots:
        """Count each query's votes."""
        count = len(shares.totals)
        rows = shares.found.sizes.sum() if len(shares.copies.rows) else len(shares.weights)
        most = min(rows, count * self.n_classes)
        seated = np.empty(most, np.int32), np.empty(most), np.empty(most)
        ballots = Ballots(np.empty(count + 1, np.int64), *seated, np.empty(count, np.int64))
        seats, pending = np.zeros(self.n_classes, np.int64), np.zeros(self.n_classes)
        count_votes(shares, self._tallies, self._codes, seats, pending, ballots)
        if isinstance(self._factors, np.ndarray):
            shares = shares._replace(totals=shares.totals.copy())  # other outputs need the old
            weigh_classes(shares, self._codes, self._factors, self._balanced, ballots)
        pick_winners(shares.totals, vote_ties == "nearest", ballots)
        return ballots

    def agreement(self, found: Neighborhoods, chosen: np.ndarray, most: int) -> np.ndarray:
        """Count the rows of each query's chosen class among its nearest 1, 2, ... `most`."""
        counts = np.empty((len(chosen), most))
        count_agreement(found, self._copies, self._tallies, self._codes, chosen, counts)
        return counts


class Amounts:
    """Each row's number."""

    def __init__(self, values: np.ndarray, voters: Voters) -> None:
        self.values, self._voters = roomy(values, np.float64), voters
        check_values(self.values)
        kept = self._weighted = self.values[voters.kept]
        if voters.masses.rows.size:
            self._weighted = kept * voters.masses.rows[VOTES]
        self._sums, copies = self._weighted, voters.searcher.copies
        if len(copies.rows):
            self._sums = np.empty(len(copies.starts) - 1)
            sum_copies(copies, self._weighted, self._sums)
        self._lowest, self._highest = _two_least(kept), _two_least(-kept)

    def extended(self, values: np.ndarray, voters: Voters) -> "Amounts":
        """Give these numbers and then more, for unweighted rows that are each a new point."""
        longer, count = copy(self), len(self.values)
        vars(longer).pop("_squares", None)
        longer.values = longer._weighted = appended(self.values, values)
        longer._voters, grouped = voters, len(voters.searcher.copies.rows)
        longer._sums = appended(self._sums, values) if grouped else longer.values
        longer._lowest = _two_least_with(self._lowest, values, count)
        longer._highest = _two_least_with(self._highest, -values, count)
        return longer

    def mean(self, shares: Shares) -> np.ndarray:
        """Average each query's neighbours."""
        means = np.empty(len(shares.totals))
        sums = self._sums if len(shares.copies.rows) else self._weighted
        weighted_means(shares, sums, self._weighted, means)
        return means

    def spread(self, shares: Shares, means: np.ndarray) -> np.ndarray:
        """Give the standard deviation of each query's neighbours, whose `means` are known."""
        centre, unit, squares = self._squares
        offsets, variances = (means - centre) / unit, squares.mean(shares)
        variances -= offsets * offsets
        return unit * np.sqrt(np.maximum(variances, 0, out=variances), out=variances)

    @cached_property
    def _squares(self) -> tuple[float, float, "Amounts"]:
        centre = float(np.median(self.values))
        unit = float(np.ptp(self.values)) or 1.0
        return centre, unit, Amounts(((self.values - centre) / unit) ** 2, self._voters)

    def clip(self, predictions: np.ndarray, own_rows: np.ndarray) -> np.ndarray:
        """Keep predictions within the range of the training values, less the rows left out.

        This bounds a linear fit, and a mean's rounding: a constant target comes back exactly.
        """
        low, high = (
            np.where(own_rows == row, second, least)
            for row, least, second in (self._lowest, self._highest)
        )
        return np.minimum(np.maximum(predictions, low), -high)


def check_values(values: np.ndarray) -> None:
    """Refuse targets that cannot be averaged."""
    if not np.abs(values).max() <= LARGEST_TARGET:
        row = np.argmin(np.abs(values) <= LARGEST_TARGET)
        raise ValueError(
            f"y contains {values[row]} at row {row}. Targets must be finite, not NaN, "
            f"and at most {LARGEST_TARGET:g} in magnitude."
        )


def _two_least(values: np.ndarray) -> tuple[int, float, float]:
    row = int(values.argmin())
    others = values[:row].min(initial=np.inf), values[row + 1 :].min(initial=np.inf)
    return row, values[row], min(others)


def _two_least_with(
    known: tuple[int, float, float], more: np.ndarray, first_row: int
) -> tuple[int, float, float]:
    place, least, second = _two_least(np.r_[known[1:], more])
    return first_row + place - 2 if place else known[0], least, second
