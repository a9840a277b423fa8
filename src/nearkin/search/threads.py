"""How many threads to use, and running tasks on them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from numbers import Integral
from typing import TypeVar

Task = TypeVar("Task")

_MOST_THREADS = 256


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, "nearkin")  # threads start only when needed


@cache
def _usable_cores(_affinity: int) -> int:
    from joblib import cpu_count  # knows about container quotas

    return int(cpu_count())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def check_n_jobs(n_jobs: object) -> None:
    """Refuse anything but None or a non-zero integer."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`.

    None means the cores that the process may use, or this worker's share of them inside a joblib
    loop such as a parallel ``GridSearchCV``. Negative numbers count back from all the cores.
    """
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), _MOST_THREADS)
    cores = _usable_cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    if n_jobs is not None:
        return max(1, cores + 1 + int(n_jobs))
    share = os.environ.get("OMP_NUM_THREADS", "")  # joblib sets this in its worker processes
    if share.isdecimal() and int(share):
        return min(cores, int(share))
    from joblib.parallel import get_active_backend

    return 1 if get_active_backend()[0].nesting_level else cores


def run(work: Callable[[Task], object], tasks: Sequence[Task], n_jobs: int | None) -> None:
    """Call `work` on every task, on this thread and on helpers.

    Tasks must be short: Ctrl-C is noticed between them. After an error or Ctrl-C, the tasks under
    way finish and no more start.
    """
    if len(tasks) == 1:
        work(tasks[0])
        return
    pending = list(reversed(tasks))

    def drain() -> None:
        try:
            while pending:
                try:
                    task = pending.pop()
                except IndexError:  # another thread took the last one
                    return
                work(task)
        except BaseException:
            pending.clear()
            raise

    threads = min(thread_count(n_jobs), len(tasks))
    helpers = []
    try:
        with suppress(RuntimeError):  # the pool closes when the main thread ends; others may go on
            for _ in range(threads - 1):
                helpers.append(_pool().submit(drain))
        drain()
    finally:
        pending.clear()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def slices(count: int, size: int) -> list[slice]:
    """Cut `count` items into runs of `size`."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
