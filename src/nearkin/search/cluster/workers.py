"""A cluster's workers: how rows are divided among them, and how they are given tasks."""

from collections.abc import Callable
from threading import Lock
from typing import Any

import dask
import numpy as np
from dask.utils import format_bytes, parse_bytes

from nearkin.search.cluster.tasks import same
from nearkin.search.place import Place, PlaceError
from nearkin.search.placing import check_place

SHARD_SIZE = "nearkin.shard-size"  # a key of Dask's configuration
_SHARDS_IN_MEMORY = 5  # building one takes over three times its size
_USABLE = 0.5  # of the workers' memory; Dask starts to spill at 0.6
_CONFIGURING = Lock()  # Dask's configuration is shared by all threads


def workers_of(client: Any) -> dict[str, dict[str, Any]]:
    """Describe the present workers, by address."""
    check_place(Place(client=client))
    if not (workers := client.scheduler_info(n_workers=-1)["workers"]):
        raise PlaceError("The Dask cluster has no workers. Start some, and wait until they join.")
    return dict(sorted(workers.items()))


def check_room(client: Any, size: float) -> list[float]:
    """Refuse training rows that the workers cannot hold, and give each one's memory."""
    limits = [worker["memory_limit"] or np.inf for worker in workers_of(client).values()]
    if size > _USABLE * sum(limits):
        raise PlaceError(
            f"The training rows take {format_bytes(size)}, which is more than half of the "
            f"workers' {format_bytes(sum(limits))} of memory. Add workers."
        )
    return limits


def check_room_on_one(client: Any, size: float) -> None:
    """Refuse a table that the smallest worker could not learn from, since any may get the task."""
    if size > (most := min(check_room(client, size)) / _SHARDS_IN_MEMORY):
        raise PlaceError(
            f"The table takes {format_bytes(size)}, and an Auto model learns on one worker, which "
            f"can take {format_bytes(most)}. Give the workers more memory, or use a plain or CV "
            "estimator."
        )


def shard_starts(client: Any, rows: int, size: int) -> np.ndarray:
    """Cut rows of `size` bytes in all: not at all if a worker can hold them, or else evenly."""
    limits, given = check_room(client, size), dask.config.get(SHARD_SIZE, None)
    most = min(limits) / _SHARDS_IN_MEMORY if given is None else parse_bytes(given)
    if not most > 0:
        raise PlaceError(f"{SHARD_SIZE} in Dask's configuration must be positive, not {given!r}.")
    count = 1 if size <= most else min(rows, len(limits) * int(np.ceil(size / most / len(limits))))
    return np.arange(count + 1) * rows // count


def submit(
    client: Any, task: Callable[..., Any], *arguments: Any, home: str | None = None, rank: int = 0
) -> Any:
    """Run a task, at `home` while that worker lives. Those of a higher `rank` go first."""
    if client.status != "running":
        raise PlaceError(
            "The Dask client is closed, and the training rows were on its cluster. Fit again, and "
            "save an Auto model, or set its client to None and use it, before closing the client."
        )
    where = {} if home is None else {"workers": [home], "allow_other_workers": True}
    return client.submit(task, *arguments, pure=False, priority=rank, **where)


def send(client: Any, rows: Any, home: str | None) -> Any:
    """Put rows on a worker as a task. Dask advises scattering, but cannot recover what was."""
    with _CONFIGURING, dask.config.set({"distributed.admin.large-graph-warning-threshold": 2**62}):
        return submit(client, same, rows, home=home, rank=1)
