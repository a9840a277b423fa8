"""A mapped model on a cluster whose workers read its file themselves."""

from typing import Any

import numpy as np

from nearkin.kernels.duplicates import NO_COPIES, Copies
from nearkin.search.cluster.held import HeldSearcher
from nearkin.search.cluster.spread import RowFormat, SpreadRows
from nearkin.search.cluster.workers import check_room, submit
from nearkin.search.place import Place
from nearkin.search.segmented import Segmented


def is_shared(mapped: Segmented, client: Any) -> bool:
    """Tell whether a file holds exactly these rows, and every worker can open it."""
    if not all(each.searcher.in_file and not len(each.removed) for each in mapped.segments):
        return False
    return all(client.run(mapped.segments[0].searcher.in_file.is_here).values())


class FiledSearcher(HeldSearcher):
    """Searches on the cluster, and leaves all else to the searcher that it was moved from."""

    is_mapped, is_held = True, False

    def __init__(self, mapped: Segmented, n_jobs: int | None, place: Place) -> None:
        self.moved_from, row_format = mapped, RowFormat.of(mapped.rows(np.arange(1)))
        check_room(place.client, mapped.n_rows * row_format.size)
        blocks = [submit(place.client, each.searcher.in_file.read) for each in mapped.segments]
        rows = SpreadRows(place.client, blocks, mapped.starts, row_format)
        super().__init__(rows, mapped.metric, mapped.algorithm, n_jobs, place)

    def _find_copies(self) -> Copies:
        return NO_COPIES  # as for any mapped model

    def rows(self, chosen: np.ndarray | None = None) -> Any:
        """Copy the chosen rows, or all of them, from the file."""
        return self.moved_from.rows(chosen)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.moved_from.__reduce__()
