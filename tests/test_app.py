"""The app's widgets, worked as a user would. `test_browser.py` covers what needs a browser."""

import base64
import html
import json
import re
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dppca_lit as dp
from dppca_lit.app.fingerprints import file_mark, records_digest, table_marks
from dppca_lit.app.proposal import DEFAULTS, propose
from dppca_lit.app.studies import Studies
from dppca_lit.app.uploads import PRESETS, practice_file
from dppca_lit.app.viewer import _summary
from dppca_lit.fit.options import DECLARED
from dppca_lit.plots.kinds import KINDS
from dppca_lit.results.types import Release

OLD = Path(__file__).with_name("promises")
JARGON = re.compile(r"\b[a-z_]+=|n_samples|index \d|NaN|\bX\b|--[a-z]|pandas|plan\(")


@pytest.fixture(autouse=True)
def undrawn(request, monkeypatch):
    """Drawing takes most of the time, so only the tests that ask for `drawn` do it."""
    if "drawn" not in request.fixturenames:
        monkeypatch.setattr("dppca_lit.app.viewer.Viewer._fill", lambda *_: None)


@pytest.fixture
def drawn():
    pass


def trial(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    rows = (rng.normal(size=(n, 1)) * [3, 2, 1] + rng.normal(size=(n, 3))).round(3)
    return pd.DataFrame(rows, columns=["a", "b", "c"]).assign(
        arm=rng.choice(["control", "treated"], n)
    )


def csv(table):
    return table.to_csv(index=False).encode()


def workbook(**sheets):
    with pd.ExcelWriter(file := BytesIO(), engine="openpyxl") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
    return file.getvalue()


def send(button, content, name="trial.csv"):
    button.receive({"at": 0}, [content])
    button.receive({"name": name, "size": len(content)}, [])


def arrive(folder, content, name="trial.csv"):
    """A new page, on which this file has been uploaded."""
    page = dp.explore.app(folder)
    send(page.upload, content, name)
    return page.workspace


def start(folder, content, name="trial.csv", **settings):
    work = arrive(folder, content, name)
    work.chooser.create.click()
    assert work.study, text(work.intake.trouble, work.chooser.message)
    fill(work, **settings)
    return work


def fill(work, **settings):
    for name, value in settings.items():
        work.form.fields[name].value = value


def text(*widgets):
    return html.unescape(re.sub(r"<[^>]+>", " ", " ".join(each.value for each in widgets)))


def said(work):
    return text(work.intake.trouble, work.checkout.preview, work.checkout.message)


def fit(work, **settings):
    """Press Fit. Returns how many fits the study has then paid for."""
    fill(work, **settings)
    work.checkout.fit.click()
    return work.study.budget().fits


def insist(work):
    work.checkout.fit.click()
    work.checkout.anyway.click()


def shown(work):
    return work.shelf.viewer and work.shelf.viewer.release


def full_disk(*_):
    raise OSError("No space left on device")


def visible(widget):
    return widget.layout.display != "none"


def downloads(widget):
    """The files that the links in a widget hold."""
    found = {}
    for child in getattr(widget, "children", ()):
        found |= downloads(child)
    if isinstance(value := getattr(widget, "value", None), str):
        links = re.findall(r'download="([^"]*)" href="data:[^,]*,([^"]*)"', value)
        found |= {name: base64.b64decode(content) for name, content in links}
    return found


def tab(work, title):
    tabs = work.shelf.viewer.tabs
    tabs.selected_index = tabs.titles.index(title)
    return tabs.children[tabs.selected_index]


# Nothing is spent by mistake


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"groups": "arm", "labels": "control, treated"}, "No cell is among 'control, treated'"),
        (
            {"groups": "arm", "labels": "control\ntreatd"},
            "No cell is 'treatd', and some are 'treated'",
        ),
        ({"groups": "arm"}, "“Groups” needs “Group names”"),
        ({"groups": "arm", "labels": "control\ncontrol"}, "“Group names” lists 'control' twice"),
        ({"epsilon": ""}, "“Epsilon ε” is empty"),
        ({"epsilon": "1,000"}, "1.000 or 1000?"),
        ({"epsilon": "-1"}, "positive"),
        ({"epsilon": "0"}, "but it is 0. Smaller is more private, and 1 is common."),
        ({"epsilon": "4"}, "would exceed the budget"),
        ({"epsilon": "0.005"}, "mostly privacy noise"),
        ({"delta": "one"}, "“Delta δ” holds 'one'"),
        ({"k": "2.5"}, "whole number"),
        ({"k": "0"}, "“Components”"),
        ({"bins": "1"}, "“Bins”"),
        ({"columns": ["a"]}, "at least two"),
        ({"columns": []}, "at least two"),
        ({"id": "arm"}, "repeats"),
        ({"weights": "c", "weight_cap": "0"}, "“Largest weight”"),
        ({"weights": "c", "weight_cap": "2"}, "The weight in row"),
        ({"person": "arm"}, "too few people"),
        ({"method": "rank", "standardize": False}, "“Standardise”"),
    ],
)
def test_a_mistake_gets_a_message_in_the_pages_words_and_costs_nothing(settings, message, tmp_path):
    work = start(tmp_path, csv(trial()))
    assert fit(work, **settings) == 0
    assert message in said(work) and "othing was spent" in text(work.checkout.message)
    assert not JARGON.search(said(work))


@pytest.mark.parametrize(
    "content",
    [
        b"a,b\n1,2\n3,4\n5,6\n",
        csv(trial(50)).replace(b"\n", b"\n1,refused,2,control\n", 1),
        csv(trial(50)) + b"1,inf,2,control\n",
        csv(trial(50)) + b"1,2,3,4,5\n1,2,3,control\n",
        csv(trial(50).iloc[:, :3]).split(b"\n", 1)[1],
        b"\x89PNG\r\n\x1a\n\0\0",
        b"",
    ],
    ids=["few", "word", "infinite", "ragged", "no names", "picture", "empty"],
)
def test_a_bad_file_is_explained_in_the_pages_words(content, tmp_path):
    work = arrive(tmp_path, content)
    if work.intake.table:
        work.chooser.create.click()
        assert fit(work) == 0
    assert "border-left" in work.intake.trouble.value + work.checkout.preview.value
    assert not JARGON.search(said(work)) and "Error" not in said(work)


def test_a_doubt_waits_for_its_own_button_and_only_for_those_settings(tmp_path):
    work = start(tmp_path, csv(trial()), groups="arm", labels="control\nsham")
    assert fit(work) == fit(work) == 0 and visible(work.checkout.anyway)
    fill(work, labels="control\nplacebo")
    assert not visible(work.checkout.anyway)
    work.checkout.fit.click()
    work.checkout.anyway.click()
    assert shown(work).labels == ("control", "placebo")


def test_a_click_pays_for_its_own_form_and_never_for_an_unseen_warning_or_table(tmp_path):
    work = start(tmp_path, csv(trial()), groups="arm", labels="control\nsham", epsilon="2")
    buttons, budget = work.checkout, work.study.budget
    assert fit(work) == 0
    accepted = buttons.anyway.about
    buttons.anyway.receive({"labels": "control\nplacebo"}, accepted)
    assert budget().fits == 0 and "'placebo'" in said(work) and visible(buttons.anyway)
    buttons.anyway.receive({"labels": "control\nsham", "delta": "0.01"}, accepted)
    assert budget().fits == 0 and "“Delta δ” is 0.01" in said(work)
    form = {"epsilon": "1.5", "delta": "1e-6", "columns": ["a", "c"], "labels": "control"}
    buttons.fit.receive(form | {"footer": "1"}, buttons.fit.about)
    assert budget().fits == 0 and "the table has changed" in said(work)
    fill(work, epsilon="2", columns=["a", "b", "c"])
    buttons.fit.receive(form, buttons.fit.about)
    assert shown(work).names == ("a", "c") and "ε = 1.5," in shown(work).ledger.guarantee()


def test_a_budget_too_small_for_scores_waits_and_is_refused_with_groups(tmp_path):
    work = start(tmp_path, csv(trial(100)), groups="arm", labels="control\ntreated")
    insist(work)
    assert work.study.budget().fits == 0 and "groups would not be shown" in said(work)
    assert fit(work, groups="") == 0 and "too small for scores" in said(work)
    assert not JARGON.search(said(work))
    work.checkout.anyway.click()
    assert shown(work).histograms[1, 2].method == "unpaid"


def test_the_preview_is_what_happens_and_a_double_click_is_one_reported_fit(tmp_path):
    work = start(tmp_path, csv(trial()), epsilon="0,2")
    before = said(work)
    expected = dp.plan(2000, 3, epsilon=0.2, delta=1e-6, standardize=True)
    for words in ("'a', 'b', 'c'", "'arm' (a column of text", "each of 2,000 rows", "ε = 0.2, "):
        assert words in before
    assert f"an error of {expected.error:.2g}" in before
    assert fit(work) == fit(work) == 1
    assert "Made release 1, which cost ε = 0.2," in text(work.checkout.message)
    assert str(work.study.budget()) in before and str(work.study.budget()) in text(work.heading)
    assert shown(work).ledger.epsilon() == pytest.approx(0.2, rel=0.01) and not shown(work).seeded


def test_two_pages_that_ask_at_once_pay_once(tmp_path):
    work = start(tmp_path, csv(trial()))
    pages = [Studies(tmp_path), Studies(tmp_path)]
    proposals = [propose(each, each.all()[0], work.intake.table, DEFAULTS) for each in pages]
    with ThreadPoolExecutor(2) as pool:
        outcomes = sorted(pool.map(lambda proposal: proposal.carry_out(), proposals))
    assert outcomes == [(1, False), (1, True)] and work.study.budget().fits == 1


def test_a_release_that_cannot_be_saved_is_still_offered_and_not_bought_again(
    tmp_path, monkeypatch
):
    work = start(tmp_path, csv(trial()))
    monkeypatch.setattr(Release, "save", full_disk)
    assert fit(work) == fit(work) == 1 and "could not be saved" in said(work)
    assert json.loads(downloads(work.shelf)["release.json"])


# One budget for the same people


def dated():
    return trial(300).assign(seen=pd.date_range("2020-01-01", periods=300))


COPIES = {
    "Parquet": lambda table: table.to_parquet(index=False),
    "workbook": lambda table: workbook(data=table),
    "sorted and renamed": lambda table: csv(table.sort_values("b").add_prefix("x_")),
    "a corrected cell": lambda table: csv(table.assign(a=table.a.mask(table.index == 3, 0.5))),
    "fewer rows": lambda table: csv(table.iloc[7:]),
    "another column": lambda table: csv(table.assign(d=table.a * table.b)),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_is_offered_its_study_and_gets_no_fresh_budget_unasked(copy, tmp_path):
    assert fit(start(tmp_path, csv(dated()), epsilon="3")) == 1
    work = arrive(tmp_path, COPIES[copy](dated()), "copy")
    assert work.study is None and "the table of 'trial'" in text(work.chooser.suggestion)
    work.chooser.create.click()
    assert work.study is None and "second budget" in text(work.chooser.message)
    work.chooser.join.click()
    assert fit(work, epsilon="1") == 1 and "would exceed" in said(work)


def test_the_user_decides_against_a_suggestion_or_without_one(tmp_path):
    first = start(tmp_path, csv(trial())).study
    work = arrive(tmp_path, csv(trial(seed=1)), "other.csv")
    work.chooser.others.value = True
    work.chooser.create.click()
    assert work.study != first and fit(work) == 1 and first.budget().fits == 0

    work = arrive(tmp_path, csv(trial(seed=2).add_prefix("x")))
    assert "looks like" not in text(work.chooser.suggestion)
    work.chooser.existing.value = work.chooser.existing.options[1][1]
    work.chooser.join.click()
    assert fit(work) == first.budget().fits == 1


def test_another_studys_table_is_a_doubt_inside_a_study(tmp_path):
    start(tmp_path, csv(trial()))
    work = start(tmp_path, csv(trial(seed=1).add_prefix("x")), "other.csv")
    send(work.intake.upload, csv(trial()))
    assert fit(work) == 0 and "looks like that of 'trial'" in said(work)


def test_an_unsaved_release_is_shown_with_its_own_table_only(tmp_path, monkeypatch):
    monkeypatch.setattr(Release, "save", full_disk)
    work = start(tmp_path, csv(trial()))
    fit(work)
    send(work.intake.upload, csv(trial(1500, 1)), "other.csv")
    assert shown(work) is None and fit(work) == 2 and shown(work).n == 1500
    send(work.intake.upload, csv(trial()))
    assert shown(work).n == 2000 and fit(work) == 2 and shown(work).n == 2000


def test_a_table_that_needs_its_codebook_suggests_its_study(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).choice(["no", "yes"], (2000, 2)), None, [*"pq"])
    for rows, known in ((table, False), (table[::-1], True)):
        work = arrive(tmp_path, csv(rows))
        send(work.intake.codebook, b"column,levels\np,no|yes\nq,no|yes\n", "codebook.csv")
        work.chooser.create.click()
        assert (work.study is None) == known == ("second budget" in text(work.chooser.message))


def test_each_table_is_asked_about_its_repeating_identifier(tmp_path):
    first = csv(trial().assign(id=np.r_[np.arange(1999), 3] + 1000))
    work = start(tmp_path, first)
    assert fit(work) == 0 and fit(work, one_row_each=True) == 1
    send(work.intake.upload, first, "renamed.csv")
    assert work.form.fields["one_row_each"].value
    send(
        work.intake.upload, csv(trial(seed=3).assign(id=np.arange(2000) // 10 + 1000)), "visits.csv"
    )
    assert fit(work) == 1 and "looks like an identifier" in said(work)


def test_the_other_sheet_of_a_resaved_workbook_has_the_same_budget_and_its_own_plots(tmp_path):
    one, two = trial(1000), trial(1000, seed=1).add_prefix("x")
    work = arrive(tmp_path, workbook(one=one, two=two), "book.xlsx")
    assert "Choose one with “Sheet”" in said(work)
    work.intake.fields["sheet"].value = "one"
    work.chooser.create.click()
    assert fit(work) == 1
    work.intake.fields["sheet"].value = "two"
    assert shown(work) is None and not downloads(work.shelf)
    work.intake.fields["sheet"].value = "one"
    assert shown(work).names == ("a", "b", "c")

    for name, content in {"two.csv": csv(two), "new.xlsx": workbook(two=two, one=one[:9])}.items():
        work = arrive(tmp_path, content, name)
        if not work.intake.table:
            work.intake.fields["sheet"].value = "two"
        work.chooser.join.click()
        assert fit(work) == 2 and shown(work).names == ("xa", "xb", "xc")


def test_a_lost_or_damaged_budget_is_never_a_fresh_one(tmp_path):
    work = start(tmp_path, csv(trial()))
    fit(work)
    for damage in (lambda path: path.write_text("{"), Path.unlink):
        damage(work.study.budget_file)
        work = arrive(tmp_path, csv(trial()))
        work.chooser.join.click()
        fill(work, epsilon="0.5")
        work.checkout.fit.click()
        assert "would forget" in said(work) and list(work.study.releases()) == [1] and shown(work)


# Releases


def test_yesterdays_settings_and_release_come_back_free_even_from_a_spent_budget(tmp_path):
    first = start(tmp_path, csv(trial()), groups="arm", labels="control\ntreated", epsilon="3")
    fit(first)
    page = dp.explore.app(tmp_path)
    page.entries["trial"].click()
    work = page.workspace
    assert np.array_equal(shown(work).directions, shown(first).directions)
    send(work.intake.upload, trial().iloc[::-1].to_parquet(index=False), "sorted.parquet")
    assert work.form.fields["labels"].value == "control\ntreated"
    assert fit(work, epsilon="3.0") == 1 and "at no cost" in said(work)
    assert np.array_equal(shown(work).directions, shown(first).directions)


@pytest.mark.parametrize("column", ["b", "arm"])
def test_a_column_in_a_corrected_order_is_a_new_fit(column, tmp_path):
    wrong = trial().assign(**{column: trial()[column].to_numpy()[::-1]})
    work = start(tmp_path, csv(wrong), groups="arm", labels="control\ntreated")
    assert fit(work) == 1
    send(work.intake.upload, csv(trial()))
    assert shown(work) is None and not downloads(work.shelf)
    assert fit(work) == 2


def test_a_release_that_is_cut_short_hides_no_other(tmp_path):
    work = start(tmp_path, csv(trial()))
    assert [fit(work, epsilon=epsilon) for epsilon in ("0.5", "0.6", "0.7")] == [1, 2, 3]
    path = work.study.releases()[2]
    path.write_bytes(path.read_bytes()[:200])
    page = dp.explore.app(tmp_path)
    page.entries["trial"].click()
    shelf = page.workspace.shelf
    assert [title[:10] for title, _ in shelf.menu.options] == ["1: ε = 0.5", "3: ε = 0.7"]
    assert "Release 2 cannot be read" in text(shelf.damaged)


def test_every_plot_pair_and_table_can_be_downloaded(tmp_path, drawn):
    work = start(
        tmp_path, csv(trial()), axes=[(1, 2), (2, 3)], groups="arm", labels="control\ntreated"
    )
    fit(work)
    files = downloads(tab(work, "Scores"))
    assert set(files) == {
        f"score-{pair}.{form}" for pair in ("pc1-pc2", "pc2-pc3") for form in ("png", "pdf", "svg")
    }
    assert files["score-pc2-pc3.pdf"].startswith(b"%PDF") and b"PC3" in files["score-pc2-pc3.svg"]
    assert b"/Type3" not in files["score-pc2-pc3.pdf"] and b"<text" in files["score-pc2-pc3.svg"]
    assert int.from_bytes(files["score-pc1-pc2.png"][16:20]) > 1500  # its width in pixels
    assert {kind.title for kind in KINDS.values()} < set(work.shelf.viewer.tabs.titles)
    assert "treated" in text(*tab(work, "Summary").children)
    files = downloads(tab(work, "Report and tables"))
    loadings = pd.read_csv(BytesIO(files["loadings.csv"]), index_col=0)
    assert np.allclose(loadings.iloc[:, :3], shown(work).loadings)
    assert files["report.html"].count(b'<img alt="score plot"') == 2


@pytest.mark.parametrize("case", ["groups", "no groups", "version 1"])
def test_every_release_has_a_summary(case):
    groups = {"groups": "arm", "labels": ["control"]} if case == "groups" else {"columns": [*"ab"]}
    release = dp.dp_pca(trial(), 2, epsilon=3, delta=1e-6, rng=0, **groups)
    summary = text(_summary(dp.load(OLD.with_name("release-v1.json")) if "1" in case else release))
    assert "Methods" in summary and ("PC1_sd" in summary) == (case == "groups")


# The form


def test_the_form_offers_each_option_or_leaves_it_out_on_purpose(tmp_path):
    left_to_code = """sign partners center scale radius directions directions_are_public
        scree_range scree_control contamination split calibration budget rng"""
    form = arrive(tmp_path, csv(trial(50))).form
    assert {*form.fields, "codebook", *left_to_code.split()} == set(DECLARED)


def test_only_a_column_that_looks_like_an_identifier_starts_unchosen_and_the_page_says_so(tmp_path):
    table = trial().rename(columns={"a": "Body Mass Index", "b": "Number of children"})
    work = start(tmp_path, csv(table.assign(record_id=range(2000), zper=range(5000, 7000))))
    assert "'record_id', 'zper' (looks like an identifier)" in said(work)
    fit(work)
    assert shown(work).names == ("Body Mass Index", "Number of children", "c")


def test_settings_outlive_a_reading_option_even_a_wrong_one(tmp_path):
    chosen = {"groups": "arm", "labels": "control\ntreated", "columns": ("a", "c"), "epsilon": "2"}
    work = start(tmp_path, csv(trial()), **chosen)
    for name, value in [("na_values", "-99"), ("sep", ";"), ("sep", "")]:
        work.intake.fields[name].value = value
        assert bool(work.intake.table) == (value != ";")
    assert {name: work.form.fields[name].value for name in chosen} == chosen
    assert fit(work) == 1 and shown(work).labels == ("control", "treated")


def test_the_line_of_names_is_remembered_for_one_file_and_not_for_its_name(tmp_path):
    titled = b"Export,of,2024,May\nsite,north,ward,east\n" + csv(trial())
    work = arrive(tmp_path, titled, "export.csv")
    work.intake.fields["header"].value = "3"
    work.chooser.create.click()
    send(work.intake.upload, csv(trial(seed=1)), "export.csv")
    assert work.intake.typed == {} and work.intake.table.names == [*"abc", "arm"]
    page = dp.explore.app(tmp_path)
    page.entries["export"].click()
    for content, typed in [(csv(trial(seed=1)), {}), (titled, {"header": "3"})]:
        send(page.workspace.intake.upload, content, "export.csv")
        assert page.workspace.intake.typed == typed


@pytest.mark.parametrize("labels", ["Treated\ncontrol", "1\n0"])
def test_groups_are_typed_as_a_stata_files_value_labels_or_as_its_codes(labels, tmp_path):
    table, file = trial(6000), BytesIO()
    table["arm"] = np.where(table.a > 0, 1, 0)
    names = {0: "control", 1: "treated", 2: "a rare label"}
    table.to_stata(file, write_index=False, value_labels={"arm": names})
    work = start(tmp_path, file.getvalue(), "trial.dta", groups="arm", labels=labels)
    assert fit(work, epsilon="3") == 1 and shown(work).labels == tuple(labels.split())
    first, second = shown(work).group_summary().filter(like="PC1").iloc[:2, 0]
    assert (first - second) * shown(work).directions[0, 0] > 0.5
    assert b"rare" not in downloads(work.shelf)["release.json"]


def test_names_are_declared_public_when_asked_and_for_one_reading_of_one_file(tmp_path):
    work = arrive(tmp_path, csv(trial().iloc[:, :3]).split(b"\n", 1)[1])
    work.intake.fields["header"].value = "1"
    work.chooser.create.click()
    names, rows = (work.form.fields[name] for name in ("names_are_public", "one_row_each"))
    assert fit(work) == 0 and "“The column names are public”" in said(work)
    assert visible(names) and not visible(rows) and not JARGON.search(said(work))
    assert fit(work, names_are_public=True) == 1
    work.intake.fields["header"].value = "2"
    assert fit(work) == 1 and not names.value


def test_a_table_of_words_is_offered_the_template_that_makes_it_usable(tmp_path):
    answers = np.random.default_rng(0).choice(["disagree", "neutral", "agree"], (3000, 3))
    work = arrive(tmp_path, csv(pd.DataFrame(answers, columns=["q1", "q2", "q3"])))
    book = pd.read_csv(BytesIO(downloads(work.intake.coding)["codebook.csv"]), dtype=str)
    send(work.intake.codebook, csv(book.assign(levels="disagree|neutral|agree", ordered="yes")))
    work.chooser.create.click()
    assert fit(work) == 1 and shown(work).names == ("q1", "q2", "q3")


def visits(ids):
    return csv(trial(3000).assign(patient=ids(np.arange(3000) // 2 * 7 + 100)))


@pytest.mark.parametrize(
    ("ids", "answer", "n", "unit"),
    [
        (np.asarray, {"person": "patient"}, 1500, "person"),
        (lambda numbers: [f"P{x}" for x in numbers], {"person": "patient"}, 1500, "person"),
        (np.asarray, {"one_row_each": True}, 3000, "row"),
        (np.asarray, {"one_row_each": True, "columns": ("a", "patient")}, 3000, "row"),
    ],
)
def test_a_repeating_identifier_stops_the_app_until_it_is_explained(ids, answer, n, unit, tmp_path):
    work = start(tmp_path, visits(ids))
    work.checkout.anyway.click()
    assert fit(work) == 0 and "'patient' looks like an identifier" in said(work)
    for name, value in answer.items():
        work.form.fields[name].value = value
    assert f"each of {n:,} {'people' if unit == 'person' else 'rows'}" in said(work)
    insist(work)
    assert (shown(work).n, shown(work).ledger.unit, work.study.budget().unit) == (n, unit, unit)
    assert ("patient" in shown(work).names) == ("columns" in answer)


def test_a_person_column_is_never_dropped_in_silence(tmp_path):
    work = start(tmp_path, visits(np.asarray), person="patient")
    assert fit(work) == 1
    send(work.intake.upload, csv(trial()))
    assert fit(work) == 1 and "has no column 'patient'" in said(work)
    assert fit(work, person="") == 1 and "protects each person" in said(work)


def test_a_related_column_shapes_nothing_and_is_part_of_the_question(tmp_path):
    work = start(tmp_path, csv(trial(6000)), supplementary=["c"])
    assert "'c' (related to the components)" in said(work) and fit(work) == 1
    assert shown(work).names == ("a", "b") and abs(shown(work).supplementary.PC1["c"]) > 0.4
    send(work.intake.upload, csv(trial(6000).assign(c=trial(6000, 1).c)))
    assert fit(work) == 2 and abs(shown(work).supplementary.PC1["c"]) < 0.3


def test_weights_reach_the_fit(tmp_path):
    table = trial(6000).assign(w=np.tile([0, 1], 3000))
    table.loc[table.w == 0, "a"] *= -1
    work = start(tmp_path, csv(table), weights="w", weight_cap="1", epsilon="3")
    insist(work)
    assert shown(work).names == ("a", "b", "c") and shown(work).correlation.loc["a", "b"] > 0.5


def test_people_may_be_in_columns(tmp_path):
    work = arrive(tmp_path, trial(600).iloc[:, :3].rename(index="s{}".format).T.to_csv().encode())
    work.intake.fields["transpose"].value = "columns"
    work.chooser.create.click()
    assert fit(work, epsilon="3") == 1 and (shown(work).n, shown(work).names) == (
        600,
        ("a", "b", "c"),
    )


def test_a_codebook_starts_from_the_template_and_stays_with_the_study(tmp_path):
    work = start(tmp_path, csv(trial()))
    book = pd.read_csv(
        BytesIO(downloads(work.intake.coding)["codebook.csv"]), dtype=str, index_col=0
    )
    send(work.intake.codebook, b"column,low,high\na,9,1\n")
    assert "Put the lower end first" in said(work) and not work.settings["codebook"]
    book.loc["arm", "levels"] = "control|treated"
    send(work.intake.codebook, book.to_csv().encode())
    assert fit(work) == 1 and "arm=treated" in shown(work).names

    work = arrive(tmp_path, csv(trial()))
    work.chooser.join.click()
    assert fit(work, groups="arm") == 2 and shown(work).labels == ("control", "treated")
    work.intake.forget.click()
    assert "“Groups” needs “Group names”" in said(work)


@pytest.mark.parametrize("name", PRESETS)
def test_a_public_table_fits_at_once_and_usefully(name, tmp_path):
    page = dp.explore.app(tmp_path)
    page.practise[name].click()
    assert fit(page.workspace) == 1 and not list(tmp_path.iterdir())
    # The app's noise is never seeded, so the quality is judged on its arguments.
    request = propose(
        page.workspace.studies,
        page.workspace.study,
        page.workspace.intake.table,
        page.workspace.settings,
    ).request
    chosen = {
        key: getattr(request.options, key)
        for key in ("columns", "codebook", "standardize", "missing")
    }
    table = pd.read_csv(BytesIO(practice_file(name).content))
    private = dp.dp_pca(table, 2, epsilon=request.options.epsilon, delta=1e-6, rng=0, **chosen)
    ordinary = dp.ordinary_pca(table, 2, **chosen)
    assert private.reliable[0] and abs(private.directions[:, 0] @ ordinary.directions[:, 0]) > 0.9


# The folder


def test_nothing_outside_the_private_folder_depends_on_the_records_but_the_release(tmp_path):
    content, folders = csv(trial()), [tmp_path / "one", tmp_path / "two"]
    for folder in folders:
        fit(start(folder, content))
    table = dp.read_table(BytesIO(content))
    hashes = [digest for _, digest in (file_mark(content), *table_marks(table))]
    hashes += [records_digest(table), records_digest(table[["a", "b", "c"]])]
    tokens = []
    for folder in folders:
        files = [path for path in folder.rglob("*") if path.is_file()]
        everything = " ".join(f"{path.relative_to(folder)} {path.read_text()}" for path in files)
        assert not any(digest[:16] in everything for digest in hashes)
        tokens.append(set(re.findall(r"(?<![\d.])(?=\d*[a-df])[0-9a-f]{16,}", everything)))
        for path in (folder / "private", *(folder / "private").iterdir()):
            assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
        shared = {path.name for path in files if path.parent.name != "private"}
        assert shared - {"budget.json.lock"} == {"name.txt", "budget.json", "release-1.json"}
    assert tokens[0] and not tokens[0] & tokens[1], "The same table left the same trace twice."


def test_losing_the_private_notes_loses_no_budget_and_no_release(tmp_path):
    fit(start(tmp_path, csv(trial())))
    shutil.rmtree(tmp_path / "private")
    page = dp.explore.app(tmp_path)
    page.entries["trial"].click()
    assert page.workspace.study.budget().fits == 1 and shown(page.workspace)


@pytest.mark.parametrize("moves", range(4))
def test_an_old_folder_moves_whole_even_if_the_move_is_cut_short(moves, tmp_path, monkeypatch):
    folder = shutil.copytree(OLD / "app", tmp_path / "budgets")
    before = sorted(path.read_bytes() for path in folder.glob("*.json"))
    rename, allowed = Path.rename, iter([True] * moves)

    def failing(path, target):
        if not next(allowed, False):
            raise OSError("cut short")
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", failing)
        assert ("cut short" in text(dp.explore.app(folder).message)) == (moves < 3)
    (study,) = dp.explore.app(folder).studies.all()
    assert sorted(path.read_bytes() for path in study.folder.glob("*.json")) == before
    assert {path.name for path in folder.iterdir()} == {"private", study.folder.name}
    name = sha256((OLD / "uploaded.csv").read_bytes()).hexdigest()[:32]
    assert list(Studies(folder).resembling([("file", name)]).values()) == ["the same file"]


def test_an_old_table_whose_budget_was_lost_stays_refused(tmp_path):
    folder = shutil.copytree(OLD / "app", tmp_path / "budgets")
    next(path for path in folder.glob("*.json") if "release" not in path.name).unlink()
    work = arrive(folder, (OLD / "uploaded.csv").read_bytes())
    work.chooser.join.click()
    assert "would forget" in said(work) and len(work.shelf.menu.options) == 2
