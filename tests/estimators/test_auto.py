import pickle
from pathlib import Path

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.model_selection import train_test_split

import nearkin
from nearkin import AutoClassifier, AutoRegressor
from nearkin.model import folds, table_fit

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def mixed(rng, rows):
    """A table in which only `signal` and `shop` matter."""
    shop = rng.integers(0, 60, rows)
    frame = pd.DataFrame({f"noise {i}": rng.normal(size=rows) for i in range(8)})
    frame["signal"], frame["shop"] = rng.normal(size=rows), [f"shop {n}" for n in shop]
    frame.loc[rng.random(rows) < 0.1, "noise 0"] = np.nan
    return frame, np.abs(frame["signal"].to_numpy()) * 2 + shop % 3 + 0.2 * rng.normal(size=rows)


@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_the_learned_metric_finds_what_matters(kind, rng):
    X, y = mixed(rng, 3000)
    X, Q, y, truth = train_test_split(X, y > 2.5 if kind is AutoClassifier else y, shuffle=False)
    model, plain = kind().fit(X, y), kind(learn_metric=False).fit(X, y)
    assert (model.best_params_["learn_metric"], plain.best_params_["learn_metric"]) == (True, False)
    assert 1 - model.score(Q, truth) < (1 - plain.score(Q, truth)) / 2
    assert model.feature_importances_[-2:].sum() > 0.9
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert not model.report_["giveaway"].any()


def test_a_metric_that_does_not_help_is_not_kept(rng):
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 2)) + 50 * y[:, None]
    model = AutoClassifier().fit(X, y)
    assert (model.best_params_["learn_metric"], model.cv_score_) == (False, 1)


def test_answers_come_from_the_named_rows(rng, brief_learning):
    X, y = mixed(rng, 500)
    model = AutoRegressor(n_neighbors=7, weights="tricube", degree=0).fit(X[:450], y[:450])
    distances, rows = model.kneighbors(X[450:])
    weights = np.array([oracle.kernel("tricube", line) for line in distances])
    assert_allclose(model.predict(X[450:]), (weights * y[rows]).sum(1) / weights.sum(1))
    assert_array_equal(model.kneighbors(X[:450], 1, False)[:, 0], np.arange(450))


@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_order_threads_and_library_make_no_difference(kind, rng, brief_learning):
    X, y = mixed(rng, 400)
    y, order = y.round() if kind is AutoClassifier else y, rng.permutation(len(X))
    first = kind(n_jobs=1).fit(X, y)
    second = kind(n_jobs=2).fit(pl.DataFrame(X.iloc[order, ::-1].to_dict("list")), y[order])
    Q = mixed(rng, 50)[0]
    assert_array_equal(first.predict(Q), second.predict(Q))
    assert first.cv_scores_ == second.cv_scores_
    assert_array_equal(first.cv_predictions_[1][order], second.cv_predictions_[1])


def test_random_labels_score_at_chance(rng):
    X = pd.DataFrame(rng.normal(size=(1500, 200))).rename(columns=str)
    X["category"] = [f"c{n}" for n in rng.integers(0, 500, len(X))]
    model = AutoClassifier().fit(X, rng.integers(0, 2, len(X)))
    assert model.report_["kind"][-1] == "category"
    assert abs(model.cv_score_ - 0.5) < 3 * np.sqrt(0.25 / len(X))
    assert AutoRegressor().fit(X[:1200], rng.normal(size=1200)).cv_score_ < 0.01


@pytest.mark.parametrize("row", [0, 57, 211])
def test_a_rows_own_target_never_reaches_its_prediction(row, rng, monkeypatch, brief_learning):
    monkeypatch.setattr(
        table_fit, "content_keys", lambda c, **_: np.arange(len(c[0]))
    )  # same folds
    X, y = mixed(rng, 300)
    before = AutoRegressor().fit(X, y).cv_predictions_[1]
    y[row] += 5
    after = AutoRegressor().fit(X, y).cv_predictions_[1]
    assert after[row] == before[row]
    assert np.mean(after != before) > 0.5


@pytest.mark.parametrize("name", ["breast_cancer", "digits", "diabetes", "penguins"])
def test_the_score_agrees_with_a_test_set(name):
    if name == "penguins":
        X = pd.read_csv(PENGUINS).dropna(subset="sex")
        y = X.pop("sex")
    else:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X, Q, y, truth = train_test_split(X, y, test_size=0.4, random_state=0)
    model = (AutoRegressor if name == "diabetes" else AutoClassifier)().fit(X, y)
    if name == "diabetes":
        squares = (model.predict(Q) - truth) ** 2
        ours, theirs = model.cv_scores_["rmse"], np.sqrt(squares.mean())
        error = squares.std() / np.sqrt(len(Q)) / (2 * theirs)
    else:
        ours, theirs = model.cv_score_, model.score(Q, truth)
        error = np.sqrt(theirs * (1 - theirs) / len(Q))
    assert abs(ours - theirs) < 3 * np.hypot(error, model.cv_scores_["standard_error"])


def test_groups_keep_near_copies_from_flattering_the_score(rng):
    groups = np.arange(600) // 4
    X = rng.normal(size=(150, 3))[groups] + 1e-3 * rng.normal(size=(600, 3))
    y = rng.integers(0, 2, 150)[groups]
    assert AutoClassifier().fit(X, y).cv_score_ > 0.95
    assert AutoClassifier().fit(X, y, groups=groups).cv_score_ < 0.62


@pytest.mark.parametrize("n_groups", [2, 5])
def test_a_few_groups_still_score_a_tuned_model(n_groups, rng):
    X = rng.normal(size=(3000, 12))
    model = AutoClassifier().fit(X, X[:, 0] * X[:, 1] > 0, groups=np.arange(3000) % n_groups)
    assert model.cv_score_ > 0.9


def test_a_dominant_group(rng):
    X, y = rng.normal(size=(600, 2)), rng.normal(size=600)
    scored = AutoRegressor().fit(X, y, groups=np.arange(600).clip(500)).cv_predictions_[0]
    assert_array_equal(scored, np.arange(501, 600))
    with pytest.raises(ValueError, match="590 of 600 rows have no group"):
        AutoRegressor().fit(X, y, groups=np.r_[np.full(590, np.nan), :10])


def test_repeated_rows_are_pointed_out(rng):
    X, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    with pytest.warns(UserWarning, match="50 rows equal another"):
        AutoRegressor().fit(np.r_[X, X], np.r_[y, y])


def test_importance_follows_the_answers_and_not_the_scale(rng):
    X = rng.random((4000, 3))  # the first column needs a large scale, and the second does not
    y = np.sin(60 * X[:, 0]) + 2.4 * X[:, 1]
    assert_allclose(AutoRegressor().fit(X, y).feature_importances_, [0.5, 0.5, 0], atol=0.15)


def test_importance_in_a_very_wide_table(rng, brief_learning):
    X = rng.normal(size=(300, 301))
    assert AutoRegressor().fit(X, X[:, 7]).feature_importances_.argmax() == 7


def test_out_of_fold_probabilities_are_kept(rng, monkeypatch, brief_learning):
    monkeypatch.setattr(folds, "SAMPLE_ROWS", 50)
    X, y = mixed(rng, 400)
    model = AutoClassifier().fit(X, y.round())
    kept = model.model_.out_of_fold
    table = np.zeros((50, len(model.classes_)))
    table[kept.vote_queries, kept.vote_classes] = kept.vote_shares
    assert_allclose(table.sum(axis=1), np.ones(50))
    assert_array_equal(table.argmax(axis=1), kept.predicted)
    rows, predicted = model.cv_predictions_
    assert model.cv_score_ == np.mean(predicted == y.round()[rows])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [2, 3, 10, 25])
def test_tiny_and_degenerate_tables(rows):
    X = np.arange(rows)[:, None] * 1.5
    lonely = AutoClassifier().fit(X, ["rare"] + ["usual"] * (rows - 1))
    assert lonely.classes_.tolist() == ["rare", "usual"]
    assert lonely.predict(X[-1:]) == "usual"
    assert AutoClassifier().fit(X, ["only"] * rows).predict(X).tolist() == ["only"] * rows
    assert_allclose(AutoRegressor().fit(X, [7] * rows).predict(X), 7)
    assert_allclose(AutoRegressor().fit(X, X[:, 0]).predict(X), X[:, 0], atol=2)
    with pytest.raises(ValueError, match="at least 2 rows"):
        AutoRegressor().fit(X[:1], [7])


def test_class_weight_favours_the_rare_class(rng):
    X = rng.normal(size=(1000, 2))
    y = X[:, 0] + rng.normal(size=1000) > 2
    recalls = [
        AutoClassifier(class_weight=weight).fit(X, y).cv_scores_["classes"][1]["recall"]
        for weight in (None, "balanced")
    ]
    assert recalls[1] > recalls[0] + 0.3


@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_save_load_and_pickle(kind, rng, tmp_path, brief_learning):
    X, y = mixed(rng, 900)
    model = kind().fit(X[:800], y[:800].round())
    assert model.best_params_["learn_metric"]
    nearkin.save(model, tmp_path / "model")
    for copy in (nearkin.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X[800:]), model.predict(X[800:]))
        assert_array_equal(copy.kneighbors(X[800:]), model.kneighbors(X[800:]))
        assert_array_equal(copy.cv_predictions_, model.cv_predictions_)
        assert copy.report_.equals(model.report_)


def test_a_list_of_dicts_is_a_table(rng):
    table = pl.DataFrame({"size": rng.normal(size=40), "kind": ["a", "b", "c", None] * 10})
    records = [{k: v for k, v in row.items() if v is not None} for row in table.to_dicts()]
    y = table["size"] > 0
    model, expected = (AutoClassifier(n_neighbors=3).fit(X, y) for X in (records, table))
    assert model.feature_names_in_.tolist() == ["size", "kind"]
    assert np.array_equal(model.predict_proba(records), expected.predict_proba(table))
