"""Runs each page's Python blocks, and the nearkin commands in its shell blocks, in order."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nearkin

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {"dask.md": "distributed", "gpu.md": "torch"}  # from an extra


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    if page.name in NEEDS:
        pytest.importorskip(NEEDS[page.name])
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        for command in re.findall(r"^nearkin .*", code.replace("\\\n", " "), re.MULTILINE):
            result = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert result.returncode == 0, f"{command}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_is_current_and_whole():
    text = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["reference"]()
    assert text == (ROOT / "docs" / "reference.md").read_text("utf-8"), "run make_reference.py"
    own = {name for name in nearkin.__all__ if nearkin._HOMES[name].startswith("nearkin")}
    assert own <= set(re.findall(r"^### (\w+)", text, re.MULTILINE))
