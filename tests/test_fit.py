"""A whole fit: its budget, its options, and tables that invite trouble."""

import itertools
import json
import math
import pickle
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest

import dppca_lit as dp
from dppca_lit.data.models import spiked
from dppca_lit.directions.ordinary import subspace_error
from dppca_lit.privacy.gaussian import classical_sigma, mu_for

pytestmark = pytest.mark.filterwarnings("ignore:With .* rows and .* columns:UserWarning")

METHODS = ("clipped", "sign", "kendall")
GUARANTEE = {"epsilon": 1.0, "delta": 1e-5}
NHANES = dp.datasets.nhanes().drop(columns="sex")
ADULT = dp.datasets.adult().drop(columns="income")


def normal(n=3000, p=4, seed=0):
    return np.random.default_rng(seed).normal(size=(n, p)) * np.arange(p, 0, -1)


def assert_sound(fit):
    arrays = [fit.directions, fit.eigenvalues, fit.pve, fit.pve_total, fit.center, fit.scale]
    arrays += [fit.loading_intervals(), fit.eigenvalue_intervals(), fit.variable_sd]
    if fit.k > 1:
        arrays += [fit.sample(20), fit.variable_coordinates("implied")]
        arrays += [fit.variable_coordinates("total")[fit.cos2.notna().all(axis=1)[fit.kept]]]
    assert all(np.isfinite(array).all() for array in arrays)
    assert np.allclose(fit.directions.T @ fit.directions, np.eye(fit.k))
    assert (np.diff(fit.eigenvalues) <= 0).all() and fit.pve_total.sum() <= 1 + 1e-9
    assert (fit.directions.max(axis=0) >= -fit.directions.min(axis=0)).all()


@pytest.mark.parametrize(
    ("method", "scree", "histogram", "calibration"),
    list(
        itertools.product(
            METHODS, ("clipped", "pmwm", "huber"), ("additive", "sparse"), ("exact", "published")
        )
    ),
)
def test_every_combination_keeps_its_budget(method, scree, histogram, calibration):
    options = {"method": method, "scree": scree, "histogram": histogram, "rng": 0}
    cases = [(NHANES, 0.01, True), (NHANES, 1, False), (NHANES, 50, True)]
    for table, epsilon, standardize in [*cases, (ADULT, 0.01, False), (ADULT, 50, True)]:
        fit = dp.dp_pca(
            table,
            epsilon=epsilon,
            delta=1e-5,
            standardize=standardize,
            calibration=calibration,
            **options,
        )
        assert_sound(fit)
        least = 0.99 * epsilon if calibration == "exact" else 0
        assert least < fit.ledger.epsilon(1e-5) <= epsilon
        if calibration == "published":
            shares = fit.ledger.bills[0].nominal
            assert sum(share[1] for share in shares) == pytest.approx(epsilon)
            assert sum(share[2] for share in shares) <= 1e-5


def test_the_published_recipe_has_the_papers_noise():
    fit = dp.dp_pca(NHANES, method="kendall", calibration="published", rng=0, **GUARANTEE)
    (matrix,) = (charge for charge in fit.ledger.charges if charge.stage == "directions")
    assert matrix.noise == pytest.approx(classical_sigma(4 / len(NHANES), 1 / 3, 1e-5 / 3))
    assert fit.ledger.epsilon() < fit.ledger.nominal_epsilon == 1


@pytest.mark.parametrize(
    ("method", "standardize"), [*product(METHODS, [False, True]), ("rank", True)]
)
def test_no_valid_table_raises_or_warns(awkward_table, method, standardize):
    table, options = np.tile(awkward_table, (3, 1)), {"one_row_each": True, "rng": 1}
    for epsilon in (0.1, 3, 1e4):
        with np.errstate(all="raise"):
            fit = dp.dp_pca(
                table,
                epsilon=epsilon,
                delta=1e-6,
                method=method,
                standardize=standardize,
                **options,
            )
        assert_sound(fit)
        assert 0.99 * epsilon < fit.ledger.epsilon() <= epsilon


def outline(value):
    """A JSON value with its numbers blanked out."""
    if isinstance(value, dict):
        return {key: outline(item) for key, item in value.items() if key != "id"}
    if isinstance(value, list):
        return [outline(item) for item in value]
    return value if isinstance(value, str) else None


def numbers(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from numbers(item)
    elif isinstance(value, float):
        yield value


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("standardize", [False, True])
def test_one_strange_row_leaves_no_trace(tmp_path, method, standardize):
    clean = dp.datasets.nhanes()
    strange = clean.astype(dict.fromkeys(NHANES.columns, float) | {"sex": object})
    strange.iloc[7] = [1e300] * 10 + ["a secret"]
    saved = []
    for table in (clean, strange):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            fit = dp.dp_pca(
                table,
                3,
                method=method,
                standardize=standardize,
                groups="sex",
                labels=["female", "male"],
                rng=0,
                **GUARANTEE,
            )
        fit.save(tmp_path / "release.json")
        saved.append(json.loads((tmp_path / "release.json").read_text(encoding="utf-8")))
    assert outline(saved[0]) == outline(saved[1])
    assert max(map(abs, numbers(saved[1]))) < 1e6


@pytest.mark.usefixtures("unchecked")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [5e-324, 1e-308, 1.7e308])
def test_no_cell_breaks_a_fit_with_gaps_and_an_extreme_public_scale(method, scale):
    X = normal(p=3)
    X[600:, 0], X[:5, 0] = np.nan, [5e-324, -5e-324, 0, 1.7e308, 1e-308]
    options = {"center": 0, "scale": [scale, 1, 1], "missing": "pairwise", "method": method}
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        fit = dp.dp_pca(X, 2, rng=0, **options, **GUARANTEE)
    assert np.allclose(fit.directions.T @ fit.directions, np.eye(2))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("factor", "offset"), [(1e-150, 0), (1e-9, 0), (1e150, 0), (1, 1e9)])
def test_units_and_offsets_do_not_matter(method, factor, offset):
    X, basis = spiked(rng=np.random.default_rng(0))
    fit = dp.dp_pca(X * factor + offset, 2, epsilon=3, delta=1e-5, method=method, rng=0)
    assert subspace_error(fit.directions, basis[:, :2]) < 0.1
    assert fit.eigenvalues / factor / factor == pytest.approx([10, 5], rel=0.2)
    assert np.abs(fit.center - offset).max() < 0.5 * factor


@pytest.mark.parametrize("standardize", [False, True])
def test_constant_columns_get_no_weight(standardize):
    X = normal(5000) @ np.linalg.qr(normal(4, seed=1))[0]
    table = np.column_stack([X, np.full(5000, 1234.567), np.zeros(5000)])
    fit = dp.dp_pca(table, 2, standardize=standardize, rng=0, **GUARANTEE)
    assert np.abs(fit.directions[4:]).max() < 0.1
    assert list(fit.flat) == [False] * 4 + [standardize] * 2


def test_with_a_huge_budget_the_fit_is_ordinary_pca():
    for standardize in (False, True):
        fit = dp.dp_pca(NHANES, 3, epsilon=1e6, delta=1e-5, standardize=standardize, rng=0)
        ordinary = dp.ordinary_pca(NHANES, 3, standardize=standardize)
        # A raw radius stays under the longest row, whatever the budget.
        close = 0.01 if standardize else 0.02
        assert fit.directions == pytest.approx(ordinary.directions, abs=close)
        assert fit.eigenvalues == pytest.approx(ordinary.eigenvalues, rel=0.01)
        assert fit.center == pytest.approx(ordinary.center, rel=0.001)


def test_total_variable_coordinates_are_correlations():
    for standardize in (False, True):
        fit = dp.dp_pca(NHANES, 2, epsilon=3, delta=1e-5, standardize=standardize, rng=0)
        scores = (NHANES / fit.scale).to_numpy() @ fit.directions
        truth = np.corrcoef(NHANES.T, scores.T)[:10, 10:]
        big = (NHANES.std() > 5).to_numpy() | standardize
        assert fit.variable_coordinates("total")[big] == pytest.approx(truth[big], abs=0.15)


@pytest.mark.parametrize("method", METHODS)
def test_the_private_centre_fills_missing_cells(method):
    X = normal(6000) + 100
    holed = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    fit = dp.dp_pca(holed, 2, method=method, missing="impute", rng=0, **GUARANTEE)
    assert fit.center == pytest.approx(100, abs=0.5)
    assert subspace_error(fit.directions, np.eye(4)[:, :2]) < 0.15
    assert fit.eigenvalues == pytest.approx([0.9 * 16, 0.9 * 9], rel=0.2)


@pytest.mark.parametrize("method", METHODS)
def test_missing_cells_do_not_become_zeros_without_a_centre(method):
    X = normal(150, 2) + 1000
    X[::5, 1] = np.nan
    fits = [
        dp.private_directions(X, 1, method=method, missing="impute", rng=seed, **GUARANTEE)
        for seed in range(9)
    ]
    assert not any(fit.centered for fit in fits)
    assert np.median([fit.directions[0, 0] for fit in fits]) > 0.9


def test_public_values_save_their_share():
    fit = dp.private_directions(normal(), 2, center=0, scale=[4, 3, 2, 1], radius=3, **GUARANTEE)
    (charge,) = fit.ledger.charges
    assert charge.mu == pytest.approx(mu_for(1, 1e-5))
    assert list(fit.scale) == [4, 3, 2, 1] and not fit.seeded


@pytest.mark.parametrize("method", ["sign", "kendall"])
@pytest.mark.parametrize(
    "sign",
    [
        "winsor",
        "quadratic-winsor",
        "ball",
        "shell",
        "linear-redescending",
        dp.Sign(np.tanh, bound=1),
    ],
    ids=str,
)
def test_every_sign_finds_the_plane(method, sign):
    X, basis = spiked(rng=np.random.default_rng(0))
    fit = dp.private_directions(X + 50, 2, epsilon=5, delta=1e-5, method=method, sign=sign, rng=0)
    assert subspace_error(fit.directions, basis[:, :2]) < 0.25
    assert 4.95 < fit.ledger.epsilon() <= 5


@pytest.mark.parametrize("method", METHODS)
def test_a_wide_table_is_fitted_without_its_matrix(method):
    rng = np.random.default_rng(0)
    plane = np.linalg.qr(rng.normal(size=(1200, 2)))[0]
    X = rng.normal(size=(800, 1200)) + (rng.normal(size=(800, 2)) * [60, 40]) @ plane.T + 7
    fit = dp.dp_pca(X, 2, epsilon=15, delta=1e-5, method=method, rng=0)
    assert_sound(fit)
    assert len(fit.uncertainty.spectrum) < 1200 and fit.reliable.all()
    assert subspace_error(fit.directions, plane) < 0.45


def test_one_column_and_one_component():
    for X in (normal(p=1), normal()):
        fit = dp.dp_pca(X, 1, rng=0, **GUARANTEE)
        assert_sound(fit)
        assert fit.eigenvalues[0] == pytest.approx(X[:, 0].var(), rel=0.2)
        assert 0.99 < fit.ledger.epsilon() <= 1


def test_reused_directions_bring_their_cost_and_flags():
    found = dp.private_directions(NHANES, 3, standardize=True, rng=0, **GUARANTEE)
    fit = dp.dp_pca(NHANES, directions=found, **GUARANTEE)
    assert np.array_equal(fit.directions, found.directions)
    assert np.array_equal(fit.scale, found.scale) and np.array_equal(fit.center, found.center)
    assert fit.seeded and fit.standardized
    assert fit.ledger.mu == pytest.approx(math.sqrt(2) * mu_for(1, 1e-5))

    reordered_with_text = dp.datasets.nhanes().iloc[:, ::-1]
    scree = dp.private_scree(reordered_with_text, found, rng=0, **GUARANTEE)
    assert np.array_equal(
        scree.eigenvalues, dp.private_scree(NHANES, found, rng=0, **GUARANTEE).eigenvalues
    )
    with pytest.raises(ValueError, match="fitted on the columns"):
        dp.dp_pca(NHANES.iloc[:, 1:], directions=found, **GUARANTEE)
    with pytest.raises(ValueError, match="brings its own centre"):
        dp.dp_pca(NHANES, directions=found, scale=1, **GUARANTEE)


def test_ordinary_directions_make_everything_after_them_non_private(tmp_path):
    fit = dp.dp_pca(NHANES, directions=dp.ordinary_pca(NHANES, 2), **GUARANTEE)
    again = dp.dp_pca(NHANES, directions=fit, **GUARANTEE)
    assert not fit.private and not again.private
    with pytest.raises(ValueError, match=r"(?i)not private"):
        again.save(tmp_path / "release.json")


def test_public_directions_can_be_standardised_privately():
    axes = dp.ordinary_pca(NHANES[:2000], 2, standardize=True).directions
    options = {"directions_are_public": True, "standardize": True, "rng": 0}
    fit = dp.private_scree(NHANES[2000:], axes, **options, **GUARANTEE)
    assert fit.private and 0.99 < fit.ledger.epsilon() <= 1
    assert fit.eigenvalues == pytest.approx([3.2, 1.8], rel=0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 0}, "epsilon must be positive"),
        ({"epsilon": math.nan}, "epsilon must be positive"),
        ({"delta": 1}, "delta must lie"),
        ({"k": 5}, "more than the 4 columns"),
        ({"axes": (1, 1)}, "equal"),
        ({"X": normal(9)}, "at least 10"),
        ({"X": pd.DataFrame({"a": range(20), "b": ["x"] * 20})}, "'b'"),
        ({"X": np.where(np.eye(20, 4), np.nan, 1)}, "impute"),
        ({"split": {"directions": 1}}, "leaves nothing"),
        ({"split": {"scree": 0}, "scree": "huber"}, "next to nothing"),
        ({"split": {"preprocess": 0}}, "next to nothing"),
        ({"radius": -1}, "radius must be positive"),
        ({"partners": 3}, "method='kendall'"),
        ({"rng": -1}, "rng must be"),
        ({"groups": ["a"] * 3000}, "labels"),
        ({"X": np.zeros((60_000, 2)), "method": "kendall", "partners": "all"}, "50,000"),
        ({"contamination": 0.1}, "only to scree='pmwm'"),
        ({"contamination": 0.5, "scree": "pmwm"}, "from 0 to 0.49"),
        ({"contamination": math.nan, "scree": "pmwm"}, "from 0 to 0.49"),
        ({"bins": (20, 1)}, "Each of bins"),
    ],
)
def test_bad_input_is_refused_before_anything_is_spent(options, message):
    budget = dp.Budget(5, 1e-5)
    with pytest.raises(ValueError, match=message):
        dp.dp_pca(**{"X": normal(), "budget": budget, **GUARANTEE, **options})
    assert budget.fits == 0


@pytest.mark.parametrize("calibration", ["exact", "published"])
def test_assumed_contamination_resists_that_many_errors_at_the_same_cost(calibration):
    X = normal(40_000)
    X[:1200] *= 1000
    options = {"scree": "pmwm", "calibration": calibration, "rng": 0, **GUARANTEE}
    options |= {"directions": np.eye(4)[:, :2], "directions_are_public": True}
    for fit in (dp.private_scree, dp.dp_pca):
        usual, wary = fit(X, **options), fit(X, contamination=0.12, **options)
        assert wary.eigenvalues == pytest.approx([16, 9], rel=0.2)
        assert usual.eigenvalues[0] > 20
        assert wary.ledger.mu == pytest.approx(usual.ledger.mu)


@pytest.mark.parametrize("contamination", [0, 0.49])
def test_the_ends_of_contamination_give_sound_fits(contamination, awkward_table):
    options = {"scree": "pmwm", "contamination": contamination, "one_row_each": True, "rng": 0}
    assert_sound(dp.dp_pca(np.vstack([awkward_table] * 2), **options, **GUARANTEE))


def test_warnings_come_before_spending():
    budget = dp.Budget(5, 1e-5)
    with warnings.catch_warnings(), pytest.raises(UserWarning, match="privacy noise"):
        warnings.simplefilter("error")
        dp.dp_pca(normal(), budget=budget, **GUARANTEE | {"epsilon": 0.02})
    assert budget.fits == 0


def test_a_seed_reaches_every_mechanism(tmp_path):
    texts = []
    for rng in (5, 5, None, None):
        options = {"sign": "shell", "scree": "huber", "histogram": "sparse", "standardize": True}
        dp.dp_pca(NHANES, method="kendall", rng=rng, **options, **GUARANTEE).save(tmp_path / "r")
        texts.append((tmp_path / "r").read_bytes())
    assert texts[0] == texts[1] and len(set(texts)) == 3


def test_a_release_holds_no_records_and_leaves_them_untouched():
    X = normal(50_000)
    X.flags.writeable = False
    assert len(pickle.dumps(dp.dp_pca(X, bins=20, **GUARANTEE))) < 20_000


def test_scores_without_a_centre_are_moved_to_the_origin_or_called_unreliable():
    verdicts = []
    for offset in (10, 1e12):
        fits = [dp.dp_pca(normal(400) + offset, 2, rng=seed, **GUARANTEE) for seed in range(9)]
        assert not any(fit.centered or fit.frames[1, 2].center.any() for fit in fits)
        verdicts.append(sum(not fit.places_rows for fit in fits))
    assert verdicts[0] <= 1 and verdicts[1] >= 8


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scree", ["clipped", "pmwm", "huber"])
def test_what_a_published_fit_spends_does_not_depend_on_the_records(method, scree):
    options = {"method": method, "scree": scree, "calibration": "published", "missing": "impute"}
    tables = (normal(4001, 3), normal(4001, 3) + 1e13, normal(4001, 3) * 1e-200, np.ones((4001, 3)))
    fits = [dp.dp_pca(X, 2, rng=0, **options, **GUARANTEE) for X in tables]
    assert {fit.centered for fit in fits} == {True, False}
    assert [fit.ledger.epsilon() for fit in fits] == pytest.approx([fits[0].ledger.epsilon()] * 4)


def test_a_ledger_after_ordinary_pca_states_no_guarantee():
    ledger = dp.dp_pca(NHANES, directions=dp.ordinary_pca(NHANES, 2), **GUARANTEE).ledger
    assert ledger.epsilon() == math.inf
    assert "NOT PRIVATE" in str(ledger) and "Spent" not in str(ledger)
