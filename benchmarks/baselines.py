"""Mechanisms from the literature, for rows of length at most 1 and one replaced row.

Each takes the mean outer product of n such rows. They are yardsticks: their centre and radius
come from the data free of charge, so what the benchmark does with them is not private.
"""

import numpy as np

from benchmarks.problems import DELTA, K
from dppca_lit.arrays import Array
from dppca_lit.data.rows import lengths, shorten
from dppca_lit.directions.covariance import column_variances
from dppca_lit.directions.ordinary import top_eigen
from dppca_lit.privacy.gaussian import mu_for
from dppca_lit.privacy.mechanisms import symmetric_noise

QUANTILES = (0.01, 0.25, 0.5, 0.75, 0.9, 0.99, 1.0)  # the radii to try; the last clips nothing
POWER_STEPS = (2, 3, 5, 8, 16)


def clipped(rows: Array, quantile: float) -> Array:
    """The rows, shortened to this quantile of their lengths and divided by it."""
    return shorten(rows, float(np.quantile(lengths(rows), quantile)))


def noise_scale(n: int, epsilon: float, releases: int = 1) -> float:
    """The exact sigma for `releases` statistics, each of Frobenius sensitivity √2/n."""
    return float(np.sqrt(2 * releases) / (n * mu_for(epsilon, DELTA)))


def analyze_gauss(
    moment: Array, sigma: float, rng: np.random.Generator, correlate: bool = False
) -> Array:
    """The top eigenvectors after adding symmetric Gaussian noise.

    `correlate` first divides by the noisy diagonal, as our default does when it standardises.
    """
    noisy = moment + symmetric_noise(len(moment), sigma, rng)
    if correlate:
        every, usual = np.ones(len(moment)), np.trace(moment) / len(moment)
        variances = column_variances(np.diag(noisy), sigma * every, usual, every > 0)
        noisy = np.clip(noisy / np.sqrt(np.outer(variances, variances)), -1, 1)
        np.fill_diagonal(noisy, 1)
    return top_eigen(noisy, K)[1]


def noisy_power(moment: Array, sigma: float, rng: np.random.Generator, steps: int) -> Array:
    """Subspace iteration with noise on each product. Its spare columns cost no privacy."""
    basis = np.linalg.qr(rng.standard_normal((len(moment), min(2 * K, len(moment)))))[0]
    for _ in range(steps):
        product = moment @ basis + sigma * rng.standard_normal(basis.shape)
        basis = np.linalg.svd(product, full_matrices=False)[0]
    return basis[:, :K]


def like_the_peers(moment: Array, n: int, epsilon: float, rng: np.random.Generator) -> Array:
    """A normal approximation to K draws from the density exp(epsilon/K · n uᵀ moment u / 4).

    It is quick where the peers are slow, so it chooses their radius.
    """
    values, vectors = top_eigen(moment)
    precision = epsilon / K * n * (values[:K] - values[K:, None]) / 2
    tilt = rng.standard_normal(precision.shape) / np.sqrt(1 + precision)
    return np.linalg.qr(vectors[:, :K] + vectors[:, K:] @ tilt)[0]
