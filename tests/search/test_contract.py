"""What every index must do. test_targets.py runs parts of this file on each instruction path."""

import os

import numpy as np
import oracle
import pytest
from checks import assert_searches, true_table
from datasets import CASES, KINDS

from nearkin.kernels.shortlist import ABANDONED
from nearkin.search import cells, searcher
from nearkin.search.brute import BruteForce
from nearkin.search.device.opening import open_device
from nearkin.search.metrics import metric_named
from nearkin.search.place import Place
from nearkin.search.points import copy_rows, read_queries
from nearkin.search.recipes import NATIVE
from nearkin.search.router import Router
from nearkin.search.scan import ByteScan
from nearkin.search.spaces import dense
from nearkin.search.tree import KdTree
from nearkin.search.workspace import Workspace

METRICS = ["euclidean", "manhattan", "cosine"]
INDEXES = {
    "brute": lambda geometry, points, *_: BruteForce(geometry, points),
    "tree": KdTree,
    "scan": ByteScan,
    "cells": ByteScan,
}


def on_a_device(request, monkeypatch):
    if "NUMBA_CPU_FEATURES" in os.environ or "manhattan" in request.node.name:
        pytest.skip("a device has one instruction path, and no Manhattan distance")
    place = Place(device=request.getfixturevalue("device"))
    from nearkin.search.device.scan import DeviceScan
    from nearkin.search.device.searcher import DeviceSearcher

    def search(X, metric):
        return DeviceSearcher(X, metric_named(metric), "auto", None, place)

    monkeypatch.setattr(searcher, "Searcher", search)
    return lambda _, points, *__: DeviceScan(points, open_device(place.device))


@pytest.fixture(params=[*INDEXES, "device"])
def build(request, monkeypatch):
    """The index under test, which every Searcher is made to use."""
    if request.param == "device":
        return on_a_device(request, monkeypatch)
    make = INDEXES[request.param]
    monkeypatch.setattr(dense, "choose_index", lambda g, p, peak, _, n: (make(g, p, peak, n), ""))
    if request.param == "cells":
        monkeypatch.setattr(cells, "_POINTS_A_CELL", 20)
        monkeypatch.setattr(cells, "_WORTHWHILE", 10)
    return make


def draw(kind, *arguments):
    """Each dtype compiles again but is only converted, so other paths than the host's try one."""
    parts = KINDS[kind](*arguments)
    return [part.astype(float) for part in parts] if "NUMBA_CPU_FEATURES" in os.environ else parts


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", KINDS)
def test_neighbours_equal_the_oracles(build, kind, metric, rng):
    for columns in (rng.integers(1, 5), rng.integers(5, 20), rng.integers(20, 80)):
        X, Q = draw(kind, rng, rng.integers(600, 1500), columns, 20)
        model, Q = searcher.Searcher(X, metric), np.vstack([Q, X[:4]])
        assert_searches(model, Q, oracle.distances(X, Q, metric), (1, 7, 16, 17, 33, 300))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["normal", "decimals", "copies"])
def test_leave_one_out(build, kind, metric, rng):
    X = KINDS[kind](rng, 600, 3)[0]
    table = oracle.distances(X, None, metric)
    assert_searches(searcher.Searcher(X, metric), None, table, (1, 16, 40, 599))


@pytest.mark.parametrize("metric", METRICS)
def test_sizes_around_the_vector_widths(build, metric, rng):
    for rows in (1, 2, 15, 31, 32, 33, 63, 64, 65, 512, 513):
        X, Q = KINDS["normal"](rng, rows, rng.choice([1, 7, 8, 9, 16]), rng.integers(1, 14))
        assert_searches(searcher.Searcher(X, metric), Q, oracle.distances(X, Q, metric), (1, rows))


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
@pytest.mark.parametrize("p", [0.3, 1.1, 3, 100])
def test_formulas_estimate_minkowski_closely_enough(p, algorithm, rng):
    """The rows lie in a shell so thin that an estimate's error decides their order."""
    for columns in (2, 9):
        X, Q = rng.normal(size=(600, columns)), np.zeros((1, columns))
        X /= oracle.distances(X, Q, "minkowski", {"p": p}).T * rng.uniform(1, 1.01, (600, 1))
        for scale in 2 ** rng.uniform(-300, 300, 4):
            model = searcher.Searcher(scale * X, metric_named("minkowski", {"p": p}), algorithm)
            table = true_table(scale * X, Q, "minkowski", {"p": p}).repeat(18, axis=0)
            assert_searches(model, Q.repeat(18, axis=0), table, (1, 16, 100))


@pytest.mark.parametrize(
    "case",
    ["chebyshev", "canberra", "braycurtis", "hamming", "nan_euclidean", "binary hamming", "yule"],
)
def test_formulas_and_bit_counts(case, rng):
    X, Q, _ = CASES[case].draw(rng, "decimals", 600, 100)
    metric = CASES[case].metric
    assert_searches(searcher.Searcher(X, metric), Q, oracle.distances(X, Q, metric), (1, 33))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("columns", [70, 1100])
def test_rows_of_bits_are_counted_whatever_the_queries(metric, columns, rng):
    X = 1.0 * (
        rng.random((600, columns)) < rng.choice([0.1, 0.5, 1], (600, 1), p=[0.5, 0.49, 0.01])
    )
    X, Q = X[20:], np.vstack([X[:20], np.ones(columns)])
    model = searcher.Searcher(X, metric)
    assert model.plan.index == "bits"
    for queries in (Q, Q * rng.choice([1, 0.5, -1], Q.shape)):
        assert_searches(model, queries, oracle.distances(X, queries, metric), (1, 33))


def assert_bounds(build, X, Q, metric, may_abandon=False):
    """With k = all rows every bound is checked, and with a small k the test that rules rows out."""
    recipe = NATIVE[metric]
    points, peak, _ = copy_rows(X, recipe.reading, 1)
    index = build(recipe.geometry, points, peak, 1)
    queries = read_queries(Q, np.arange(len(Q)), points).values
    table = oracle.distances(X, Q, metric.replace("euclidean", "sqeuclidean"))
    for k in (len(X), 5, 1):
        shortlist = Workspace(k, 2 * len(X)).shortlist
        index.nominate(queries, shortlist)
        for query in np.flatnonzero(shortlist.limits[: len(Q)] != ABANDONED):
            held, true = slice(shortlist.counts[query]), table[query]
            rows = shortlist.points[query, held]
            times = np.bincount(rows, minlength=len(X))
            assert times.max() == times[true <= np.sort(true)[k - 1]].min() == 1
            assert np.all(shortlist.lowers[query, held] <= true[rows])
            assert np.all(shortlist.uppers[query, held] >= true[rows])
        assert may_abandon or ABANDONED not in shortlist.limits[: len(Q)]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("kind", KINDS)
def test_bounds_enclose_every_true_distance(build, kind, metric, rng):
    for columns in (2, 11, 70):
        X, Q = draw(kind, rng, rng.integers(340, 400), columns, rng.integers(7, 14))
        assert_bounds(build, X, Q, metric, may_abandon=kind == "far queries")


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_bounds_on_rows_wide_enough_to_overflow_32_bits(build, metric, rng):
    X = np.repeat(rng.permutation([-1.0, 1.0] * 4)[:, None], 140_000, axis=1)
    X[:, :50] *= rng.random((8, 50))
    assert_bounds(build, X, X[:2], metric)


@pytest.mark.parametrize("columns", [24, 32, 88])
def test_bounds_where_sums_of_16_bits_are_fullest(build, columns, rng):
    """Long codes that are parallel, or opposite, give the largest products."""
    shapes = rng.choice([-1.0, 1.0], (8, columns)) * (rng.random((8, columns)) < rng.random((8, 1)))
    shapes[0] = 1
    X = np.vstack([size * shapes for size in (1, -1, 0.9, -0.9, 0.1, -0.1)])
    assert_bounds(build, X, X[:16] * 1.01, "euclidean")


@pytest.mark.parametrize("columns", [16, 72])
def test_router_sums_exactly_at_the_extreme_codes(columns, rng):
    """Every processor must get these distances, or it would choose other cells."""
    signs = np.repeat(rng.choice([-1.0, 1.0], (80, 8)), columns // 8, axis=1)
    centres = 31 * np.vstack([signs[:15], 0 * signs[:1], -signs[:15]])  # their median is 0
    found = Router(centres).distances(cells.as_points(62 * signs))
    np.testing.assert_array_equal(found, oracle.distances(centres, 62 * signs))
