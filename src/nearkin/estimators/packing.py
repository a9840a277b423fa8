"""An estimator as the manifest and arrays of a model file."""

import math
import re
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from nearkin.estimators.auto import AutoClassifier, AutoRegressor
from nearkin.estimators.auto_model import AutoModel
from nearkin.estimators.classifier import KNeighborsClassifier
from nearkin.estimators.cv import KNeighborsClassifierCV, KNeighborsRegressorCV
from nearkin.estimators.cv_search import NeighborsCV
from nearkin.estimators.dense_encoders import DenseEncoder, ImageEncoder, PretrainedEncoder
from nearkin.estimators.metric_options import resolve_metric
from nearkin.estimators.packing_parameters import pack_parameters, plain, to_json, unpack_parameters
from nearkin.estimators.radius_classifier import RadiusNeighborsClassifier
from nearkin.estimators.radius_regressor import RadiusNeighborsRegressor
from nearkin.estimators.regressor import KNeighborsRegressor
from nearkin.estimators.segment_file import is_large, pack_segments, unpack_segments
from nearkin.estimators.series import flat_series, unflat_series
from nearkin.estimators.table_encoder import TableEncoder
from nearkin.estimators.text_encoder import TextEncoder
from nearkin.estimators.transformers import KNeighborsTransformer, RadiusNeighborsTransformer
from nearkin.estimators.unsupervised import NearestNeighbors
from nearkin.estimators.voting import Voting
from nearkin.features.codings import CategoryCoding, NumberCoding
from nearkin.features.columns import Column, Schema
from nearkin.features.encoder import Encoder
from nearkin.features.options import ColumnOptions
from nearkin.model.blocks import Blocks
from nearkin.model.calibration_file import pack_calibration, unpack_calibration
from nearkin.model.container import Arrays, Manifest, ModelFile, narrowed
from nearkin.model.encoder_file import pack_encoder, unpack_codings
from nearkin.model.forms import require
from nearkin.model.manifest import UnknownKind
from nearkin.model.table_file import pack_table, unpack_roster, unpack_table
from nearkin.search.recall import check_recall
from nearkin.search.threads import check_n_jobs

_CSR = ("data", "indices", "indptr")
_LABEL_TYPES = r"[A-Za-z]|(datetime|timedelta)64(\[\w+\])?"

# A file can name only these classes, so loading one imports and runs nothing of its choosing.
_CLASSES: dict[str, Any] = {
    each.__name__: each
    for each in (
        KNeighborsClassifier,
        KNeighborsRegressor,
        KNeighborsClassifierCV,
        KNeighborsRegressorCV,
        AutoClassifier,
        AutoRegressor,
        NearestNeighbors,
        RadiusNeighborsClassifier,
        RadiusNeighborsRegressor,
        KNeighborsTransformer,
        RadiusNeighborsTransformer,
        TableEncoder,
        TextEncoder,
        ImageEncoder,
        PretrainedEncoder,
        Pipeline,
    )
}


def pack_estimator(model: Any, prefix: str = "") -> tuple[Manifest, Arrays]:
    """Return what a model file holds of an estimator. Its arrays' names start with `prefix`."""
    kind = type(model).__name__
    if type(model) is not _CLASSES.get(kind):
        raise TypeError(
            f"nearkin.save takes nearkin's own estimators and pipelines of them, not a {kind}. "
            "Use joblib or pickle for other objects."
        )
    if isinstance(model, Pipeline):
        packed = {name: pack_estimator(step, f"{prefix}{name}.") for name, step in model.steps}
        steps = [{"name": name, **manifest} for name, (manifest, _) in packed.items()]
        return {"kind": kind, "steps": steps}, {
            k: v for _, a in packed.values() for k, v in a.items()
        }

    check_is_fitted(model)
    parameters, arrays = pack_parameters(model, prefix)
    manifest: Manifest = {"kind": kind, "parameters": parameters}
    if hasattr(model, "set_output"):
        manifest["output"] = getattr(model, "_sklearn_output_config", {}).get("transform")
    if hasattr(model, "feature_names_in_") and not isinstance(model, TableEncoder):
        manifest["feature_names"] = model.feature_names_in_.tolist()
    if isinstance(model, NeighborsCV):
        manifest["best"], best = pack_estimator(model.best_estimator_, prefix)
        arrays |= best
        if model._held_out is not None:
            manifest["held_out"], held_out = pack_calibration(model._held_out)
            arrays |= {prefix + name: array for name, array in held_out.items()}
        results = {name: plain(column, name) for name, column in model.cv_results_.items()}
        # JSON has no NaN, which a score or its error may be.
        manifest["results"] = {n: [None if x != x else x for x in c] for n, c in results.items()}
        return manifest | {name: manifest["best"][name] for name in ("rows", "columns")}, arrays
    if isinstance(model, AutoModel):
        manifest["table"], arrays = pack_table(model.model_, prefix)
        if isinstance(model, AutoClassifier):
            manifest["y"], arrays[f"{prefix}y"] = _pack_targets(model.classes_)
        return manifest | {
            "rows": manifest["table"]["rows"],
            "columns": model.n_features_in_,
        }, arrays
    if isinstance(model, TableEncoder):
        manifest["schema"] = model.schema_.to_dict()
    if isinstance(model, DenseEncoder):
        return manifest | {"extractor": model.extractor_}, {}
    if isinstance(model, TableEncoder | TextEncoder):
        manifest["encoder"], arrays = pack_encoder(model.encoder_, prefix)
        return manifest, arrays

    # An index is laid out for one processor and is quick to build, so only the rows are kept.
    searcher, large = model._searcher, is_large(model)
    if large:
        _check_unchanged(model, None)
        size, dtype = (searcher.n_rows, searcher.n_columns), searcher.rows(np.arange(0)).dtype
        shape, rows = pack_segments(size, dtype, lambda part: searcher.rows(np.r_[part]), prefix)
    else:
        X = unflat_series(searcher.rows(), searcher.metric)
        _check_unchanged(model, X)
        shape, rows = _pack_rows(X, prefix)
    manifest, arrays = manifest | shape, arrays | rows
    if isinstance(model, Voting):
        manifest["classes"], classes = zip(*map(_pack_targets, model._classes), strict=True)
        for n, (array, labels) in enumerate(zip(classes, model._model.outputs, strict=True)):
            arrays |= {f"{prefix}classes.{n}": array, f"{prefix}codes.{n}": narrowed(labels.codes)}
    elif (y := model._targets()) is not None:
        manifest["y"], arrays[f"{prefix}y"] = _pack_targets(y)
    if getattr(model, "_sample_weight", None) is not None:
        manifest["weighted"], arrays[f"{prefix}sample_weight"] = True, model._sample_weight
    if model._target_column:
        manifest["target"] = model._target_column
    if model._roster.arrived > model.n_samples_fit_:
        manifest["roster"], arrays = True, arrays | model._roster.pack(prefix)
    return manifest, arrays


def unpack_estimator(file: ModelFile, manifest: Manifest, prefix: str = "") -> Any:
    """Rebuild the estimator that `manifest` describes."""
    with file.unpacking():
        kind, blocks = _CLASSES.get(manifest["kind"]), file.blocks.under(prefix)
        if kind is None:
            raise UnknownKind(manifest["kind"])
        if kind is Pipeline:
            steps = {step["name"]: step for step in manifest["steps"]}
            made = [(n, unpack_estimator(file, step, f"{prefix}{n}.")) for n, step in steps.items()]
            fits = all(hasattr(step, "transform") for _, step in made[:-1])
            require(fits, "its pipeline has a step that transforms nothing")
            return Pipeline(made)
        model = kind(**unpack_parameters(manifest["parameters"], file))
        check_n_jobs(getattr(model, "n_jobs", None))
        if "output" in manifest:
            model.set_output(transform=manifest["output"])
        if isinstance(model, TableEncoder | TextEncoder | DenseEncoder):
            _unpack_transformer(model, manifest, blocks)
            return model
        if isinstance(model, NeighborsCV):
            columns = _unpack_search(model, file, manifest, prefix)
        elif isinstance(model, AutoModel):
            columns = _unpack_auto(model, file, manifest, prefix)
        else:
            columns = _fit_again(model, file, manifest, prefix)
        require(manifest["columns"] == columns, "its count of columns is wrong")
        model.n_features_in_ = columns
        if "feature_names" in manifest:
            model.feature_names_in_ = np.array(manifest["feature_names"], dtype=object)
        return model


def _unpack_transformer(model: Any, manifest: Manifest, blocks: Blocks) -> None:
    if isinstance(model, DenseEncoder):
        model.extractor_ = manifest["extractor"]
    elif isinstance(model, TextEncoder):
        columns = {"text": Column("text", "text", extractor={"name": "terms"})}
        model.encoder_ = Encoder(unpack_codings(manifest["encoder"], blocks, columns))
        require(model.encoder_.texts, "it has no coding of the texts")
    else:
        model._options()  # which checks them
        model.schema_ = Schema.from_dict(manifest["schema"])
        columns = {column.name: column for column in model.schema_.columns}
        model.encoder_ = Encoder(codings := unpack_codings(manifest["encoder"], blocks, columns))
        plain = all(isinstance(each, NumberCoding | CategoryCoding) for each in codings.values())
        require(plain and model.schema_.target is None, "its columns are not a TableEncoder's")


def _unpack_search(model: Any, file: ModelFile, manifest: Manifest, prefix: str) -> int:
    """Fill in a CV estimator. Like the next two, this returns its number of columns."""
    require(f"{manifest['best']['kind']}CV" == manifest["kind"], "its best model is another kind")
    model.best_estimator_ = best = unpack_estimator(file, manifest["best"], prefix)
    model._held_out = None
    if "held_out" in manifest:
        data = best._model.targets(), len(getattr(best, "classes_", ()))
        model._held_out = unpack_calibration(manifest["held_out"], file.blocks.under(prefix), *data)
    model.cv_results_ = {
        name: c if name == "params" else np.array([np.nan if x is None else x for x in c])
        for name, c in manifest["results"].items()
    }
    return best.n_features_in_


def _unpack_auto(model: Any, file: ModelFile, manifest: Manifest, prefix: str) -> int:
    model._settings(ColumnOptions)  # which checks them
    model.model_ = table = unpack_table(file, manifest["table"], prefix)
    n_classes = 0
    if isinstance(model, AutoClassifier):
        model.classes_ = _unpack_targets(manifest["y"], file.blocks.under(f"{prefix}y"), (None,))
        require(n_classes := len(model.classes_), "it has no classes")
    fits = table.n_classes == n_classes and table.schema.columns[-1] is table.target
    fits &= not table.report.keys() & {"reduced", "skipped_rows"}
    require(fits, "its table is another model's")
    return len(table.schema.columns) - 1


def _fit_again(model: Any, file: ModelFile, manifest: Manifest, prefix: str) -> int:
    blocks, rows = file.blocks.under(prefix), manifest["rows"]
    weights = [blocks.read("sample_weight", np.float64, (rows,))] if "weighted" in manifest else []
    X: Any
    if "segments" in manifest:
        X = unpack_segments(model, file, manifest, prefix)
    else:
        X = _unpack_rows(blocks, manifest)
    if "classes" in manifest:
        classes, codes = [], []
        for n, stored in enumerate(manifest["classes"]):
            classes.append(_unpack_targets(stored, blocks.under(f"classes.{n}"), (None,)))
            codes.append(blocks.read(f"codes.{n}", np.int32, (rows,), (0, len(classes[-1]) - 1)))
        model._fit_numbered(X, classes, codes, weights[0] if weights else None)
    else:
        y = _unpack_targets(manifest["y"], blocks.under("y")) if "y" in manifest else None
        model.fit(X, y, *weights)
    if "roster" in manifest:
        model._roster = unpack_roster(blocks)
    require(len(model._roster) == model.n_samples_fit_ == rows, "its count of rows is wrong")
    if "target" in manifest:
        name, place = manifest["target"]
        require(isinstance(name, str) and isinstance(place, int), "its target has no place")
        model._target_column = name, place
    return model.n_features_in_


def _check_unchanged(model: Any, X: Any) -> None:
    """Refuse a model that loading, which fits it again, would turn into another."""
    params = flat_series(X, model.metric, model.metric_params)[1]
    metric = resolve_metric(model.metric, model.p, params)
    if not metric.same_as(model._searcher.metric):
        raise ValueError("The metric has changed since the model was fitted. Fit it again first.")
    if check_recall(model.recall) != model._searcher.recall:
        raise ValueError("recall has changed since the model was fitted. Fit it again first.")
    for name in ("class_weight", "outlier_label"):
        now, then = getattr(model, name, None), getattr(model, f"_fitted_{name}", None)
        if to_json(now, name) != to_json(then, name):
            raise ValueError(f"{name} has changed since the model was fitted. Fit it again first.")


def _pack_rows(X: Any, prefix: str) -> tuple[Manifest, Arrays]:
    shape = {"rows": X.shape[0], "columns": math.prod(X.shape[1:])}
    if not sparse.issparse(X):
        return shape, {f"{prefix}X": X}
    return shape | {"sparse": True}, {f"{prefix}X.{part}": getattr(X, part) for part in _CSR}


def _unpack_rows(blocks: Blocks, manifest: Manifest) -> Any:
    rows, columns = manifest["rows"], manifest["columns"]
    if "sparse" not in manifest:
        X = blocks.read("X")
        require(X.shape[:1] == (rows,), "its count of rows is wrong")
        return X
    data = blocks.read("X.data", None, (None,))
    indices = blocks.read("X.indices", None, data.shape, (0, columns - 1))
    starts = blocks.read("X.indptr", None, (rows + 1,), (0, len(data)))
    fits = indices.dtype.kind == starts.dtype.kind == "i" and (starts[1:] >= starts[:-1]).all()
    require(fits, "its sparse rows are out of order")
    return sparse.csr_array((data, indices, starts), shape=(rows, columns))


def _pack_targets(y: np.ndarray) -> tuple[Manifest, np.ndarray]:
    """Return numbers as they are, and other labels as codes into a list of the distinct ones."""
    if y.dtype.kind in "biuf" and y.dtype.itemsize <= 8:
        return {}, y
    if y.dtype.kind in "mM":
        return {"dtype": y.dtype.name}, y.astype(np.int64)
    cells = (np.char.decode(y, "latin-1") if y.dtype.kind == "S" else y).ravel().tolist()
    numbered: dict[Any, int] = {}
    codes = [numbered.setdefault((type(cell), cell), len(numbered)) for cell in cells]
    labels = [plain(cell, "y") for _, cell in numbered]
    return {"dtype": y.dtype.char, "labels": labels}, np.array(codes, np.int32).reshape(y.shape)


def _unpack_targets(stored: Manifest, block: Blocks, shape: Any = None) -> np.ndarray:
    # A width in the type's name, as in U999999999, would be allocated for every label.
    dtype = stored.get("dtype")
    require(dtype is None or re.fullmatch(_LABEL_TYPES, dtype), "its labels have an unknown type")
    if "labels" not in stored:
        y = block.read("", None, shape)
        return y.astype(dtype or y.dtype, copy=False)
    labels = stored["labels"]
    require(not any(isinstance(each, list | dict) for each in labels), "its labels are not plain")
    codes = block.read("", np.intp, shape, (0, len(labels) - 1))
    return (np.char.encode(labels, "latin-1") if dtype == "S" else np.array(labels, dtype))[codes]
