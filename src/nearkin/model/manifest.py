"""What a model file's manifest must hold, for each kind of model.

Whatever reads a manifest that has passed may trust it. Settings that a constructor checks are left
to that constructor.
"""

import sys
from fnmatch import fnmatchcase
from typing import Any

from nearkin.features.options import CONVENTIONS, KINDS
from nearkin.model.forms import Range, check_form, require

Manifest = dict[str, Any]

_NUMBER = Range(-sys.float_info.max, sys.float_info.max)
_SIZE, _SHARE = Range(0, 1e305), Range(0, 1 + 1e-6)
_COUNT, _POSITIVE = Range(0, 2**53, whole=True), Range(1, 2**53, whole=True)

_COLUMN = {
    "name": str,
    "kind": {*KINDS, "unused"},
    "note": str,
    "convention": (None, {each for pair in CONVENTIONS.values() for each in pair}),
    "unit": str,
    "missing": [str],
    "vocabulary": (None, {"spellings": [str], "match_case": bool, "labels": bool}),
    "extractor?": (None, {"name": str, "*": (None, str)}),
}
_SCHEMA = {"columns": [_COLUMN], "named": bool, "target": (None, str), "identifier": (None, str)}
_CODING = {
    "column": str,
    "centre?": _NUMBER,
    "spread?": Range(5e-324, sys.float_info.max),
    "flags_missing?": bool,
    "cycles?": [{"day", "week", "year"}],
    "ranks?": [_COUNT],
    "n_categories?": _COUNT,
    "ranked?": [(Range(-1, 2**31, whole=True), None)],
    "scale?": Range(0, 1e30),
    "length?": Range(0, 1e30),
    "supervised?": bool,
}

_SOME_SHARE = (_SHARE, None)
_CLASS = {"label": str, "rows": _COUNT} | dict.fromkeys(("precision", "recall", "f1"), _SOME_SHARE)
_SCORES = {
    "classification": {
        "accuracy": _SHARE,
        "balanced_accuracy": _SHARE,
        "classes": [_CLASS],
        "confusion": [[_COUNT]],
    },
    "regression": {"rmse": _SIZE, "mae": _SIZE, "r2": (_NUMBER, None)},
}
_POLICY = {
    "min_agree": (None, _POSITIVE, {"all"}),
    "n_neighbors": _POSITIVE,
    "max_error": _SOME_SHARE,
    "promised": bool,
    "answered": _SHARE,
}
_CHANGES = dict.fromkeys(("fitted_rows", "first_added", "added", "removed", "uncalibrated"), _COUNT)
_SEARCH = dict.fromkeys(("asked_recall", "recall", "recall_error", "screened"), _SIZE)
_REPORT = {
    "repeated_rows": _COUNT,
    "importances": {"*": _SHARE},
    "giveaways": [str],
    "error_by_k": [{"k": _POSITIVE, "error": _SIZE}],
    "validation": {"group": (None, str), "folds": _POSITIVE, "baseline": _SIZE},
    "changes?": _CHANGES | {"refit_due": (None, str)},
    "reduced?": {"from_rows": _POSITIVE},
    "search?": _SEARCH | {"index": str, "reason": str},
}
_FOUND_BY_FIT = {"task_reason": str, "skipped_rows": _COUNT, "skipped_targets": [str]}
_HELD_OUT = {"reach": _SIZE, "independence": Range(1e-12, 1 + 1e-6)}
_TABLE = {
    "task": set(_SCORES),
    "rows": _POSITIVE,
    "metric": str,
    "metric_params?": {"window?": _SHARE, "channels?": _POSITIVE},
    "rule": {"n_neighbors": _POSITIVE, "weights": (str, None), "degree": Range(0, 1, whole=True)},
    "recall?": _SOME_SHARE,
    "label_type": {"text", "integer", "float", "boolean"},
    "schema": _SCHEMA | {"target": str},
    "encoder": [_CODING],
    "report": _REPORT,
    "class_weight": (None, {"balanced"}, [_SIZE]),
    "supervised?": bool,
    "effects": (None, [str]),
    "held_out": _HELD_OUT,
    "bounds": {"limits": {"*": [_NUMBER]}, "most_blank": _SHARE},
    "curve_weights": [[Range(1e-30, 1e30)]],
}

_ESTIMATOR = {"parameters": dict, "feature_names?": [str], "output?": (None, str)}
_FITTED = _ESTIMATOR | {"rows": _POSITIVE, "columns": _POSITIVE}
_LABELS = {"dtype?": str, "labels?": list}
# By patterns of the kinds' names. The first that matches counts.
_FORMS: dict[str, dict[str, Any]] = {
    "TableModel": _TABLE,
    "Pipeline": {"steps": [{"name": str}]},
    "TableEncoder": _ESTIMATOR | {"schema": _SCHEMA, "encoder": [_CODING]},
    "TextEncoder": _ESTIMATOR | {"encoder": [_CODING]},
    "*Encoder": _ESTIMATOR | {"extractor": {"name": str, "*": (None, str)}},
    "Auto*": _FITTED | {"table": _TABLE, "y?": _LABELS},
    "*CV": _FITTED | {"best": dict, "results": {"*": list}, "held_out?": _HELD_OUT},
    "*Neighbors*": _FITTED
    | {"y?": _LABELS, "classes?": [_LABELS], "target?": [(str, _COUNT)]}
    | {"segments?": {"rows": _POSITIVE, "dtype": str}},
}


class UnknownKind(Exception):
    """A kind of model, or of a part of one, that only a later release can have written."""


def check_manifest(manifest: Any) -> None:
    """Raise a ValueError for a manifest that lacks anything, or that contradicts itself."""
    check_form(manifest, {"written_by": str})
    _check_model(manifest)


def _check_model(manifest: Manifest) -> None:
    check_form(manifest, {"kind": str})
    kind = manifest["kind"]
    form = next((form for pattern, form in _FORMS.items() if fnmatchcase(kind, pattern)), None)
    if form is None:
        raise UnknownKind(kind)
    check_form(manifest, form)
    if kind == "TableModel" or "table" in form:
        _check_table(manifest["table"] if "table" in form else manifest)
    elif "schema" in form:
        _check_columns(manifest)
    elif "best" in form:
        _check_model(manifest["best"])
    elif "steps" in form:
        _check_distinct([step["name"] for step in manifest["steps"]], "steps")
        for step in manifest["steps"]:
            require(step.get("kind") != "TableModel", "its pipeline holds a TableModel")
            _check_model(step)
    if "columns" in form and "feature_names" in manifest:
        fits = len(manifest["feature_names"]) == manifest["columns"]
        require(fits, "it does not have one name for each column")


def _check_distinct(names: list[str], what: str) -> None:
    require(len(set(names)) == len(names) > 0, f"its {what} are absent or repeated")


def _check_columns(manifest: Manifest) -> dict[str, Manifest]:
    """Check the schema against itself and the encoder, and give the columns by name."""
    schema = manifest["schema"]
    _check_distinct([column["name"] for column in schema["columns"]], "columns")
    columns = {column["name"]: column for column in schema["columns"]}
    for name, column in columns.items():
        kind, vocabulary = column["kind"], column["vocabulary"]
        fits = bool(vocabulary) == (kind == "category")
        fits &= bool(column.get("extractor")) == (kind in ("text", "image"))
        require(fits, f"its column {name!r} is not described as a {kind} is")
    named = {schema["target"], schema["identifier"]} - {None}
    require(named <= columns.keys(), "its target or identifier is none of its columns")
    coded = [coding["column"] for coding in manifest["encoder"]]
    _check_distinct(coded, "codings")
    features = {name for name, c in columns.items() if c["kind"] != "unused"} - {schema["target"]}
    require(set(coded) == features, "its codings are not those of its columns")
    return columns


def _check_table(table: Manifest) -> None:
    columns, task = _check_columns(table), table["task"]
    target, features = columns[table["schema"]["target"]], {c["column"] for c in table["encoder"]}
    kind = "category" if task == "classification" else "number"
    require(target["kind"] == kind, f"its target does not suit {task}")
    require(table["rule"]["n_neighbors"] <= table["rows"], "its k is more than its rows")
    if isinstance(weights := table["class_weight"], list):
        fits = kind == "category" and len(weights) == len(target["vocabulary"]["spellings"])
        require(fits, "it does not have one weight for each class")
    for name, limits in table["bounds"]["limits"].items():
        fits = name in features and columns[name]["kind"] in ("number", "boolean", "date")
        require(fits and len(limits) == 2, f"its limits of {name!r} cannot be used")
    _check_report(table["report"], task)
    require(table["report"]["importances"].keys() == features, "it lacks a column's importance")
    group = table["report"]["validation"]["group"]
    require(group is None or group in columns, "its group is none of its columns")


def _check_report(report: Manifest, task: str) -> None:
    measure = "accuracy" if task == "classification" else "rmse"
    validation = {
        "scores": _SCORES[task] | {"rows": _POSITIVE, "standard_error": _SIZE},
        "abstaining": [_POLICY | {measure: (_SIZE, None)}],
    }
    found = _FOUND_BY_FIT if report.keys() & _FOUND_BY_FIT else {}  # an Auto model has none
    check_form({"report": report}, {"report": found | {"validation": validation}})
    scores = report["validation"]["scores"]
    for cell in scores["confusion"] if task == "classification" else ():
        fits = len(cell) == 3 and max(cell[:2]) < len(scores["classes"])
        require(fits, "its confusion matrix names a class that it lacks")
