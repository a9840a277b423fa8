"""A scan over rows packed into bits."""

from functools import cached_property

import numpy as np

from nearkin.kernels import bit_scan
from nearkin.kernels.bit_scan import Bits, Ratio
from nearkin.kernels.distance import BUNDLE, Points
from nearkin.kernels.shortlist import Shortlist
from nearkin.search.index import Index, MakeIndex, Unordered
from nearkin.search.points import chunks, read_queries
from nearkin.search.workspace import aligned_empty

# Between rows of bits, this is the Manhattan distance, and the square of the Euclidean.
DIFFERING = Ratio((1.0, 0.0, 0.0), (0.0, 0.0, 0.0), 1.0)


def is_binary(X: np.ndarray) -> bool:
    """Tell whether every value is 0 or 1."""
    parts = (X[chunk] for chunk in [slice(8), *chunks(*X.shape)])
    return X.dtype.kind == "b" or all((part == (part != 0)).all() for part in parts)


def _packed(rows: np.ndarray, count: int) -> Bits:
    """Pack which values are not zero, and pad the rows to `count`."""
    packed = np.zeros((count, -(-rows.shape[1] // 32) * 4), np.uint8)
    for chunk in chunks(*rows.shape):
        packed[chunk, : -(-rows.shape[1] // 8)] = np.packbits(rows[chunk] != 0, axis=1)
    ones = np.einsum("ij->i", np.bitwise_count(packed.view(np.uint32)), dtype=np.float32)
    ones[len(rows) :] = np.nan
    return Bits(packed.view(np.int32), ones)


class BitScan(Unordered):
    """Counts the bits that each pair has in common. See `Index`.

    If given, `otherwise` makes the index for queries that hold other values than 0 and 1.
    """

    name = "bits"

    def __init__(self, ratio: Ratio, points: Points, otherwise: MakeIndex | None) -> None:
        self._ratio, self._points, self._otherwise = ratio, points, otherwise
        words, ones = _packed(points.values, -(-len(points.values) // BUNDLE) * BUNDLE)
        self._bits = Bits(
            aligned_empty((len(words) // BUNDLE, words.shape[1], BUNDLE), np.int32), ones
        )
        self._bits.words[:] = words.reshape(-1, BUNDLE, words.shape[1]).transpose(0, 2, 1)
        self.cycles = self.most_cycles = 1000 + len(words) * (words.shape[1] + 3) / 4

    @cached_property
    def _other_index(self) -> Index:
        assert self._otherwise
        return self._otherwise(self._points)

    def nominate(self, queries: np.ndarray, shortlist: Shortlist) -> int:
        """Fill the shortlist with exact distances. The queries may be padded, and of any dtype."""
        rows = queries[:, : self._points.width]
        if self._otherwise and not is_binary(rows):
            coordinates = read_queries(rows, np.arange(len(rows)), self._points).values
            return self._other_index.nominate(coordinates, shortlist)
        data = self._ratio, float(self._points.width), self._bits, _packed(rows, len(rows))
        bit_scan.nominate(*data, np.empty(BUNDLE), shortlist)
        return len(queries) * len(self._points.values)
