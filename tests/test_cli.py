"""The command, as a person at a shell meets it."""

import csv
import errno
import io
import os
import re
import shlex
import subprocess
import sys
import threading
import time
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import dppca_lit as dp
from dppca_lit.cli import fit as fit_module
from dppca_lit.cli import folder as folder_module
from dppca_lit.cli.main import main
from dppca_lit.data import partitions
from dppca_lit.io import large, opening
from dppca_lit.io.scan import Scan
from dppca_lit.plots.report import LISTINGS, csv_files, report_html

PEOPLE = dp.datasets.nhanes()[["age_years", "weight_kg", "height_cm", "bmi", "sex"]][:2500]
PLOTS = ["scree", "loading", "score", "variable", "biplot"]
FIT = "fit people.csv --epsilon 2 --delta 1e-5 --out result"
WRITE_VIEWS = folder_module.write_views
pytestmark = pytest.mark.filterwarnings("ignore:Seeded")


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds people.csv. Fits draw only if they are asked to."""
    monkeypatch.chdir(tmp_path)
    PEOPLE.to_csv("people.csv", index=False)

    def run(line, draw=False):
        monkeypatch.setattr(folder_module, "write_views", WRITE_VIEWS if draw else lambda *_: None)
        code = main(shlex.split(line))
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


def contents(folder="."):
    paths = Path(folder).rglob("*")
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in paths
    }


def error_of(done):
    *notes, last = done.err.splitlines()
    assert done.code != 0 and last.startswith("dppca-lit: error: ") and "Unexpected" not in last
    assert all(line.startswith(("dppca-lit: note: ", "dppca-lit: warning: ")) for line in notes)
    return last


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("", {}),
        (
            "--k 1 --groups sex --labels female male --supplementary bmi",
            {"k": 1, "groups": "sex", "labels": ["female", "male"], "supplementary": ["bmi"]},
        ),
        ("--scree pmwm --contamination 0.2", {"scree": "pmwm", "contamination": 0.2}),
        (
            "--standardize --groups sex --labels female,male",
            {"standardize": True, "groups": "sex", "labels": ["female", "male"]},
        ),
        (
            "--columns bmi age_years --method kendall --sign winsor --partners 3",
            {"columns": ["bmi", "age_years"], "method": "kendall", "sign": "winsor", "partners": 3},
        ),
        (
            "--skip bmi height_cm --center age_years=40,weight_kg=70 --scale 20 --radius 3",
            {"columns": ["age_years", "weight_kg"], "center": [40, 70], "scale": 20, "radius": 3},
        ),
        (
            "--axes 1,2 --axes 1 3 --bins 8 --histogram sparse",
            {"axes": [(1, 2), (1, 3)], "bins": 8, "histogram": "sparse"},
        ),
        (
            "--scree huber --split scree=0.3 --missing error",
            {"scree": "huber", "split": {"scree": 0.3}, "missing": "error"},
        ),
    ],
)
def test_the_release_is_that_of_dp_pca(shell, line, options):
    assert shell(f"{FIT} --seed 7 {line} --dry-run").code == 0
    assert shell(f"{FIT} --seed 7 {line}").code == 0
    usual = {"columns": list(PEOPLE)[:4], "missing": "pairwise", "epsilon": 2, "delta": 1e-5}
    dp.dp_pca(PEOPLE, rng=7, **usual | options).save("expected.json")
    assert Path("result/release.json").read_text() == Path("expected.json").read_text()


def test_noise_is_fresh_without_a_seed(shell):
    shell(FIT)
    shell(f"{FIT}2")
    first, second = dp.load("result/release.json"), dp.load("result2/release.json")
    assert not first.seeded and not np.array_equal(first.directions, second.directions)


def test_the_folder_holds_nothing_but_the_release(shell):
    """Every other file can be rebuilt from release.json, so none can tell of the table."""
    table = PEOPLE.assign(diagnosis="scurvy", bmi=PEOPLE.bmi.mask(PEOPLE.index < 3))
    table.to_csv("people.csv")
    done = shell(f"{FIT} --format svg", draw=True)
    assert "'sex', 'diagnosis'" in done.err and "3 in 'bmi'" in done.err
    assert "without a name" in done.err
    written = contents("result")
    not_asked = {"groups.csv", "contrasts.csv", "bands.csv", "supplementary.csv", "scales.csv"}
    assert set(written) - {"scales.csv"} == {
        "release.json",
        "report.html",
        *LISTINGS,
    } - not_asked | {f"{kind}.svg" for kind in PLOTS}
    for text in [*map(bytes.decode, written.values()), done.out]:
        assert not any(word in text for word in ("diagnosis", "scurvy", "people.csv", "Unnamed"))

    assert shell("plot result/release.json --out again --format svg").code == 0
    del written["release.json"]
    assert contents("again") == written


@pytest.mark.parametrize("method", ["clipped", "kendall"])
def test_the_release_does_not_show_that_a_cell_was_missing(shell, method):
    """A cell at the centre and an empty one give the same bytes, whatever the text columns hold."""
    line = f"--seed 1 --method {method} --center 40 70 165 28 --scale 20 20 10 7"
    PEOPLE.assign(bmi=PEOPLE.bmi.mask(PEOPLE.index == 5, 28)).to_csv("people.csv", index=False)
    shell(f"{FIT} {line}")
    gappy = PEOPLE.assign(bmi=PEOPLE.bmi.mask(PEOPLE.index == 5), sex="secret", remarks="")
    gappy.to_csv("people.csv", index=False)
    assert "1 missing cell" in shell(f"{FIT}2 {line}").err
    if method == "clipped":
        assert contents("result") == contents("result2")
    else:  # A pair with a missing cell has the difference 0, so only the steps are the same.
        ledgers = [dp.load(f"{name}/release.json").ledger for name in ("result", "result2")]
        assert ledgers[0].charges == ledgers[1].charges


REFUSALS = [
    ("--k 9", "more than the 4 columns"),
    ("--k two", "whole number"),
    ("--epsilon 0", "epsilon"),
    ("--epsilon nan", "epsilon"),
    ("--epsilon 0,5", "0.5"),
    ("--delta 1", "delta"),
    ("--seed -1", "--seed"),
    ("--standarize", "Did you mean '--standardize'"),
    ("--format jpg", "png"),
    ("--columns bmi hieght_cm", "Did you mean 'height_cm'"),
    ("--columns bmi sex", "holds text"),
    ("--columns bmi --skip bmi", "both"),
    ("--columns ,", "at least one"),
    ("--id age_years", "repeats"),
    ("--groups sex", "--groups needs --labels"),
    ("--labels male", "without --groups"),
    ("--groups sex --labels F M", "No cell is among 'F', 'M'"),
    ("--groups sex --labels male \udcff", "not text"),
    ("--axes 1,5", "component 5"),
    ("--axes 1", "pairs"),
    ("--bins 100000", "bins"),
    ("--contamination 0.1", "--contamination applies only to --scree"),
    ("--sheet 2024", "--sheet does not apply"),
    ("--sign winsor", "--method sign or 'kendall'"),
    ("--center 1 2", "4 columns"),
    ("--center bmi=x", "numbers"),
    ("--split 0.5 0.5", "names of stages"),
    ("--encoding klingon", "--encoding"),
    ("--out people.csv", "not a folder"),
    ("--out people.csv/below", "not a folder"),
    ("--out ''", "empty"),
    ("--budget people.csv", "people.csv cannot be read as a budget"),
    ("--budget nowhere/budget.json", "does not exist"),
    ("--budget result/release.json", "would have to replace"),
    ("--budget-epsilon 1", "would exceed"),
    ("--budget-delta 2", "budget's limit"),
]


@pytest.mark.parametrize(("line", "message"), REFUSALS, ids=[ascii(line) for line, _ in REFUSALS])
def test_a_refusal_is_one_line_and_leaves_no_trace(shell, line, message):
    before = contents()
    for mode in ("", "--dry-run"):
        assert message in error_of(shell(f"{FIT} --budget budget.json {line} {mode}"))
        assert contents() == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Choose a command"),
        ("fit people.csv --out result", "--epsilon, --delta"),
        ("fit people.csv --epsilon 1 --delta 1e-5", "--out"),
        ("fit nobody.csv --epsilon 1 --delta 1e-5 --out result", "nobody.csv: No such file"),
        (f"{FIT} --budget-epsilon 3", "--budget FILE"),
        ("plot people.csv", "not a release"),
        ("plot .", "release.json: No such file"),
        ("course people.csv", "is a file"),
    ],
)
def test_other_mistakes(shell, line, message):
    assert message in error_of(shell(line))
    assert list(contents()) == ["people.csv"]


@pytest.mark.parametrize(
    ("header", "row", "last", "fix"),
    [
        ("a;b", "1,234;5", "", "--decimal ','"),
        ("1,2", "3,4", "", "--no-header"),
        ("a,b", "1,2", "3,refused", "--na-values refused"),
        ("a,b", "1,2", "3,refused", "--skip b"),
        ("a,b,c", "1,2,", "3,4,5", "--skip c"),
        ("a,b", "1,2", "Mean,2", "--footer 1"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(shell, header, row, last, fix):
    Path("people.csv").write_text("\n".join([header, *[row] * 20, last]))
    assert fix.split()[0] in error_of(shell(FIT))
    assert shell(f"{FIT} {fix} --without-scores").code == 0


def test_other_formats_and_standard_input_give_the_same_release(shell, monkeypatch):
    table = PEOPLE[:300]
    table.to_csv("people.csv", index=False)
    table.to_csv("german.txt", index=False, sep=";", decimal=",", encoding="utf-16")
    table.to_excel("people.xlsx", index=False)
    table.assign(born=pd.Timestamp("2000-01-01")).to_parquet("people.parquet")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("people.csv").read_bytes())))
    releases = set()
    for name in ("people.csv", "german.txt", "people.xlsx", "people.parquet", "-"):
        assert shell(f"{FIT.replace('people.csv', name)} --seed 1 --force").code == 0
        releases.add(Path("result/release.json").read_bytes())
    assert len(releases) == 1


def test_the_holder_hears_of_record_numbers_and_mistyped_labels(shell):
    PEOPLE.assign(row_id=range(len(PEOPLE))).to_csv("people.csv", index=False)
    assert "Use --id row_id" in error_of(shell(FIT))
    heard = shell(f"{FIT} --id row_id --groups sex --labels female mael --dry-run").err
    assert "No row has the label 'mael'" in heard
    assert f"{(PEOPLE.sex == 'male').sum():,} rows with no listed label" in heard


def test_a_budget_too_small_for_scores_stops_until_that_is_accepted(shell):
    PEOPLE[:60].to_csv("people.csv", index=False)
    line, groups = f"{FIT} --standardize --force", "--groups sex --labels female male"
    assert "--without-scores" in error_of(shell(f"{line} --budget budget.json"))
    assert "--split scores=0.3" in error_of(shell(f"{line} {groups} --without-scores"))
    assert "none for scores" in shell(f"{line} --dry-run").out
    assert list(contents()) == ["people.csv"]
    for more, bought in [("--without-scores", False), (f"{groups} --split scores=0.3", True)]:
        assert shell(f"{line} {more}").code == 0
        assert (dp.load("result/release.json").histograms[1, 2].method != "unpaid") == bought


@pytest.mark.parametrize("n", [60, 250, 500, 2500])
def test_the_plan_knows_whether_python_will_refuse_the_groups(n):
    facts, labels = {"epsilon": 1, "delta": 1e-5, "standardize": True}, ["female", "male"]
    budget, planned = dp.Budget(1, 1e-5), dp.plan(n, 4, groups=labels, **facts)
    try:
        dp.dp_pca(PEOPLE[:n], groups="sex", labels=labels, budget=budget, **facts)
    except ValueError as error:
        assert "too small for scores" in str(error) and "or groups" in str(planned)
    assert budget.fits == ("scores" in planned.split)


def test_a_release_and_other_files_are_replaced_only_by_force(shell):
    Path("result").mkdir()
    Path("result/report.html").write_text("mine")
    assert "--force" in error_of(shell(FIT))
    shell(f"{FIT} --force")
    Path("result/score.pdf").touch()
    before = contents()
    assert "cost privacy budget" in error_of(shell(f"{FIT} --budget budget.json"))
    assert contents() == before
    assert "score.pdf" in shell(f"{FIT} --force").err
    assert contents()["result/release.json"] != before["result/release.json"]


def test_the_input_is_never_replaced(shell):
    Path("people.csv").rename("loadings.csv")
    line = "fit loadings.csv --epsilon 1 --delta 1e-5 --out . --force"
    assert "would have to replace" in error_of(shell(line))


def test_a_new_budget_is_used_up_by_its_first_fit(shell):
    assert "limit ε = 2, δ = 1e-05" in shell(f"{FIT} --budget budget.json").err
    assert "would exceed" in error_of(shell(f"{FIT}2 --budget budget.json --epsilon 0.1"))
    assert "cannot be changed" in error_of(shell(f"{FIT}2 --budget budget.json --budget-epsilon 9"))
    assert dp.Budget.open("budget.json").fits == 1 and not Path("result2").exists()


def test_a_budget_counts_across_runs_and_dry_runs_are_free(shell):
    line = "--budget budget.json --budget-epsilon 3.2 --seed 1"
    assert shell(f"{FIT} {line}").code == 0
    Path("budget.json.lock").unlink(missing_ok=True)
    before, done = contents(), shell(f"{FIT}2 {line} --dry-run")
    assert contents() == before
    assert "Plan for 2,500 rows and 4 columns" in done.out and "spent on 2 fits" in done.out
    assert shell(f"{FIT}2 {line}").code == 0
    assert contents("result") != contents("result2")
    assert "would exceed" in error_of(shell(f"{FIT}3 {line} --dry-run"))


def raising(error):
    def fail(*args, **kwargs):
        raise error

    return fail


FULL = OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_is_found_before_the_budget_is_spent(shell, monkeypatch):
    budget = dp.Budget(5, 1e-5, "budget.json")
    monkeypatch.setattr(folder_module.tempfile, "TemporaryFile", raising(FULL))
    assert "No space left" in error_of(shell(f"{FIT} --budget budget.json"))
    assert budget.fits == 0


def test_a_release_that_no_disk_takes_is_printed(shell, monkeypatch):
    monkeypatch.setattr(folder_module, "write_atomically", raising(FULL))
    done = shell(FIT)
    assert "printed instead" in error_of(done) and not contents("result")
    Path("printed.json").write_text(done.out)
    assert dp.load("printed.json").n == len(PEOPLE)


def test_two_fits_that_race_for_a_folder_are_both_kept(shell, monkeypatch):
    run = fit_module.run

    def overtaken(*arguments):
        Path("result/release.json").write_text("the other fit")
        return run(*arguments)

    monkeypatch.setattr(fit_module, "run", overtaken)
    assert "It is safe in" in error_of(shell(FIT))
    (rescued,) = Path("result").glob("release-*.json")
    assert dp.load(rescued).k == 4 and Path("result/release.json").read_text() == "the other fit"


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt(), 130), (RuntimeError("no"), 1)])
def test_the_release_outlives_a_failure_to_draw(shell, monkeypatch, error, code):
    monkeypatch.setattr(folder_module, "pictures", raising(error))
    Path("result").mkdir()
    Path("result/report.html").write_text("of an earlier release")
    done = shell(f"{FIT} --force", draw=True)
    assert "The release is safe" in error_of(done) and done.code == code
    assert dp.load("result/release.json").k == 4 and not Path("result/report.html").exists()


def test_a_bug_is_one_line_too(shell, monkeypatch):
    monkeypatch.setattr(fit_module, "run", raising(KeyError("a\nb")))
    done = shell(f"{FIT} --skip sex")
    assert done.code == 1 and done.err.count("\n") == 1 and "KeyError" in done.err


def test_a_closed_pipe_loses_nothing_and_says_nothing(shell):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "dppca_lit", *FIT.split(), "--skip", "sex", "--k", "1"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"") and Path("result/report.html").exists()


@pytest.mark.parametrize("line", [FIT, f"{FIT} --dry-run --budget b.json", "fit --help"])
def test_an_ascii_terminal(shell, monkeypatch, line):
    PEOPLE.rename(columns={"bmi": "体重\x1b[2J", "sex": "género"}).to_csv("people.csv", index=False)
    screen = io.TextIOWrapper(io.BytesIO(), "ascii")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", screen)
        patch.setattr(sys, "stderr", screen)
        assert shell(line).code == 0
    shown = screen.buffer.getvalue()
    assert b"epsilon" in shown and b"\x1b" not in shown


HOSTILE = ["=1+1", " @SUM(A1)", "-2;=3", '"><script>alert(1)</script>', "\t+ü", "＝A1"]


@pytest.fixture(scope="module")
def hostile_release():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 6)), columns=HOSTILE)
    table["<svg>"] = label = "<img src=x onerror=alert(1)>"
    return dp.dp_pca(table, 2, epsilon=1, delta=1e-5, groups="<svg>", labels=[label], rng=0)


def test_no_name_starts_a_formula(hostile_release):
    _, *rows = csv.reader(
        csv_files(hostile_release)["loadings.csv"].decode("utf-8-sig").splitlines()
    )
    assert [row[0] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-2;=3", HOSTILE[3], "'+ü", "'＝A1"]
    np.testing.assert_array_equal(np.array(rows)[:, 1:3].astype(float), hostile_release.directions)


def test_each_table_of_components_carries_its_verdicts():
    groups = {"groups": "sex", "labels": ["female", "male"]}
    release = dp.dp_pca(
        dp.datasets.nhanes(), epsilon=0.3, delta=1e-5, standardize=True, rng=0, **groups
    )
    assert set(release.reliable) == {True, False}
    files = csv_files(release).items()
    tables = {name: pd.read_csv(io.BytesIO(file), index_col=0) for name, file in files}
    variances, loadings = tables["variances.csv"], tables["loadings.csv"]
    assert variances.reliable.tolist() == release.reliable.tolist()
    assert np.allclose(variances[["variance low", "variance high"]], release.eigenvalue_intervals())
    assert np.allclose(loadings[["PC2 low", "PC2 high"]], release.loading_intervals()[:, 1])
    for table in tables.values():
        for name in table.columns.intersection(variances.index):
            assert set(table[f"{name} reliable"]) == {variances.reliable[name]}


def test_the_report_stands_alone_and_keeps_text_as_text(hostile_release):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(report_html(hostile_release, dict.fromkeys(PLOTS, b"picture")))
    assert not {"script", "svg", "link", "a"} & {tag for tag, _ in tags}
    assert [held["src"][:11] for _, held in tags if "src" in held] == ["data:image/"] * 5
    assert all(name.strip() in texts for name in HOSTILE)
    assert any(text.startswith("Seeded: not for publication") for text in texts)


def test_the_report_admits_an_empty_promise():
    page = report_html(dp.dp_pca(PEOPLE[["bmi"]], epsilon=1000, delta=0.01, rng=0), {})
    assert "next to nothing" in page and "whole row" in page and "times in 100" not in page


def test_plot_redraws_without_the_records(shell):
    shell(f"{FIT} --groups sex --labels female male")
    Path("people.csv").unlink()
    release = Path("result/release.json").read_bytes()
    assert shell("plot result --out all.pdf --alpha 1 --view arrows --show pve").code == 0
    assert shell("plot result --kind score scree --groups panels --sampling-error").code == 0
    assert shell("plot result --kind biplot --out a.svg --variables bmi --colors r teal").code == 0
    drawing = Path("a.svg").read_text()
    named = set(re.findall(">(.*)</text>", drawing)).intersection(PEOPLE.columns[:4])
    assert "#008080" in drawing and named == {"bmi"}
    assert Path("all.pdf").read_bytes().startswith(b"%PDF")
    assert contents("result")["score.png"].startswith(b"\x89PNG")
    assert contents("result")["release.json"] == release


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--kind pie", "one of"),
        ("--kind scree --alpha 1", "biplot"),
        ("--kind scree biplot --alpha 2", "alpha"),
        ("--kind score --axes 3,4", "new fit with --axes"),
        ("--kind score biplot --out one.png", "name a folder"),
        ("--out result2", "another release"),
        ("--out plot.jpg", "png, pdf and svg"),
    ],
)
def test_plot_refuses_before_it_writes(shell, line, message):
    shell(FIT)
    shell(f"{FIT}2")
    before = contents()
    assert message in error_of(shell(f"plot result {line}"))
    assert contents() == before


def test_course_says_what_it_wrote_and_kept(shell):
    first = shell("course 'my lessons'")
    lessons = sorted(Path("my lessons").rglob("*.ipynb"))
    assert f"Wrote {len(lessons)} files" in first.out and "lab 'my lessons'" in first.out
    lessons[0].write_text("my work")
    lessons[1].unlink()
    again = shell("course 'my lessons'")
    assert "Wrote 1 file " in again.out and f"Kept {len(lessons) - 1} file" in again.out
    assert lessons[0].read_text() == "my work"
    assert "model answers" in shell("course teacher --solutions").out
    refused = shell("course 'my lessons' --solutions")
    assert refused.code and "folder of its own" in refused.err and "Wrote" not in refused.out
    assert sorted(Path("my lessons").rglob("*.ipynb")) == lessons


def test_make_demo_replaces_its_pictures(shell):
    root = Path(__file__).parents[1]
    recipe = re.search(r"^demo:.*\n((\t.*\n)+)", (root / "Makefile").read_text(), re.M)[1]
    Path("dppca_lit").symlink_to(root / "dppca_lit")
    Path("demo").mkdir()
    Path("demo/overview.png").write_text("old")
    for line in recipe.replace("\\\n", "").splitlines():
        assert shell(line.removeprefix("\t$(BIN)/dppca-lit")).code == 0
    pictures = {path.name: path.read_bytes() for path in Path("demo").glob("*.png")}
    assert set(pictures) == {f"{kind}.png" for kind in [*PLOTS, "overview"]}
    assert all(picture.startswith(b"\x89PNG") for picture in pictures.values())


@pytest.mark.parametrize("choice", ["--columns bmi height_cm", "--skip age_years weight_kg"])
def test_the_letter_case_of_a_header_does_not_matter(shell, choice):
    PEOPLE.rename(columns=str.upper).to_csv("upper.csv", index=False)
    options = f"--epsilon 2 --delta 1e-5 --seed 1 --groups sex --labels female male {choice}"
    fits = []
    for name in ("people", "upper"):
        assert shell(f"fit {name}.csv --out {name} {options}").code == 0
        fits.append(dp.load(f"{name}/release.json"))
    assert fits[1].names == tuple(name.upper() for name in fits[0].names)
    assert np.array_equal(fits[0].histograms[1, 2].mass, fits[1].histograms[1, 2].mass)


def test_codes_that_look_like_flags(shell):
    coded = PEOPLE.assign(bmi=PEOPLE.bmi.mask(PEOPLE.index < 5, -99).mask(PEOPLE.index == 9, -98))
    coded.to_csv("people.csv", index=False)
    for codes in ("-99,-98", "-99 -98", "-9.9e1,-98,refused"):
        assert "6 in 'bmi'" in shell(f"{FIT} --na-values {codes} --dry-run").err


def test_a_header_of_two_lines(shell):
    header, rest = PEOPLE.to_csv(index=False).split("\n", 1)
    Path("people.csv").write_text(f"{header}\nAge,Weight,Height,Mass index,Sex\n{rest}")
    assert "--header 1-2" in error_of(shell(FIT))
    assert "2,500 rows" in shell(f"{FIT} --header '1-2' --dry-run").out


def test_people_in_columns_stop_the_command(shell):
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 30)))
    genes.rename(index="GENE{}".format, columns="PATIENT-{}".format).to_csv("people.csv")
    assert "--transpose to read" in error_of(shell(FIT)) and not Path("result").exists()
    assert "12 rows and 30 columns" in shell(f"{FIT} --names-are-public --dry-run").out
    assert shell(f"{FIT} --transpose --without-scores").code == 0
    assert dp.load("result/release.json").n == 30
    assert "PATIENT" not in Path("result/release.json").read_text()


LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp://",
    "dashboard_address": "127.0.0.1:0",
    "processes": False,
}
GROUPED = "--seed 3 --standardize --groups sex --labels female male"


def assert_same_release(one, other):
    one, other = (dp.load(f"{name}/release.json") for name in (one, other))
    assert (one.n, one.names) == (other.n, other.names)
    np.testing.assert_allclose(one.directions, other.directions, atol=1e-6)
    np.testing.assert_allclose(one.histograms[1, 2].mass, other.histograms[1, 2].mass, atol=1e-6)


def test_a_streamed_folder_gives_the_release_of_one_file(shell, monkeypatch):
    assert shell(f"{FIT} {GROUPED}").code == 0
    Path("parts").mkdir()
    PEOPLE[:1000].to_csv("parts/1.csv.gz", index=False)
    PEOPLE[1000:].to_parquet("parts/2.parquet")
    monkeypatch.setattr(opening, "MEMORY_BYTES", 0)
    monkeypatch.setattr(large, "MAX_ALL_PAIRS_N", 0)
    assert shell(f"{FIT.replace('people.csv', 'parts')}2 {GROUPED}").code == 0
    assert_same_release("result", "result2")


def test_a_cluster_gives_the_same_release_and_keeps_nothing(shell, monkeypatch):
    assert shell(f"{FIT} {GROUPED}").code == 0
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        line = f"{GROUPED} --scheduler {cluster.scheduler_address}"
        assert shell(f"{FIT}2 {line}").code == 0
        workers = list(cluster.workers.values())
        assert sum(worker.state.executed_count for worker in workers) > 10
        deadline = time.monotonic() + 20
        while any(worker.data for worker in workers):
            assert time.monotonic() < deadline
            time.sleep(0.02)
    assert_same_release("result", "result2")


def test_a_cluster_without_workers_costs_nothing(shell, monkeypatch):
    monkeypatch.setattr(partitions, "_PATIENCE", 1)
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        done = shell(f"{FIT} --budget budget.json --scheduler {cluster.scheduler_address}")
    assert "has no workers" in error_of(done) and list(contents()) == ["people.csv"]


def test_a_scheduler_that_does_not_answer(shell, monkeypatch):
    monkeypatch.setattr("distributed.Client", raising(OSError("Timed out")))
    assert "No Dask scheduler answers" in error_of(shell(f"{FIT} --scheduler mocked"))
    assert "--scheduler needs" in error_of(shell(f"{FIT} --scheduler ''"))


def test_a_codebook_from_its_template_to_the_release(shell):
    assert "codebook.csv" in shell("codebook people.csv").out
    assert "--force" in error_of(shell("codebook people.csv"))
    assert "table itself" in error_of(shell("codebook people.csv --out people.csv --force"))
    for name, line in (("plain", ""), ("unedited", "--codebook codebook.csv")):
        assert shell(f"{FIT} --seed 1 --standardize --out {name} {line}").code == 0
    assert contents("plain") == contents("unedited")

    book = Path("codebook.csv")
    edited = (
        book.read_text()
        .replace("bmi,,,", "bmi,BMI,10,70")
        .replace("sex,,,,,,", "sex,,,,,,female|male")
    )
    book.write_text(edited)
    assert shell(f"{FIT} --seed 1 --standardize --codebook codebook.csv").code == 0
    declared = {"bmi": {"label": "BMI", "range": (10, 70)}, "sex": {"levels": ["female", "male"]}}
    options = {"standardize": True, "missing": "pairwise", "codebook": declared, "rng": 1}
    dp.dp_pca(PEOPLE, epsilon=2, delta=1e-5, **options).save("expected.json")
    assert Path("result/release.json").read_text() == Path("expected.json").read_text()

    for old, new, message in [
        ("bmi,", "bim,", "Row 5 of codebook.csv"),
        ("female|male", "f|m", "No cell"),
    ]:
        book.write_text(edited.replace(old, new))
        assert message in error_of(shell(f"{FIT} --codebook codebook.csv --dry-run --force"))


def write_visits():
    """The first 1,203 people, with one to four rows each and a weight: 3,006 rows."""
    rows = np.repeat(np.arange(1203), np.arange(1203) % 4 + 1)
    visits = PEOPLE.iloc[rows].assign(record_id=rows + 5000, w=1 + rows % 3)
    visits.to_csv("people.csv", index=False)
    Path("book.csv").write_text("column,levels\nsex,female|male\n")
    return (
        "--person record_id --weights w --weight-cap 3 --codebook book.csv --standardize --seed 2"
    )


def test_people_with_several_rows(shell):
    line = write_visits()
    assert "--person record_id" in error_of(shell(FIT)) and not Path("result").exists()
    assert shell(f"{FIT} --skip record_id --one-row-each --dry-run").code == 0
    planned = shell(f"{FIT} {line} --dry-run").out
    assert "1,203 people" in planned and "for each person" in planned
    done = shell(f"{FIT} {line} --budget budget.json", draw=True)
    release = dp.load("result/release.json")
    assert (release.n, release.unit) == (1203, "person") and "w" not in release.names
    for text in (
        done.out,
        *(Path("result", name).read_text() for name in ("release.json", "report.html")),
    ):
        assert not re.search(r"(?<![\w.+/])3,?006(?![\w.+/])", text)


def test_a_study_gives_one_release_wherever_it_is_held(shell, monkeypatch):
    line = write_visits()
    assert shell(f"{FIT} {line}").code == 0
    monkeypatch.setattr(opening, "MEMORY_BYTES", 0)
    monkeypatch.setattr(large, "MAX_ALL_PAIRS_N", 0)
    assert shell(f"{FIT}2 {line}").code == 0
    assert_same_release("result", "result2")
    with LocalCluster(n_workers=1, threads_per_worker=2, **LOOPBACK) as cluster:
        assert shell(f"{FIT}3 {line} --scheduler {cluster.scheduler_address}").code == 0
    assert_same_release("result", "result3")


def test_workers_read_the_parts_of_a_folder(shell, monkeypatch):
    assert shell(f"{FIT} {GROUPED}").code == 0
    Path("parts").mkdir()
    PEOPLE[:1000].to_csv("parts/1.csv.gz", index=False)
    PEOPLE[1000:].to_parquet("parts/2.parquet")
    readers, pieces = [], Scan.pieces

    def noted(scan, files):
        readers.append(threading.current_thread() is threading.main_thread())
        return pieces(scan, files)

    monkeypatch.setattr(Scan, "pieces", noted)
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        fit, rest = FIT.replace("people.csv", "parts"), f"--scheduler {cluster.scheduler_address}"
        assert shell(f"{fit}2 {GROUPED} {rest}").code == 0
        assert readers == [False, False]
        elsewhere = SimpleNamespace(run=lambda *_: {"a worker with another disk": [None]})
        assert not large.seen_by_workers({"2.parquet": Path("parts/2.parquet")}, elsewhere)
        PEOPLE[:1].assign(bmi="high").to_csv("parts/3.csv", index=False, header=True)
        assert "'bmi', 3.csv, line 2: 'high'" in error_of(shell(f"{fit}3 {GROUPED} {rest}"))
    assert_same_release("result", "result2")
