"""A real cluster of processes, on loopback. One file, so that the tests share it."""

import os
import pickle
import signal
import socket
from copy import copy
from pathlib import Path

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from checks import assert_same
from datasets import CASES
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from typer.testing import CliRunner

import nearkin
from nearkin import (
    AutoClassifier,
    AutoRegressor,
    KNeighborsClassifier,
    KNeighborsClassifierCV,
    KNeighborsRegressor,
    NearestNeighbors,
    RadiusNeighborsRegressor,
)
from nearkin.cli.app import app

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "2GiB"}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def few_batches(monkeypatch):
    """Several batches even for a small job, but not so many that Dask's overhead shows."""
    from nearkin.search.cluster import shards

    monkeypatch.setattr(shards, "_LEAST_CYCLES", 0)
    monkeypatch.setattr(shards, "_IN_FLIGHT", 1)


def in_shards(X, count=4):
    return dask.config.set({"nearkin.shard-size": X.nbytes // count + 1})


def on_workers(X, rows=450):
    """X in uneven blocks that refuse to be computed in this process."""
    here = os.getpid()

    def block(part):
        assert os.getpid() != here
        return part

    return da.from_array(X, chunks=(rows, 2)).map_blocks(block, meta=X[:0])


@pytest.mark.parametrize(
    ("shards", "levels"), [(1, 3), (4, 3), (4, 9)], ids=["replicated", "copies", "ties"]
)
def test_answers_are_those_of_one_process(client, shards, levels, rng):
    X, Q = (rng.integers(levels, size=(rows, 4)) / 3 for rows in (1600, 40))
    y, table = rng.integers(3, size=len(X)), oracle.distances(X, Q)
    with in_shards(X, shards):
        model = KNeighborsClassifier(7, weights="distance", client=client)
        model.fit(on_workers(X), da.from_array(y, 700))
    alone = KNeighborsClassifier(7, weights="distance").fit(X, y)
    assert ("4 shards" if shards > 1 else "has all the rows") in model.plan_.reason
    assert_same(model.kneighbors(on_workers(Q, 15)), oracle.nearest(table, 7))
    assert_same(model.kneighbors(Q, 450), oracle.nearest(table, 450))  # more than a shard has
    assert_array_equal(model.predict_proba(Q + 0.1), alone.predict_proba(Q + 0.1))
    assert_array_equal(model.predict_proba(None), alone.predict_proba(None))


def test_a_radius_and_weights_with_copies_across_shards(client, rng):
    X, Q = (rng.integers(5, size=(rows, 3)) / 3 for rows in (1200, 30))
    y, weights = rng.normal(size=(len(X), 2)), rng.choice([0, 0.3, 2], len(X))
    alone = RadiusNeighborsRegressor(0.5, weights="gaussian").fit(X, y, weights)
    with in_shards(X):
        for rows in (X, on_workers(X)):
            model = clone(alone).set_params(client=client).fit(rows, y, weights)
            assert_array_equal(model.predict(Q), alone.predict(Q))
    graph = model.radius_neighbors_graph(Q, mode="distance")
    assert_same(
        (graph.indptr, graph.indices, graph.data), oracle.within(oracle.distances(X, Q), 0.5)
    )


def test_other_metrics_and_sparse_rows(client, rng):
    for case in ("cosine", "weighted p=2", "jaccard"):
        X, Q, params = CASES[case].draw(rng, "decimals", 300, 9)
        alone = NearestNeighbors(metric=CASES[case].metric, metric_params=params, p=None).fit(X)
        with in_shards(X, 2):
            model = clone(alone).set_params(client=client).fit(on_workers(X))
        assert_same(model.kneighbors(Q), alone.kneighbors(Q))
    with in_shards(X, 8):
        model = NearestNeighbors(client=client).fit(sparse.csr_array(X))
    assert_same(model.kneighbors(Q), NearestNeighbors().fit(sparse.csr_array(X)).kneighbors(Q))


def test_frames_tuning_confidence_and_explanations(client, rng):
    frame = pd.DataFrame({"a": rng.normal(size=400), "b": rng.integers(9, size=400)})
    frame["c"], frame["y"] = frame["a"] > 0, rng.choice(["u", "v"], 400)
    frame["n"] = range(400)
    spread = dd.from_pandas(frame, npartitions=3)
    frame, spread = frame[frame["n"] > 140], spread[spread["n"] > 140]  # empties one partition
    X, Q = frame[["a", "b", "c"]], frame[["a", "b", "c"]][:3] * 1.1
    alone = KNeighborsClassifierCV([1, 5], weights="uniform").fit(X, frame["y"])
    model = clone(alone).set_params(client=client).fit(spread[["a", "b", "c"]], spread["y"])
    assert_array_equal(model.cv_results_["mean_test_score"], alone.cv_results_["mean_test_score"])
    assert model.score(spread[["a", "b", "c"]], frame["y"]) == alone.score(X, frame["y"])
    queries = dd.from_pandas(Q, npartitions=1)
    assert model.explain(queries).neighbors.equals(alone.explain(Q).neighbors)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(spread[["b", "a", "c"]])
    with pytest.raises(ValueError, match="column 'y' holds"):
        model.predict(spread[["a", "b", "y"]])


def test_a_batch_with_too_many_neighbours_is_split(client, rng):
    X = rng.normal(size=(1000, 2))
    model = NearestNeighbors(client=client).fit(X)

    def limit(entries):
        from nearkin.search.cluster import tasks

        before, tasks.MOST_ENTRIES = tasks.MOST_ENTRIES, entries
        return before

    usual = min(client.run(limit, 500).values())
    try:
        graph = model.radius_neighbors_graph(X[:9], np.inf)
    finally:
        client.run(limit, usual)
    assert graph.toarray().all()


def test_a_model_moves_and_its_files_hold_no_client(client, rng, tmp_path):
    X, y = rng.normal(size=(300, 3)), rng.normal(size=300)
    model = KNeighborsRegressor(degree=1).fit(X, y)
    expected = model.predict(X + 1)
    assert_array_equal(model.set_params(client=client).predict(X + 1), expected)
    assert "on the cluster" in model.search_report(X).reason
    assert clone(model).client is copy(model).client is client
    nearkin.save(model, tmp_path / "model")
    for opened in (nearkin.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert opened.client is None
        assert_array_equal(opened.predict(X + 1), expected)


def test_workers_read_a_mapped_model_from_its_file(client, rng, tmp_path, monkeypatch):
    from nearkin.search.cluster import searcher

    monkeypatch.setattr("nearkin.search.mapped.SEGMENT_BYTES", 9000)
    X, y, path = rng.normal(size=(1000, 3)), rng.normal(size=1000), tmp_path / "model"
    model = nearkin.fit_to_file(KNeighborsRegressor(), X, y, path=path)
    expected = model.predict_interval(X[:9] + 1)
    monkeypatch.delattr(searcher.ClusterSearcher, "_shards")  # which would send rows from here
    with in_shards(X):
        assert_array_equal(model.set_params(client=client).predict_interval(X[:9] + 1), expected)
    assert "4 shards" in model.plan_.reason
    nearkin.save(model, tmp_path / "copy")
    assert_array_equal(nearkin.load(tmp_path / "copy").predict_interval(X[:9] + 1), expected)
    assert_array_equal(model.set_params(client=None).predict_interval(X[:9] + 1), expected)
    monkeypatch.undo()
    nearkin.fit_to_file(KNeighborsRegressor(), -X, y, path=path)  # so the workers cannot use it
    found = model.set_params(client=client).predict(X[:9] + 1)
    assert_array_equal(found, KNeighborsRegressor().fit(X, y).predict(X[:9] + 1))


def test_refusals(client, rng, tmp_path):
    X, y = rng.normal(size=(900, 3)), rng.integers(2, size=900)
    spread, bad = on_workers(X), np.where(np.arange(900)[:, None] == 777, np.nan, X)
    with in_shards(X):
        held = NearestNeighbors(client=client).fit(spread)

    def fit(X, kind=NearestNeighbors, **options):
        with in_shards(bad):
            kind(**{"client": client} | options).fit(X, y)

    for job, message in [
        (lambda: fit(X, client="localhost"), "must be a dask.distributed.Client"),
        (lambda: fit(X, recall=0.9), "cannot have a recall"),
        (lambda: fit(X, metric="nan_euclidean"), "cannot be searched on a cluster"),
        (lambda: fit(da.zeros((10**6, 64)), AutoClassifier), "learns on one worker"),
        (lambda: fit(spread[:, 0]), "two dimensions"),
        (lambda: fit(spread.map_blocks(np.negative, dtype=int)), "declared as int64"),
        (lambda: fit(on_workers(bad)), "NaN at row 777, column 0"),
        (lambda: held.kneighbors(bad), "NaN at row 777, column 0"),
        (lambda: held.kneighbors(spread[:, :2]), "2 features"),
        (lambda: held.partial_fit(X), "without a client or a device"),
        (lambda: held.remove([0]), "without a client or a device"),
        (lambda: pickle.dumps(held), "stay on that cluster"),
        (lambda: nearkin.save(held, tmp_path / "model"), "stay on that cluster"),
        (lambda: fit(da.zeros((10**9, 64), chunks=(10**8, 64))), "Add workers"),
    ]:
        with pytest.raises(ValueError, match=message):
            job()


def test_a_plane_through_rows_on_the_workers(client, rng):
    X, Q, y = rng.integers(6, size=(900, 3)) / 3, rng.normal(size=(20, 3)), rng.normal(size=900)
    alone = KNeighborsRegressor(20, degree=1).fit(X, y)
    with in_shards(X):
        model = clone(alone).set_params(client=client).fit(on_workers(X), y)
    assert_array_equal(model.predict(on_workers(Q)), alone.predict(Q))


@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_an_auto_model_learns_a_dask_table_on_a_worker(client, kind, rng, tmp_path):
    X = pd.read_csv(PENGUINS).dropna()
    y, here = X.pop("species" if kind is AutoClassifier else "body_mass_g"), os.getpid()
    words = [
        "red",
        "blue",
        "small",
        "large",
        "tall",
        "quiet",
        "loud",
        "young",
        "old",
        "shy",
        "bold",
    ]
    if kind is AutoClassifier:  # which makes the points sparse
        X["remark"] = [" ".join(rng.choice(words, 8)) for _ in y]

    def part(frame):
        assert os.getpid() != here
        return frame

    spread = dd.from_pandas(X, npartitions=3)
    spread = spread.map_partitions(part, meta=spread._meta)
    alone = kind(learn_metric=False).fit(X, y)
    model, new = clone(alone).set_params(client=client).fit(spread, y), X[::40]
    assert (model.best_params_, model.cv_score_) == (alone.best_params_, alone.cv_score_)
    assert_array_equal(model.predict(new), alone.predict(new))
    assert model.explain(new).to_frame().equals(alone.explain(new).to_frame())
    assert "on the cluster" in model.search_report(new).reason
    assert list(model.model_.values._known) == [model.model_.target.name]
    assert nearkin.plots.data_map(model).collections
    nearkin.save(model, tmp_path / "model")
    for other in (nearkin.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(other.predict(new), alone.predict(new))
    model.set_params(client=None).remove(model.ids_[:2])
    assert_array_equal(model.predict(new), alone.remove(alone.ids_[:2]).predict(new))


def test_a_closed_client_is_named_as_the_cause(client, rng):
    X = rng.normal(size=(60, 2))
    with distributed.Client(client.scheduler.address, set_as_default=False) as brief:
        model = AutoRegressor(learn_metric=False, client=brief).fit(da.from_array(X), X[:, 0])
    with pytest.raises(ValueError, match="client is closed"):
        pickle.dumps(model)


def test_auto_models_and_the_command_line(client, tmp_path):
    table = pl.read_csv(PENGUINS)
    X, path = table.drop("species"), str(tmp_path / "model")
    model = AutoClassifier(n_neighbors=5, learn_metric=False, client=client)
    probabilities = model.fit(X, table["species"]).predict_proba(X)
    assert "on the cluster" in model.search_report().reason
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), probabilities)
    nearkin.save(model, path)

    def run(*words):
        return CliRunner().invoke(app, [words[0], path, str(PENGUINS), *words[1:]])

    for words in (["predict", "--neighbors", "2"], ["evaluate", "-t", "species"]):
        with distributed.get_task_stream(client) as stream:
            result = run(*words, "--scheduler", client.scheduler.address)
        assert (result.exit_code, result.stdout) == (0, run(*words).stdout)
        assert any("search_shard" in str(task["key"]) for task in stream.data)
    assert run("predict", "--scheduler", "").exit_code == 2
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        deaf.bind(("127.0.0.1", 0))
        result = run("predict", "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert result.exit_code == 4
    assert "Cannot reach" in result.stderr


def test_losing_a_worker_in_the_middle_of_a_job(client, rng, tmp_path):
    X, Q = rng.integers(9, size=(2, 1200, 4)) / 3
    y = rng.integers(3, size=len(X))
    np.save(source := tmp_path / "rows.npy", X)
    stored = da.from_delayed(dask.delayed(np.load)(source), X.shape, X.dtype)
    pids, killed = client.run(os.getpid), []

    def weights(distances):
        """Runs here for each batch, while later batches are under way or still to be sent."""
        if not killed:
            killed.append(pids[min(pids)])  # it holds the first shard of every model
            os.kill(killed[0], signal.SIGKILL if os.name == "posix" else signal.SIGTERM)
        return 1 / (1 + distances)

    copied = KNeighborsClassifier(weights=weights, client=client).fit(on_workers(X), y)
    with in_shards(X):
        sharded = clone(copied).fit(on_workers(X), y)
        sent = NearestNeighbors(client=client).fit(X)
        changed = NearestNeighbors(client=client).fit(stored)
    neighbours = sent.kneighbors(Q)
    np.save(source, X[::-1])
    found = sharded.predict_proba(on_workers(Q))
    expected = KNeighborsClassifier(weights=weights).fit(X, y).predict_proba(Q)
    assert killed[0] not in client.run(os.getpid).values()
    assert_array_equal(found, expected)
    assert_array_equal(copied.predict_proba(Q), expected)
    assert_same(sent.kneighbors(Q), neighbours)
    with pytest.raises(ValueError, match="came out differently"):
        changed.kneighbors(Q)
    client.wait_for_workers(2)
