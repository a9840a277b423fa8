"""Nominating by scanning panels of bytes with tiles, cell by cell."""

import numpy as np

from nearkin.kernels import difference_screen, product_screen
from nearkin.kernels.brute import scattering_stride
from nearkin.kernels.cells import Centres, nearest_centre, out_of_reach
from nearkin.kernels.distance import LANES, Euclidean, Geometry, Manhattan, Points, coordinates
from nearkin.kernels.intrinsics.memory import load, prefetch, store
from nearkin.kernels.intrinsics.tiles import difference_tile, product_tile
from nearkin.kernels.intrinsics.vectors import lowest_bit
from nearkin.kernels.jit import by_type, inline, kernel
from nearkin.kernels.screen import POINT_TERMS, Screen, Visitors
from nearkin.kernels.shortlist import ABANDONED, Shortlist, accept, offer, open_query
from nearkin.kernels.target import TARGET

TILE_QUERIES = TARGET.queries
_LEAST_RUNS, _LONGEST_RUN = 256, 64

_encode_point, _encode_query, _limit_term, _bounds = (
    by_type({Euclidean: getattr(product_screen, name), Manhattan: getattr(difference_screen, name)})
    for name in ("encode_point", "encode_query", "limit_term", "bounds")
)
_tile = by_type(
    {
        Euclidean: lambda _, *arrays: product_tile(*arrays),
        Manhattan: lambda _, *arrays: difference_tile(*arrays),
    }
)


@kernel
def encode_panels(
    geometry: Geometry,
    points: Points,
    screen: Screen,
    cells: np.ndarray,
    start: int,
    stop: int,
    offsets: np.ndarray,
    codes: np.ndarray,
    words: np.ndarray,
) -> None:
    """Fill in panels, given each one's cell. `codes` and `words` view the same scratch bytes."""
    for panel in range(start, stop):
        cell = cells[panel]
        for lane in range(screen.points.shape[1]):
            point = screen.points[panel, lane]
            if point < 0:  # a copy passes the tile no more often than its original
                point = screen.points[panel, 0]
            following = max(screen.points[panel, min(lane + 1, screen.points.shape[1] - 1)], 0)
            for column in range(0, len(offsets), LANES):
                prefetch(points.values, (following, min(column, points.values.shape[1] - 1)))
                origin = load(screen.origins, (cell, column), LANES)
                store(offsets, column, coordinates(points, point, column) - origin)
            terms = _encode_point(geometry, screen, cell, offsets, codes)
            for term in range(POINT_TERMS):
                screen.terms[panel, term, lane] = terms[term]
            for step in range(len(words)):
                screen.codes[panel, step, lane] = words[step]


@kernel
def nominate(
    geometry: Geometry,
    screen: Screen,
    centres: Centres,
    queries: np.ndarray,
    homes: np.ndarray,
    centre_distances: np.ndarray,
    visitors: Visitors,
    shortlist: Shortlist,
) -> int:
    """Scan each query's own cell, then the others within reach. Returns the panels scanned."""
    for query in range(len(queries)):
        open_query(shortlist, query)
        homes[query] = nearest_centre(geometry, centres, queries[query], centre_distances[query])
    cells, scanned = len(screen.units), 0
    for visit in range(2 * cells):
        cell, at_home, count = visit % cells, visit < cells, 0
        for query in range(len(queries)):
            home, limit = homes[query], shortlist.limits[query]
            if (home == cell) != at_home or limit == ABANDONED:
                continue
            distances = centre_distances[query]
            if at_home or not out_of_reach(geometry, centres, distances, home, cell, limit):
                _admit(geometry, screen, cell, queries, query, limit, visitors, count)
                count += 1
        if count:
            scanned += count * _scan_cell(geometry, screen, cell, visitors, count, shortlist)
    return scanned


@kernel
def nominate_wanted(
    geometry: Geometry,
    screen: Screen,
    queries: np.ndarray,
    homes: np.ndarray,
    wanted: np.ndarray,
    visitors: Visitors,
    shortlist: Shortlist,
) -> int:
    """Do as `nominate` does, for the cells that `routing.route` has marked."""
    for query in range(len(queries)):
        open_query(shortlist, query)
    cells, scanned = len(screen.units), 0
    for visit in range(2 * cells):
        cell, at_home, count = visit % cells, visit < cells, 0
        for word in range(wanted.shape[1]):
            marks = wanted[cell, word]
            while marks:
                query = 64 * word + lowest_bit(marks)
                marks &= marks - 1
                limit = shortlist.limits[query]
                if (homes[query] == cell) == at_home and limit != ABANDONED:
                    _admit(geometry, screen, cell, queries, query, limit, visitors, count)
                    count += 1
        if count:
            scanned += count * _scan_cell(geometry, screen, cell, visitors, count, shortlist)
    return scanned


@inline
def _admit(
    geometry: Geometry,
    screen: Screen,
    cell: int,
    queries: np.ndarray,
    query: int,
    limit: float,
    visitors: Visitors,
    slot: int,
) -> None:
    for column in range(0, queries.shape[1], LANES):
        origin = load(screen.origins, (cell, column), LANES)
        store(visitors.offsets, column, load(queries, (query, column), LANES) - origin)
    _encode_query(geometry, screen, cell, visitors, slot)
    visitors.terms[slot, 1] = _limit_term(geometry, screen, cell, visitors.facts[slot], limit)
    visitors.queries[slot] = query


@inline
def _scan_cell(
    geometry: Geometry,
    screen: Screen,
    cell: int,
    visitors: Visitors,
    count: int,
    shortlist: Shortlist,
) -> int:
    for slot in range(count, count + TILE_QUERIES - 1):  # fill the last tile with sure failures
        visitors.terms[slot, 0], visitors.terms[slot, 1] = 0.0, -np.inf
    first = screen.cell_starts[cell]
    panels = screen.cell_starts[cell + 1] - first
    # Panels are taken in runs, which memory can fetch ahead, and the runs in a scattered order.
    run = min(panels // _LEAST_RUNS + 1, _LONGEST_RUN)
    runs = -(-panels // run)
    stride = scattering_stride(runs)
    for visit in range(runs):
        start = first + visit * stride % runs * run
        stop = min(start + run, first + panels)
        _scan_run(geometry, screen, cell, start, stop, visitors, count, shortlist)
    return panels


@inline
def _scan_run(
    geometry: Geometry,
    screen: Screen,
    cell: int,
    start: int,
    stop: int,
    visitors: Visitors,
    count: int,
    shortlist: Shortlist,
) -> None:
    for panel in range(start, stop):
        codes, terms = screen.codes[panel], screen.terms[panel]
        for lane in range(0, terms.shape[1], 16):  # what a pass will need
            prefetch(screen.points, (panel, lane))
            prefetch(terms, (2, lane))
            prefetch(terms, (3, lane))
        for group in range(0, count, TILE_QUERIES):
            hits = _tile(
                geometry,
                codes,
                visitors.codes[group],
                visitors.seeds[group],
                terms,
                visitors.terms[group],
                visitors.sums,
                visitors.masks,
            )
            while hits:
                member = lowest_bit(hits)
                hits &= hits - 1
                query, facts = visitors.queries[group + member], visitors.facts[group + member]
                passed, held = visitors.masks[member], shortlist.counts[query]
                while passed:
                    lane = lowest_bit(passed)
                    passed &= passed - 1
                    point, total = screen.points[panel, lane], visitors.sums[member, lane]
                    lower, upper = _bounds(geometry, screen, cell, panel, lane, facts, total)
                    offer(shortlist, query, held, point, lower, upper)
                    held += point >= 0
                term = _limit_term(geometry, screen, cell, facts, accept(shortlist, query, held))
                visitors.terms[group + member, 1] = term
