"""Reading a model file's arrays as what they are meant to be.

The kernels check no bounds, so every shape, code and row number is checked here first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.model.forms import require

FINITE = (-float(np.finfo(float).max), float(np.finfo(float).max))
MODEST = (-1e30, 1e30)  # for float32 values that are multiplied and summed


@dataclass(frozen=True)
class Blocks:
    """The arrays whose names start with `prefix`."""

    fetch: Callable[[str], np.ndarray]
    prefix: str = ""

    def under(self, prefix: str) -> "Blocks":
        """Give those whose names go on with `prefix`."""
        return Blocks(self.fetch, self.prefix + prefix)

    def read(
        self,
        name: str,
        dtype: Any = None,
        shape: tuple[int | None, ...] | None = None,
        within: tuple[float, float] | None = None,
    ) -> np.ndarray:
        """Give an array, or raise a ValueError if it is not as stated.

        Parameters
        ----------
        name : str
        dtype : dtype, optional
            The type to give it in, which must hold its values. By default, the one it has.
        shape : tuple, optional
            With None for an axis of any length.
        within : tuple, optional
            The least and the greatest value allowed. NaN is never within them.
        """
        array, block = self.fetch(self.prefix + name), f"its block {self.prefix + name!r}"
        if shape is not None:
            fits = array.ndim == len(shape) and all(
                wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
            )
            require(fits, f"{block} has the wrong shape")
        require(array.dtype.kind in "biuf", f"{block} has the wrong type")
        if within is not None and array.size:
            fits = within[0] <= array.min().item() and array.max().item() <= within[1]
            require(fits, f"{block} holds a value that is out of range")
        if dtype is None or np.can_cast(array.dtype, dtype):
            return array.astype(dtype or array.dtype, copy=False)
        with np.errstate(invalid="ignore", over="ignore"):
            cast = array.astype(dtype)
        require(np.array_equal(cast, array), f"{block} has the wrong type")
        return cast
