"""Running one call's queries in blocks, on threads, within a bounded workspace."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from nearkin.kernels.distance import TINY
from nearkin.kernels.selection import NO_ROW, Neighborhoods
from nearkin.kernels.shortlist import ABANDONED, Shortlist
from nearkin.kernels.sorting import order_by_key
from nearkin.kernels.target import TARGET
from nearkin.search import threads
from nearkin.search.index import Index
from nearkin.search.lenses import STRETCH
from nearkin.search.points import chunks, spread_sample
from nearkin.search.spaces.space import Probe, Space
from nearkin.search.workspace import Workspace, most_queries

# Receives some queries' positions and their neighbourhoods, which last only for the call.
Consumer = Callable[[np.ndarray, Neighborhoods], None]

_BLOCK_VALUES = 2**19  # coordinates in a block's queries
_WORTH_A_THREAD, _LONGEST_BLOCK = 1.5e6, 3e9  # in cycles; Ctrl-C waits for a block
_NEIGHBOR_CYCLES = 150
_WORTH_SORTING = 256  # queries
_GROWTH = 8
_WORTH_A_PILOT, _PILOT_QUERIES = 4096, 18
_USUAL_ROOM, _PILOT_ROOM = 384, 2048  # for a radius


@dataclass
class BlockSearch:
    """One search. `read` gives the queries at some positions, and `k` is as for `settle`."""

    space: Space
    read: Callable[[np.ndarray], Probe]
    own_rows: np.ndarray | None
    k: int
    radii: np.ndarray | None
    consume: Consumer
    n_jobs: int | None
    index: Index
    work: list[tuple[int, int]] = field(default_factory=list)  # pairs screened and measured
    _abandoned: list[np.ndarray] = field(default_factory=list)
    _longest: list[int] = field(default_factory=list)  # neighbourhood, in each block

    def run(self, count: int) -> None:
        """Search every query."""
        index = self.index
        positions = self._nearby_together(index, count)
        if self.radii is None:
            wanted = min(self.k + (self.own_rows is not None), self.space.n_points)
            self._search(positions, wanted, index.room + 4 * wanted, wanted)
        elif count <= _WORTH_A_PILOT:
            self._search(positions, 0, _PILOT_ROOM if count <= 64 else _USUAL_ROOM, 16)
        else:  # a few queries show how much room the rest will need
            pilot = spread_sample(count, _PILOT_QUERIES)
            self._search(positions[pilot], 0, _PILOT_ROOM, 0)
            room = 1 << (index.room + 2 * max(self._longest)).bit_length()
            self._search(np.delete(positions, pilot), 0, room, max(self._longest) // 2)

    def _search(self, positions: np.ndarray, wanted: int, room: int, expected: int) -> None:
        """Those queries that have more candidates than room go again, with more."""
        index, total = self.index, self.space.n_points
        while len(positions):
            room = min(room, 2 * total)
            size = self._block_size(index, len(positions), expected, room)
            tasks = [
                (index, positions[b], wanted, room) for b in threads.slices(len(positions), size)
            ]
            threads.run(lambda task: self._search_block(*task), tasks, self.n_jobs)
            if not self._abandoned:
                return
            positions, self._abandoned = np.concatenate(self._abandoned), []
            # The index cannot tell these queries' points apart. An approximate one must go on,
            # or the answer would depend on how well this processor's bytes screen.
            if room >= total // 2 and index.name != "nearby":
                index = self.space.fallback()
            most = total // 2 if room < total // 2 else 2 * total
            room, expected = min(room * _GROWTH, most), max(expected, room)

    def _block_size(self, index: Index, count: int, expected: int, room: int) -> int:
        if count == 1:
            return 1
        width = self.space.width
        quick = max(int(_LONGEST_BLOCK / index.most_cycles), TARGET.queries)
        blocks = -(-count // min(most_queries(room), max(_BLOCK_VALUES // width, 1), quick))
        cycles = count * (index.cycles + expected * (_NEIGHBOR_CYCLES + width))
        if cycles > 2 * _WORTH_A_THREAD:
            workers = min(threads.thread_count(self.n_jobs), int(cycles / _WORTH_A_THREAD))
            blocks = -(-blocks // workers) * workers
        return -(-count // blocks)

    def _nearby_together(self, index: Index, count: int) -> np.ndarray:
        positions = np.arange(count, dtype=np.int32)
        if index.regions == 1 or count <= _WORTH_SORTING:
            return positions
        regions = np.empty(count, np.int32)

        def locate(part: slice) -> None:
            regions[part] = index.locate(self.read(positions[part]).screened)

        threads.run(locate, chunks(count, max(self.space.width, 64)), self.n_jobs)
        return order_by_key(regions, index.regions)[0]

    def _set_limits(self, probe: Probe, shortlist: Shortlist) -> None:
        count = len(probe.positions)
        if self.radii is not None:
            shortlist.radii[:count] = radii = self.radii[probe.positions]
            with np.errstate(over="ignore"):
                pads = TINY if probe.pads is None else probe.pads + TINY
                shortlist.limits[:count] = self.space.reduced(radii) * STRETCH + pads
        elif probe.pads is not None:
            shortlist.slack[:count, 0], shortlist.slack[:count, 1] = STRETCH, probe.pads

    def _search_block(self, index: Index, positions: np.ndarray, wanted: int, room: int) -> None:
        probe, count = self.read(positions), len(positions)
        with Workspace.borrow(wanted, room) as workspace:
            shortlist, found = workspace.shortlist, workspace.found
            self._set_limits(probe, shortlist)
            screened = index.nominate(probe.screened, shortlist)
            found.own_rows[:count] = NO_ROW if self.own_rows is None else self.own_rows[positions]
            settled, measured = self.space.settle(probe, workspace, self.k)
            in_full = measured is None or index.name == "brute"
            self.work.append((screened, screened if in_full else measured or 0))
            if settled < count:
                abandoned = shortlist.limits[:count] == ABANDONED
                self._abandoned.append(positions[abandoned])
                positions = positions[~abandoned]
            if settled:
                size = found.starts[settled]
                entries = found.distances[:size], found.points[:size], found.sizes[:size]
                starts, own_rows = found.starts[: settled + 1], found.own_rows[:settled]
                if not wanted:
                    self._longest.append(int((starts[1:] - starts[:-1]).max()))
                self.consume(positions, Neighborhoods(starts, *entries, own_rows))
