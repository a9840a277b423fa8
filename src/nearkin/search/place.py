"""Where a search runs. No place changes a result, so none is saved with a model."""

from typing import Any, NamedTuple


class PlaceError(ValueError):
    """Says that a search cannot run where it was asked to."""


class Place(NamedTuple):
    """A Dask client or a PyTorch device. With neither, the search runs on this process's cores."""

    client: Any = None
    device: Any = None

    @classmethod
    def of(cls, client: Any = None, device: Any = None) -> "Place":
        """Read what a user gave, to whom "cpu" means the usual search and not PyTorch's."""
        if client is None and device is None:
            return HERE
        return cls(client, None if device is None or str(device) == "cpu" else device)


HERE = Place()


def check_here(place: Place, job: str) -> None:
    """Refuse a job that neither a cluster nor a device can take part in."""
    if place != HERE:
        raise PlaceError(f"{job} works without a client or a device. Set them afterwards.")
