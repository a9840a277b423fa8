"""Making the searcher for a place."""

import sys
from typing import Any

import numpy as np

from nearkin.search.device.opening import open_device
from nearkin.search.metrics import Metric
from nearkin.search.place import HERE, Place, PlaceError
from nearkin.search.radius import machine_memory
from nearkin.search.recall import check_recall
from nearkin.search.searcher import Searcher
from nearkin.search.segmented import Segmented


def check_place(place: Place, recall: float | None = None) -> None:
    """Refuse a place that cannot be used, before any work."""
    if place == HERE:
        return
    if check_recall(recall):
        raise PlaceError("A search on a cluster or a device is exact, so it cannot have a recall.")
    if place.device is not None:
        if place.client is not None:
            raise PlaceError("A search runs on a cluster or on a device, not both.")
        open_device(place.device)
        return
    distributed = sys.modules.get("distributed")  # no client exists until that is imported
    if distributed is None or not isinstance(place.client, distributed.Client):
        raise PlaceError(f"client must be a dask.distributed.Client or None, not {place.client!r}.")
    if place.client.asynchronous or place.client.status != "running":
        raise PlaceError("client must be running and synchronous, but is closed or asynchronous.")


def searcher_at(
    place: Place, X: Any, metric: Metric, algorithm: str, n_jobs: int | None, recall: float | None
) -> Searcher:
    """Index X at a place. The other parameters are those of `Searcher`."""
    if place == HERE:
        return Searcher(X, metric, algorithm, n_jobs, recall=recall)
    check_place(place, recall)
    if place.device is not None:
        from nearkin.search.device.searcher import DeviceSearcher  # PyTorch is optional

        return DeviceSearcher(X, metric, algorithm, n_jobs, place)
    from nearkin.search.cluster.held import HeldSearcher  # and so is Dask
    from nearkin.search.cluster.searcher import ClusterSearcher
    from nearkin.search.cluster.spread import SpreadRows

    kind = HeldSearcher if isinstance(X, SpreadRows) else ClusterSearcher
    return kind(X, metric, algorithm, n_jobs, place)


def moved(searcher: Searcher, place: Place, n_jobs: int | None) -> Searcher:
    """Give a searcher of the same rows at a place: this one, if it is there already."""
    if searcher.place == place:
        return searcher
    if (source := getattr(searcher, "moved_from", None)) is not None:
        return moved(source, place, n_jobs)
    if isinstance(searcher, Segmented) and searcher.is_mapped:
        check_place(place)
        if place.client is not None:
            from nearkin.search.cluster.filed import FiledSearcher, is_shared

            if is_shared(searcher, place.client):
                return FiledSearcher(searcher, n_jobs, place)
        size = searcher.n_rows * searcher.rows(np.arange(1)).nbytes
        if 3 * size > machine_memory():
            raise PlaceError(
                f"This model's {size / 2**30:,.0f} GiB of rows stay in its file. They would not "
                "fit in memory, where a device needs them, or a cluster that cannot open that file."
            )
    settings = searcher.metric, searcher.algorithm, n_jobs, searcher.recall
    return searcher_at(place, searcher.rows(), *settings)
