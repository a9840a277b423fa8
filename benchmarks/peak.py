"""How near the scan comes to the processor's peak, in byte products a second on one thread.

python benchmarks/peak.py

The peak is measured: the scan's own multiply-and-add step, on registers alone.
"""

from functools import partial

import numpy as np
from approximate import timed
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

import nearkin
from nearkin.kernels.intrinsics.byte_steps import add_pair_products, add_products
from nearkin.kernels.target import TARGET

SUMS, STEPS = 12, 10_000_000
ROWS, QUERIES, K = 100_000, 1_000, 10


@intrinsic
def multiply_and_add(_, steps):
    def lower(context, builder, signature, values):
        lane = ir.IntType(16 if TARGET.runs else 32)
        kind, step = ir.VectorType(lane, TARGET.bits // lane.width), add_products
        step = add_pair_products if TARGET.runs else step
        opaque = ir.InlineAsm(ir.FunctionType(kind, [kind]), "", "=v,0", side_effect=True)
        sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(SUMS)]
        codes = cgutils.alloca_once_value(builder, kind(None))
        with cgutils.for_range(builder, values[0]):
            for slot in sums:  # an empty instruction hides the values, so that no work is saved
                builder.store(fresh := builder.call(opaque, [builder.load(codes)]), codes)
                total = step(builder, TARGET, builder.load(slot), fresh, fresh)
                builder.store(builder.call(opaque, [total]), slot)

    return types.void(steps), lower


@njit
def spin(steps):
    multiply_and_add(steps)


def main():
    spin(1)
    peak = STEPS * SUMS * TARGET.bits / 8 / timed(partial(spin, STEPS))[1]
    print(f"The peak of the {TARGET.name} path is {peak / 1e9:.0f} billion products a second.\n")
    print(f"| Columns | Scan alone | Whole search, k = {K} |\n|--:|--:|--:|")
    for columns in (32, 128, 768):
        rows = np.random.default_rng(0).standard_normal((ROWS + QUERIES, columns), np.float32)
        model = nearkin.NearestNeighbors(n_neighbors=K, n_jobs=1).fit(rows[:ROWS])
        products = ROWS * QUERIES * columns * model.search_report(rows[ROWS:]).screened
        nothing_passes = partial(model.radius_neighbors_graph, radius=0)
        shares = [
            products / timed(partial(search, rows[ROWS:]), 2)[1] / peak
            for search in (nothing_passes, model.kneighbors)
        ]
        print(f"| {columns} | {shares[0]:.0%} | {shares[1]:.0%} |")


if __name__ == "__main__":
    main()
