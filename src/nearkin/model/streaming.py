"""Writing a safetensors file an array at a time. Its library would copy them all, twice."""

import json
import math
from collections.abc import Callable, Mapping
from typing import IO, NamedTuple

import numpy as np

_PAGE = 4096


class Deferred(NamedTuple):
    """An array that is made only when its turn comes to be written."""

    shape: tuple[int, ...]
    dtype: np.dtype
    make: Callable[[], np.ndarray]


def type_name(dtype: np.dtype) -> str:
    """Give the format's name for a dtype."""
    return "BOOL" if dtype.kind == "b" else f"{dtype.kind.upper()}{8 * dtype.itemsize}"


def write_streamed(
    file: IO[bytes],
    blocks: Mapping[str, np.ndarray | Deferred],
    checksum: Callable[[np.ndarray], str],
    metadata: Callable[[dict[str, str]], dict[str, str]],
) -> None:
    """Write the arrays, and then in front of them a header with the `metadata` of their checksums.

    The deferred come first, so that they are aligned for mapping if they are all of one dtype.
    """
    layout, end = {}, 0
    alignment = _PAGE if any(isinstance(block, Deferred) for block in blocks.values()) else 8
    for name in sorted(blocks, key=lambda name: not isinstance(blocks[name], Deferred)):
        shape, dtype = blocks[name].shape, blocks[name].dtype
        start, end = end, end + math.prod(shape) * dtype.itemsize
        layout[name] = {"dtype": type_name(dtype), "shape": shape, "data_offsets": [start, end]}

    def header() -> bytes:
        text = json.dumps({"__metadata__": metadata(sums), **layout}, separators=(",", ":"))
        text += " " * (-(8 + len(text)) % alignment)
        return len(text).to_bytes(8, "little") + text.encode()

    def write(block: np.ndarray | Deferred) -> str:
        array = block.make() if isinstance(block, Deferred) else block
        array = np.ascontiguousarray(array, block.dtype.newbyteorder("<")).reshape(block.shape)
        file.write(array.reshape(-1).view(np.uint8).data)
        return checksum(array)

    sums = dict.fromkeys(layout, checksum(np.empty(0)))  # stand-ins of the right length
    file.seek(len(header()))
    sums = {name: write(blocks[name]) for name in layout}
    file.seek(0)
    file.write(header())
