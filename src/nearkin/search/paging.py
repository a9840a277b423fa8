"""Arrays that lie in files, so that the system can drop their pages and read them again."""

import math
import mmap
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

_RESIDENT = 2**27  # bytes that a shelf leaves in memory
_WORTH_MOVING = 2**14  # bytes
_FIRST_FILE = 2**30  # bytes; what is never written takes no disk


class _Pages:
    """Shows read-only pages as writable, which spares compiling every kernel a second time.

    A write would crash, so these arrays never reach a user.
    """

    def __init__(self, array: np.ndarray) -> None:
        self._array = array
        self.__array_interface__ = array.__array_interface__ | {"data": (array.ctypes.data, False)}


def map_file(file: IO[bytes]) -> mmap.mmap:
    """Map a whole file for reading. The map outlives the file's name and its closing."""
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def mapped_array(pages: mmap.mmap, offset: int, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """View part of a map as an array."""
    return np.asarray(_Pages(np.frombuffer(pages, dtype, math.prod(shape), offset).reshape(shape)))


def _is_mapped(array: Any) -> bool:
    return isinstance(array, _Pages) or (isinstance(array, np.ndarray) and _is_mapped(array.base))


class Shelf:
    """Keeps the first arrays that it is given in memory, and the rest in nameless scratch files.

    Those go in `folder` if they can, since the usual temporary folder may itself be memory.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._resident, self._lock = folder, 0, threading.Lock()
        self._file: IO[bytes] | None = None
        self._pages: Any = b""
        self._used = 0

    def __del__(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # it tries again to write what a full disk refused
                self._file.close()

    def keep(self, array: np.ndarray) -> np.ndarray:
        """Give an array of the same values, which must never be written to."""
        if array.nbytes < _WORTH_MOVING or not array.flags.c_contiguous or _is_mapped(array):
            return array
        with self._lock:
            if self._resident + array.nbytes <= _RESIDENT:
                self._resident += array.nbytes
                return array
            if self._file is None or self._used + array.nbytes > len(self._pages):
                size = max(_FIRST_FILE, 2 * len(self._pages), array.nbytes)
                try:
                    self._file = self._start_file(size)
                except FileNotFoundError:  # no folder is writable
                    return array
            self._file.seek(offset := self._used)
            try:  # a full disk is an error here, but a crash in a map
                self._file.write(array.data)
                self._file.flush()
            except OSError as error:
                error.filename = f"A mapped model's scratch file in {self._folder or 'TMPDIR'}"
                raise
            self._used += -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
            return mapped_array(self._pages, offset, array.shape, array.dtype)

    def _start_file(self, size: int) -> IO[bytes]:
        try:
            file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115  it lives with the shelf
        except OSError:
            file = tempfile.TemporaryFile()  # noqa: SIM115
        file.truncate(size)
        self._pages, self._used = map_file(file), 0
        if self._file is not None:
            self._file.close()
        return file

    def keep_all(self, thing: Any, seen: dict[int, tuple[Any, Any]] | None = None) -> Any:
        """Do as `keep` does for the arrays within one of our objects, which is changed in place."""
        seen = {} if seen is None else seen
        if id(thing) not in seen:
            seen[id(thing)] = thing, thing  # holding it keeps its id from being used again
            if isinstance(thing, np.ndarray):
                seen[id(thing)] = thing, self.keep(thing)
            elif isinstance(thing, tuple):
                items = [self.keep_all(item, seen) for item in thing]
                seen[id(thing)] = thing, getattr(thing, "_make", tuple)(items)
            elif type(thing).__module__.startswith("nearkin.") and hasattr(thing, "__dict__"):
                vars(thing).update({k: self.keep_all(v, seen) for k, v in vars(thing).items()})
        return seen[id(thing)][1]
