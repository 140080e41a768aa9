"""The reading kit, against prince, and on tables whose structure is known."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import prince
import pytest
from scipy.optimize import linear_sum_assignment

import dppca_lit as dp
from dppca_lit.directions.uncertainty import Uncertainty

BUDGET = {"epsilon": 1.0, "delta": 1e-5}


@pytest.fixture(scope="module")
def table():
    return dp.datasets.nhanes().drop(columns="sex")


def test_the_correlations_are_worked_out_once(table, monkeypatch):
    fit, calls, real = dp.dp_pca(table, 2, rng=0, **BUDGET), [], Uncertainty.correlations
    monkeypatch.setattr(Uncertainty, "correlations", lambda *a: calls.append(a) or real(*a))
    stored, before = pickle.dumps(fit), fit.correlation.to_numpy(copy=True)
    edited = fit.correlation
    edited.iloc[:] = np.nan
    assert fit.cos2.notna().any(axis=None) and np.isfinite(fit.variable_coordinates()).any()
    assert np.array_equal(fit.correlation, before, equal_nan=True)
    assert len(calls) == 1 and len(pickle.dumps(fit)) == len(stored)


def matched(ours, theirs):
    """`theirs`, with its columns in the order and with the signs of `ours`."""
    theirs = np.asarray(theirs)
    inner = np.asarray(ours).T @ (theirs / np.linalg.norm(theirs, axis=0))
    rows, columns = linear_sum_assignment(-np.abs(inner))
    return theirs[:, columns] * np.sign(inner[rows, columns])


@pytest.mark.parametrize("standardize", [True, False])
def test_tables_agree_with_prince(table, standardize):
    ours = dp.ordinary_pca(table, 4, standardize=standardize)
    theirs = prince.PCA(n_components=4, rescale_with_std=standardize, engine="scipy").fit(table)
    variances, n = ours.variance_table(), len(table)
    bessel = 1 if standardize else n / (n - 1)  # prince divides by n
    assert np.allclose(variances["variance"], bessel * theirs.eigenvalues_)
    assert np.allclose(100 * variances["share"], theirs.percentage_of_variance_)
    assert np.allclose(100 * variances["cumulative"], theirs.cumulative_percentage_of_variance_)
    assert np.allclose(ours.contributions, theirs.column_contributions_)
    assert np.allclose(ours.cos2, theirs.column_cosine_similarities_)
    scores = ours.transform(table) * (np.sqrt(n / (n - 1)) if standardize else 1)
    assert np.allclose(scores, matched(scores, theirs.transform(table)))


def test_a_private_kit_is_near_the_ordinary_one_and_survives_a_file(table, tmp_path):
    fit = dp.dp_pca(table, 3, epsilon=8, delta=1e-5, standardize=True, rng=0)
    ordinary = dp.ordinary_pca(table, 3, standardize=True)
    fit.save(tmp_path / "release.json")
    loaded = dp.load(tmp_path / "release.json")
    for read in (lambda r: r.contributions, lambda r: r.cos2, lambda r: r.rotate()):
        assert np.allclose(read(fit), matched(read(fit), read(ordinary)), atol=0.15)
        assert read(loaded).equals(read(fit))
    assert (fit.cos2.sum(axis=1) <= 1 + 1e-12).all() and loaded.suggest_k() == fit.suggest_k()


def questionnaire(rng):
    strengths = np.repeat([0.75, 0.7, 0.68, 0.65, 0.62], 5)
    traits = np.repeat(rng.normal(size=(2800, 5)), 5, axis=1)
    latent = strengths * traits + np.sqrt(1 - strengths**2) * rng.normal(size=(2800, 25))
    return np.clip(np.round(4 + 1.3 * latent), 1, 6)


def test_the_suggestion_may_exceed_k():
    answers = questionnaire(np.random.default_rng(1))
    assert dp.ordinary_pca(answers, 2, standardize=True).suggest_k() == 5
    assert dp.dp_pca(answers, 2, epsilon=3, delta=1e-5, standardize=True, rng=0).suggest_k() == 5


def test_noise_is_not_taken_for_components():
    rng = np.random.default_rng(0)
    fits = [dp.dp_pca(rng.normal(size=(1500, 20)), 2, **BUDGET, rng=s) for s in range(12)]
    assert sum(fit.suggest_k() for fit in fits) <= 4
    quiet = [replace(fit.uncertainty, noise=0 * fit.uncertainty.noise) for fit in fits]
    blind = [replace(fit, uncertainty=known) for fit, known in zip(fits, quiet, strict=True)]
    assert sum(fit.suggest_k() for fit in blind) > 24


def test_public_directions_can_only_count_their_own(table):
    scaled = (table - table.mean()) / table.std()
    public = dp.ordinary_pca(scaled, 2).directions
    fit = dp.private_scree(scaled, public, directions_are_public=True, epsilon=3, delta=1e-5, rng=0)
    with pytest.warns(UserWarning, match="more may do so"):
        assert fit.suggest_k() == 2


def test_transform_finds_columns_by_name_and_says_that_it_is_not_private(table):
    fit = dp.ordinary_pca(table, 3, standardize=True)
    rows = dp.datasets.nhanes().iloc[[7, 3], ::-1]
    scores = fit.transform(rows)
    assert np.allclose(scores, fit.scores[[7, 3]]) and list(scores.index) == [7, 3]
    assert "NOT PRIVATE" in repr(scores) and "NOT PRIVATE" in scores._repr_html_()
    assert np.allclose(fit.transform(table.to_numpy()[:1]), fit.scores[:1])
    gap, filled = (
        table[:2].assign(bmi=[np.nan, 20]),
        table[:2].assign(bmi=[table["bmi"].mean(), 20]),
    )
    assert np.allclose(fit.transform(gap), fit.transform(filled))
    with pytest.raises(ValueError, match="bmi"):
        fit.transform(table.drop(columns="bmi"))
    with pytest.raises(ValueError, match="age_years"):
        fit.transform(table.add_prefix("other_"))
    with pytest.raises(ValueError, match="has 3 columns, but the fit has 10"):
        fit.transform(np.ones((5, 3)))
    unnamed = dp.ordinary_pca(table.to_numpy(), 3)
    assert np.allclose(unnamed.transform(table), unnamed.scores)


@pytest.mark.parametrize("unit", [0, 1e-140, 1, 1e140])
@pytest.mark.parametrize("method", ["varimax", "promax", "oblimin"])
def test_flat_columns_and_extreme_units_give_finite_tables(unit, method):
    cells = np.random.default_rng(0).normal(size=(50, 2)) @ [[3, 1, 0, 1], [0, 2, 0, 1]]
    fit = dp.ordinary_pca(unit * cells, 4)
    assert fit.cos2[fit.flat].isna().all(axis=None)
    for made in (fit.variance_table(), fit.cos2[~fit.flat], fit.contributions, fit.rotate(method)):
        assert np.isfinite(made).all(axis=None)
    assert np.allclose(
        fit.rotate(method), unit * dp.ordinary_pca(cells, 4).rotate(method), atol=1e-6 * unit
    )
    assert fit.suggest_k() <= 2 and fit.rotate(method, 1).shape == (4, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["varimx"], "Did you mean 'varimax'"),
        (["promax", 4], "fit with k=4"),
        (["promax", 0], "k m"),
    ],
)
def test_bad_rotations_name_the_cause(table, arguments, message):
    with pytest.raises(ValueError, match=message):
        dp.ordinary_pca(table, 3).rotate(*arguments)


def test_a_version_1_file_has_the_kit():
    fit = dp.load(Path(__file__).with_name("release-v1.json"))
    assert np.allclose(fit.contributions.sum(), 1) and 0 < fit.suggest_k() <= len(fit.names)
    assert np.allclose((fit.rotated().loadings ** 2).sum(axis=1), fit.communalities)
    assert np.allclose(fit.transform(pd.DataFrame([fit.center], columns=fit.names)), 0)
