"""Limits, declared orders, cycles, and columns at the edges of their types."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearkin
from nearkin import AutoRegressor, TableEncoder
from nearkin.features.date_coding import DateCoding
from nearkin.features.options import TableError

AMOUNTS = [f"{n / 10}" for n in range(1, 40)]


@parametrize_with_checks([TableEncoder()])
def test_estimator_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("unit", ["", "%", " mg"])
def test_an_instruments_limit_is_read_as_that_number(unit):
    cells = [text + unit for text in ("<0.1", "<0.1", *AMOUNTS)]
    encoder = TableEncoder().fit({"lead": [*cells, "lost"]})
    assert "2 cells read as the limit" in encoder.report_["note"][0]
    assert "1 cell not a number: 'lost'" in encoder.report_["note"][0]
    limits, plain = (["<0.1", ">= 3.5", "\u22642"], ["0.1", "3.5", "2"])
    read = [encoder.transform({"lead": [text + unit for text in each]}) for each in (limits, plain)]
    assert_array_equal(*read)


def test_a_limit_can_be_missing_or_a_category():
    encoder = TableEncoder(missing=["<0.1"]).fit({"lead": ["<0.1", *AMOUNTS]})
    assert encoder.transform({"lead": ["<0.1", "0.1"]})[:, 1].tolist() == [1, 0]
    bands = {"children": ["1", "2", "3", ">3"] * 5, "pay": ["<=50K", ">50K"] * 10}
    assert TableEncoder().fit(bands).report_["kind"].to_list() == ["category"] * 2


def test_an_ordered_categorical_keeps_its_order(tmp_path):
    levels = ["low", "middling", "never met", "high"]
    cells = ["high", "low", None, "middling", "low"]
    frame = pd.DataFrame({"risk": pd.Categorical(cells, levels, ordered=True)})
    nearkin.save(TableEncoder().fit(frame), tmp_path / "model")
    ranks = TableEncoder().fit_transform({"risk": [3, 0, None, 1, 0]})
    assert_array_equal(nearkin.load(tmp_path / "model").transform({"risk": cells}), ranks)
    assert TableEncoder(types={"risk": "category"}).fit_transform(frame).shape == (5, 4)


@pytest.mark.parametrize(
    ("effect", "cycles"),
    [
        (lambda days: np.sin(2 * np.pi * days), ["day"]),
        (lambda days: days % 7 < 2, ["week"]),
        (lambda days: np.cos(2 * np.pi * days / 365.25), ["year"]),
        (lambda days: 0 * days, []),
    ],
)
def test_a_date_gets_only_the_cycles_that_the_target_follows(rng, effect, cycles):
    days = rng.uniform(18_000, 20_000, 500)
    targets = effect(days) + rng.normal(0, 0.5, 500)
    assert DateCoding.fit(days).learned(days, targets).cycles == cycles


def test_a_season_carries_over_into_the_next_year(rng, tmp_path, brief_learning):
    days = np.arange(0, 4 * 365, 5)
    X, y = pl.DataFrame({"day": pl.Series(days).cast(pl.Date)}), np.cos(2 * np.pi * days / 365)
    model = AutoRegressor().fit(X[:219], y[:219] + rng.normal(0, 0.4, 219))
    assert model.score(X[219:], y[219:]) > 0.8
    nearkin.save(model, tmp_path / "model")
    assert_array_equal(nearkin.load(tmp_path / "model").predict(X), model.predict(X))


@pytest.mark.parametrize(
    "cells", [[1.7e308, -1.7e308], [1.7e308, -1.7e308, 1.6e308], [0, 5e-324], [0, 5e-324, 1e-323]]
)
def test_numbers_at_the_ends_of_their_range_stay_apart(cells):
    matrix = TableEncoder().fit_transform({"x": np.array(cells)})
    assert np.isfinite(matrix).all() and len(np.unique(matrix)) == len(cells)


@pytest.mark.parametrize("name", ["*", "^a$", ""])
@pytest.mark.parametrize("library", [pd, pl])
def test_any_name_will_do_for_a_column(library, name):
    frame = library.DataFrame({name: ["$1", "$5", "$2"], "a": [1.5, 0.5, 7]})
    assert_array_equal(
        TableEncoder().fit_transform(frame),
        TableEncoder().fit_transform({"b": [1, 5, 2], "a": [1.5, 0.5, 7]}),
    )


def test_durations_and_broken_text_can_be_categories():
    frame = pd.DataFrame({"wait": pd.Categorical(pd.to_timedelta([1, 2] * 3, unit="D"))})
    frame["file"] = pd.Series(["\udcff", "a"] * 3, dtype=object)
    assert TableEncoder().fit(frame).report_["note"].to_list() == ["2 values"] * 2


def test_a_date_beyond_the_calendar_is_refused():
    with pytest.raises(TableError, match="'day' has a date over 200,000 years away"):
        TableEncoder().fit(pl.DataFrame({"day": pl.Series([0, 2**31 - 1]).cast(pl.Date)}))
