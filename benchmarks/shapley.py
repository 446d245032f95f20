"""Speed, accuracy and memory of `knn_shapley` on synthetic vectors, as Markdown tables.

    python benchmarks/shapley.py [speed] [pydvl] [accuracy] [corpus] [memory]
                                 [variants] [neighbours] [device]

pyDVL needs NumPy 1, so it runs in an environment of its own:

    python -m venv .venv-pydvl && .venv-pydvl/bin/pip install pydvl==0.10.0
"""

import argparse
import multiprocessing
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

import fairhear
from fairhear.runtime.workers import available_cores
from fairhear.valuation.shapley import knn_shapley
from fairhear.valuation.shapley.neighbours import nearest

HERE = Path(__file__).parent
PYDVL_PYTHON = HERE.parent / ".venv-pydvl" / "bin" / "python"
K = 8


class Problem(NamedTuple):
    train_x: np.ndarray
    train_y: np.ndarray
    valid_x: np.ndarray
    valid_y: np.ndarray

    @property
    def pairs(self):
        return len(self.train_x) * len(self.valid_x)

    def first(self, valid_rows):
        return self._replace(valid_x=self.valid_x[:valid_rows], valid_y=self.valid_y[:valid_rows])

    def __str__(self):
        size, dimensions = self.train_x.shape
        return f"{size:,} × {dimensions}, {len(self.valid_x):,} validation rows"


def make_problem(size, dimensions, valid_rows, classes=40, silence=0.0, separation=0.0):
    """Normal vectors. A share `silence` is in one class; class means are `separation` apart."""
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=size + valid_rows)
    labels[random.random(len(labels)) < silence] = classes
    vectors = random.standard_normal((len(labels), dimensions), np.float32)
    if separation:
        means = random.standard_normal((classes + 1, dimensions), np.float32)
        vectors += (means * np.float32(separation / np.sqrt(2 * dimensions)))[labels]
    return Problem(vectors[:size], labels[:size], vectors[size:], labels[size:])


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def bare_product_seconds(problem, block_size):
    """BLAS on all cores, into a buffer that is already in memory."""
    out = np.ones((block_size, len(problem.train_x)), np.float32)
    blocks = np.split(problem.valid_x, range(block_size, len(problem.valid_x), block_size))
    return sum(seconds(np.matmul, b, problem.train_x.T, out=out[: len(b)]) for b in blocks)


def table(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def speed():
    table("problem", "labels", "million pairs/s", "bare product", "time ÷ bare product")
    for dimensions, labels, options in [
        (768, "40 classes", {}),
        (768, "40 separated classes", {"separation": 10}),
        (768, "a quarter in one class", {"silence": 0.25}),
        (768, "2 classes", {"classes": 2}),
        (96, "40 classes", {}),
        (64, "40 classes", {}),
    ]:
        problem = make_problem(50_000, dimensions, 4_000, **options)
        ours, bare = [], []
        for block_size in (500, 1_000, 4_000):
            bare.append(bare_product_seconds(problem, block_size))
            time.sleep(0.3)  # BLAS's threads spin for a while after a product.
            ours.append(seconds(knn_shapley, *problem, K))
        rates = (f"{problem.pairs / min(times) / 1e6:.0f}" for times in (ours, bare))
        row(problem, labels, *rates, f"{min(ours) / min(bare):.2f}")


def pydvl():
    if not PYDVL_PYTHON.exists():
        sys.exit(f"pyDVL is not installed.\n\n{__doc__}")
    problem = make_problem(50_000, 768, 4_000)
    few = problem.first(100)
    with tempfile.TemporaryDirectory() as folder:
        inputs, output = Path(folder, "inputs.npz"), Path(folder, "output.npz")
        np.savez(inputs, k=K, **few._asdict())
        script = HERE / "shapley_pydvl.py"
        subprocess.run([PYDVL_PYTHON, "-W", "ignore", script, inputs, output], check=True)
        theirs = dict(np.load(output))
    difference = np.abs(knn_shapley(*few, K) - theirs["values"]).max()
    if not difference < 1e-6:
        sys.exit(f"The values differ from pyDVL's by {difference:.1e}.")

    their_rate = few.pairs / theirs["seconds"]
    table("program", "problem", "million pairs/s", "speed ÷ pyDVL", "largest difference")
    row(f"pyDVL {theirs['version']}", few, f"{their_rate / 1e6:.2f}", 1, "")
    for case, note in [(few, f"{difference:.1e}"), (problem, "")]:
        rate = case.pairs / min(seconds(knn_shapley, *case, K) for _ in range(3))
        row("fairhear", case, f"{rate / 1e6:.0f}", f"{rate / their_rate:.0f}", note)


def accuracy():
    table("problem", "vectors", "median absolute value", "largest error", "with every rank exact")
    plain, wide = make_problem(50_000, 768, 100), make_problem(200_000, 64, 100, separation=5)
    far = plain._replace(
        train_x=plain.train_x + np.float64(1e8), valid_x=plain.valid_x + np.float64(1e8)
    )
    for problem, vectors in [
        (make_problem(10_000, 768, 100), "normal"),
        (plain, "normal"),
        (far, "normal + 1e8"),
        (wide, "40 separated classes"),
    ]:
        expected = by_full_sort(problem)
        every_rank = knn_shapley(*problem, K, exact_ranks=len(expected))
        errors = (np.abs(v - expected).max() for v in (knn_shapley(*problem, K), every_rank))
        row(problem, vectors, *(f"{x:.0e}" for x in (np.median(np.abs(expected)), *errors)))


def by_full_sort(problem):
    """The published recursion on SciPy's float64 distances."""
    weights = 1 / np.maximum(K, np.arange(1, len(problem.train_x) + 1))
    sums = np.zeros(len(weights))
    distances = cdist(problem.valid_x, problem.train_x, "sqeuclidean")
    for order, label in zip(np.argsort(distances, kind="stable"), problem.valid_y, strict=True):
        steps = -np.diff(problem.train_y[order] == label, append=0.0) * weights
        sums[order] += np.cumsum(steps[::-1])[::-1]
    return sums / len(distances)


def corpus():
    problem = make_problem(127_000, 768, 18_000, classes=34, silence=0.25, separation=10)
    table("problem", "labels", "seconds")
    row(problem, "35 classes, a quarter in one", f"{seconds(knn_shapley, *problem, K):.1f}")


def memory():
    table("problem", "threads", "peak GB above the inputs", "seconds")
    for threads in (available_cores(), 64):
        # A peak cannot be reset, so each measurement gets a new process.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            row(*pool.submit(measure_memory, threads).result())


def peak_bytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def measure_memory(threads):
    problem = make_problem(1_000_000, 768, 384, classes=2)
    before = peak_bytes()
    elapsed = seconds(knn_shapley, *problem, K, threads=threads)
    return str(problem), threads, f"{(peak_bytes() - before) / 1e9:.2f}", f"{elapsed:.1f}"


def variants():
    problem = make_problem(50_000, 768, 2_000, silence=0.25, separation=10)
    bare = bare_product_seconds(problem, 1_000)
    table("problem", "variant", "time ÷ bare product")
    for name, options in [
        ("plain", {}),
        ("soft labels", {"utility": "soft"}),
        ("weights", {"weights": 1 + np.arange(2_000) % 3}),
        ("players of 150 rows", {"players": np.arange(50_000) // 150}),
    ]:
        elapsed = min(seconds(knn_shapley, *problem, K, **options) for _ in range(2))
        row(problem, name, f"{elapsed / bare:.2f}")


def neighbours():
    table("problem", "neighbours", "time ÷ bare product")
    for problem in (make_problem(127_000, 768, 2_000), make_problem(500_000, 64, 2_000)):
        bare = bare_product_seconds(problem, 500)
        for count in (8, 64, 300):
            runs = (seconds(nearest, problem.train_x, problem.valid_x, count) for _ in range(2))
            row(problem, count, f"{min(runs) / bare:.2f}")


def device():
    """The torch kernel on a GPU, or else on the CPU, beside its own float64 product."""
    import torch

    has_gpu = torch.cuda.is_available()
    name = "cuda" if has_gpu else "cpu:0"
    problem = make_problem(*((500_000, 768, 4_000) if has_gpu else (20_000, 768, 500)))
    train, valid = (torch.tensor(x, device=name).double() for x in problem[::2])

    def product():
        # Reading a number waits for the device to finish.
        return [(block @ train.T)[0, 0] for block in valid.split(250)][-1].item()

    few = problem.first(96)
    difference = np.abs(knn_shapley(*few, K, device=name) - knn_shapley(*few, K)).max()
    bare = min(seconds(product) for _ in range(3))
    ours = min(seconds(knn_shapley, *problem, K, device=name) for _ in range(2))
    table("problem", "device", "million pairs/s", "bare product", "largest difference from NumPy")
    rates = (f"{problem.pairs / elapsed / 1e6:.0f}" for elapsed in (ours, bare))
    row(problem, torch.cuda.get_device_name() if has_gpu else "CPU", *rates, f"{difference:.0e}")


def main():
    usual = speed, pydvl, accuracy, corpus, memory, variants, neighbours, device
    parts = {part.__name__: part for part in usual}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="default: all")
    given = parser.parse_args()
    chosen = given.parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"choose from {', '.join(parts)}, not {', '.join(unknown)}")

    blas = ", ".join(
        f"{library['internal_api']} {library['version']} ({library.get('architecture')})"
        for library in threadpool_info()
        if "numpy" in library["filepath"]
    )
    print(
        f"fairhear {fairhear.__version__}, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, Numba {numba.__version__}, {blas}; "
        f"{available_cores()} {platform.machine()} cores; "
        f"OPENBLAS_CORETYPE {os.environ.get('OPENBLAS_CORETYPE', 'unset')}; K = {K}"
    )
    knn_shapley(*make_problem(100, 8, 10), K)  # Compile before anything is timed.
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
