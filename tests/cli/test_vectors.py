"""A column of embeddings gives the answers of the same numbers in a column each."""

import io
import json

import numpy as np
import polars as pl
import pytest

import nearkin


@pytest.fixture
def table(rng):
    X = rng.normal(size=(60, 4)).astype(np.float32)
    return pl.DataFrame({"doc": range(60), "vec": X, "topic": np.where(X[:, 0] > 0, "a", "b")})


def as_lists(table):
    return table.with_columns(pl.col("vec").arr.to_list())


def answers(run, table):
    table.write_parquet("new")
    return pl.read_ndjson(io.StringIO(run("predict model new --json").stdout))


def test_fit_spreads_a_vector_over_columns(table, fit, run):
    table = as_lists(table).with_columns(vec=pl.when(pl.col("doc") != 7).then("vec"))
    places = {f"vec_{i + 1}": pl.col("vec").list.get(i) for i in range(4)}
    flat = table.select("doc", **places, topic="topic")
    flat.write_parquet("flat")
    table.write_parquet("rows")
    report, expected = fit("flat", "-t topic -k 3"), answers(run, flat)
    assert fit("rows", "-t 3 -k 3 --keep vec") == report
    found = answers(run, table)
    assert found[:, :3].equals(expected[:, :3]) and found.columns[3:] == table.columns
    assert nearkin.load("model").predict(table).tolist() == expected["prediction"].to_list()
    table.with_columns(pl.col("vec").list.concat(1.0)).write_parquet("wide")
    assert "5 numbers, but the model takes 4" in run("predict model wide", code=1).stderr
    assert "No column is left" in run("fit rows -t topic --drop 2", code=1).stderr


def test_lists_of_different_lengths_are_left_out(table, fit):
    ragged = as_lists(table).with_columns(tags=pl.col("vec").list.head(pl.col("doc") % 3))
    ragged.write_ndjson("rows.jsonl")
    kinds = {c["name"]: c["kind"] for c in fit("rows.jsonl", "-t topic -k 3")["columns"]}
    assert kinds["tags"] == "unused" and kinds["vec_4"] == "number"


@pytest.mark.parametrize("beside", [False, True])
def test_a_large_model_takes_the_kind_of_file_that_it_was_fitted_on(table, run, beside):
    X, y = table["vec"].to_numpy(), table["topic"].to_numpy()
    X = np.column_stack([table["doc"], X]) if beside else X
    as_lists(table[:40]).with_columns(__index_level_0__=pl.col("doc") * 9).write_parquet("rows")
    run(f"fit rows -t topic --large -o model -k 3 {'' if beside else '--drop doc'}")
    expected = nearkin.KNeighborsClassifier(3).fit(X[:40], y[:40]).predict(X)
    for new in (table.drop("topic"), as_lists(table)):
        assert answers(run, new)["prediction"].to_list() == expected.tolist()
    scores = json.loads(run("evaluate model new --json").stdout)["scores"]
    assert scores["accuracy"] == np.mean(expected == y)
    run("add model new")
    assert np.array_equal(nearkin.load("model")._searcher.rows()[40:], X)


def test_a_large_fit_names_the_lists_that_it_cannot_take(table, run):
    short = pl.col("vec").list.head(4 - (pl.col("doc") == 9))
    as_lists(table).with_columns(short).write_parquet("rows")
    assert "not at row 9" in run("fit rows -t topic --large -o model", code=1).stderr
    assert "not single values" in run("fit rows -t vec --large -o m --drop topic", code=1).stderr


def test_a_model_without_names_does_not_guess_between_vectors(table, run):
    model = nearkin.KNeighborsClassifier().fit(table["vec"].to_numpy(), table["topic"])
    nearkin.save(model, "model")
    table.with_columns(other="vec").write_parquet("new")
    assert "'vec' and 'other'" in run("predict model new", code=1).stderr


def test_a_plain_column_may_be_named_like_a_vectors_next_place(rng, run):
    table = pl.DataFrame({"e": rng.random((30, 3)), "e_4": rng.random(30), "y": rng.random(30)})
    table.write_parquet("rows.parquet")
    run("fit rows.parquet -t y -o model --plain")
    assert len(run("predict model rows.parquet --format jsonl").stdout.splitlines()) == 30
