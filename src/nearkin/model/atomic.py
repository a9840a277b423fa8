"""Replacing a file all at once."""

import errno
import glob
import hashlib
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def companion(path: Path, ending: str) -> Path:
    """Name a hidden file beside the one that `path` leads to, and that belongs to it alone."""
    final = path.resolve()
    name = final.name
    if len(name) > 50:
        name = f"{name[:42]}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:8]}"
    return final.parent / f".{name}.{ending}"


@contextmanager
def writing_to(place: str | Path) -> Iterator[None]:
    """Say where there was no room, which the error of a failed write does not."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:
            error.filename = str(place)
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block succeeds.

    A kill or a full disk therefore leaves the previous file whole.
    """
    if path.exists() and not path.is_file():  # a device or a pipe has no contents to protect
        with writing_to(path):
            yield path
        return
    final = path.resolve()
    scratch = companion(final, f"{secrets.token_hex(4)}.part")
    _remove_leftovers(final)
    try:
        if final.exists():
            os.close(os.open(final, os.O_WRONLY))  # a read-only file is to stay as it is
        # A private file's next version is private from its first byte.
        mode = stat.S_IMODE(final.stat().st_mode) if final.exists() else 0o666
        scratch.touch(mode, exist_ok=False)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    try:
        with writing_to(path), _claimed(scratch):
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if final.exists():
                scratch.chmod(mode)
            scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def _remove_leftovers(path: Path) -> None:
    """Delete the scratch files of killed writers: they may be large, or hold removed rows."""
    stem = companion(path, "")
    for scratch in stem.parent.glob(f"{glob.escape(stem.name)}{'[0-9a-f]' * 8}.part"):
        with suppress(OSError), _claimed(scratch, wait=False):
            if scratch.stat().st_size:  # an empty one may be about to be claimed
                scratch.unlink()


@contextmanager
def _claimed(scratch: Path, wait: bool = True) -> Iterator[None]:
    """Mark a file as in use until the block ends or the process dies."""
    if sys.platform == "win32":  # which deletes no file that is open
        yield
        return
    import fcntl

    with scratch.open("rb+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError:
            if not wait:  # a writer can do without, on a file system that has no locks
                raise
        yield
