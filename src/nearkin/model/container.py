"""The model file: a JSON manifest and checksummed arrays, in a safetensors file.

docs/model-file.md specifies the format. Every release must read every earlier version.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from nearkin.model.atomic import replacing
from nearkin.model.blocks import Blocks
from nearkin.model.locking import in_turn
from nearkin.model.manifest import Manifest, UnknownKind, check_manifest
from nearkin.model.streaming import type_name, write_streamed
from nearkin.search.paging import map_file, mapped_array

FORMAT_VERSION = 1
_SIGNATURE = b'{"__metadata__":{"nearkin":'  # follows the 8 bytes that give the header's length

Arrays = dict[str, Any]  # each an ndarray or `Deferred`


class ModelFileError(ValueError):
    """A file that is not a whole model that this release can read."""


def is_model_file(start: bytes) -> bool:
    """Tell whether a file that starts with these 64 bytes was written as a model."""
    return start[8:].startswith(_SIGNATURE)


def write_model(path: str | os.PathLike[str], manifest: Manifest, arrays: Arrays) -> None:
    """Write a model file, atomically."""
    from importlib.metadata import version  # slow to import, and reading does without it

    text = json.dumps({"written_by": version("nearkin"), **manifest}, allow_nan=False)
    blocks = {"manifest": np.frombuffer(text.encode(), np.uint8), **arrays}
    with in_turn(Path(path)), replacing(Path(path)) as scratch, scratch.open("wb") as file:
        write_streamed(file, blocks, _checksum, _metadata)


def _metadata(checksums: dict[str, str]) -> dict[str, str]:
    return {"nearkin": json.dumps({"format": FORMAT_VERSION, "sha256": checksums})}


class ModelFile:
    """An open model file. Its header and manifest are checked now, each array when it is read.

    Attributes
    ----------
    version : int
        The format version.
    manifest : dict
        Everything about the model but its arrays.
    blocks : Blocks
        Its arrays, to be read within `unpacking`.
    in_memory : bool
        Whether a large model's rows are to be read, and not mapped.
    folder : Path
        Where it is.
    """

    def __init__(self, path: str | os.PathLike[str], in_memory: bool = False) -> None:
        self._path, self.in_memory = os.fspath(path), in_memory
        self._resolved = Path(path).resolve()
        self.folder = self._resolved.parent
        while not self._open():
            pass
        try:
            header = json.loads(self._file.metadata()["nearkin"])
            self.version = int(header["format"])
            if self.version <= FORMAT_VERSION:
                self._checksums: Mapping[str, str] = dict(header["sha256"])
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise self._damaged("its header does not match its contents") from None
        if self.version > FORMAT_VERSION:
            raise self._too_new(f"has format version {self.version}")
        if self.version < 1 or set(self._checksums) != set(self._file.keys()):
            raise self._damaged("its header does not match its contents")
        with self.unpacking():
            self.manifest: Manifest = json.loads(self.array("manifest").tobytes())
            check_manifest(self.manifest)

    @property
    def blocks(self) -> Blocks:  # noqa: D102
        return Blocks(self.array)

    @contextmanager
    def unpacking(self) -> Iterator[None]:
        """Blame the file for any failure to make a model of what it holds."""
        try:
            yield
        except (ModelFileError, MemoryError, OSError, ImportError, Warning):
            raise
        except UnknownKind as kind:
            raise self._too_new(f"holds a {kind}") from None
        except Exception as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise self._damaged(cause.partition("\n")[0][:300].rstrip(".")) from error

    def _open(self) -> bool:
        """Map the file and have the library check it. Fails if it was replaced in between."""
        with Path(self._path).open("rb") as file:
            if not is_model_file(file.read(64)):
                raise ModelFileError(f"{self._path} is not a nearkin model file, or is cut short.")
            try:
                self._file = safetensors.safe_open(self._path, "numpy")
            except (safetensors.SafetensorError, ValueError):
                raise self._damaged("its header does not match its contents") from None
            self._pages = map_file(file)
            return os.path.samestat(os.fstat(file.fileno()), Path(self._path).stat())

    @cached_property
    def _layout(self) -> tuple[int, dict[str, Any]]:
        """Where the arrays start, and the header, which the library has found to fit the file."""
        start = 8 + int.from_bytes(self._pages[:8], "little")
        return start, json.loads(self._pages[8:start])

    def mapper(
        self, name: str, shape: tuple[int, ...], dtype: np.dtype
    ) -> Callable[[], np.ndarray]:
        """Check an array's shape and type now, and give a way to do as `array` does without a copy.

        That array must never be written to.
        """
        start, header = self._layout
        entry = header.get(name, {})
        if (entry.get("dtype"), entry.get("shape")) != (type_name(dtype), list(shape)):
            raise self._damaged(f"its block {name!r} cannot be read")
        place = start + entry["data_offsets"][0], shape, dtype.newbyteorder("<")
        return lambda: self._checked(name, mapped_array(self._pages, *place))

    def address(self, name: str) -> tuple[Path, str, str]:
        """Say where an array is, and its checksum, so that another process can find it."""
        return self._resolved, name, self._checksums[name]

    def array(self, name: str) -> np.ndarray:
        """Return an array that has passed its checksum."""
        try:
            array = self._file.get_tensor(name)
        except (safetensors.SafetensorError, TypeError, ValueError, AttributeError):
            raise self._damaged(f"its block {name!r} cannot be read") from None
        return self._checked(name, array)

    def _checked(self, name: str, array: np.ndarray) -> np.ndarray:
        if _checksum(array) != self._checksums[name]:
            raise self._damaged(f"its block {name!r} fails its checksum")
        return array

    def verify(self) -> None:
        """Check every array."""
        for name in self._checksums:
            self.array(name)

    def _too_new(self, sign: str) -> ModelFileError:
        return ModelFileError(
            f"{self._path} {sign}, which is newer than this release. Upgrade nearkin."
        )

    def _damaged(self, sign: str) -> ModelFileError:
        return ModelFileError(f"{self._path} is cut short or altered: {sign}.")


def narrowed(values: np.ndarray) -> np.ndarray:
    """Return the values in the smallest type that holds every one exactly."""
    for dtype in (np.int8, np.uint8, np.int16, np.int32, np.float32):
        with np.errstate(invalid="ignore", over="ignore"):
            if all(
                np.array_equal(part.astype(dtype), part, equal_nan=True)
                for part in (values[:1000], values)
            ):
                return values.astype(dtype)
    return values


def _little_endian(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<"))


def _checksum(array: np.ndarray) -> str:
    digest = hashlib.sha256(f"{array.dtype.name} {list(array.shape)}\n".encode())
    digest.update(_little_endian(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
