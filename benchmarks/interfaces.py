"""Time every public method and function beside scikit-learn, or beside the bare search.

python benchmarks/interfaces.py [--size NAME ...] [--only WORD ...] [--growth]

search.py has the bare libraries, and commands.py the command line. With --growth there is no peer:
each job gets a tenth of the large input's rows and queries, and then all of them.
"""

import argparse
import os
import pickle
import tempfile
import tracemalloc
import warnings
from functools import cached_property, partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
from approximate import timed
from search import configure
from sklearn import neighbors
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nearkin

K = 7
# Rows, queries, columns, classes, dtype and container.
SIZES = {
    "small": (2_500, 600, 11, 3, np.int16, pd.DataFrame),
    "large": (80_000, 8_000, 22, 40, np.float64, pl.DataFrame),
}


class Data:
    """Overlapping classes with Laplace noise, as a numeric frame and as a mixed table."""

    def __init__(self, rows, queries, columns, classes, dtype, frame):
        rng, count = np.random.default_rng(11), rows + queries
        codes = rng.integers(classes, size=count)
        spreads = np.geomspace(40, 10, columns)
        points = rng.normal(size=(classes, columns))[codes] + rng.laplace(size=(count, columns))
        numbers = {f"x{n}": cells for n, cells in enumerate((points * spreads).astype(dtype).T)}
        mixed = dict(list(numbers.items())[:8]) | {
            "gappy": np.where(rng.random(count) < 0.1, np.nan, points[:, 8]),
            "town": np.char.add("town ", ((codes + rng.poisson(2, count)) % 15).astype(str)),
            "paid": rng.choice(["card", "cash", "cheque"], count),
        }

        def split(cells):
            return [
                frame({name: each[part] for name, each in cells.items()})
                for part in (slice(rows), slice(rows, None))
            ]

        (self.X, self.Q), (self.table, self.new_table) = split(numbers), split(mixed)
        self.y, self.new_y = np.split(np.char.add("class ", codes.astype(str)), [rows])
        self.amounts = (points[:, :3].prod(axis=1) + rng.normal(size=count))[:rows]
        self.search = nearkin.NearestNeighbors(n_neighbors=K).fit(self.X)
        self.radius = float(np.median(self.search.kneighbors(self.Q[:100])[0][:, -1]))

    @cached_property
    def classifier(self):
        return nearkin.KNeighborsClassifier(K).fit(self.X, self.y)

    @cached_property
    def regressor(self):
        return nearkin.KNeighborsRegressor(K).fit(self.X, self.amounts)

    @cached_property
    def auto(self):
        return nearkin.AutoClassifier().fit(self.table, self.y)

    @cached_property
    def pipeline(self):
        model = neighbors.KNeighborsClassifier(self.auto.n_neighbors_)
        return make_pipeline(column_encoder(), model).fit(for_sklearn(self.table), self.y)


def for_sklearn(table):
    """Its column selectors take only pandas."""
    return pd.DataFrame({name: table[name].to_numpy() for name in table.columns})


def column_encoder():
    numbers = make_pipeline(StandardScaler(), SimpleImputer(add_indicator=True))
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def like_sklearn(job):
    """`job(make, data)` is the same code for both libraries. Theirs has several settings."""

    def maker(module, **fixed):
        return lambda name, **options: getattr(module, name)(**fixed | options)

    def ways(data):
        settings = [("brute", -1)]
        if len(data.X) < 10_000:  # where a tree, or doing without joblib, may be quicker
            settings += [("brute", None), ("kd_tree", -1), ("kd_tree", None)]
        peers = [maker(neighbors, algorithm=name, n_jobs=n) for name, n in settings]
        return "scikit-learn", *(job(make, data) for make in (maker(nearkin), *peers))

    return ways


def fit_and(name, method, target=None, **options):
    def job(make, data):
        size = {"radius": data.radius} if "Radius" in name else {"n_neighbors": K}
        y, truth = target and getattr(data, target), [data.new_y] * (method == "score")
        return lambda: getattr(make(name, **size | options).fit(data.X, y), method)(data.Q, *truth)

    return like_sklearn(job)


def one_row(make, data):
    return partial(make("KNeighborsClassifier").fit(data.X, data.y).predict, data.Q[:1])


def beside_search(job, own_rows=False):
    def ways(data):
        if own_rows:
            return "fit, search own rows", job(data), lambda: data.search.fit(data.X).kneighbors()
        return "search", job(data), partial(data.search.kneighbors, data.Q)

    return ways


def graph(name):
    def ways(data):
        size = data.radius if "radius" in name else K
        ours, theirs = (
            partial(getattr(m, name), data.X[:20_000], size) for m in (nearkin, neighbors)
        )
        return "scikit-learn", ours, theirs, partial(theirs, n_jobs=-1)

    return ways


def stored(data, dump, load, model):
    def round_trip():
        with tempfile.TemporaryDirectory() as folder:
            dump(model, path := Path(folder, "model"))
            return load(path).predict(data.Q)

    return round_trip


def saving(data):
    theirs = neighbors.KNeighborsClassifier(K).fit(data.X, data.y)
    ours = stored(data, nearkin.save, nearkin.load, data.classifier)
    return "scikit-learn", ours, stored(data, joblib.dump, joblib.load, theirs)


def pickled(make, data):
    model = make("KNeighborsClassifier").fit(data.X, data.y)
    return lambda: pickle.loads(pickle.dumps(model)).predict(data.Q)


def changed(data):
    model = nearkin.KNeighborsClassifier(K).fit(data.X, data.y)

    def change():
        model.partial_fit(data.Q[:50], data.new_y[:50]).remove(model.ids_[:50])

    return "fit", change, lambda: nearkin.KNeighborsClassifier(K).fit(data.X, data.y)


def cross_validated(name, target):
    def ways(data):
        X, y, ks = data.X[:20_000], getattr(data, target)[:20_000], [3, 7, 15]
        ours = getattr(nearkin, f"{name}CV")(ks, weights="uniform", cv=3)
        theirs = GridSearchCV(getattr(neighbors, name)(), {"n_neighbors": ks}, cv=3)
        return "GridSearchCV", partial(ours.fit, X, y), partial(theirs.fit, X, y)

    return ways


def auto_answers(method, rows):
    def ways(data):
        new = data.new_table[:rows]
        ours, theirs = getattr(data.auto, method), getattr(data.pipeline, method)
        return "scikit-learn", partial(ours, new), partial(theirs, for_sklearn(new))

    return ways


def encoding(data):
    ours = partial(nearkin.TableEncoder().fit_transform, data.table)
    return "scikit-learn", ours, partial(column_encoder().fit_transform, for_sklearn(data.table))


def asking(model, method, **options):
    return beside_search(lambda d: partial(getattr(getattr(d, model), method), d.Q, **options))


def analysing(function, table="X", target="y"):
    return beside_search(lambda d: partial(function, getattr(d, table), getattr(d, target)), True)


JOBS = {
    "NearestNeighbors kneighbors": fit_and("NearestNeighbors", "kneighbors"),
    "KNeighborsClassifier predict": fit_and("KNeighborsClassifier", "predict", "y"),
    "KNeighborsClassifier predict_proba, by distance": fit_and(
        "KNeighborsClassifier", "predict_proba", "y", weights="distance"
    ),
    "KNeighborsClassifier score": fit_and("KNeighborsClassifier", "score", "y"),
    "KNeighborsClassifier predict, one row": like_sklearn(one_row),
    "KNeighborsRegressor predict": fit_and("KNeighborsRegressor", "predict", "amounts"),
    "KNeighborsTransformer transform": fit_and("KNeighborsTransformer", "transform"),
    "RadiusNeighborsClassifier predict": fit_and(
        "RadiusNeighborsClassifier", "predict", "y", outlier_label="most_frequent"
    ),
    "RadiusNeighborsRegressor predict": fit_and("RadiusNeighborsRegressor", "predict", "amounts"),
    "RadiusNeighborsTransformer transform": fit_and("RadiusNeighborsTransformer", "transform"),
    "kneighbors_graph": graph("kneighbors_graph"),
    "radius_neighbors_graph": graph("radius_neighbors_graph"),
    "save, load, predict": saving,
    "pickle, predict": like_sklearn(pickled),
    "KNeighborsClassifierCV fit": cross_validated("KNeighborsClassifier", "y"),
    "KNeighborsRegressorCV fit": cross_validated("KNeighborsRegressor", "amounts"),
    "TableEncoder fit_transform": encoding,
    "AutoClassifier predict_proba": auto_answers("predict_proba", None),
    "AutoClassifier predict, one row": auto_answers("predict", 1),
    "decide": asking("classifier", "decide", min_agree="all"),
    "predict_set": asking("classifier", "predict_set"),
    "predict_interval": asking("regressor", "predict_interval"),
    "predict_quantiles": asking("regressor", "predict_quantiles"),
    "explain": asking("classifier", "explain"),
    "search_report": asking("classifier", "search_report"),
    "partial_fit, remove": changed,
    "AutoClassifier fit": analysing(nearkin.AutoClassifier().fit, "table"),
    "AutoRegressor fit": analysing(nearkin.AutoRegressor().fit, "table", "amounts"),
    "bayes_error": analysing(nearkin.bayes_error),
    "audit": analysing(nearkin.audit),
    "edit": analysing(nearkin.edit),
    "condense": analysing(nearkin.condense),
}


def seconds(work):
    """The best of several runs. The first may load kernels or calibrate."""
    first = timed(work, 1e-9)[1]
    return min(first, *(timed(work, 0.3)[1] for _ in range(3 if first < 0.05 else 1)))


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare(size, jobs):
    data = Data(*SIZES[size])
    print(f"\n| {size} | nearkin, ms | Beside | ms | Ratio |\n|---|--:|---|--:|--:|")
    for name in jobs:
        peer, ours, *others = JOBS[name](data)
        ours, theirs = seconds(ours), min(map(seconds, others))
        times = f"{1e3 * ours:,.2f} | {peer} | {1e3 * theirs:,.2f}"
        print(f"| {name} | {times} | {theirs / ours:.2f} |")


def growth(jobs):
    rows, queries, *rest = SIZES["large"]
    tenth, whole = Data(rows // 10, queries // 10, *rest), Data(*SIZES["large"])
    print("\n| Job | Time | Memory | Peak, MB |\n|---|--:|--:|--:|")
    for name in jobs:
        works = [JOBS[name](data)[1] for data in (tenth, whole)]
        (before, after), (low, high) = map(seconds, works), map(peak_bytes, works)
        print(f"| {name} | {after / before:.1f}x | {high / low:.1f}x | {high / 1e6:,.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", nargs="+", help="jobs whose names hold one of these words")
    parser.add_argument("--growth", action="store_true", help="memory is what tracemalloc sees")
    options = parser.parse_args()
    configure(os.cpu_count(), avx2=False)
    warnings.simplefilter("ignore")  # of empty neighbourhoods
    jobs = [name for name in JOBS if not options.only or any(w in name for w in options.only)]
    if options.growth:
        return growth(jobs)
    for size in options.size:
        compare(size, jobs)


if __name__ == "__main__":
    main()
