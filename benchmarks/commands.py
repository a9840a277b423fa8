"""Time every command as a whole process, with its peak memory, and then their first use.

python benchmarks/commands.py [--rows N ...] [--first-use]

tables.py sets fit and predict beside a script. The other commands have no peer.
"""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tables import EXAMPLES, NEARKIN, run

COMMANDS = {
    "fit": "fit old.csv -t kind -o model",
    "fit --large": "fit numbers.parquet -t kind --large -o large",
    "predict": "predict model new.csv -o out.csv",
    "predict, to xlsx": "predict model new.csv --confidence 0.9 --neighbors 3 -o out.xlsx",
    "evaluate": "evaluate model new.csv",
    "evaluate --report": "evaluate model new.csv --report page.html",
    "explain": "explain model new.csv",
    "info": "info model",
    "add": "add copy new.csv",
    "remove": "remove copy --id 7",
    "reduce": "reduce model -o small",
    "audit": "audit old.csv -t kind",
}
SCRIPT = """
import numpy as np, nearkin
X = np.random.default_rng(0).normal(size=(20_000, {}))
nearkin.KNeighborsClassifier().fit(X, X[:, 0] > 0).predict(X[:1000])
"""


def write_tables(rows):
    from interfaces import SIZES, Data

    data = Data(rows, rows // 10, *SIZES["large"][2:])
    data.table.with_columns(kind=data.y).write_csv("old.csv")
    data.new_table.with_columns(kind=data.new_y).write_csv("new.csv")
    data.X.with_columns(kind=data.y).write_parquet("numbers.parquet")


def every_command(sizes):
    cells = {name: [] for name in COMMANDS}
    for rows in [sizes[0], *sizes]:  # the first round compiles
        # In a process of its own, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write_tables, rows).result()
        for name, words in COMMANDS.items():
            if "copy" in words:
                shutil.copy("model", "copy")
            cells[name].append("{:.2f} s, {:.0f} MB".format(*run([*NEARKIN, *words.split()])))
    print(f"| Command | {' | '.join(f'{n:,} rows' for n in sizes)} |\n|---|" + "--:|" * len(sizes))
    for name, line in cells.items():
        print(f"| `{name}` | {' | '.join(line[1:])} |")


def first_use(folder):
    jobs = {f"`predict`, {n} columns": [sys.executable, "-c", SCRIPT.format(n)] for n in (3, 50)}
    jobs["`nearkin fit`, penguins"] = [*NEARKIN, "fit", EXAMPLES / "penguins.csv", "-t", "species"]
    print("| Job | First use, s | Afterwards, s |\n|---|--:|--:|")
    for name, command in jobs.items():
        os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
        print(f"| {name} | {run(command)[0]:.1f} | {run(command, 2)[0]:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[5_000, 50_000])
    parser.add_argument("--first-use", action="store_true")
    options, start = parser.parse_args(), Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        first_use(folder) if options.first_use else every_command(options.rows)
        os.chdir(start)


if __name__ == "__main__":
    main()
