"""Other libraries' code gives the same answers with our classes as with scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors as theirs
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.ensemble import BaggingClassifier
from sklearn.manifold import TSNE, Isomap
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nearkin

X, Y = make_blobs([60, 30, 20], n_features=3, cluster_std=4, random_state=0)
PRECOMPUTED = {"metric": "precomputed"}


def pipeline(module):
    frame = pd.DataFrame(X, columns=list("abc"))
    model = make_pipeline(StandardScaler(), module.RadiusNeighborsClassifier(1.5, p=3))
    return model.set_output(transform="pandas").fit(frame, Y).predict_proba(frame + 1)


def grid_search(module):
    grid = {"n_neighbors": [1, 7], "metric": ["euclidean", "chebyshev"]}
    search = GridSearchCV(module.KNeighborsClassifier(), grid, cv=3, n_jobs=2, error_score="raise")
    return search.fit(X, Y).cv_results_["mean_test_score"]


def bagging(module):
    model = BaggingClassifier(module.KNeighborsClassifier(), 4, max_features=2, random_state=0)
    return model.fit(X, Y).predict_proba(X + 1)


def calibration(module):
    model = CalibratedClassifierCV(module.KNeighborsClassifier(9), cv=3)
    return model.fit(X, Y).predict_proba(X + 1)


def dbscan(module):
    graph = module.RadiusNeighborsTransformer(radius=3.5)
    return make_pipeline(graph, DBSCAN(3.5, **PRECOMPUTED)).fit_predict(X)


def isomap(module):
    embed = Isomap(n_neighbors=12, eigen_solver="dense", **PRECOMPUTED)
    return make_pipeline(module.KNeighborsTransformer(n_neighbors=12), embed).fit_transform(X)


def tsne(module):
    embed = TSNE(perplexity=4, max_iter=250, init="random", random_state=0, **PRECOMPUTED)
    return make_pipeline(module.KNeighborsTransformer(n_neighbors=14), embed).fit_transform(X[:40])


def outlier_factor(module):
    detect = theirs.LocalOutlierFactor(8, novelty=True, **PRECOMPUTED)
    model = make_pipeline(module.KNeighborsTransformer(n_neighbors=8), detect)
    return model.fit(X).score_samples(X + 1)


def smote(module):
    sampler = SMOTE(k_neighbors=module.NearestNeighbors(n_neighbors=4), random_state=0)
    return sampler.fit_resample(X, Y)[0]


@pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
@pytest.mark.parametrize(
    "client",
    [pipeline, grid_search, bagging, calibration, dbscan, isomap, tsne, outlier_factor, smote],
)
def test_client(client):
    expected = client(theirs)
    assert np.ptp(expected) > 0
    assert_allclose(client(nearkin), expected, atol=1e-9)


def test_graphs_have_scikit_learns_type():
    for name, size in (("kneighbors_graph", 3), ("radius_neighbors_graph", 4.0)):
        ours, expected = (getattr(m, name)(X, size, include_self=True) for m in (nearkin, theirs))
        assert (type(ours), ours.dtype) == (type(expected), expected.dtype)
        assert ours.indices.dtype == np.int32
        assert_array_equal(ours.toarray(), expected.toarray())
