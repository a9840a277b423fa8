"""The distances that the encoder gives, and its place in scikit-learn."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from nearkin import KNeighborsClassifier, TableEncoder

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def encode(cells, new=None):
    encoder = TableEncoder(keep=["x"]).fit(pl.DataFrame({"x": cells}))
    return encoder.transform(pl.DataFrame({"x": cells if new is None else new}))


def test_ordinary_numbers_are_about_standardised():
    values = np.random.default_rng(0).normal(50, 7, 5000)
    np.testing.assert_allclose(encode(values)[:, 0], (values - 50) / 7, atol=0.3)


@pytest.mark.parametrize(("wild", "count"), [(1e9, 1), (999_999, 50), (-1.7e308, 3)])
def test_outliers_neither_flatten_a_column_nor_dominate_it(wild, count):
    values = np.random.default_rng(0).normal(50, 7, 500)
    values[:count] = wild
    scaled = encode(values)[:, 0]
    assert 0.5 < scaled[count:].std() < 1.1
    assert 3 < abs(scaled[0]) <= 8


def test_far_values_keep_their_order():
    scaled = encode(np.linspace(-1, 1, 99), [0.0, 1, 2, 10, 100, 1e4])[:, 0]
    assert (np.diff(scaled) > 0).all()


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_the_unit_makes_no_difference(size):
    values = np.random.default_rng(0).exponential(size=100)
    np.testing.assert_allclose(encode(values * size), encode(values), atol=1e-6)


def test_a_column_that_is_mostly_zero_is_scaled():
    assert 0.5 < encode([0.0] * 95 + [100.5, 200, 300, 400, 500]).std() <= 1.1


@pytest.mark.parametrize("cells", [["a", "b"], ["a", "b", "c", None], [True, False], [3.5, 9.0]])
def test_different_categories_are_equally_far_apart(cells):
    np.testing.assert_allclose(pdist(encode(cells * 3, cells)), np.sqrt(2), rtol=1e-6)


@pytest.mark.parametrize("count", [2, 5, 400])
def test_an_unseen_category_is_equally_far_from_all(count):
    cells = [f"c{n}" for n in range(count)]
    matrix = encode(cells * 3, ["new", *cells])
    assert np.ptp(np.linalg.norm(matrix[1:] - matrix[0], axis=1)) < 1e-6


def test_many_categories_stay_distinct_in_few_columns():
    cells = [f"c{n}" for n in range(400)]
    matrix = encode(cells * 3, cells)
    assert matrix.shape[1] == 48
    assert pdist(matrix).min() > 0.4
    assert pdist(matrix).mean() == pytest.approx(np.sqrt(2), abs=0.05)


def test_missing_numbers_are_near_each_other_and_apart_from_the_centre():
    matrix = encode([1.5, 2.0, 3.0, None], [None, None, 2.0])
    assert pdist(matrix).tolist() == [0, 1, 1]
    assert encode([1.5, 2.0, 3.0], [None]).tolist() == [[0]]


def test_pandas_polars_and_text_give_the_same_matrix():
    expected = TableEncoder().fit_transform(pl.read_csv(PENGUINS, null_values="NA"))
    frame = pd.read_csv(PENGUINS)
    text = pl.read_csv(PENGUINS, infer_schema=False)
    for same in (
        frame,
        frame.convert_dtypes(),
        frame.astype(object),
        frame.to_numpy(),
        text,
        text.lazy(),
    ):
        np.testing.assert_array_equal(TableEncoder().fit_transform(same), expected)
    np.testing.assert_array_equal(TableEncoder().fit(frame[::-1]).transform(frame), expected)


def test_every_pandas_type_without_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, nearkin
when = pd.to_datetime(["2024-01-01", None, "2024-03-01", "2024-03-01"])
frame = pd.DataFrame({
    "text": ["a", None, "b", "a"], "code": pd.Categorical([10, 20, None, 10]),
    "count": pd.array([1, None, 7, 7], "Int64"), "flag": pd.array([True, None, False, True]),
    "when": when, "zoned": when.tz_localize("Europe/Paris"), "lasted": when - when[0],
    "day": when.date, "lists": [[1], [2], [], [1]], "nothing": [None] * 4,
})
print(*nearkin.TableEncoder().fit(frame).report_["kind"])
"""
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    kinds = "category category number boolean date date number date unused unused"
    assert out.stdout.strip() == kinds, out.stderr


def test_columns_are_matched_by_name_even_when_the_names_are_integers():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)) * [1, 10, 100])
    encoder = TableEncoder().fit(frame)
    np.testing.assert_array_equal(encoder.transform(frame[[2, 0, 1]]), encoder.transform(frame))
    with pytest.raises(ValueError, match="lacks 1 column that the model needs: '1'"):
        encoder.transform(frame[[2, 0]])
    with pytest.raises(ValueError, match=r"has 2 features.*expecting 3.*matched by position"):
        encoder.transform(np.zeros((1, 2)))


def test_names_spans_and_report():
    frame = pd.read_csv(PENGUINS)[["island", "body_mass_g"]].assign(row=range(344))
    encoder = TableEncoder().set_output(transform="pandas").fit(frame)
    assert list(encoder.transform(frame)) == [
        *("island=Biscoe", "island=Dream", "island=Torgersen"),
        *("body_mass_g", "body_mass_g is missing"),
    ]
    assert encoder.spans_ == {"island": slice(0, 3), "body_mass_g": slice(3, 5)}
    assert encoder.report_.row(2) == ("row", "unused", "a row number or identifier")
    assert encoder.feature_names_in_.tolist() == list(frame)
    assert encoder.transform(frame[:0]).shape == (0, 5)


def test_in_a_pipeline():
    X = pd.read_csv(PENGUINS)
    y = X.pop("species")
    model = make_pipeline(TableEncoder(drop=["year"]), KNeighborsClassifier())
    assert cross_val_score(model, X, y).mean() > 0.98
    copy = pickle.loads(pickle.dumps(model.fit(X, y)))
    np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
    with pytest.raises(NotFittedError):
        clone(model[0]).transform(X)


def test_long_tables_are_encoded_like_short_ones():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.normal(size=40_000), "c": rng.choice(list("abc"), 40_000)})
    encoder = TableEncoder().fit(frame)
    np.testing.assert_array_equal(encoder.transform(frame)[-9:], encoder.transform(frame[-9:]))


def test_fit_transform_equals_fit_and_transform():
    table = pl.DataFrame(
        {"a": ["1,5", "n/a", "oops", "<2", *map(str, range(20))], "b": ["x", "X ", None, "y"] * 6}
    )
    once, twice = TableEncoder().fit_transform(table), TableEncoder().fit(table).transform(table)
    np.testing.assert_array_equal(once, twice)
