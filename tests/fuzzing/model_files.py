"""Model files that are damaged, most of them under valid checksums."""

import copy
import json
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import safetensors.numpy

import nearkin
from fuzzing.judging import attempt, command, pick
from nearkin.model import container

FIXTURES = Path(__file__).parents[1] / "model_file" / "fixtures" / "version-1"
_VALUES = [
    *(None, True, False, 0, 1, -1, -3, 2, 99, 2**31, 2**40, 10**30, 0.5, -0.5, 1e-320, 1e300),
    *(float("nan"), float("inf"), "", "x", "\ud800", "U999999999", "float16", "object", "dtw"),
    *("category", "number", "text", "image", "unused", "date", "cosine", "precomputed", "hamming"),
    *([], [0], [[]], ["x"], [None], {}, {"x": 1}, {"array": "y"}, "Pipeline", "AutoRegressor"),
]
_CELLS = [-1, -2, -128, 0, 1, 127, 255, 10**6, 2**31, 2**45, 0.5, 1e38, 1e300, np.nan, np.inf]
_TYPES = [bool, "i1", "u1", "i4", "i8", "u8", "f2", "f4", "f8", "c8"]


def _queries(name):
    """Give rows that suit a fixture, as Python takes them."""
    found = json.loads((FIXTURES / "neighbor-answers.json").read_bytes()).get(name)
    matrices = json.loads((FIXTURES / "matrix-answers.json").read_text())
    if found or name in matrices:
        queries = (found or matrices)["queries"]
        return pl.DataFrame(queries) if isinstance(queries, dict) else np.array(queries)
    return pl.read_csv(FIXTURES / "queries.csv", infer_schema=False, n_rows=4)


def _grouped():
    """A table model with what the fixtures lack: groups, a recall, and removed rows."""
    frame = pl.read_csv(FIXTURES / "queries.csv", infer_schema=False)
    frame.write_csv("train.csv")
    assert command("fit train.csv -t side --group shop --recall 0.9 -k 3 -o made")
    assert command("remove made --id 2")
    return frame[:4]


def _reduced():
    assert command(f"reduce {shutil.copy(FIXTURES / 'classifier.nearkin', 'large')} -o made")
    return _queries("")


def _weighted():
    X = np.random.default_rng(0).normal(size=(12, 2))
    model = nearkin.KNeighborsClassifierCV(class_weight="balanced")
    nearkin.save(model.fit(X, np.where(X > 0, "a", "b"), np.arange(12)), "made")
    return X[:3]


def _texts():
    texts = ["a red card", "no card at all", "red red wine"]
    nearkin.save(nearkin.TextEncoder().fit(texts), "made")
    return texts


SOURCES = [
    *sorted(p.name for p in FIXTURES.glob("*.nearkin")),
    _grouped,
    _reduced,
    _weighted,
    _texts,
]


@cache
def _whole(source):
    shutil.copy(FIXTURES / "query.png", ".")
    queries = source() if callable(source) else _queries(source)
    data = Path("made" if callable(source) else FIXTURES / source).read_bytes()
    nearkin.load("made" if callable(source) else FIXTURES / source)
    arrays = safetensors.numpy.load(data)
    return data, json.loads(arrays.pop("manifest").tobytes()), arrays, queries


def _alter_manifest(rng, manifest):
    parent, path = manifest, []
    while True:
        path.append(
            key := pick(rng, list(parent if isinstance(parent, dict) else range(len(parent))))
        )
        value = parent[key]
        if not (value and isinstance(value, dict | list)) or rng.random() < 0.15:
            break
        parent = value
    way = rng.integers(6)
    if way == 0:
        del parent[key]
        return f"{path} deleted"
    if way == 1 and type(value) in (int, float):
        parent[key] = pick(rng, [value + 1, value - 1, -value, value * 1000])
    elif way == 1 and isinstance(value, list):
        parent[key] = pick(rng, [value[1:], value * 2, value[::-1]])
    elif way == 2:  # a neighbour's value is often of the right type
        siblings = list(parent.values()) if isinstance(parent, dict) else parent
        parent[key] = copy.deepcopy(pick(rng, siblings))
    else:
        parent[key] = copy.deepcopy(pick(rng, _VALUES))
    return f"{path} = {parent[key]!r:.60}"


def _alter_array(rng, arrays):
    array, way = arrays.pop(name := pick(rng, sorted(arrays))), rng.integers(10)
    if way == 0:
        return f"{name} deleted"
    if way == 1:
        arrays[name] = array.astype(pick(rng, _TYPES))
    elif way < 5 or not array.size:
        array = np.atleast_1d(array)
        shapes = [array[1:], array[:0], array[..., 1:], array[..., :0], array[None], array.ravel()]
        shapes += [array.T, array[::-1], np.concatenate([array, array]), np.empty((2**40, 0))]
        arrays[name] = pick(rng, [*shapes, np.array(1), np.zeros_like(array)])
    else:
        cell = pick(rng, [*_CELLS, array.real.max().item() + 1])
        kind = array.dtype if array.dtype.kind in "fc" else np.result_type(array, np.array(cell))
        arrays[name] = array = array.astype(pick(rng, [kind, kind, array.dtype]))
        array.flat[pick(rng, [rng.integers(array.size), -1, slice(None)])] = np.array(cell).astype(
            array.dtype
        )
        return f"{name} holds {cell} as {array.dtype}"
    return f"{name} is {arrays[name].dtype} {arrays[name].shape}"


def _damaged(rng, data, manifest, arrays):
    """Give the bytes of a damaged file, and say what was done."""
    if rng.random() < 0.05:
        place = int(rng.integers(pick(rng, [len(data), 1000])))
        ending = pick(rng, [b"", rng.bytes(1) + data[place + 1 :], data[place + 1 :]])
        return data[:place] + ending, f"byte {place}"
    manifest, arrays = copy.deepcopy(manifest), dict(arrays)
    done = [
        _alter_array(rng, arrays)
        if arrays and rng.random() < 0.4
        else _alter_manifest(rng, manifest)
        for _ in range(pick(rng, [1, 1, 1, 2]))
    ]
    arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    sums = {name: container._checksum(array) for name, array in arrays.items()}
    return safetensors.numpy.save(arrays, container._metadata(sums)), done


def case(rng):
    """Damage a file, and use whatever opens."""
    source = pick(rng, SOURCES)
    *whole, queries = _whole(source)
    data, done = _damaged(rng, *whole)
    Path("model").unlink(missing_ok=True)  # the last one may still be mapped
    Path("model").write_bytes(data)
    if (model := attempt(nearkin.load, "model", in_memory=rng.random() < 0.2)) is not None:
        methods = ["predict", "predict_interval", "decide", "explain", "kneighbors", "transform"]
        for name in [*methods, *["predict_proba", "predict_set"] * hasattr(model, "classes_")]:
            if hasattr(model, name):
                attempt(getattr(model, name), queries)
        attempt(getattr, model, "ids_", None)
        if not isinstance(queries, list):
            _apply(rng, queries)
    command(pick(rng, ["info model", "info model --json"]))
    return f"{getattr(source, '__name__', source)} {done}"


def _apply(rng, queries):
    if named := isinstance(queries, pl.DataFrame):
        queries.write_csv("new.csv")
    else:
        np.save("new.npy", queries)
    rows = "new.csv" if named else "new.npy"
    lines = [f"predict model {rows} --neighbors 1 --confidence 0.8", f"explain model {rows}"]
    lines += [f"predict model {rows} --max-error 0.3", f"evaluate model {rows}"]
    command(pick(rng, [*lines, f"add model {rows}", "remove model --id 3"]))
