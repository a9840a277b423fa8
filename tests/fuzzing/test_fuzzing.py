"""A few cases of each fuzzer, in a process of their own so that a crash is seen."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory")
def test_every_input_ends_in_a_result_or_a_clear_error():
    line = [sys.executable, "-m", "fuzzing", "model_files:0:60", "tables:0:10"]
    done = subprocess.run(line, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "FAULT" not in done.stdout, done.stdout
    counts = re.findall(r"(\d+) (?:results|refusals)", done.stdout)
    assert len(counts) == 4 and min(map(int, counts)) > 5
