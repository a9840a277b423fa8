"""Files that pass their checksums, but would lead a kernel out of bounds or fill the memory."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import nearkin
from nearkin.model.container import ModelFile, ModelFileError, write_model

FIXTURES = Path(__file__).parent / "fixtures" / "version-1"


def opened(name):
    arrays = safetensors.numpy.load_file(FIXTURES / f"{name}.nearkin")
    del arrays["manifest"]
    return ModelFile(FIXTURES / f"{name}.nearkin").manifest, arrays


@pytest.mark.parametrize(
    ("name", "block", "change", "message"),
    [
        ("classifier", "column.8", lambda a: a + 1, "'column.8' holds a value that is out of"),
        ("classifier", "column.8", lambda a: a - 1, "'column.8' holds a value that is out of"),
        ("classifier", "column.8", lambda a: a / 2, "'column.8' has the wrong type"),
        ("classifier", "column.1", lambda a: a[1:], "'column.1' has the wrong shape"),
        ("classifier", "held_out.rows", lambda a: a + 1, "out of range"),
        ("learned", "learned.shared", lambda a: a[..., :4], "wrong shape"),
        ("learned", "learned.knots", lambda a: a[1:], "wrong shape"),
        ("learned", "learned.own", lambda a: a * np.nan, "out of range"),
        ("sparse", "X.indices", lambda a: a + 1, "out of range"),
        ("sparse", "X.indptr", lambda a: np.r_[0, 9, a[2:] * 0], "out of order"),
        ("mapped", "codes.0", lambda a: a[1:], "wrong shape"),
        ("mapped", "X.0", lambda a: a[1:], "'X.0' cannot be read"),
        ("changed", "roster", lambda a: a * 2**30, "count of rows"),
        ("text", "encoder.weights.0", lambda a: a[1:], "wrong shape"),
    ],
)
def test_an_array_that_does_not_fit_is_refused(tmp_path, name, block, change, message):
    manifest, arrays = opened(name)
    write_model(tmp_path / "model", manifest, arrays | {block: change(arrays[block])})
    with pytest.raises(ModelFileError, match=message):
        nearkin.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("learned", lambda m: m["report"].pop("importances"), "no valid report.importances"),
        ("learned", lambda m: m["encoder"][1].update(spread=0), r"no valid encoder\[1\].spread"),
        ("learned", lambda m: m["encoder"][0].update(n_categories=2**40), "coding of 'colour'"),
        ("classifier", lambda m: m.update(class_weight=[1.0]), "one weight for each class"),
        ("mapped", lambda m: m.update(rows=2**50), "wrong shape|cannot be read"),
        ("changed", lambda m: m.update(columns=2), "count of columns"),
        ("auto", lambda m: m["y"].update(dtype="U999999999"), "unknown type"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(tmp_path, name, change, message):
    manifest, arrays = opened(name)
    change(manifest)
    write_model(tmp_path / "model", manifest, arrays)
    with pytest.raises(ModelFileError, match=message):
        nearkin.load(tmp_path / "model")


def test_a_file_cannot_choose_where_to_search(tmp_path):
    manifest, arrays = opened("changed")
    manifest["parameters"]["device"] = "cuda"
    write_model(tmp_path / "model", manifest, arrays)
    assert nearkin.load(tmp_path / "model").device is None
