"""The standard suite passes on the real code and catches every twin; the tools take bad input."""

import math
import re
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import dppca_lit as dp
from dppca_lit import audit
from dppca_lit.audit import suite
from dppca_lit.audit.twins import half_noise, small_sensitivity
from dppca_lit.data import rows as row_tools
from dppca_lit.data.partitions import DaskSource
from dppca_lit.data.validate import validate

CASES = suite.standard_cases()
# Slow games whose mechanisms and statistics other cases reach. benchmarks/audits.py plays them.
SLOW = {
    "distinguish directions, clipped",
    "distinguish directions, sign",
    "distinguish directions, kendall",
    "distinguish directions, rank",
    "distinguish robust_subspace, gd-reap",
    "distinguish dp_pca, one wild row",
}
TABLE = np.random.default_rng(0).normal(size=(200, 3))


@cache
def report_of(name):
    if name.endswith(suite._MINIBATCH_CASES):
        pytest.importorskip("dp_accounting")
    return audit.Report(tuple(suite._findings(name, CASES[name], 1, seed=0)))


@pytest.mark.parametrize("name", [name for name in CASES if name not in SLOW])
def test_the_real_code_passes_and_every_twin_is_caught(name):
    report = report_of(name)
    assert report, report
    assert sum(finding.verdict == "caught" for finding in report) == len(CASES[name].twins)


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("replay")])
def test_every_search_has_teeth(name):
    assert max(finding.ratio for finding in report_of(name) if not finding.twin) > 0.5


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("dp_pca", "clipped covariance"),
        ("dp_pca", "score histogram"),
        ("dp_pca, no centre", "clipped covariance"),
        ("dp_pca, wide", "clipped covariance"),
        ("dp_pca, ranks", "rank matrix"),
        ("dp_pca, gaps", "filled cells"),
        ("dp_pca, groups", "group moments"),
        ("dp_pca, huber", "units"),
        ("published", "frame size"),
        ("people", "clipped covariance"),
        ("people, ranks", "rank matrix"),
        ("weights", "weight cap"),
        ("weights", "total weight"),
        ("categories", "shares of the levels"),
        ("dp_pca, groups", "score histogram"),
        ("dp_pca, pmwm, sparse", "score histogram"),
        ("sign, spherical", "sign covariance"),
        ("all pairs, spherical", "Kendall matrix"),
        ("cyclic, spherical", "Kendall matrix"),
        ("robust, gd-reap", "REAPER descent"),
    ],
)
def test_searches_reach_the_bounds_that_are_tight(name, step):
    assert report_of(f"replay {name}")[step].ratio > 0.95


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("dp_pca", "magnitudes"),
        ("dp_pca", "medians"),
        ("dp_pca", "sizes"),
        ("dp_pca", "means and squares"),
        ("dp_pca", "lengths"),
        ("dp_pca", "frame, size"),
        ("dp_pca, gaps", "tails"),
        ("dp_pca, no centre", "lengths"),
        ("dp_pca, no centre", "frame, magnitudes"),
        ("dp_pca, no centre", "frame, medians"),
        ("dp_pca, paired sizes", "sizes"),
        ("people", "means and squares"),
        ("people", "lengths"),
        ("people", "supplementary, sizes"),
        ("dp_pca, one component", "frame, size"),
        ("dp_pca, one component", "score histogram"),
        ("ranges", "medians"),
        ("weights", "clipped covariance"),
    ],
)
def test_a_small_sensitivity_is_caught_at_each_step(name, step):
    assert not report_of(f"replay {name}")[step].refuted and understated(name)[step].refuted


@cache
def understated(name):
    case = replace(CASES[f"replay {name}"], tables=1)
    return case.audit(partial(small_sensitivity, case.mechanism), 1, rng=0)


@pytest.mark.parametrize("seed", range(2))
def test_a_small_sensitivity_is_caught_in_a_supplementary_category(seed):
    """The level follows the sign of a variable, so a far row has a huge score at either level."""

    def fit(X, rng):
        options = {"supplementary": [3], "codebook": {"x4": {"levels": [0, 1]}}, **CLAIM}
        options["epsilon"] = 4  # A smaller budget is refused.
        return dp.dp_pca(np.column_stack([X, X[:, 0] > 0]), 2, center=0, rng=rng, **options)

    for mechanism, broken in ((fit, False), (partial(small_sensitivity, fit), True)):
        report = audit.replay_fit(mechanism, TABLE, tries=0, rng=seed)
        assert report["supplementary"].refuted == broken


def test_a_dask_frame_that_changes_its_order_is_read_once():
    """One person has 2,000 rows. The twin computes the frame again for each pass."""
    who = np.random.default_rng(0).permutation(np.r_[np.zeros(1999, int), np.arange(1001)])
    frame, passes = pd.DataFrame({"own": who, "who": who, "arm": who % 2, "w": who + 1}), count()
    table = dd.from_pandas(frame, npartitions=3).map_partitions(
        lambda piece: piece.sample(frac=1, random_state=next(passes))
    )

    def places_and_strays(source):
        roles = {"person": "who", "groups": "arm", "labels": [0, 1], "weights": "w"}
        records = validate(source, columns=["own"], **roles)
        people = records.table.take(np.arange(records.table.n))[:, 0]
        own = records.study.rows.take(np.arange(len(who)))[:, 0]
        astray = (records.codes != own % 2) | (records.study.weights != own + 1)
        return (people == 0).sum(), astray.sum()

    with dask.config.set(scheduler="synchronous"):
        assert places_and_strays(table) == (1, 0)
        twin = DaskSource(table)
        twin.parts = table.to_delayed(), twin.parts[1]
        assert min(places_and_strays(twin)) > 500


def test_only_the_mechanisms_pay_for_noise():
    paying = re.compile(r"\.pay_(gaussian|pure|exponential)\(|purse\.pay\(")
    sources = Path(dp.__file__).parent.rglob("*.py")
    assert {path.parent.name for path in sources if paying.search(path.read_text("utf-8"))} == {
        "privacy"
    }


def fit(X, rng):
    return dp.dp_pca(X, 2, epsilon=8, delta=1e-5, missing="impute", rng=rng)


def test_replay_hears_a_warning_that_depends_on_a_row():
    def noisy(X, rng):
        result = fit(X, rng)
        np.square(X)
        return result

    report = audit.replay_fit(noisy, TABLE, tries=0, rng=0)
    assert report["leaks"].refuted and "overflow" in report["leaks"].note


def test_replay_sees_an_error_that_depends_on_a_row():
    def broken(X, rng):
        result = fit(X, rng)
        if np.isnan(X).any():
            raise ArithmeticError("a gap")
        return result

    assert audit.replay_fit(broken, TABLE, tries=0, rng=0)
    assert "a gap" in audit.replay_fit(broken, TABLE, tries=0, missing=True, rng=0)["leaks"].note


def test_replay_sees_a_radius_read_from_the_records():
    def leaky(X, rng):
        radius = np.median(row_tools.lengths(X))
        return dp.private_directions(X, 2, epsilon=8, delta=1e-5, radius=radius, center=0, rng=rng)

    # Half of the rows are short, so the last one decides on which side the median falls.
    table = row_tools.unit(TABLE[:199]) * np.resize([1, 10], (199, 1))
    assert audit.replay_fit(leaky, table, tries=0, rng=0)["clipped covariance"].ratio > 10


def test_the_worst_pair_can_be_checked_by_hand():
    def statistic(rows):
        return np.clip(rows, -1, 2).sum(axis=0)

    for norm, expected in ((1, 9), (2, math.sqrt(27)), (math.inf, 3)):
        report = audit.search_sensitivity(statistic, TABLE, claimed=3, norm=norm, tries=20, rng=0)
        finding = report["sensitivity"]
        first, second = (statistic(np.vstack([TABLE[:-1], row])) for row in finding.rows)
        assert finding.found == pytest.approx(expected)
        assert np.linalg.norm(first - second, norm) == pytest.approx(expected)
        assert report.passed == (norm == math.inf)


def test_audits_leave_the_package_as_it_was():
    before = fit(TABLE, 1).directions
    audit.replay_fit(partial(half_noise, fit), TABLE, tries=0, rng=0)
    with pytest.raises(ValueError, match="rows"):
        audit.replay_fit(partial(half_noise, fit), TABLE[:3])
    assert np.array_equal(fit(TABLE, 1).directions, before)


def test_run_all_repeats_with_a_seed_and_says_what_it_left_out(monkeypatch):
    first, second = (str(audit.run_all(only="cyclic, sph", rng=3)) for _ in range(2))
    assert first == second and "Passed" in first
    few = {name: CASES[name] for name in ("replay robust, ggd", "replay robust, sggd")}
    monkeypatch.setattr(suite, "standard_cases", lambda: few)
    monkeypatch.setattr(suite, "find_spec", lambda name: None)
    assert "Not run" in str(audit.run_all(rng=0))
    with pytest.raises(ImportError, match="minibatch"):
        audit.run_all(only="sggd")


def noise(table, rng):
    return rng.normal()


CLAIM = {"epsilon": 1, "delta": 1e-5}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: audit.run_all(0.5), "too small"),
        (lambda: audit.run_all("big"), "size must be a number"),
        (lambda: audit.run_all(only=["replay"]), "only must be"),
        (lambda: audit.run_all(rng=-1), "rng must be"),
        (lambda: audit.distinguish("fit", 0, 1, **CLAIM), "must be a function"),
        (lambda: audit.distinguish(noise, 0, 1, epsilon=math.nan, delta=0), "epsilon must be"),
        (lambda: audit.distinguish(noise, 0, 1, epsilon=1, delta=1), "delta must be"),
        (lambda: audit.distinguish(noise, 0, 1, runs=3, **CLAIM), "runs must be"),
        (lambda: audit.distinguish(noise, 0, 1, confidence=99, **CLAIM), "confidence must be"),
        (lambda: audit.distinguish(fit, TABLE, TABLE, **CLAIM), "fit.directions"),
        (lambda: audit.distinguish(lambda table, rng: None, 0, 1, **CLAIM), "NoneType"),
        (lambda: audit.search_sensitivity(np.sum, TABLE[:, 0], claimed=1), "rows and columns"),
        (lambda: audit.search_sensitivity(np.sum, [["a"]], claimed=1), "numbers only"),
        (lambda: audit.search_sensitivity(np.sum, [[math.nan]], claimed=1), "missing=True"),
        (lambda: audit.search_sensitivity(np.sum, TABLE, claimed=1, norm=3), "norm must be"),
        (lambda: audit.replay_fit(lambda X, rng: object(), TABLE), "cannot be compared"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("output", [0.0, [], [math.nan, math.inf, -1.7e308, 5e-324]])
def test_an_output_that_says_nothing_gives_no_bound(output):
    report = audit.distinguish(lambda table, rng: output, 0, 1, runs=40, rng=0, **CLAIM)
    assert report["epsilon"].found == report["mu"].found == 0


def test_a_search_survives_any_table(awkward_table):
    def directions(rows):
        return row_tools.unit(rows).sum(axis=0)

    assert audit.search_sensitivity(directions, awkward_table, claimed=2, tries=40, rng=0)
