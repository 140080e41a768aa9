"""Tables that invite a wrong answer, each with the range in which its measure should lie."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import dppca_lit as dp
from benchmarks import cases
from benchmarks.corpus import Truth, misplaced, tamed
from benchmarks.measures import Fits, captured, correlations, first_share, fits, whole
from benchmarks.pages import Target
from dppca_lit.directions.ordinary import top_eigen

Share = partial(Target, style="{:.0%}")
Points = partial(Target, style="{:.1f}")


def _often(results: Fits, happens: Callable[..., object]) -> float:
    return float(np.mean([happens(rows, fit) for rows, fit in results]))


def _misleads(rows: np.ndarray, fit: object) -> bool:
    """Whether PC1 is reliable, yet over 30° from both references."""
    cosines = Truth.of(rows, fit.standardized).vectors[..., 0] @ fit.directions[:, 0]
    return bool(fit.reliable[0] and np.abs(cosines).max() < np.cos(np.pi / 6))


def _correlation_error(results: Fits) -> float:
    apart = ~np.eye(results[0][0].shape[1], dtype=bool)
    errors = [np.abs(fit.correlation.fillna(0) - correlations(rows)) for rows, fit in results]
    return float(np.mean([each.to_numpy()[apart] for each in errors]))


def discrete_columns(runs: int) -> Iterator[Target]:
    """Likert and yes-or-no items, with nothing declared."""
    results = fits(partial(cases.some_rows, rows=cases.real("spending"), n=700), runs)
    scales = np.median([fit.scale / rows.std(axis=0) for rows, fit in results])
    name = "700 rows of six GSS items"
    yield Target(f"{name}: median scale over the true one", scales, 1 / 1.35, 1.35, "{:.2f}")
    astray = _often(results, lambda rows, fit: misplaced(fit, tamed(rows)) != 0)
    yield Share(f"{name}: `transform` misplaced or refused", astray, most=0.1)
    results = fits(partial(cases.some_rows, rows=cases.real("assets"), n=1000), runs)
    name = "1,000 rows of five yes-or-no assets"
    yield Share(f"{name}: captured", captured(results), 0.95)
    yield Share(f"{name}: one is left out", _often(results, lambda _, f: f.flat.any()), most=0.2)
    results = fits(whole(1.0 * (cases.real("policies") > 0)), runs, 3)
    what = "21 mostly rare insurance policies: PC1 reliable and wrong"
    yield Share(what, _often(results, _misleads), most=0.1)


def questionnaires(runs: int) -> Iterator[Target]:
    """Many items, and few rows for each."""
    results, name = fits(whole(cases.real("personality")), runs, 5), "25 personality items"
    yield Target(f"{name}: mean error of a correlation", _correlation_error(results), most=0.06)
    found = _often(results, lambda _, fit: 4 <= fit.suggest_k() <= 6)
    yield Share(f"{name}: `suggest_k` is 4 to 6", found, 0.9)
    results = fits(partial(cases.some_rows, rows=cases.real("health"), n=470), runs)
    zeros = np.mean([np.abs(correlations(rows) - np.eye(26)).sum() / 650 for rows, _ in results])
    what = "470 rows of 26 health items: error of the correlations, over that of zeros"
    yield Target(what, _correlation_error(results) / zeros, most=1, style="{:.2f}")
    results = fits(cases.questionnaire, runs, 5)
    together = _often(results, lambda _, fit: fit.reliable_span == 5)
    yield Share("Five close factors: `reliable_span` is 5", together, 0.8)


def independent_columns(runs: int) -> Iterator[Target]:
    """Real tables of three shapes, with each column shuffled. Half of the fits are raw."""
    survey, genes = cases.nhanes(np.random.default_rng(0)), cases.real("genes")
    for rows in (survey, cases.real("personality"), genes[:, :60], genes):
        recipe = partial(cases.shuffled, rows=rows)
        results = [each for s in (True, False) for each in fits(recipe, runs, standardize=s)]
        none = _often(results, lambda _, fit: fit.suggest_k() == 0)
        yield Share(f"{len(rows):,} × {rows.shape[1]}, shuffled: `suggest_k` is 0", none, 0.9)


def gaps(runs: int) -> Iterator[Target]:
    """Cells that are missing at random, by design, or nearly always."""
    complete = cases.one_factor(np.random.default_rng(6), 10_000, 8)
    results = fits(partial(cases.with_gaps, rows=complete), runs)
    error = np.median([abs(fit.pve_total[0] - first_share(complete)) for _, fit in results])
    yield Points("25% missing: error of PC1's share, in points", 100 * error, most=3)
    for name, recipe in {
        "A split ballot": cases.split_ballot,
        "Two forms": cases.two_forms,
    }.items():
        finds = _often(
            fits(recipe, runs, 3),
            lambda _, fit: fit.reliable[1] or np.isfinite(fit.correlation.iloc[2, 4]),
        )
        yield Share(f"{name}: a reliable PC2, or a number for an unknown pair", finds, most=0.05)
    results = fits(cases.thin_column, runs, standardize=False)
    moved = _often(results, lambda _, fit: abs(fit.directions[0, 0]) < np.cos(np.pi / 6))
    yield Share("A raw column that is 90% missing: PC1 over 30° off", moved, most=0.05)


def long_tails(runs: int) -> Iterator[Target]:
    """Columns in which a few rows hold most of the variance, and columns far from 0."""
    for name, recipe in {
        "Four mostly-zero columns": cases.zero_inflated,
        "A code of 999 in 5% of a column": cases.far_code,
        "A column of costs": cases.costs,
    }.items():
        errors = [abs(fit.pve_total[0] - first_share(rows)) for rows, fit in fits(recipe, runs)]
        yield Points(f"{name}: error of PC1's share, in points", 100 * np.median(errors), most=4)
    adult = dp.datasets.adult().drop(columns="income").to_numpy(float)
    for n, most in {1500: 0.1, 800: 0.2, 400: None}.items():
        results = fits(partial(cases.some_rows, rows=adult, n=n), runs, 3, standardize=False)
        what = f"{n:,} raw rows of Adult, 8% with capital gains: PC1 reliable and wrong"
        yield Share(what, _often(results, _misleads), most=most)
    shifted = whole(cases.nhanes(np.random.default_rng(0)) + 1e6)
    yield Target("NHANES + 10⁶: captured", captured(fits(shifted, runs)), 0.99, style="{:.3f}")


def populations(runs: int) -> Iterator[Target]:
    """Intervals with `sampling_error=True`, at ε = 10, where sampling is most of the error."""
    weights = np.array([[0.9, 0.8, 0.7, 0.6, 0.3, 0.2], [0.2, -0.3, 0.3, -0.3, 0.7, 0.7]])
    matrix = weights.T @ weights + np.diag(1 - np.sum(weights**2, axis=0))
    (values, vectors), root = top_eigen(matrix, 2), np.linalg.cholesky(matrix)
    for form in ("standardised", "raw"):
        options = {"standardize": form != "raw", "epsilon": 10}
        variances, loadings = [], []
        for _, fit in fits(lambda rng: rng.normal(size=(1500, 6)) @ root.T, runs, **options):
            low, high = fit.eigenvalue_intervals(sampling_error=True).T
            variances.append((low <= values) & (values <= high))
            low, high = np.moveaxis(fit.loading_intervals(sampling_error=True), -1, 0)
            truth = vectors * np.sign(np.sum(vectors * fit.directions, axis=0))
            loadings.append((low <= truth) & (truth <= high))
        name = f"1,500 rows of a normal population, {form}"
        most = (
            0.99 if form == "raw" else 0.97
        )  # A raw variance allows for rows that are not normal.
        yield Share(f"{name}: its variances covered", np.mean(variances), 0.85, most)
        yield Share(f"{name}: its loadings covered", np.mean(loadings), 0.85, 0.97)


KINDS = (discrete_columns, questionnaires, independent_columns, gaps, long_tails, populations)
