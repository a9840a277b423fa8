"""The data sets that the search is timed on. Each gives (X, y, queries)."""

import csv
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist


def stored(name, folder, dtype=np.float32, held_out=0.2):
    """A public data set, with its own test split if it has one."""
    arrays = np.load(folder / "dense" / f"{name}.npz")
    X, y, Q = arrays["X_train"].astype(dtype), arrays["y_train"], arrays["X_test"].astype(dtype)
    if not len(Q):
        order = np.random.default_rng(0).permutation(len(X))
        test, train = np.split(order, [int(held_out * len(X))])
        X, y, Q = X[np.sort(train)], y[np.sort(train)], X[test]
    return X, y, Q


def drawn(draw, rows, columns, queries, _folder, dtype=np.float32):
    rng = np.random.default_rng(0)
    points = draw(rng, (rows + queries, columns)).astype(dtype)
    return points[:rows], rng.integers(0, 10, rows), points[rows:]


def normal(rng, shape):
    return rng.standard_normal(shape)


def uniform(rng, shape):
    return rng.random(shape)


def clusters(count, spread, rng, shape):
    centres = rng.standard_normal((count, shape[1]))
    return centres[rng.integers(0, count, shape[0])] + spread * rng.standard_normal(shape)


def student(rng, shape):
    return rng.standard_t(2, shape)


def lognormal(rng, shape):
    return rng.lognormal(0, 1.5, shape)


def mixed_scales(rng, shape):
    return rng.standard_normal(shape) * np.geomspace(1, 1000, shape[1])


def low_rank(rng, shape):
    basis = rng.standard_normal((12, shape[1]))
    return rng.standard_normal((shape[0], 12)) @ basis + 0.1 * rng.standard_normal(shape)


def counts(rng, shape):
    return rng.poisson(rng.gamma(2, 3, shape[1]), shape)


def sphere(rng, shape):
    points = low_rank(rng, shape) + rng.standard_normal(shape)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def spiral(rng, shape):
    turns = np.sort(rng.random(shape[0]))[:, None] * np.arange(1, shape[1] + 1)
    return rng.permutation(np.sin(9 * turns) + 0.05 * rng.standard_normal(shape))


def mostly_zero(rng, shape):
    return rng.exponential(size=shape) * (rng.random(shape) < 0.08)


def with_gaps(rng, shape):
    return np.where(rng.random(shape) < 0.1, np.nan, rng.standard_normal(shape))


def categories(rng, shape):
    return rng.integers(0, 4, shape)


def cities(folder, step=1):
    X, y, Q = stored("world_cities", folder, np.float64)
    return np.radians(X[::step]), y[::step], np.radians(Q[::step])


def tiled_dna(folder):
    """Fifty copies of each row, with 5% of the bits flipped."""
    X, y, Q = stored("dna", folder, bool)
    X = np.tile(X, (50, 1))
    return X ^ (np.random.default_rng(0).random(X.shape) < 0.05), np.tile(y, 50), Q


def banking(folder, step=1):
    from sklearn.feature_extraction.text import TfidfVectorizer

    def read(part):
        with (folder / "text" / f"banking77_{part}.csv").open(newline="", encoding="utf-8") as file:
            return np.array(list(csv.reader(file))[1::step]).T

    (texts, labels), words = read("train"), TfidfVectorizer()
    y = np.unique(labels, return_inverse=True)[1]
    X = words.fit_transform(texts).sorted_indices()  # or scikit-learn's Manhattan distance is wrong
    return X, y, words.transform(read("test")[0])


def precomputed(rows, queries, folder):
    X, y, Q = drawn(normal, rows, 3, queries, folder)
    return cdist(X, X), y, cdist(Q, X)


def own_queries(workload, folder):
    X, y, _ = workload(folder)
    return X, y, X


def sized(name, draw, columns, rows, queries):
    """A small and a large workload, in float64 as most of scikit-learn's users have it."""
    return {
        f"{name}-small": partial(drawn, draw, 2_000, columns, 500, **DOUBLE),
        f"{name}-large": partial(drawn, draw, rows, columns, queries, **DOUBLE),
    }


DOUBLE = {"dtype": np.float64}
MAIN = {
    "fashion": partial(stored, "fashion_mnist"),
    "fashion-uint8": partial(stored, "fashion_mnist", dtype=np.uint8),
    "usps": partial(stored, "usps"),
    "letter": partial(stored, "letter"),
    "dna": partial(stored, "dna"),
    "shuttle": partial(stored, "shuttle"),
    "skin": partial(stored, "skin"),
    "cities-f64": partial(stored, "world_cities", **DOUBLE),
    "normal-32": partial(drawn, normal, 100_000, 32, 10_000),
    "normal-128": partial(drawn, normal, 100_000, 128, 10_000),
    "normal-768": partial(drawn, normal, 50_000, 768, 2_400),
    "uniform-3": partial(drawn, uniform, 1_000_000, 3, 500_000),
    "uniform-8": partial(drawn, uniform, 200_000, 8, 50_000),
    "clustered-16-f64": partial(drawn, partial(clusters, 50, 0.2), 200_000, 16, 10_000, **DOUBLE),
    "clustered-96": partial(drawn, partial(clusters, 8, 0.02), 100_000, 96, 5_000),
    "student-48": partial(drawn, student, 100_000, 48, 5_000),
    "lognormal-20-f64": partial(drawn, lognormal, 100_000, 20, 10_000, **DOUBLE),
}
OTHER = {
    "optdigits": partial(stored, "optdigits"),
    "pendigits-f64": partial(stored, "pendigits", **DOUBLE),
    "normal-12": partial(drawn, normal, 100_000, 12, 10_000),
    "normal-3000": partial(drawn, normal, 8_000, 3_000, 1_000),
    "few-queries-64": partial(drawn, normal, 500_000, 64, 200),
    "few-rows-4": partial(drawn, normal, 400, 4, 300_000),
    "scales-40-f64": partial(drawn, mixed_scales, 100_000, 40, 5_000, **DOUBLE),
    "low-rank-200": partial(drawn, low_rank, 60_000, 200, 5_000),
    "clustered-1000x64": partial(drawn, partial(clusters, 1000, 0.05), 150_000, 64, 5_000),
}
FRESH = {  # each with its k
    "counts-5-small": (partial(drawn, counts, 1_200, 5, 300, dtype=np.int64), 3),
    "counts-26": (partial(drawn, counts, 70_000, 26, 7_000, dtype=np.int32), 25),
    "sphere-60-small": (partial(drawn, sphere, 900, 60, 300, **DOUBLE), 7),
    "sphere-384": (partial(drawn, sphere, 40_000, 384, 3_000), 20),
    "spiral-2-small": (partial(drawn, spiral, 5_000, 2, 1_500, **DOUBLE), 15),
    "spiral-10": (partial(drawn, spiral, 300_000, 10, 30_000, **DOUBLE), 3),
    "zeros-14-small": (partial(drawn, mostly_zero, 4_000, 14, 1_000, **DOUBLE), 5),
    "zeros-150": (partial(drawn, mostly_zero, 30_000, 150, 4_000), 50),
}
SIZED = {
    **sized("3d", uniform, 3, 200_000, 50_000),
    **sized("32d", normal, 32, 50_000, 2_000),
    **sized("positive", uniform, 32, 50_000, 1_000),
    **sized("gaps", with_gaps, 32, 50_000, 1_000),
    **sized("categories", categories, 32, 50_000, 1_000),
    "graph-3d-small": partial(own_queries, partial(drawn, uniform, 2_000, 3, 0, **DOUBLE)),
    "graph-3d-large": partial(own_queries, partial(drawn, uniform, 100_000, 3, 0, **DOUBLE)),
    "graph-32d-small": partial(own_queries, partial(drawn, normal, 2_000, 32, 0, **DOUBLE)),
    "graph-32d-large": partial(own_queries, partial(drawn, normal, 20_000, 32, 0, **DOUBLE)),
    "cities-small": partial(cities, step=50),
    "cities-large": cities,
    "dna-small": partial(stored, "dna", dtype=bool),
    "dna-large": tiled_dna,
    "banking-small": partial(banking, step=5),
    "banking-large": banking,
    "distances-small": partial(precomputed, 500, 200),
    "distances-large": partial(precomputed, 5_000, 2_000),
    "few-small": partial(drawn, normal, 100, 32, 40, **DOUBLE),
    "few-large": partial(drawn, normal, 500, 32, 100, **DOUBLE),
}
ALL = MAIN | OTHER | SIZED | {name: make for name, (make, _) in FRESH.items()}
