"""The plots, judged by what the renderer draws."""

import io
import os
import pickle
import re
import subprocess
import sys
import warnings
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from nbclient import NotebookClient

import dppca_lit as dp
from dppca_lit.plots import text as fonts
from dppca_lit.plots.kinds import KINDS as REGISTRY
from dppca_lit.plots.labels import Labels
from dppca_lit.plots.report import csv_files, report_html

KINDS = ("scree", "loading", "score", "variable", "biplot")
INLINE = "module://matplotlib_inline.backend_inline"
BUDGET = {"epsilon": 2.0, "delta": 1e-5, "rng": 0}
GROUPS = {"groups": "sex", "labels": ["female", "male"]}


@pytest.fixture(scope="module")
def table():
    return dp.datasets.nhanes()


@pytest.fixture(scope="module")
def fit(table):
    return dp.dp_pca(table, 3, standardize=True, axes=[(1, 2), (2, 3)], **GROUPS, **BUDGET)


@pytest.fixture(scope="module")
def ordinary(table):
    return dp.ordinary_pca(table, 3, standardize=True, **GROUPS)


@pytest.fixture(scope="module")
def crowded():
    """Sixty columns with long names, in two tight bundles."""
    rng = np.random.default_rng(0)
    cells = np.repeat(rng.normal(size=(4000, 2)) * [3, 2], 30, axis=1) + rng.normal(size=(4000, 60))
    names = [f"How often in the last year did you do thing number {j}?" for j in range(60)]
    return dp.dp_pca(pd.DataFrame(cells, columns=names), 2, **BUDGET)


def words(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def drawn(figure, gid):
    return figure.findobj(lambda artist: artist.get_gid() == gid)


def own_axes(*grid, **options):
    figure = Figure(**options)
    FigureCanvasAgg(figure)
    return figure.subplots(*grid)


def assert_legible(figure):
    """No two texts overlap, none leaves the figure, and names keep off the legend."""
    figure.canvas.draw()
    shown = list(figure.texts)
    for ax in figure.axes:
        shown += [*ax.texts, ax.xaxis.label, ax.yaxis.label, *filter(None, [ax.get_legend()])]
        shown += [c for c in ax.get_children() if isinstance(c, Text) and c not in shown]
        if ax.get_gid() == "heat map":
            shown += ax.get_yticklabels()
    shown = [a for a in shown if a.get_visible() and (not isinstance(a, Text) or a.get_text())]
    boxes = [(artist, artist.get_window_extent()) for artist in shown]
    for artist, box in boxes:
        assert figure.bbox.contains(*box.min), artist
        assert figure.bbox.contains(*box.max), artist
    for (first, a), (second, b) in combinations(boxes, 2):
        assert not a.overlaps(b), (first, second)


def test_overview_names_every_variable_and_states_the_guarantee(fit):
    figure = fit.plot()
    assert_legible(figure)
    assert [ax.get_aspect() for ax in figure.axes] == ["auto", 1, 1, 1, 1]
    for labels in figure.findobj(Labels):
        assert {text.get_text() for text in labels.texts if text.get_visible()} == set(fit.names)
    for phrase in ("per row: ε = 2, δ = 1e-05", "synthetic", "without sampling error", "Seeded"):
        assert phrase in words(figure)
    assert "NOT PRIVATE" not in words(figure)
    assert plt.get_fignums() == []


def test_legibility_check_catches_labels_left_on_their_points(crowded, monkeypatch):
    monkeypatch.setattr(Labels, "draw", lambda self, renderer: None)
    with pytest.raises(AssertionError):
        assert_legible(crowded.plot("loading"))


@pytest.mark.parametrize("options", [{}, {"top": 60}, {"top": 60, "view": "heatmap"}])
def test_crowded_tables_stay_legible(crowded, options):
    figure = crowded.plot(**options)
    assert_legible(figure)
    assert "strongest of 60 variables" in words(figure) or "No room for" in words(figure)


@pytest.mark.parametrize("dpi", [72, 300])
def test_labels_follow_a_change_of_size(crowded, dpi):
    short = replace(crowded, names=tuple(f"item {j}" for j in range(60)))
    figure = short.plot("variable", top=20, caption=False)
    figure.canvas.draw()
    figure.set(dpi=dpi, size_inches=(4.5, 4.2))
    assert_legible(figure)


@pytest.mark.parametrize("kind", KINDS)
def test_own_axes_get_the_plot_and_its_caption(fit, kind):
    ax = own_axes()
    assert fit.plot(kind, ax=ax) is ax.figure
    assert_legible(ax.figure)
    assert "per row" in words(ax.figure)


def test_own_axes_work_with_layout_engines_and_reuse(fit):
    left, right = own_axes(1, 2, figsize=(10, 5), layout="constrained")
    fit.plot("loading", ax=left, view="heatmap")
    assert_legible(fit.plot("biplot", ax=right))
    ax = own_axes()
    first = fit.plot("scree", ax=ax).axes[0].get_position().extents
    ax.clear()
    assert np.allclose(fit.plot("scree", ax=ax).axes[0].get_position().extents, first)


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_not_private_says_so_even_without_a_caption(fit, ordinary, kind):
    for result in (ordinary, replace(fit, private=False)):
        assert result.plot(kind, caption=False).axes[0].get_title("right") == "NOT PRIVATE"
        assert "ε" not in words(result.plot(kind))
    assert "Seeded" in words(fit.plot(kind, caption=False))


def test_reference_is_aligned_and_on_the_same_components(fit, ordinary):
    mirrored = replace(ordinary, directions=-ordinary.directions, scores=-ordinary.scores)
    figure = fit.plot("loading", view="points", axes=(2, 1), reference=mirrored)
    ours, theirs = (line.get_xydata().sum(axis=0) for line in drawn(figure, "variables"))
    assert np.allclose(ours, theirs, atol=0.3)
    assert np.abs(ours).min() > 0.6
    assert [ax.get_xlabel()[:3] for ax in figure.axes] == ["PC2", "PC2"]
    both = fit.plot(reference=ordinary)
    assert [ax.get_title("right") for ax in both.axes] == [""] * 5 + ["NOT PRIVATE"] * 5
    assert_legible(both)
    assert_legible(fit.plot("score", groups="panels", view="heatmap", reference=ordinary))


def test_names_stay_text(fit):
    names = (
        "cost_$_in_$",
        "<b>bold</b>",
        "=1+1",
        r"$\frac$",
        "_hidden",
        "a\nb",
        "",
        "%s",
        "{}",
        "é",
    )
    odd = replace(fit, names=names, labels=("_$_$", "other"), group_name=r"$\x$")
    for options in ({}, {"view": "heatmap"}, {"kind": "score", "groups": "panels"}):
        figure, page = odd.plot(**options), io.StringIO()
        with plt.rc_context({"svg.fonttype": "none"}):
            figure.savefig(page, format="svg")
        assert ">_$_$<" in page.getvalue()
        assert ">(other)<" in page.getvalue()
        if "kind" not in options:
            assert ">cost_$_in_$<" in page.getvalue()
            assert "&lt;b&gt;bold" in page.getvalue()


def test_unreliable_components_are_said_in_words(fit):
    def judged(*reliable):
        return replace(fit, uncertainty=replace(fit.uncertainty, reliable=np.array(reliable)))

    for kind in KINDS:
        assert "PC2 is unreliable" in words(judged(True, False, True).plot(kind))
    assert "unreliable" not in words(judged(True, True, False).plot("biplot"))


def test_plots_that_cannot_be_drawn_say_why(fit, table):
    held = fit.histograms[1, 2]
    empty = replace(fit, histograms={(1, 2): replace(held, mass=0 * held.mass)})
    for kind, options in [("score", {}), ("score", {"view": "heatmap"}), ("biplot", {})]:
        assert "Every bin was suppressed" in words(empty.plot(kind, **options))
    assert empty.sample(10).shape == (0, 2)
    single = dp.dp_pca(table.drop(columns="sex"), 1, **BUDGET).plot(["variable", "biplot"])
    assert words(single).count("needs two components") == 2
    assert_legible(single)
    flat = replace(fit, scree=replace(fit.scree, eigenvalues=np.array([1.0, 0, 0])))
    assert "PC2 has variance 0" in words(flat.plot("biplot"))
    assert drawn(flat.plot("biplot", alpha=0), "points")


@pytest.mark.parametrize("unit", [0.0, 1e-300, 1e300])
def test_extreme_variances_give_finite_plots(fit, unit):
    scree, held, root = fit.scree, fit.histograms[1, 2], np.sqrt(unit)
    fields = {
        name: getattr(scree, name) * unit for name in ("eigenvalues", "total", "raw", "noise")
    }
    frame = replace(
        held.frame, center=held.frame.center * root, half_widths=np.full(2, 6 * root or 5e-324)
    )
    scaled = replace(
        fit,
        scree=replace(scree, **fields),
        variable_sd=fit.variable_sd * root,
        noise_floor=fit.noise_floor * unit,
        histograms={(1, 2): replace(held, frame=frame)},
    )
    made = scaled.biplot_coordinates(1, center=False)
    numbers = [scaled.pve, scaled.pve_total, scaled.eigenvalue_intervals(), made.points, made.gamma]
    assert all(np.isfinite(value).all() for value in numbers)
    if unit:
        assert np.allclose(scaled.variable_coordinates("total"), fit.variable_coordinates("total"))
    assert_legible(scaled.plot(alpha=0 if unit else 0.5))
    assert "nan" not in scaled.summary()


def test_single_stages_draw_what_they_have(table):
    numbers = table.drop(columns="sex")
    directions = dp.private_directions(numbers, 2, **BUDGET)
    stages = {
        directions: ["loading"],
        dp.private_scree(numbers, directions, **BUDGET): ["scree", "loading", "variable"],
        dp.private_scores(numbers, directions, **BUDGET): ["loading", "score"],
    }
    for result, kinds in stages.items():
        assert [ax.get_label() for ax in result.plot().axes] == kinds
        with pytest.raises(ValueError, match="needs a result of dp_pca"):
            result.plot("biplot")


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("scores", {}, "Did you mean 'score'"),
        ("scree", {"alpha": 1}, "no option 'alpha'"),
        ("scree", {"show": "percent"}, "show must be"),
        ("scree", {"level": 90}, "between 0 and 1"),
        ("loading", {"axes": (1, 1)}, "equal"),
        ("loading", {"axes": (1, 4)}, "k = 3"),
        ([], {}, "one or more"),
        (["scree", "scree"], {}, "each once"),
        (["scree", "biplt"], {}, "Did you mean 'biplot'"),
        (["scree", "score"], {"alpha": 1}, "no option 'alpha'"),
        ("scree", {"isotonic": "no"}, "True or False"),
        ("loading", {"top": -1}, "top must be"),
        ("loading", {"variables": ["BMI"]}, "Did you mean 'bmi'"),
        ("variable", {"variables": 10}, "use top="),
        ("biplot", {"variables": []}, "top=0"),
        ("loading", {"components": 2}, "must be a list"),
        ("loading", {"components": [0, 1]}, "from 1 to 3"),
        ("loading", {"components": [2, 2]}, "each once"),
        ("loading", {"components": [1, 2], "view": "arrows"}, "use axes="),
        ("score", {"center": 1}, "True or False"),
        ("score", {"colors": "red"}, "list of colours"),
        ("score", {"colors": ["red"]}, "one colour for each of 'female', 'male'"),
        ("score", {"colors": {"men": "red"}}, "the groups are"),
        ("biplot", {"colors": ["red", "bleu"]}, "'bleu', for 'male', is not a colour"),
        ("biplot", {"colors": ["red", "blue"], "groups": "pooled"}, "not coloured"),
        ("loading", {"ax": (1, 2)}, "use axes="),
        ("score", {"axes": (1, 3)}, "needs a new fit"),
        ("score", {"size": 10**12}, "size must be"),
        ("score", {"rng": "x"}, "rng must be"),
        ("score", {"limits": (0, 1)}, "limits must be"),
        ("variable", {"variance": "true"}, "variance must be"),
        ("biplot", {"alpha": 2}, "from 0"),
        ("biplot", {"center": "no"}, "True or False"),
        ("biplot", {"groups": "panels"}, "Only the score plot"),
        ("score", {"opacity": 2}, "at most 1"),
        ("biplot", {"point_size": "big"}, "must be a number"),
        ("scree", {"title": 3}, "must be text"),
        (None, {"xlabel": "x"}, "one kind of plot"),
        (None, {"reference": np.eye(3)}, "ordinary_pca"),
    ],
)
def test_bad_options_name_the_cause(fit, kind, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit.plot(kind, **options)


def test_a_reference_must_match(fit, table):
    with pytest.raises(ValueError, match="same columns"):
        fit.plot(reference=dp.ordinary_pca(table[["bmi", "age_years"]]))
    with pytest.raises(ValueError, match="k=3"):
        fit.plot("score", axes=(2, 3), reference=dp.ordinary_pca(table, 2, **GROUPS))


def names_on(ax):
    return [text.get_text() for labels in ax.findobj(Labels) for text in labels.texts]


@pytest.mark.parametrize("kind", ["loading", "variable", "biplot"])
def test_chosen_variables_keep_their_own_arrows(table, kind):
    numbers = table.drop(columns="sex")
    numbers.insert(0, "constant", 1.0)  # It has no arrow, so rows and columns differ.
    result = dp.ordinary_pca(numbers, 3, standardize=True)

    def arrows(**options):
        (ax,) = result.plot(kind, **options).axes
        (quiver,) = drawn(ax, "variables")
        return names_on(ax), np.c_[quiver.U, quiver.V]

    every = dict(zip(*arrows(), strict=True))
    wanted = pd.Index(["hba1c_pct", "constant", "bmi"])
    names, tips = arrows(variables=wanted)
    assert names == ["bmi", "hba1c_pct"] and np.allclose(tips, [every[name] for name in names])
    assert arrows(variables=wanted, top=1)[0] == arrows(variables="bmi")[0] == ["bmi"]
    assert arrows(variables="constant")[0] == []
    names, tips = arrows(top=0)
    assert names == [] and np.allclose(tips, list(every.values()))


def test_the_caption_says_which_variables_are_drawn(crowded):
    assert "12 strongest of 60 variables" in words(crowded.plot("biplot", top=0))
    figure = crowded.plot("loading", view="heatmap", variables=crowded.names[:50])
    assert "strongest of 50 variables" in words(figure)
    assert_legible(figure)


def test_a_heat_map_of_some_components_says_which(fit, ordinary, table):
    figure = fit.plot("loading", components=(3, 1), top=2, reference=ordinary)
    assert_legible(figure)
    for ax, result in zip(figure.axes, (fit, ordinary.aligned_with(fit)), strict=True):
        part = result.loadings[["PC3", "PC1"]]
        names = [text.get_text() for text in ax.get_yticklabels()]
        assert set(names) == set((part**2).sum(axis=1).nlargest(2).index)
        assert [text.get_text() for text in ax.get_xticklabels()] == ["3", "1"]
        assert np.allclose(ax.collections[0].get_array(), part.loc[names])
    with pytest.raises(ValueError, match="lacks PC3"):
        fit.plot("loading", components=[3], reference=dp.ordinary_pca(table, 2, **GROUPS))


@pytest.mark.parametrize("kind", ["score", "biplot"])
@pytest.mark.parametrize("colors", [["#0072b2", (1, 0, 0)], {"male": "red"}])
def test_colours_follow_their_labels(fit, table, kind, colors):
    swapped = dp.ordinary_pca(table, 3, standardize=True, groups="sex", labels=["male", "female"])
    for ax in fit.plot(kind, colors=colors, reference=swapped).axes:
        legend = ax.get_legend()
        keys = {t.get_text(): h for t, h in zip(legend.texts, legend.legend_handles, strict=True)}
        marker = keys["male"].get_marker()
        men = [line for line in drawn(ax, "points") if line.get_marker() == marker]
        assert men and {line.get_color() for line in [keys["male"], *men]} == {"#ff0000"}


def test_colours_reach_the_heat_map_and_need_groups(fit, table):
    ungrouped = dp.ordinary_pca(table.drop(columns="sex"), 3, standardize=True)
    figure = fit.plot("score", view="heatmap", colors=["red"] * 3, reference=ungrouped)
    cells = drawn(figure.axes[0], "cells")[0].get_array()
    assert np.allclose(cells[..., 0], 1) and cells[..., 1:].min() == pytest.approx(0)
    with pytest.raises(ValueError, match="made with groups="):
        ungrouped.plot("score", colors=["red"])


@pytest.mark.parametrize("kinds", [("biplot", "scree"), KINDS[:3], KINDS[1:], ["score"]])
def test_a_list_of_kinds_draws_those_in_order(fit, kinds):
    figure = fit.plot(kinds)
    assert [ax.get_label() for ax in figure.axes] == list(kinds)
    assert_legible(figure)


def test_the_scree_before_it_was_put_in_order(fit):
    raw, eigenvalues = np.array([1.0, 5.0, -1.0]), np.array([3.0, 3.0, 0.0])
    bumpy = replace(fit, scree=replace(fit.scree, raw=raw, eigenvalues=eigenvalues, total=10.0))
    heights = {"variance": [1, 5, 0], "pve": [100 / 6, 500 / 6, 0], "pve_total": [10, 50, 0]}
    for show, expected in heights.items():
        options = {"show": show, "isotonic": False, "level": None}
        for figure in (bumpy.plot("scree", **options), dp.compare_scree([bumpy], **options)):
            assert np.allclose(drawn(figure, "variances")[0].get_ydata(), expected)
            assert figure.axes[0].get_ylim()[1] > max(expected)
            assert "not made decreasing" in words(figure)
    assert np.allclose(drawn(bumpy.plot("scree"), "variances")[0].get_ydata(), eigenvalues)


def test_a_centred_score_plot_agrees_with_the_biplot():
    X = np.random.default_rng(0).normal(size=(4000, 3)) * [3, 2, 1] + [20, -10, 0]
    result = dp.dp_pca(X, 2, center=0, calibration="published", **BUDGET)  # It finds its frame.
    figure = result.plot(["score", "biplot"], center=True, alpha=0)
    score, biplot = (cloud.get_xydata() for cloud in drawn(figure, "points"))
    assert np.allclose(score, biplot) and np.abs(np.median(score, axis=0)).max() < 1
    assert np.allclose([sum(figure.axes[0].get_xlim()), sum(figure.axes[0].get_ylim())], 0)
    assert np.abs(drawn(result.plot("score"), "points")[0].get_xydata().mean(axis=0)).max() > 10


@pytest.mark.parametrize("histogram", ["additive", "sparse"])
def test_unequal_bins_are_counted_drawn_and_sampled_on_their_own_axes(histogram):
    X = np.random.default_rng(0).exponential(size=(20_000, 3)) * [3, 2, 1]
    result = dp.dp_pca(X, 2, bins=[12, 5], histogram=histogram, **BUDGET)
    (mass,), edges = result.histograms[1, 2].mass, result.frames[1, 2].edges
    assert result.frames[1, 2].shape == (12, 5) and "12 by 5 bins" in result.methods_text()
    scores = (X - result.center) @ result.directions
    for points in (scores, result.sample(20_000), result.sample(20_000, axes=(2, 1))[:, ::-1]):
        assert np.allclose(np.histogram2d(*points.T, bins=edges)[0] / 20_000, mass, atol=0.015)
    for axes, (x, y), shares in [((1, 2), edges, mass.T), ((2, 1), edges[::-1], mass)]:
        (mesh,) = drawn(result.plot("score", view="heatmap", axes=axes), "cells")
        assert np.allclose(mesh.get_coordinates(), np.stack(np.meshgrid(x, y), axis=-1))
        assert np.allclose(mesh.get_array().filled(0), 100 * shares)


def test_figures_pickle_and_save_as_pdf(fit):
    figure, page = pickle.loads(pickle.dumps(fit.plot("biplot"))), io.BytesIO()
    figure.savefig(page, format="pdf")
    assert page.getvalue().startswith(b"%PDF")


def test_a_notebook_shows_a_bare_plot_once():
    path = Path(__file__).with_name("release-v1.json")
    cells = [
        f"import dppca_lit as dp; dp.load({str(path)!r}).plot('scree')",
        "import matplotlib.pyplot as plt; plt.close(plt.figure())",
        f"fit = dp.load({str(path)!r}); fit.plot('scree')",
        "fit.plot('scree').show()",
        "figure = fit.plot('scree'); assert not plt.get_fignums()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook).execute(env={**os.environ, "MPLBACKEND": INLINE})
    pictures = [sum("image/png" in o.get("data", {}) for o in c.outputs) for c in notebook.cells]
    assert pictures == [1, 0, 1, 1, 0]


def test_a_script_saves_without_pyplot(tmp_path):
    script = (
        "import sys, dppca_lit as dp; dp.load(sys.argv[1]).plot('biplot').savefig(sys.argv[2]);"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    source, target = Path(__file__).with_name("release-v1.json"), tmp_path / "biplot.png"
    subprocess.run([sys.executable, "-c", script, source, target], check=True)
    assert plt.imread(target).std() > 0


def test_numbered_variables_keep_their_key(crowded):
    figure = crowded.plot("loading", caption=False)
    (labels,) = figure.findobj(Labels)
    for number in (int(text.get_text()) for text in labels.texts):
        assert re.search(rf"\b{number} = How often[^=]* number {number - 1}\?", words(figure))
    assert "= How often" not in words(crowded.plot("loading", top=3))


def test_a_variable_whose_arrow_is_noise_is_named(fit):
    errors = np.zeros((10, 3))
    errors[9] = 0.5
    known = replace(fit.uncertainty, loading_error=errors, reliable=np.ones(3, bool))
    figure = replace(fit, uncertainty=known).plot("variable")
    assert "biplot: hba1c_pct." in words(figure) and set(names_on(figure)) == set(fit.names[:9])


def test_the_arrows_of_a_raw_table_are_near_its_correlations(table):
    """Heights in metres and HbA1c vary too little to be seen beside cholesterol."""
    raw = table.drop(columns="sex").assign(height_cm=table.height_cm / 100)
    drawn_errors, all_errors = [], []
    for seed in range(4):
        result = dp.dp_pca(raw, 2, epsilon=0.5, delta=1e-5, rng=seed)
        scores = (raw - raw.mean()) @ result.directions
        true = pd.DataFrame({axis: raw.corrwith(scores[axis]) for axis in scores})
        variable, biplot = result.plot(["variable", "biplot"], size=50).axes
        (arrows,), names = drawn(variable, "variables"), names_on(variable)
        assert len(names) >= 6 and set(names) == set(names_on(biplot)) - {"height_cm"}
        drawn_errors.append(np.abs(np.c_[arrows.U, arrows.V] - true.loc[names]).max(axis=None))
        every = result.directions * np.sqrt(result.eigenvalues) / result.variable_sd[:, None]
        all_errors.append(np.abs(every - true).max(axis=None))
        assert np.isnan(result.variable_coordinates()[result.names.index("height_cm")]).all()
        assert b'"height_cm","",""' in csv_files(result)["cos2.csv"]
    assert max(drawn_errors) < 0.3 < max(all_errors)


def test_the_published_calibration_draws_implied_arrows_and_so_does_its_reference(fit, ordinary):
    def lengths(result, **options):
        figure = result.plot("variable", reference=ordinary, **options)
        assert ("implied" in words(figure)) == (
            options.get("variance", result.calibration) in ("implied", "published")
        )
        return np.array([np.sort(np.hypot(q.U, q.V)) for q in drawn(figure, "variables")])

    true, implied = lengths(fit), lengths(replace(fit, calibration="published"))
    assert np.allclose(implied, lengths(fit, variance="implied")) and (implied > true).all()


def test_sampling_error_widens_the_bars_that_are_drawn(fit):
    def bars(figure):
        assert "with sampling error" in words(figure)
        return np.array(drawn(figure, "intervals")[-1].get_segments())[:, :, 1]

    wide = fit.eigenvalue_intervals(sampling_error=True)
    assert np.all(np.diff(wide) > np.diff(fit.eigenvalue_intervals()))
    assert np.allclose(bars(fit.plot("scree", sampling_error=True)), wide)
    assert np.allclose(bars(dp.compare_scree([fit], sampling_error=True)), wide)
    crosses = bars(fit.plot("loading", variables="bmi", sampling_error=True))
    assert np.allclose(crosses, fit.loading_intervals(sampling_error=True)[3, 1])


def test_a_caption_has_three_sentences_however_much_is_wrong(table, fit, ordinary):
    odd = table.assign(cholesterol_mgdl=100 * table.cholesterol_mgdl)
    result = dp.dp_pca(odd, 3, center=0, missing="impute", **GROUPS, **BUDGET)
    assert {"noise", "center", "units", "missing"} <= set(result.caveats)
    for figure in (
        result.plot(ellipses=True, isotonic=False, top=3, size=50),
        fit.plot("score", view="contours", reference=ordinary),
        dp.compare_scree([result, fit, ordinary], isotonic=False),
    ):
        caption = drawn(figure, "caption")[0].get_text()
        assert 2 <= len(re.findall(r"\.(\s|$)", caption)) <= 3 and "missing" not in caption


def test_flat_columns_get_no_arrow_and_do_not_shift_names():
    cells = np.random.default_rng(0).normal(size=(50, 4)) * [0, 3, 1, 0.1]
    figure = dp.ordinary_pca(pd.DataFrame(cells, columns=list("abcd")), 2).plot()
    assert "variation was seen to include a." in words(figure)
    loading, variable, biplot = ([t.get_text() for t in n.texts] for n in figure.findobj(Labels))
    assert sorted(loading) == sorted(variable) == biplot == ["b", "c", "d"]


def test_a_column_that_was_left_out_has_no_numbers(table):
    result = dp.dp_pca(table.iloc[:, :3].assign(same=1.0), 2, standardize=True, **BUDGET)
    for figure in (result.plot("loading", view="heatmap"), result.plot("correlation")):
        assert drawn(figure, "cells")[0].get_array().mask.all(axis=1).tolist() == [0, 0, 0, 1]
        assert "grey cells are not known" in words(figure).lower()
    for name in ("loadings.csv", "contributions.csv", "cos2.csv"):
        assert b'"same","",""' in csv_files(result)[name]


@pytest.mark.parametrize("k", [1, 2])
def test_supplementary_columns_are_drawn_and_reported_where_they_belong(table, k):
    options = {"supplementary": ["waist_cm", "sex"], "standardize": True}
    result = dp.dp_pca(
        table, k, codebook={"sex": {"levels": GROUPS["labels"]}}, **options, **BUDGET
    )
    scores, order = result.transform(table), {"axes": (2, 1)} if k > 1 else {}
    centroids = scores.groupby(table.sex).mean().to_numpy()[:, ::-1]
    figure = result.plot(["score", "variable"], **order)
    assert_legible(figure)
    squares = [line.get_xydata()[:, :k] for line in drawn(figure, "supplementary")]
    assert np.allclose(squares[0], centroids, atol=0.15)
    assert names_on(figure.axes[0]) == ["sex=female", "sex=male"]
    if k > 1:
        assert np.allclose(squares[1], scores.corrwith(table.waist_cm)[::-1], atol=0.07)
        (biplot,) = drawn(result.plot("biplot", alpha=0, center=False, **order), "supplementary")
        assert np.allclose(biplot.get_xydata(), squares[0])
    assert "Correlation of waist_cm: PC1" in result.summary()
    assert ("Quintiles" in result.summary()) == (k == 1) and "waist_cm" in result.methods_text()
    files = {name: pd.read_csv(io.BytesIO(file)) for name, file in csv_files(result).items()}
    for cut, share in files["quantiles.csv"][["cut-off", "share below"]].to_numpy():
        assert np.mean(cut > scores.PC1) == pytest.approx(share, abs=0.03)
    assert files["supplementary.csv"].eval("`PC1 low` < PC1 < `PC1 high`").all()


def test_compare_scree_refuses_what_has_no_variances(fit):
    for results in (fit, [], [fit, fit.directions]):
        with pytest.raises((TypeError, ValueError), match=r"[Rr]esult"):
            dp.compare_scree(results)
    assert "costs add up" in words(dp.compare_scree({"$_$": fit, "_b": fit}))


def test_a_table_of_constants_still_draws():
    constants = np.full((400, 3), 7.0)
    for result in (dp.ordinary_pca(constants), dp.dp_pca(constants, standardize=True, **BUDGET)):
        assert result.plot().png()


def test_the_help_and_the_manual_name_every_kind_and_option():
    manual = (Path(__file__).parents[1] / "docs" / "plots.md").read_text(encoding="utf-8")
    for name, kind in REGISTRY.items():
        values = [f'"{value}"' for some in kind.options.values() for value in some if value]
        for word in [f'"{name}"', *(f"`{option}`" for option in kind.options), *values]:
            assert word in manual and word in dp.Release.plot.__doc__


@pytest.fixture(scope="module")
def clinics(table):
    labels = [f"General hospital {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]
    clinic = np.random.default_rng(0).choice(labels, len(table))
    numbers = table.drop(columns="sex")
    return dp.ordinary_pca(numbers, 2, standardize=True, groups=clinic, labels=labels)


@pytest.mark.parametrize(("kind", "own"), [("score", 0), ("biplot", 1), (None, 0)])
def test_twenty_groups_get_twenty_names_and_colours_clear_of_the_data(clinics, kind, own):
    figure = clinics.plot(kind, ax=own_axes(figsize=(8, 5)) if own else None)
    assert_legible(figure)
    (legend,) = filter(None, (ax.get_legend() for ax in figure.axes))
    assert [text.get_text() for text in legend.texts] == [*clinics.labels, "other"]
    assert len({handle.get_color() for handle in legend.legend_handles}) == 21
    assert not any(legend.get_window_extent().overlaps(ax.bbox) for ax in figure.axes)


def test_the_key_of_a_scree_plot_covers_no_bar(fit):
    level = replace(fit, scree=replace(fit.scree, eigenvalues=np.ones(3), raw=np.ones(3)))
    for figure in (level.plot("scree"), level.plot(), dp.compare_scree([level, fit])):
        figure.canvas.draw()
        ax = figure.axes[0]
        ends = ax.transData.transform(np.vstack(drawn(ax, "intervals")[0].get_segments()))
        box = ax.get_legend().get_window_extent()
        assert box.y0 > ends[:, 1].max() or box.x0 > ax.bbox.x1


def test_titles_and_marks_are_the_users(fit, ordinary):
    title = "Body measures of $5 and $6 households, by sex, in the national survey of 2017"
    chosen = {"xlabel": "Size ($_$)", "ylabel": "Age", "point_size": 7, "opacity": 0.2}
    (ax,) = ordinary.plot("biplot", title=title, groups="pooled", **chosen).axes
    assert ax.get_title("left").split() == title.split() and ax.get_title("right") == "NOT PRIVATE"
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Size ($_$)", "Age")
    assert [(line.get_ms(), line.get_alpha()) for line in drawn(ax, "points")] == [(7, 0.2)]
    assert_legible(ax.figure)
    several = fit.plot(["scree", "score"], title=title)
    assert words(several).count(title) == 1 and several.axes[0].get_title("left") == "Scree"
    assert_legible(several)
    assert fit.plot("scree", title="").axes[0].get_title("left") == ""


def test_any_script_is_drawn_in_a_font_that_has_it(fit, tmp_path, monkeypatch):
    letters, pen = "\U00030000\U00030001", TTGlyphPen(None)  # So rare that fonts lack them.
    pen.moveTo((0, 0))
    pen.lineTo((500, 700))
    pen.lineTo((900, 0))
    pen.closePath()
    font, glyph = FontBuilder(1000), pen.glyph()
    font.setupGlyphOrder([".notdef", "peak"])
    font.setupCharacterMap(dict.fromkeys(map(ord, letters), "peak"))
    font.setupGlyf({".notdef": glyph, "peak": glyph})
    font.setupHorizontalMetrics({".notdef": (1000, 0), "peak": (1000, 0)})
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Peaks", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "peaks.ttf")
    monkeypatch.setattr(fontManager, "ttflist", [f for f in fontManager.ttflist if "Vu" in f.name])
    odd = replace(fit, names=(letters, *fit.names[1:]), labels=(letters, "b"), group_name=letters)
    monkeypatch.setattr(fonts, "_register_new_fonts", lambda: None)
    with pytest.warns(UserWarning, match="No installed font"):
        fonts.fallbacks(letters)
    fontManager.addfont(tmp_path / "peaks.ttf")
    fonts._cover.cache_clear()
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each letter that it lacks.
        odd.plot(["loading", "biplot"], title=letters).png()
        odd.plot("loading", view="heatmap", xlabel=letters).savefig(io.BytesIO(), format="pdf")
    fonts._cover.cache_clear()


@pytest.mark.parametrize("private", [True, False])
def test_contours_and_ellipses_hold_their_share_of_the_real_rows(private):
    rng = np.random.default_rng(0)
    arm = rng.choice(["a", "b"], 20_000, p=[0.7, 0.3])
    X = rng.normal(size=(20_000, 3)) * [4, 1, 0.3] + np.outer(arm == "b", [5, 1.5, 0]) + 30
    groups = {"groups": arm, "labels": ["a", "b"]}
    result = dp.dp_pca(X, 2, **groups, **BUDGET) if private else dp.ordinary_pca(X, 2, **groups)
    scores = result.transform(X).to_numpy()[:, ::-1]
    figure = result.plot("score", view="contours", ellipses=True, axes=(2, 1))
    shapes = zip("ab", drawn(figure, "contours"), drawn(figure, "ellipses"), strict=False)
    for label, contours, ellipse in shapes:
        paths = [*contours.get_paths(), ellipse.get_path()]
        inside = [path.contains_points(scores[arm == label]).mean() for path in paths]
        assert np.allclose(inside, [0.9, 0.5, 0.9], atol=0.06)
    assert label == "b"
    assert_legible(figure)

    figure = result.plot("biplot", alpha=1, center=False, ellipses=True)
    made = result.biplot_coordinates(1, center=False)
    inside = drawn(figure, "ellipses")[1].get_path().contains_points(made.points[made.groups == 1])
    assert 0.83 < inside.mean() < 0.97


def test_a_group_too_small_to_place_is_marked(table):
    labels = ["female", "male", *"abcd"]
    result = dp.dp_pca(table, 2, standardize=True, groups="sex", labels=labels, **BUDGET)
    figure = result.plot("score", ellipses=True)
    marked = [t.get_text() for t in figure.axes[0].get_legend().texts if "small" in t.get_text()]
    assert len(marked) >= 2 and not any("male" in name for name in marked)
    assert 6 <= len(drawn(figure, "ellipses")) + len(marked) <= 7


@pytest.mark.parametrize("options", [{"view": "contours"}, {"ellipses": True}])
def test_a_version_1_file_draws_as_it_did_and_says_what_it_lacks(options):
    old = dp.load(Path(__file__).with_name("release-v1.json"))
    (ax,) = old.plot("score", groups="pooled", size=50).axes
    assert np.array_equal(drawn(ax, "points")[0].get_xydata(), old.sample(50, sampling="uniform"))
    assert np.allclose(ax.get_xlim(), old.frames[old.axes[0]].edges[0][[0, -1]])
    with pytest.raises(ValueError, match="version 1"):
        old.plot("score", **options)


def test_the_correlation_map_is_legible_or_says_that_there_is_none(fit, ordinary, crowded):
    assert_legible(fit.plot("correlation", reference=ordinary))
    for figure in (crowded.plot("correlation"), fit.plot("correlation", ax=own_axes())):
        assert_legible(figure)
        caption = drawn(figure, "caption")[0].get_window_extent()
        assert all(t.get_window_extent().y0 > caption.y1 for t in figure.axes[0].get_xticklabels())
    old = dp.load(Path(__file__).with_name("release-v1.json"))
    assert "Version 1 files lack them" in words(old.plot("correlation"))


@pytest.mark.filterwarnings("ignore:With 200 rows")
def test_unbought_scores_say_so_and_nothing_describes_them(table):
    small = table.drop(columns="sex")[:200]
    result = dp.dp_pca(small, 2, epsilon=0.3, delta=1e-5, standardize=True, rng=0)
    assert {"ranks", "scores"} <= set(result.caveats)
    texts = [result.summary(), report_html(result, {"score": b"", "biplot": b""})]
    assert not re.search("histogram|[Pp]oints|synthetic", " ".join([*texts, words(result.plot())]))
    assert not re.search("[Ss]cores|budget", result.methods_text())
    assert "for scores" not in words(result.plot("loading"))
    for kind in ("score", "biplot"):
        figure = result.plot(kind, caption=False, ellipses=True)
        assert " ".join(result.caveats["scores"].split()) in words(figure)
    assert_legible(result.plot())


def test_the_files_hold_each_scale_and_each_contrast():
    rng = np.random.default_rng(0)
    arm = rng.integers(2, size=6000)
    factors = np.repeat(rng.normal(size=(6000, 2)) + np.outer(arm, [1, 0]), 3, axis=1)
    cells = factors * [1, 1, -1, 0.6, 0.6, 0.6] + 0.6 * rng.normal(size=(6000, 6))
    table = pd.DataFrame(cells, columns=list("abcdef"))
    options = {"standardize": True, "groups": np.array(["no", "yes"])[arm], "labels": ["no", "yes"]}
    fit = dp.dp_pca(table, 2, epsilon=10, delta=1e-5, rng=0, **options)
    scales, contrasts = (
        pd.read_csv(io.BytesIO(csv_files(fit)[name]), index_col=0)
        for name in ("scales.csv", "contrasts.csv")
    )
    listed = scales["value"].drop("KMO").rename(lambda name: name.partition(": ")[2])
    assert sorted(items.count("-") > 0 for items in listed.index) == [False, True]
    for items, alpha in listed.rename(lambda items: items.replace("-", "")).items():
        mean = (table[items.split(", ")].corr().abs().to_numpy().sum() - 3) / 6
        assert alpha == pytest.approx(3 * mean / (1 + 2 * mean), abs=0.02)
    scores = fit.transform(table)["PC1"]
    gap = scores[arm == 1].mean() - scores[arm == 0].mean()
    assert contrasts.loc["yes over no, PC1", "gap"] == pytest.approx(gap, rel=0.05)
