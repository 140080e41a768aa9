"""An index, gaps between groups and supplementary columns, against the rows' own scores."""

import math
import warnings
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import dppca_lit as dp
from dppca_lit.accounting.purse import new_purse
from dppca_lit.audit import distinguish, replay_fit
from dppca_lit.audit.twins import half_noise, small_sensitivity
from dppca_lit.data.codebook import check_codebook
from dppca_lit.data.table import as_table
from dppca_lit.scores.supplementary import private_supplement

ITEMS, ARMS = ["radio", "fridge", "phone", "bicycle", "roof"], ["placebo", "control", "treated"]
QUINTILES = np.array([0.2, 0.4, 0.6, 0.8])
BUDGET = {"epsilon": 1, "delta": 1e-5}
GROUPS = {"groups": "arm", "labels": ARMS}
FURTHER = {"supplementary": ["age", "town"], "codebook": {"town": {"levels": ["no", "yes"]}}}
SLOPES = np.linspace(0.7, 1.3, 5)


def survey(n, seed, shape=lambda trait: trait):
    """The first two arms are alike, and the third is one standard deviation of the trait above."""
    rng = np.random.default_rng(seed)
    arm, own = rng.integers(3, size=n), rng.normal(size=n)
    cells = np.outer(shape(own + (arm == 2)), SLOPES) + rng.normal(size=(n, 5)) * [2, 1, 1, 1, 1]
    age, town = 0.6 * own + 0.8 * rng.normal(size=(2, n))
    further = {"age": 50 + 12 * age, "town": np.where(town > 0, "yes", "no")}
    return pd.DataFrame(cells, columns=ITEMS).assign(arm=np.array(ARMS)[arm], **further)


def fitted(table, k, seed, **options):
    return dp.dp_pca(table, k, **{"columns": ITEMS, "rng": seed} | BUDGET | options)


def below(scores, cuts):
    return np.mean(np.asarray(scores)[:, None] <= cuts, axis=0)


def band_shares(scores, arms, cuts):
    return pd.crosstab(arms, np.searchsorted(cuts, scores), normalize="index").loc[ARMS].to_numpy()


@pytest.mark.parametrize(
    ("k", "component", "shape"),
    [(1, 1, lambda t: t), (1, 1, lambda t: 2 * np.exp(t / 2)), (2, 2, lambda t: t)],
    ids=["normal", "skewed", "second of two"],
)
def test_each_quintile_is_within_three_points_of_its_level(k, component, shape):
    for seed in range(5):
        fit = fitted(table := survey(5000, seed, shape), k, seed, standardize=True)
        scores, cuts = (
            fit.transform(table)[f"PC{component}"],
            fit.score_quantiles(QUINTILES, component),
        )
        assert np.abs(below(scores, cuts) - QUINTILES).max() < 0.03
        assert np.abs(below(scores, 1.5 * cuts) - QUINTILES).max() > 0.03
    assert fit.score_quantiles(0.4, component) == cuts[1]


@pytest.mark.parametrize("k", [1, 2])
def test_bands_hold_the_shares_that_their_cut_offs_give(k):
    fit = fitted(table := survey(10_000, 0), k, 0, **GROUPS)
    true = band_shares(fit.transform(table).PC1, table.arm, fit.score_quantiles(QUINTILES))
    bands = fit.group_bands(QUINTILES)
    assert list(bands.index) == ARMS and np.allclose(bands.sum(axis=1), 1)
    assert np.abs(bands.to_numpy() - true).max() < 0.04 < np.abs(true - 0.2).max() / 3


def test_ties_are_not_parted_and_their_shares_are_stated():
    for seed in range(4):
        table = survey(5000, seed)
        table[ITEMS] = 1 * (table[ITEMS] > np.linspace(-1, 2, 5))
        fit = fitted(table, 1, seed, standardize=True, **GROUPS)
        with pytest.warns(UserWarning, match="same score") as heard:
            cuts, bands = fit.score_quantiles(QUINTILES), fit.group_bands(QUINTILES)
        stated = [
            int(word.strip("%,")) / 100 for word in str(heard[0].message).split() if "%" in word
        ]
        scores = fit.transform(table).PC1
        assert np.abs(below(scores, cuts) - stated).max() < 0.04
        assert np.abs(below(scores, cuts) - QUINTILES).max() > 0.04
        assert np.abs(bands.to_numpy() - band_shares(scores, table.arm, cuts)).max() < 0.08


def moments(rows):
    """The cells' means by arm and by town, and their covariances with age."""
    means = rows.groupby("arm")[ITEMS].mean().loc[ARMS].to_numpy()
    towns = rows.groupby("town")[ITEMS].mean().to_numpy()
    return means, towns, rows[[*ITEMS, "age"]].cov().to_numpy()


@pytest.fixture(scope="module")
def misses():
    """Each estimate's distance from the truth, in half-widths of its 90% interval."""
    found, population = [], moments(survey(200_000, 10**6))
    for seed in range(80):
        fit, row = fitted(table := survey(3000, seed), 2, seed, **GROUPS, **FURTHER), {}
        weights = fit.directions / fit.scale[:, None]  # The scores are linear in the cells.
        for sampled, (means, towns, covariance) in [(False, moments(table)), (True, population)]:
            means, towns = ((each - fit.center) @ weights for each in (means, towns))
            for name, other in [("random", 1), ("real", 2)]:
                gap = fit.group_contrast(ARMS[other], ARMS[0], sampling_error=sampled)
                row[name, sampled] = (gap.gap - means[other] + means[0]) / (gap.high - gap.gap)
            summary = fit.group_summary(sampling_error=sampled).loc[ARMS]
            errors = 1.645 * summary[["PC1_error", "PC2_error"]].to_numpy()
            row["centroids", sampled] = (summary[["PC1", "PC2"]].to_numpy() - means) / errors
            sds = np.sqrt(np.diag(weights.T @ covariance[:5, :5] @ weights) * covariance[5, 5])
            true = np.vstack([covariance[5, :5] @ weights / sds, towns])
            ends = fit.supplementary_intervals(sampling_error=sampled)
            distances = (ends.mean(axis=2) - true) / (np.ptp(ends, axis=2) / 2)
            row["correlations", sampled], row["levels", sampled] = distances[0], distances[1:]
        found.append(row)
    return {key: np.abs([np.ravel(row[key]) for row in found]) for key in found[0]}


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("name", ["random", "real", "centroids", "correlations", "levels"])
def test_intervals_cover_nine_times_in_ten(misses, name, sampled):
    distances = misses[name, sampled]
    assert np.mean(distances < 1 / 2) < 0.85 <= np.mean(distances < 1)
    assert np.mean(distances < 1) <= 0.97 or name not in ("random", "real")


def test_with_little_noise_only_sampling_error_covers_the_population():
    table = survey(3000, 0)
    fit = fitted(table, 2, 0, epsilon=300, **GROUPS, **FURTHER)
    scores = fit.transform(table)
    by_arm = scores.PC1.groupby(table.arm)
    welch = math.sqrt((by_arm.var() / by_arm.size())[["treated", "placebo"]].sum())
    plain, sampled = (
        fit.group_contrast("treated", "placebo", sampling_error=x) for x in (False, True)
    )
    assert welch / 3 > plain.error.PC1 and pytest.approx(welch, rel=0.1) == sampled.error.PC1
    assert pytest.approx(by_arm.mean().treated - by_arm.mean().placebo, rel=0.01) == plain.gap.PC1
    assert np.allclose(
        fit.group_summary(sampling_error=True).share_error, math.sqrt(2 / 9 / 3000), 0.05
    )
    true = [scores.corrwith(table.age), *scores.groupby(table.town).mean().to_numpy()]
    assert list(fit.supplementary.index) == ["age", "town=no", "town=yes"]
    assert np.allclose(fit.supplementary, true, atol=0.01)


def test_a_correlation_is_within_five_hundredths_in_any_units():
    errors = []
    for seed, (unit, origin) in enumerate([(1, 0), (1e-100, 0), (1e6, -1e9), (-1, 0)] * 3):
        table = survey(5000, seed)
        fit = fitted(table.assign(age=table.age * unit + origin), 2, seed, supplementary="age")
        true = np.sign(unit) * fit.transform(table).PC1.corr(table.age)
        errors.append(abs(fit.supplementary.PC1.age - true))
    assert np.mean(np.array(errors) < 0.05) >= 0.9 and abs(true) > 0.4


def test_what_noise_hides_is_not_a_number():
    table = survey(3000, 0).assign(same=7.0, empty=np.nan)
    book, labels = {"town": {"levels": ["no", "yes", "abroad"]}}, [*ARMS, "withdrawn"]
    further = ["same", "empty", "town"]
    fit = fitted(table, 2, 0, supplementary=further, codebook=book, groups="arm", labels=labels)
    assert fit.supplementary.isna().all(axis=1).tolist() == [True, True, False, False, True]
    assert fit.group_contrast("withdrawn", "placebo").isna().all(axis=None)
    assert fit.group_bands([0.5]).loc["withdrawn"].isna().all()


@pytest.mark.parametrize("study", ["people", "weights", "gaps", "dask", "published"])
def test_a_study_keeps_each_rows_columns_together(study):
    table = survey(4000, 1).assign(who=np.arange(4000) // 2, weight=1.0)
    rows, options = table, {"people": {"person": "who"}, "published": {"calibration": "published"}}
    if study == "weights":  # Rows of weight 0 say the opposite, and the weighted ones count twice.
        table["weight"] = np.where(table.town == "yes", 2.0, 1.0)
        rows = pd.concat([table, table.assign(age=100 - table.age, arm="placebo", weight=0.0)])
        table, options = (
            pd.concat([table, table[table.town == "yes"]]),
            {study: {"weights": "weight"}},
        )
    elif study == "gaps":
        table.loc[table.radio > 1, "age"] = np.nan
    elif study == "dask":
        rows = dd.from_pandas(table, npartitions=2)
    declared = {"one_row_each": True, **GROUPS, **FURTHER, **options.get(study, {})}
    fit, table = fitted(rows, 1, 0, epsilon=50, **declared), table.reset_index(drop=True)
    scores = fit.transform(table).PC1
    true = [scores.corr(table.age), *scores.groupby(table.town).mean()]
    assert np.allclose(fit.supplementary.PC1, true, atol=[0.03, 0.08, 0.08])
    gap = scores[table.arm == "treated"].mean() - scores[table.arm == "placebo"].mean()
    assert pytest.approx(gap, rel=0.05) == fit.group_contrast("treated", "placebo").gap.PC1
    assert np.abs(below(scores, fit.score_quantiles(QUINTILES)) - QUINTILES).max() < 0.02
    assert [charge.step for charge in fit.ledger.charges].count("supplementary") == 1


def test_bad_input_names_its_cause_before_any_charge():
    table, budget = survey(3000, 0), dp.Budget(1, 1e-5)
    for options, message in [
        ({"scale": True}, "standardize=True"),
        ({"supplementary": ["aeg"]}, "Did you mean 'age'"),
        ({"supplementary": ["age", "age"]}, "twice"),
        ({"supplementary": ["town"]}, "levels in codebook="),
        ({"supplementary": ["town"], "codebook": {"town": {"levels": [0, 1]}}}, "do not fit"),
        ({"supplementary": ["coded"]}, "holds 999"),
        ({"supplementary": ITEMS}, "No column is left"),
        ({"supplementary": ["age"], "epsilon": 0.03}, "too small for the supplementary"),
    ]:
        with pytest.raises(ValueError, match=message):
            coded = table.assign(coded=table.age.mask(table.radio > 3, 999))
            fitted(coded, 1, 0, budget=budget, **options)
    assert budget.fits == 0

    fit = fitted(table, 3, 0, **GROUPS)
    for q in (0, 1.0, [20, 40], [0.6, 0.4], [], "median", np.nan):
        with pytest.raises(ValueError, match="q must be rising shares"):
            fit.score_quantiles(q)
    with pytest.raises(ValueError, match="new fit with axes="):
        fit.score_quantiles(0.5, component=3)
    with pytest.raises(ValueError, match="Did you mean 'treated'"):
        fit.group_contrast("treatd", "placebo")
    with pytest.raises(AttributeError, match="supplementary="):
        _ = fit.supplementary


def test_any_cells_give_a_release_that_can_be_read(awkward_table, tmp_path):
    awkward_table = np.vstack([awkward_table] * 4)
    groups = {"groups": np.arange(len(awkward_table)) % 2, "labels": [0, 1]}
    options = {"supplementary": [2, 3], "one_row_each": True, "split": {"scores": 0.3}, **groups}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)
        fit = dp.dp_pca(awkward_table, 1, epsilon=50, delta=1e-5, rng=0, **options)
        fit.save(tmp_path / "release.json")
        fit.plot("score"), fit.group_contrast(0, 1), fit.supplementary_intervals()


def whole_fit(array, rng):
    """An index of two columns, with groups, a number and a category beside them."""
    book = {"x4": {"levels": [0, 1]}}
    options = {"groups": 3, "labels": [0, 1], "supplementary": [2, 3], "missing": "pairwise"}
    return dp.dp_pca(array, 1, epsilon=20, delta=1e-5, rng=rng, codebook=book, **options)


def test_a_replay_finds_no_step_beyond_its_sensitivity_and_no_leak():
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.normal(size=(200, 3)), rng.integers(2, size=200)])
    report = replay_fit(whole_fit, table, missing=True, tries=25, rng=0)
    assert report, report
    for step in (
        "score histogram",
        "group moments",
        "supplementary, filled cells",
        "supplementary",
    ):
        assert report[step].found > 0.7 * report[step].claimed
    assert not replay_fit(
        partial(small_sensitivity, whole_fit), table, missing=True, tries=0, rng=0
    )


def centroid(table, rng):
    purse, book = new_purse(8, 1e-5, rng), check_codebook({"town": {"levels": ["no", "yes"]}})
    found = private_supplement(purse, as_table(table[:, :1]), np.ones(1), table[:, 1:], book)
    return found.values[0]


@pytest.mark.parametrize(
    ("mechanism", "private"), [(centroid, True), (partial(half_noise, centroid), False)]
)
def test_neighbours_cannot_be_told_apart_by_a_centroid(mechanism, private):
    first, second = (np.array([[0.0, 1]] * 99 + [[score, 1]]) for score in (-1e9, 1e9))
    claim = {"epsilon": 8, "delta": 1e-5, "mu": new_purse(8, 1e-5).mu}
    assert bool(distinguish(mechanism, first, second, **claim, runs=400, rng=0)) is private
