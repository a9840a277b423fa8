import io
import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import nearkin
from nearkin.search import mapped


@pytest.mark.parametrize("form", ["parquet", "npy"])
def test_a_large_model_works_through_every_command(rng, run, monkeypatch, form):
    monkeypatch.setattr(mapped, "_SEGMENT_ROWS", 100)
    X = rng.normal(size=(330, 3)).astype(np.float32)
    y = (X[:, 1] > 0).astype(np.float32)
    for name, rows in {"old": slice(300), "new": slice(300, None)}.items():
        table = np.insert(X, 1, y, axis=1)[rows]
        np.save(name, table)
        pl.DataFrame(table, ["a", "kind", "b", "c"]).write_parquet(f"{name}.parquet")
    said = json.loads(run(f"fit old.{form} -t 2 -o model --large -k 3 --json").stdout)
    assert (said["kind"], said["rows"], said["columns"]) == ("KNeighborsClassifier", 300, 3)
    expected = nearkin.KNeighborsClassifier(3).fit(X[:300], y[:300]).predict(X[300:])
    answers = pl.read_csv(io.StringIO(run(f"predict model new.{form}").stdout))
    assert_array_equal(answers["prediction"], expected)
    scores = json.loads(run(f"evaluate model new.{form} --json").stdout)["scores"]
    assert scores["accuracy"] == np.mean(expected == y[300:])
    run(f"add model new.{form}")
    run("remove model --id 1")
    assert "301" in run(f"explain model new.{form}").stdout
    assert "329 training rows" in run("info model").stdout
    assert_array_equal(rows := nearkin.load("model")._searcher.rows(), X[1:])
    assert rows.dtype == np.float32


def test_amounts_make_a_regressor_and_mistakes_are_named(rng, run):
    table = pl.DataFrame({"name": "x", "a": rng.normal(size=50), "y": rng.normal(size=50)})
    table.write_parquet("rows")
    assert "KNeighborsRegressor" in run("fit rows -t y -o model --large --drop name").stdout
    for options, code, message in [
        ("rows -t y -o model", 1, "--drop name"),
        ("rows -t y -o model --drop name --task classification", 1, "continuous"),
        ("rows -t y -o model --drop name -k 51", 1, "k is 51"),
        ("rows -t y -o model --drop name --recall 0.9", 1, "no recall"),
        ("rows -t y -o model --id name", 2, "takes no"),
        ("rows -t y", 2, "--output"),
        ("penguins.csv -t species -o model", 1, "neither Parquet"),
    ]:
        assert message in run(f"fit --large {options}", code=code).stderr


@pytest.mark.parametrize(
    "labels", [["a", "a ", "\uff41"], np.array([1, 2, 10**9], "M8[s]").astype("M8[ns]")]
)
def test_labels_are_scored_as_they_were_fitted(rng, run, labels):
    pl.DataFrame({"x": rng.random(30), "y": np.tile(labels, 10)}).write_parquet("rows")
    run("fit rows -t y -o model --large -k 1")
    assert json.loads(run("evaluate model rows --json").stdout)["scores"]["accuracy"] == 1
