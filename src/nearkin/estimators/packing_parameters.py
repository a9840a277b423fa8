"""An estimator's parameters as JSON, and as arrays where they are arrays."""

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from nearkin.estimators.cv_search import NeighborsCV
from nearkin.model.container import Arrays, Manifest, ModelFile
from nearkin.search.place import Place

_MAY_BE_INFINITE = ("p", "radius", "outlier_label")


def pack_parameters(model: Any, prefix: str) -> tuple[Manifest, Arrays]:
    """Return what `unpack_parameters` needs, or refuse a parameter that is not data."""
    parameters, arrays = model.get_params(deep=False), {}
    for name in Place._fields:  # the machine that opens the file chooses its own
        parameters.pop(name, None)
    if isinstance(model, NeighborsCV):  # a splitter or a scorer is code, but predicts nothing
        for name in ("cv", "scoring"):
            if not isinstance(parameters[name], int | str):
                parameters[name] = None
    stored = {
        name: to_json(value, name) for name, value in parameters.items() if name != "metric_params"
    }
    if "metric_params" in parameters:
        options = parameters["metric_params"]
        stored["metric_params"] = None if options is None else {}
        for name, value in (options or {}).items():
            if np.ndim(value):
                key = f"{prefix}metric_params.{name}"
                stored["metric_params"][name], arrays[key] = (
                    {"array": key},
                    np.asarray(value, float),
                )
            else:
                stored["metric_params"][name] = _spelled(plain(value, "metric_params"))
    return stored, arrays


def unpack_parameters(stored: Manifest, file: ModelFile) -> dict[str, Any]:
    """Rebuild the arguments of an estimator's constructor."""

    def value(item: Any) -> Any:
        if isinstance(item, dict):
            return file.array(item["array"]) if "array" in item else float(item["float"])
        return list(map(value, item)) if isinstance(item, list) else item

    parameters = stored | {name: value(stored[name]) for name in _MAY_BE_INFINITE if name in stored}
    for name in Place._fields:  # a file does not choose a cluster or a device
        parameters.pop(name, None)
    if stored.get("metric_params"):
        parameters["metric_params"] = {k: value(v) for k, v in stored["metric_params"].items()}
    if "class_weight" in stored:
        parameters["class_weight"] = _each_output(
            stored["class_weight"], lambda packed: dict(packed["pairs"])
        )
    return parameters


def to_json(value: Any, name: str) -> Any:
    """Return the parameter `name` as the manifest holds it."""
    if name == "class_weight":  # JSON would turn labels that are keys into text
        value = _each_output(value, lambda weights: {"pairs": list(weights.items())})
    return _spelled(plain(value, name)) if name in _MAY_BE_INFINITE else plain(value, name)


def plain(value: Any, name: str) -> Any:
    """Return a parameter or label as JSON data, or refuse it."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if isinstance(value, PurePath):
        return str(value)
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item, name) for key, item in value.items()}
    listed = isinstance(value, Iterable) and not isinstance(value, bytes)
    if name != "y" and listed and not callable(value):
        return [plain(item, name) for item in value]
    what = "a Python callable" if callable(value) else f"a {type(value).__name__}"
    raise TypeError(
        f"A model file holds only numbers and text, but {name} holds {what}. "
        "Use joblib or pickle for this model."
    )


def _spelled(value: Any) -> Any:
    """Write infinity and NaN, which JSON lacks, as text."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    return list(map(_spelled, value)) if isinstance(value, list) else value


def _each_output(class_weight: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(class_weight, list):
        return [_each_output(each, convert) for each in class_weight]
    return convert(class_weight) if isinstance(class_weight, Mapping) else class_weight
