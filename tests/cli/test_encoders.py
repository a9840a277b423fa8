"""Pretrained encoders. These fetch two small public models, and skip without the embed extra."""

import hashlib
import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pictures import write_classes

import nearkin
from nearkin.features import checkpoint

TEXT, IMAGE = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
PETS = ["my dog barks", "the cat is asleep", "a puppy ran off", "our kitten wants milk"]
MONEY = ["my bank charged me", "the loan is due", "a payment failed", "our invoice is wrong"]
TABLE = pl.DataFrame({"text": PETS + MONEY, "topic": ["pets"] * 4 + ["money"] * 4})


def test_without_the_extra_the_error_says_what_to_install(run, monkeypatch):
    monkeypatch.setattr(checkpoint, "find_spec", lambda name: None)
    TABLE.write_csv("train.csv")
    assert '".[embed]"' in run(f"fit train.csv -t topic --encoder {TEXT}", code=1).stderr


def test_an_encoder_is_read_again_only_where_it_has_changed(folder, monkeypatch):
    (folder / "model.safetensors").write_text("weights")
    (folder / "config.json").write_text("{}")
    found = checkpoint.Checkpoint("encoder", None, folder)
    before, read, digest = found.fingerprint(), [], hashlib.file_digest
    monkeypatch.setattr(
        hashlib, "file_digest", lambda f, how: read.append(f.name) or digest(f, how)
    )
    assert found.fingerprint() == before and not read
    (folder / "config.json").write_text("{ }")
    assert found.fingerprint() != before and read == [str(folder / "config.json")]


@pytest.mark.skipif(not find_spec("transformers"), reason="needs the embed extra")
class TestWithTheExtra:
    def test_texts_are_matched_by_meaning_as_transformers_embeds_them(self, fit, run):
        from transformers import AutoModel, AutoTokenizer

        note = fit(TABLE, f"-t topic --encoder {TEXT}")["columns"][0]["note"]
        assert TEXT in note and checkpoint.find_checkpoint(TEXT).revision[:8] in note
        new = pl.DataFrame({"text": ["hamsters need feeding", "overdraft fees"]})
        assert nearkin.load("model").predict(new).tolist() == ["pets", "money"]

        texts = [PETS[0], "words " * 400, PETS[0]]
        found = nearkin.PretrainedEncoder(TEXT).fit_transform([*texts, None])
        tokenise, network = (kind.from_pretrained(TEXT) for kind in (AutoTokenizer, AutoModel))
        for text, row in zip(texts, found, strict=False):
            tokens = tokenise(text, truncation=True, max_length=256, return_tensors="pt")
            mean = network(**tokens).last_hidden_state[0].mean(0).detach().numpy()
            np.testing.assert_allclose(row, mean / np.linalg.norm(mean), atol=1e-5)
        assert not found[3].any()
        assert "reads texts" in run(f"fit penguins.csv -t species --encoder {TEXT}", code=1).stderr

    def test_a_folder_may_move_but_not_change_or_bring_code(self, fit, run):
        shutil.copytree(checkpoint.find_checkpoint(TEXT).folder, "encoder")
        fit(TABLE, "-t topic --encoder encoder")
        expected = run("predict model train.csv").stdout
        Path("encoder").rename("moved")
        assert "is not a folder" in run("predict model train.csv", code=1).stderr
        assert run("predict model train.csv --encoder moved").stdout == expected

        settings = json.loads(Path("moved/config.json").read_text())
        own = {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
        Path("moved/config.json").write_text(json.dumps(settings | own))
        Path("moved/own.py").write_text("open('ran', 'w')")
        assert "differs" in run("predict model train.csv --encoder moved", code=1).stderr
        assert "code of its own" in run("fit train.csv -t topic --encoder moved", code=1).stderr
        assert not Path("ran").exists()

    def test_images_are_embedded(self, rng, folder, fit, run):
        write_classes(rng, folder / "photos", 6)
        write_classes(rng, folder / "new", 2)
        refusal = run(f"fit photos --encoder {TEXT}", code=1).stderr
        assert "only images were found" in refusal and "--type" not in refusal
        assert IMAGE in fit("photos", f"--encoder {IMAGE}")["columns"][0]["note"]
        assert json.loads(run("evaluate model new --json").stdout)["scores"]["accuracy"] == 1
