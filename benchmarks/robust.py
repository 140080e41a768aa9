"""Speed, memory and accuracy of robust subspace recovery and of wide private PCA.

Run `python benchmarks/robust.py`. It prints Markdown tables. Peak memory needs Linux or macOS.
"""

import json
import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse.linalg import svds

import dppca_lit as dp
from dppca_lit.arrays import Array
from dppca_lit.data.rows import unit
from dppca_lit.directions.ordinary import top_eigen
from dppca_lit.robust.grassmann import squared_distance
from dppca_lit.robust.models import haystack
from dppca_lit.robust.private import SOLVERS

Method = Callable[[Array, int], Array]
CHAPTER = Path(__file__).parents[1] / "nbs" / "book" / "6_robust" / "19_genomics.ipynb"


def from_chapter(name: str) -> Any:
    """A function of the chapter on genomics, by running the cell that defines it."""
    cells = ("".join(cell["source"]) for cell in json.loads(CHAPTER.read_bytes())["cells"])
    exec(next(cell for cell in cells if f"def {name}(" in cell), scope := {"np": np})
    return scope[name]


genomics, map_r_squared = from_chapter("genomics"), from_chapter("map_r_squared")


def robust(rows: Array, seed: int, **options: Any) -> Array:
    return dp.robust_subspace(rows, 2, epsilon=0.8, rng=seed, **options).directions


def private_pca(rows: Array, seed: int, **options: Any) -> Array:
    fit = dp.private_directions(rows, 2, epsilon=0.8, method="sign", rng=seed, **options)
    return fit.directions


def whole_release(rows: Array, seed: int, **options: Any) -> Array:
    return dp.dp_pca(rows, 2, epsilon=0.8, method="sign", rng=seed, **options).directions


def noiseless_wide_pca(rows: Array, seed: int, center: float, **_: Any) -> Array:
    rows -= center
    return svds(unit(rows), 2, v0=np.ones(len(rows)))[2].T


def haystack_row(name: str, method: Method, n: int, dimension: int, runs: int) -> None:
    """Medians over fresh tables, after one call to load modules and calibrate noise."""
    seconds, errors = [], []
    for seed in range(runs + 1):
        rows, truth, _ = haystack(n, dimension, rng=np.random.default_rng(seed))
        begun = time.perf_counter()
        basis = method(rows, seed)
        seconds.append(time.perf_counter() - begun)
        errors.append(squared_distance(basis, truth))
    error, typical = np.median(errors[1:]), np.median(seconds[1:])
    print(f"| {n:,} × {dimension} | {name} | {error:.0e} | {typical:.3f} | {runs} |", flush=True)


def haystack_table() -> None:
    print("Haystack, r = 2, half outliers, ε = 0.8, δ = 1e-5 (1e-7 for a million rows).\n")
    print("| table | method | median squared distance | seconds | runs |\n|---|---|---|---|---|")
    for n, dimension, runs in [(2000, 20, 21), (2000, 200, 9), (1_000_000, 20, 1)]:
        delta = 1e-5 if n == 2000 else 1e-7
        methods: dict[str, Method] = {
            "PCA, not private": lambda rows, _: top_eigen(rows.T @ rows, 2)[1],
            "private PCA": partial(private_pca, delta=delta, center=0),
        }
        for solver in SOLVERS if (n, dimension) == (2000, 20) else ("ggd", "sggd"):
            methods[f"`{solver}`"] = partial(robust, delta=delta, solver=solver)
        for name, method in methods.items():
            haystack_row(name, method, n, dimension, runs)
        if n == 2000:
            paper = partial(robust, delta=delta, steps=n, schedule="halving")
            haystack_row("`ggd`, the paper's steps", paper, n, dimension, 3)


def wide_row(name: str, method: Callable[..., Array]) -> str:
    """One fit in a fresh process. Its peak includes Python and the table, 191 MB as float64."""
    warnings.simplefilter("ignore", UserWarning)  # About the large delta, and the width.
    genotypes, places, _ = genomics(rng=np.random.default_rng(0))
    rows, begun = genotypes.astype(np.float64), time.perf_counter()
    basis = method(rows, 0, delta=len(rows) ** -0.5, center=1)
    seconds = time.perf_counter() - begun
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / 1e6 * (1 if sys.platform == "darwin" else 1024)
    r_squared = map_r_squared(genotypes[: len(places)] @ basis, places)
    return f"| {name} | {r_squared:.3f} | {seconds:.1f} | {megabytes:.0f} |"


def wide_table() -> None:
    print("Stylised genomics, 2,387 × 10,000, r = 2, ε = 0.8, δ = 1/√N.\n")
    print("| method | R² of the map | seconds | peak MB |\n|---|---|---|---|")
    for name, method in {
        "PCA of unit rows by SciPy's `svds`, not private": noiseless_wide_pca,
        '`private_directions(method="sign")`': private_pca,
        '`dp_pca(method="sign")`': whole_release,
        "`robust_subspace`": robust,
    }.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(wide_row, name, method).result(), flush=True)


if __name__ == "__main__":
    wide_table()  # First, because a child process can inherit its parent's peak memory.
    print()
    haystack_table()
