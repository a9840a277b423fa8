"""A full disk, a kill, a closed pipe and Ctrl-C lose nothing, and end without a traceback."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from nearkin.model.atomic import replacing

resource = pytest.importorskip("resource")
FIXTURES = Path(__file__).parents[1] / "model_file" / "fixtures" / "version-1"


@pytest.fixture(autouse=True)
def model(folder):
    shutil.copy(FIXTURES / "classifier.nearkin", "model")
    shutil.copy(FIXTURES / "queries.csv", "new.csv")


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # xlsxwriter's own scratch files
@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.jsonl", "out.parquet", "out.xlsx"])
def test_a_write_that_fails_says_where_and_leaves_only_the_old_file(run, folder, monkeypatch, name):
    run(f"predict model new.csv -o {name}")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    before = {file: file.read_bytes() for file in folder.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        message = run(f"predict model new.csv -o {name}", code=4).stderr
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in message and (name in message or str(folder) in message)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_killed_writers_scratch_file_goes_and_a_live_writers_stays():
    (dead := Path(".out.0123abcd.part")).write_text("half")
    with replacing(Path("out")) as first:
        first.write_text("first")
        with replacing(Path("out")) as second:
            second.write_text("second")
    assert Path("out").read_text() == "first" and not dead.exists()


def test_a_closed_pipe_ends_a_report_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    line = [sys.executable, "-m", "nearkin", "info", "model"]
    done = subprocess.run(line, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_ends_a_command_whose_thread_is_stuck():
    script = """
import threading, nearkin.cli, nearkin.cli.info
def interrupted(*_):
    threading.Thread(target=threading.Event().wait).start()
    raise KeyboardInterrupt
nearkin.cli.info.run_info, nearkin.cli._GRACE = interrupted, 0.01
nearkin.cli.main()
"""
    line = [sys.executable, "-c", script, "info", "model"]
    done = subprocess.run(line, capture_output=True, timeout=60)
    assert done.returncode == 130 and b"Traceback" not in done.stderr
