"""Time fit + query beside the peers, check nearkin's answers, and print the ratios.

python benchmarks/search.py --data FOLDER [--suite NAME ...] [--only NAME ...] [--avx2]
"""

import argparse
import multiprocessing
import os
import pickle
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import workloads
from contenders import LIBRARIES
from scipy import sparse

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import oracle

SHORTEST_PILOT = 0.1  # seconds; in less, the cost of a call would be scaled up with the queries
CHECKED_QUERIES = 6
HASWELL = "+avx,+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt,+sse4.2"


class Job(NamedTuple):
    workload: str
    method: str
    k: int
    metric: str = "euclidean"
    row_by_row: bool = False
    params: dict | None = None
    radius: float | None = None  # filled in so that the median query has k neighbours
    pilot: int = 256  # the fewest queries that a time is scaled up from
    patience: float = 8  # seconds; a peer's longer run is scaled up from a part of the queries

    @property
    def by_radius(self):
        return "radius" in self.method.lower()

    def __str__(self):
        words = [self.method, f"about {self.k}" if self.by_radius else f"k={self.k}"]
        words += ["callable" if callable(self.metric) else self.metric] * (
            self.metric != "euclidean"
        )
        params = self.params or {}
        return " ".join(
            words + [f"p={params.get('p')}"] * ("p" in params) + ["weighted"] * ("w" in params)
        )


def both_methods(names, metric="euclidean"):
    return [Job(n, m, k, metric) for n in names for m, k in (("kneighbors", 10), ("predict", 5))]


SUITES = {
    "main": both_methods(workloads.MAIN),
    "metrics": both_methods(["fashion"], "manhattan") + both_methods(["fashion"], "cosine"),
    "k": [
        Job(name, "kneighbors", k)
        for name in ("fashion", "normal-32", "letter", "cities-f64", "uniform-8")
        for k in (1, 100, 1000)
    ],
    "one-row": [Job("letter", "predict", 5, row_by_row=True)],
    "other": both_methods(workloads.OTHER),
    "fresh": [Job(name, "predict", k) for name, (_, k) in workloads.FRESH.items()],
}


def run_once(fit, job, X, y, Q, count, shortest=0):
    """Seconds for all of Q, scaled up from `count` rows or more, and how many were used."""
    start = time.perf_counter()
    answer = fit(X, y)
    fitting, total = time.perf_counter() - start, Q.shape[0]
    while True:
        parts = [Q[row : row + 1] for row in range(count)] if job.row_by_row else [Q[:count]]
        start = time.perf_counter()
        for part in parts:
            answer(part)
        seconds = time.perf_counter() - start
        if job.row_by_row:
            return seconds / count, count
        if seconds >= shortest or count == total:
            return fitting + seconds * total / count, count
        count = min(total, 4 * count)


def measure(library, job, path, threads, to_beat):
    """One library's best time, and whether it is extrapolated. Runs in that library's process."""
    warnings.simplefilter("ignore")  # of empty neighbourhoods and converted dtypes
    X, y, Q = pickle.loads(path.read_bytes())
    ways, total = list(LIBRARIES[library](job, threads, X).values()), Q.shape[0]
    pilot = min(total, job.pilot)
    if not ways:
        return np.inf, False
    columns = slice(2000 if job.metric == "precomputed" else None)
    for fit in ways:  # load or compile whatever a first call needs
        run_once(fit, job, X[:2000, columns], y[:2000], Q[:30, columns], 30)
    guesses = [run_once(fit, job, X, y, Q, pilot, SHORTEST_PILOT) for fit in ways]
    (guess, pilot), likeliest = min(guesses), guesses.index(min(guesses))
    if library not in ("nearkin", "sklearn") and guess > max(4 * to_beat, job.patience / 8):
        return guess, pilot < total
    if library != "nearkin" and guess > job.patience:
        count = int(np.clip(total * job.patience / 3 / guess, pilot, total))
        seconds = guess if count == pilot else run_once(ways[likeliest], job, X, y, Q, count)[0]
        if seconds > job.patience:
            return seconds, count < total
    finalists = [fit for fit, (each, _) in zip(ways, guesses, strict=True) if each < 1.4 * guess]
    count = pilot if job.row_by_row else total
    times = [run_once(fit, job, X, y, Q, count)[0] for fit in finalists]
    best, repeats = finalists[np.argmin(times)], min(6, int(job.patience / 5 / min(times)))
    times += [run_once(best, job, X, y, Q, count)[0] for _ in range(repeats)]
    if library == "nearkin":
        check(best(X, y)(Q), job, X, y, Q)
    return min(times), False


def spread(Q):
    return np.linspace(0, Q.shape[0] - 1, CHECKED_QUERIES).astype(int)


def check(answer, job, X, y, Q):
    chosen, options = spread(Q), {"metric": job.metric, "params": job.params}
    X = np.asfortranarray(X.toarray() if sparse.issparse(X) else X)  # the oracle sums by column
    if job.method.endswith("predict"):
        expected = oracle.classify(X, y, Q[chosen], job.k, radius=job.radius, **options)[0]
        return np.testing.assert_array_equal(answer[chosen], expected)
    if job.method.endswith("regress"):
        expected = oracle.regress(X, 1.0 * y, Q[chosen], job.k, radius=job.radius, **options)
        return np.testing.assert_allclose(answer[chosen], expected, rtol=1e-12)
    for query, line in zip(chosen, oracle.distances(X, Q[chosen], **options), strict=True):
        if sparse.issparse(answer):
            held = slice(*answer.indptr[query : query + 2])
            distances, rows = answer.data[held], answer.indices[held]
        else:
            distances, rows = (part[query] for part in answer)
        if job.by_radius:
            expected = oracle.within(line[None], job.radius, "Transformer" in job.method)[1]
        else:  # a transformer adds one, for the row itself
            expected = oracle.nearest(line[None], job.k + ("Transformer" in job.method))[1][0]
        exact = job.metric in oracle.EXACT
        np.testing.assert_allclose(distances, line[expected], rtol=0 if exact else 1e-12)
        np.testing.assert_allclose(distances, line[rows], rtol=0 if exact else 1e-12)
        if exact:  # elsewhere, rows that tie on paper may round apart
            np.testing.assert_array_equal(rows, expected)


def with_radius(job, X, Q):
    distances = oracle.kneighbors(X, Q[spread(Q)], job.k, job.metric, job.params)[0]
    return job._replace(radius=float(np.median(distances[:, -1])))


def configure(threads, avx2):
    """Set what the libraries read when their processes start."""
    from numpy._core._multiarray_umath import __cpu_features__ as features

    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    if features.get("AVX2"):  # an OpenBLAS that does not know the processor picks a slow kernel
        wide = features["AVX512_SKX"] and not avx2
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if wide else "Haswell"
    if avx2:
        os.environ.update(
            NUMBA_CPU_NAME="haswell",
            NUMBA_CPU_FEATURES=HASWELL,
            FAISS_SIMD_LEVEL="AVX2",
            FAISS_OPT_LEVEL="avx2",
            MKL_ENABLE_INSTRUCTIONS="AVX2",
        )


def run_suite(jobs, options, workers, folder):
    print(f"\n| Workload | Job | {' | '.join(workers)} | vs fastest | vs sklearn |")
    print("|---|---|" + "--:|" * (len(workers) + 2))
    ratios = []
    for job in jobs:
        path = Path(folder, job.workload)
        if not path.exists():
            path.write_bytes(pickle.dumps(workloads.ALL[job.workload](options.data)))
        X, _, Q = pickle.loads(path.read_bytes())
        job = with_radius(job, X, Q) if job.by_radius else job
        seconds, cells, to_beat = {}, {}, np.inf
        narrow = X.shape[1] < 12  # a likely winner first cuts the others short
        order = ("pykdtree", "intelex", "faiss") if narrow else ("faiss", "intelex", "pykdtree")
        for library in ("nearkin", *order, "cKDTree", "sparse_dot_topn", "sklearn"):
            if library not in workers:
                continue
            task = workers[library].submit(measure, library, job, path, options.threads, to_beat)
            try:
                seconds[library], scaled = task.result()
            except ImportError:
                seconds[library], scaled = np.inf, False
            if np.isfinite(seconds[library]):
                time.sleep(0.25)  # its threads spin for a while before they sleep
            to_beat = min(to_beat, np.inf if library == "nearkin" else seconds[library])
            shown = f"{1e3 * seconds[library]:,.{3 if job.row_by_row else 1}f}"
            cells[library] = "" if np.isinf(seconds[library]) else "~" * scaled + shown
        ratios.append((to_beat / seconds["nearkin"], seconds["sklearn"] / seconds["nearkin"]))
        row = [job.workload, str(job), *map(cells.get, workers), *(f"{r:.1f}x" for r in ratios[-1])]
        print(f"| {' | '.join(row)} |", flush=True)
    fastest, sklearn = np.exp(np.log(ratios).mean(axis=0))
    print(f"\nGeometric mean: {fastest:.1f}x the fastest peer, {sklearn:.1f}x scikit-learn.")


def wanted(job, names):
    return not names or not {job.workload, *str(job).split()}.isdisjoint(names)


def main(description, suites, libraries):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, required=True, help="folder that holds dense/ and text/"
    )
    parser.add_argument("--suite", nargs="+", choices=suites, default=list(suites))
    parser.add_argument("--only", nargs="+", help="workloads, methods or metrics")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--avx2", action="store_true", help="restrict the libraries to AVX2")
    options = parser.parse_args()
    configure(options.threads, options.avx2)
    spawn = multiprocessing.get_context("spawn")
    workers = {library: ProcessPoolExecutor(1, spawn) for library in libraries}
    print("Milliseconds, each library at its best setting; ~ is scaled up from fewer queries.")
    with tempfile.TemporaryDirectory() as folder:
        for suite in options.suite:
            if jobs := [job for job in suites[suite] if wanted(job, options.only)]:
                run_suite(jobs, options, workers, folder)


if __name__ == "__main__":
    main(__doc__, SUITES, [library for library in LIBRARIES if library != "sparse_dot_topn"])
