"""Letting one process at a time change a model file."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nearkin.model.atomic import companion


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for the lock on a file, and hold it. The system frees it if the process dies."""
    from filelock import FileLock, Timeout  # slow to import

    # The file itself cannot carry the lock, since each change puts another in its place.
    lock = FileLock(companion(path, "lock"), is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        logging.getLogger("nearkin").warning("Waiting for another change to %s to finish.", path)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def in_turn(path: Path) -> Iterator[None]:
    """Do as `locked` does, but only for a file that has ever been changed in place."""
    if not companion(path, "lock").exists():
        yield
        return
    with locked(path):
        yield
