"""Sparse rows, precomputed distances, metric parameters and fitted objects as X."""

import pickle

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors as theirs
from sklearn.model_selection import GroupKFold, cross_val_score

import nearkin
from nearkin import (
    KNeighborsClassifier,
    KNeighborsClassifierCV,
    KNeighborsRegressor,
    KNeighborsRegressorCV,
    KNeighborsTransformer,
    NearestNeighbors,
    RadiusNeighborsClassifier,
)

X = np.random.default_rng(0).normal(size=(60, 8)).clip(-0.5) + 0.5
Y = (X[:, 0] > X[:, 1]).astype(int)
DISTANCES = oracle.distances(X, X)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix, sparse.dok_array])
def test_sparse_rows_and_labels_answer_as_dense_ones_do(layout):
    labels = (X[:, :3] > 0.5).astype(int)
    expected = RadiusNeighborsClassifier(2.5).fit(X, labels).predict(X[:20])
    rows = layout(X)
    model = RadiusNeighborsClassifier(2.5).fit(rows, layout(labels))
    rows *= 0  # the model has its own copy
    assert_array_equal(model.predict(layout(X[:20])), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X[:20]), expected)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil"])
def test_a_stored_zero_is_a_neighbour(layout):
    graph = sparse.csr_array(([3.0, 0, 0, 0, 0, 3], [2, 1, 0, 0, 2, 0], [0, 3, 4, 6]))
    model = NearestNeighbors(metric="precomputed").fit(graph.asformat(layout))
    rows = model.radius_neighbors(graph.asformat(layout), return_distance=False)
    assert [each.tolist() for each in rows] == [[0, 1], [0], [2]]


@pytest.mark.parametrize("layout", ["bsr", "dia", "dok"])
def test_a_graph_that_cannot_keep_its_zeros_is_refused(layout):
    with pytest.raises(TypeError, match=f"{layout.upper()} format"):
        NearestNeighbors(metric="precomputed").fit(sparse.eye_array(3, format=layout))


def test_a_model_owns_its_metric_params():
    weights = np.arange(1.0, 9)
    expected = np.sort(cdist(X, X, "minkowski", p=3, w=weights))[:, :5]
    model = NearestNeighbors(p=3, metric_params={"w": weights}).fit(X)
    assert (model.effective_metric_, model.effective_metric_params_["p"]) == ("minkowski", 3)
    weights[:] = 1
    model.effective_metric_params_["w"][:] = 1
    assert_allclose(model.kneighbors(X)[0], expected)


@pytest.mark.parametrize(
    "source",
    [
        lambda: KNeighborsRegressor(p=1).fit(X, Y),
        lambda: KNeighborsTransformer(metric="l1", algorithm="kd_tree").fit(X),
        lambda: theirs.NearestNeighbors(metric="cityblock").fit(X),
        lambda: theirs.BallTree(X, metric="manhattan"),
    ],
)
def test_a_fitted_object_lends_its_rows_but_must_share_the_metric(source):
    expected = KNeighborsClassifier(p=1).fit(X, Y).predict_proba(X)
    model = KNeighborsClassifier(p=1).fit(pd.DataFrame(X[:9, :2], columns=["a", "b"]), Y[:9])
    assert_array_equal(model.fit(source(), Y).predict_proba(X), expected)
    assert not hasattr(model, "feature_names_in_")
    with pytest.raises(ValueError, match="another metric"):
        model.set_params(p=2).fit(source(), Y)
    assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.filterwarnings("error")
def test_the_graph_functions_take_a_fitted_estimator():
    model = NearestNeighbors(p=1).fit(pd.DataFrame(X, columns=list("abcdefgh")))
    for name, size in (("kneighbors_graph", 3), ("radius_neighbors_graph", 4.0)):
        graph = getattr(nearkin, name)(model, size, p=1, include_self="auto")
        expected = getattr(theirs, name)(X, size, p=1, include_self=True)
        assert_array_equal(graph.toarray(), expected.toarray())
        with pytest.raises(ValueError, match="include_self"):
            getattr(nearkin, name)(X, size, include_self="no")


@pytest.mark.parametrize(
    ("rows", "metric"),
    [
        (sparse.csr_array(X), "euclidean"),
        (DISTANCES, "precomputed"),
        (sparse.csr_array(DISTANCES), ["precomputed"]),
    ],
    ids=["sparse", "precomputed", "graph"],
)
@pytest.mark.parametrize(("cv", "scoring"), [(None, "roc_auc"), (GroupKFold(3), None)])
def test_tuning_sees_the_same_neighbours_in_any_form(rows, metric, cv, scoring):
    groups, weights = cv and np.arange(60) % 6, np.arange(60) % 4
    expected = KNeighborsClassifierCV([1, 4], cv=cv, scoring=scoring).fit(X, Y, weights, groups)
    model = KNeighborsClassifierCV([1, 4], metric=metric, cv=cv, scoring=scoring)
    model.fit(rows, Y, weights, groups)
    assert_allclose(model.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])
    assert_array_equal(model.predict_set(None, 0.8), expected.predict_set(None, 0.8))


def test_tuning_nests_on_precomputed_distances_but_does_not_mix_them():
    scores = cross_val_score(KNeighborsRegressorCV(3, metric="precomputed"), DISTANCES, Y, cv=2)
    assert_allclose(scores, cross_val_score(KNeighborsRegressorCV(3), X, Y, cv=2))
    with pytest.raises(ValueError, match="beside other metrics"):
        KNeighborsRegressorCV(metric=["euclidean", "precomputed"]).fit(DISTANCES, Y)


def test_tuning_takes_metric_parameters():
    options = {"metric": "minkowski", "p": 3, "metric_params": {"w": np.arange(1.0, 9)}}
    model = KNeighborsRegressorCV(3, weights="uniform", **options).fit(X, Y)
    assert_array_equal(
        model.kneighbors(), NearestNeighbors(n_neighbors=3, **options).fit(X).kneighbors()
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_of_numbers_keep_their_values_and_their_names(frame, rng):
    cells = {"a": 2**24 + rng.integers(9, size=30), "b": rng.random(30, np.float32)}
    X, matrix = frame(cells), np.column_stack(list(cells.values()))
    model = NearestNeighbors().fit(X)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert_array_equal(model.kneighbors(X), oracle.kneighbors(matrix, matrix, 5))
    with pytest.raises(ValueError, match="same order"):
        model.kneighbors(X[["b", "a"]])
    with pytest.warns(UserWarning, match="fitted without feature names"):
        model.fit(matrix).kneighbors(X)
