import gc
import tracemalloc

import numpy as np
import oracle
import pytest
from datasets import KINDS

from nearkin import KNeighborsClassifier, NearestNeighbors


@pytest.mark.parametrize(
    ("kind", "rows", "columns", "index"),
    [
        ("normal", 100, 5, "brute"),
        ("normal", 50_000, 3, "kd_tree"),
        ("sorted", 50_000, 20, "kd_tree"),
        ("normal", 50_000, 40, "scan"),
        ("clusters", 50_000, 100, "scan"),
        ("sentinels", 50_000, 4, "kd_tree"),
    ],
)
def test_the_plan_suits_the_data(kind, rows, columns, index, rng):
    X = KINDS[kind](rng, rows, columns)[0]
    model = NearestNeighbors().fit(X)
    report = model.search_report(X[::50])
    assert (report.index, report.reason) == (model.plan_.index, model.plan_.reason)
    assert report.index == index
    assert report.computed_in_full == 1 if index == "brute" else report.computed_in_full < 1e-3


def test_a_tree_is_found_for_more_clusters_than_its_first_trial_has_room_for(rng):
    X = rng.normal(size=(600, 40)).repeat(120, axis=0) + rng.normal(size=(72_000, 40)) / 30
    assert NearestNeighbors().fit(rng.permutation(X)).search_report(X[::999]).screened < 0.03


def test_thousands_of_columns_are_screened_once(rng):
    X, Q = (rng.standard_normal((rows, 3000), "f4") for rows in (8000, 40))
    model = NearestNeighbors(n_neighbors=10).fit(X)
    report = model.search_report(Q)
    assert report.index == "scan" and report.screened < 1.2 and report.computed_in_full < 0.1
    np.testing.assert_array_equal(model.kneighbors(Q[:2])[1], oracle.kneighbors(X, Q[:2], 10)[1])


def test_cells_spare_the_other_clusters(rng):
    X, Q = KINDS["clusters"](rng, 50_000, 100)
    assert NearestNeighbors().fit(X).search_report(Q).screened < 0.2


def test_queries_that_defeat_the_screen_are_handed_over(rng):
    X, Q = KINDS["normal"](rng, 20_000, 80)
    X[:, 0], Q[:20, 0] = 0, 1e6
    model = NearestNeighbors().fit(X)
    np.testing.assert_array_equal(model.kneighbors(Q), oracle.kneighbors(X, Q, 5))
    assert model.search_report(Q).screened < 3


@pytest.mark.parametrize(
    ("columns", "dtype", "factor"),
    [(2, "f4", 2), (8, "f8", 2), (6, "u1", 2), (30, "u1", 2), (500, "u1", 2), (500, "f4", 1.4)],
)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_memory_of_a_model(columns, dtype, factor, metric, rng):
    X, y = (255 * rng.random((30_000, columns))).astype(dtype), rng.integers(0, 5, 30_000)
    KNeighborsClassifier(metric=metric).fit(X, y)
    tracemalloc.start()
    model = KNeighborsClassifier(metric=metric).fit(X, y)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert X.nbytes < held <= factor * X.nbytes + 64 * model.n_samples_fit_
