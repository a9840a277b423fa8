"""Learning a metric under which near rows have like targets.

Adam follows the gradient of a smooth leave-one-out loss, on random pools of rows.
"""

from collections.abc import Callable

import numpy as np

from nearkin.features.codings import CategoryCoding
from nearkin.features.columns import Values
from nearkin.features.curves import Curves
from nearkin.features.effects import category_effects, target_columns
from nearkin.features.encoder import Encoder
from nearkin.features.metric import LearnedMetric
from nearkin.kernels.distance import BUNDLE
from nearkin.kernels.soft_vote import GROUP, LANES, SPAN, Pool, Scratch, soft_gradient
from nearkin.kernels.warp import SHARED, Tables, warp, warp_gradient
from nearkin.search.points import spread_sample
from nearkin.search.workspace import aligned_empty

_STEPS, _QUERIES = 250, 256
_POOL_VALUES, _POOL_ROWS = 100_000, (768, 3072)  # narrow tables can afford denser pools
_MOST_ROWS, _MOST_VALUES = 100_000, 2**26  # learning looks at no more than this


def learn_metric(
    encoder: Encoder,
    values: Values,
    targets: np.ndarray,
    classes: bool,
    groups: np.ndarray,
    table_rows: int,
    bold: bool = False,
    stopped: Callable[[], bool] = lambda: False,
) -> LearnedMetric:
    """Learn from rows in a random order. Rows of one group never answer for each other."""
    groups = groups if np.ptp(groups) else np.arange(len(groups))  # a lone group must, though
    rows = spread_sample(len(targets), min(_MOST_ROWS, _MOST_VALUES // encoder.width))
    columns = target_columns(targets, classes)
    effects, inputs = (
        {},
        [encoder.transform({name: values[name][rows] for name in encoder.codings})],
    )
    for name, coding in encoder.codings.items():
        if isinstance(coding, CategoryCoding) and len(coding.ranked) > 2:
            n_codes = coding.n_categories + 2
            effects[name], held_out = category_effects(values[name], n_codes, columns, groups)
            inputs.append(held_out[rows])
    matrix = np.hstack(inputs)
    curves = Curves(matrix, encoder.width, bold, table_rows)
    goal = (targets if classes else columns[:, 0])[rows]
    numbered = np.unique(groups[rows], return_inverse=True)[1]  # small enough for float32
    pools = _Pools(matrix, curves.knots, goal, classes, numbered)
    for step in range(_STEPS):
        if stopped():
            break
        curves.descend(pools.gradient(curves.tables()), 1 - step / _STEPS)
    return LearnedMetric(effects, curves.knots, curves.tables())


class _Pools:
    """Draws pools of rows, and finds the loss's gradient on each."""

    def __init__(
        self,
        matrix: np.ndarray,
        knots: np.ndarray,
        targets: np.ndarray,
        classes: bool,
        groups: np.ndarray,
    ) -> None:
        self._matrix, self._knots, self._targets, self._groups = matrix, knots, targets, groups
        width = -(-(SHARED + len(knots)) // LANES) * LANES
        self._size = min(len(matrix), int(np.clip(_POOL_VALUES // width, *_POOL_ROWS)))
        self._rng, bundles = np.random.default_rng(0), -(-self._size // BUNDLE)
        room = bundles * BUNDLE
        points, self._pulls = (aligned_empty((room, width), np.float32) for _ in range(2))
        points.fill(0)
        padding = np.zeros(room, np.float32), np.full(room, np.nan, np.float32)
        self._pool = Pool(points, *padding, classes)
        shapes = (room // SPAN, SHARED + len(knots), SPAN), (GROUP, room), (room,), (2 * room,)
        self._scratch = Scratch(*(aligned_empty(shape, np.float32) for shape in shapes))

    def gradient(self, tables: Tables) -> Tables:
        """Estimate the gradient of the loss by the tables, from a fresh pool."""
        size, pool = self._size, self._pool
        rows = self._rng.choice(len(self._matrix), size, replace=False)
        pool.targets[:size], pool.groups[:size] = self._targets[rows], self._groups[rows]
        self._rng.random(dtype=np.float32, out=self._scratch.noise)
        self._pulls.fill(0)
        warp(self._matrix, rows, self._knots, tables, pool.points)
        soft_gradient(pool, min(size, _QUERIES) // GROUP * GROUP, self._scratch, self._pulls)
        gradient = Tables(*map(np.zeros_like, tables))
        warp_gradient(self._matrix, rows, self._knots, self._pulls, gradient)
        return gradient
