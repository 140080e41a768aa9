"""Codebooks as people save them, and files with several rows for each person."""

import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from opened import read_records

from dppca_lit.data.checks import doubts
from dppca_lit.data.codebook import check_codebook
from dppca_lit.data.validate import validate
from dppca_lit.io import large, opening, text
from dppca_lit.io.codebook import read_codebook, template
from dppca_lit.io.opening import open_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BOOK = {
    "größe": {"range": (1.2, 2.25), "label": "Height, in m", "missing": [-99, -98, -97]},
    "total": {"transform": "asinh"},
    "sleep": {"levels": {1: "never", 2: "often"}, "ordered": True},
    "max": {"levels": ["<=50K", ">50K"]},
}
SHEET = pd.DataFrame(
    [
        ["größe", "Height, in m", 1.2, 2.25, None, "-99|-98|-97", None, None],
        ["unused", *[None] * 7],
        ["total", None, None, None, "asinh", None, None, None],
        ["sleep", *[None] * 5, "1=never|2=often", "yes"],
        ["max", *[None] * 5, "<=50K|>50K", "no"],
    ],
    columns=["column", "label", "low", "high", "transform", "missing", "levels", "ordered"],
)
CSV = SHEET.to_csv(index=False)


def workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO(), engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


FORMS = {
    "plain": CSV,
    "German": SHEET.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "tabs": SHEET.to_csv(index=False, sep="\t").encode("utf-16"),
    "typed by hand": "Our study\n\n" + "\n".join(line.rstrip(",") for line in CSV.splitlines()),
    "other words": CSV.replace("column,label,low,high", "Variable_Name, Label,Min,Max")
    .replace("-99|-98|-97", "-99 to -97")
    .replace("1=never|2=often,yes", '"1, never | 2, often",TRUE'),
    "commas": CSV.replace("-99|-98|-97", '"\'-99,-98, -97"').replace("<=50K|>50K", '"<=50K, >50K"'),
    "one range": CSV.replace("low,high", "range,notes").replace("1.2,2.25", "1.2-2.25,by tape"),
    "workbook": workbook(data=pd.DataFrame(np.eye(30)), codebook=SHEET),
    "from R": SHEET.to_csv(na_rep="NA"),
    "Parquet": SHEET.to_parquet(),
}


def read(content):
    return read_codebook(io.BytesIO(content.encode() if isinstance(content, str) else content))


@pytest.mark.parametrize("form", FORMS)
def test_the_same_codebook(form):
    assert read(FORMS[form]) == check_codebook(BOOK)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.2,2.25", "2.25,1.2", "Row 2 .*'größe'.* lower end first"),
        ("1.2,2.25", "1.2,", "Row 2 .* Give both"),
        ("1.2,2.25", "1.2,tall", "Row 2 .* high must be a number"),
        ("1.2,2.25", '1.2,"2,250"', r"Row 2 .* Write 2\.2500 or 2250"),
        ("-99|-98|-97", '"98,99"', "Row 2 .* between codes"),
        ("asinh", "asihn", "Row 4 .* Did you mean 'asinh'"),
        ("2=often", "1=often", "Row 5 .* '1' is repeated"),
        ("2=often", "2=Never", "Row 5 .* 'Never' is repeated"),
        ("2=often", "often", "Row 5 .* some do not"),
        ("often,yes", "often,maybe", "Row 5 .* yes or no"),
        ("max,", "total,", "Row 6 .* has a row already"),
        ("max,", ",", "Row 6 .* names no column"),
        ('"Height, in m"', "Height, in, m, or, cm", "Row 2 .* more cells"),
        ("transform", "transfrom", "Did you mean 'transform'"),
        ("column", "age", "no header"),
    ],
)
def test_an_error_names_the_row_and_the_fix(old, new, message):
    with pytest.raises(ValueError, match=message):
        read(CSV.replace(old, new))


def test_an_unread_heading_is_mentioned():
    with pytest.warns(UserWarning, match="'question' went unread"):
        assert list(read("name,question,low,high\nage,How old?,18,90\n")) == ["age"]


def test_a_template_holds_what_the_file_declares_and_no_record(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"sleep": [1.0, 2, 9], "pay": [12345.0, -99, 3], "town": ["Ely"] * 3}),
        path := tmp_path / "survey.sav",
        column_labels={"sleep": "=I sleep well"},
        variable_value_labels={"sleep": {1: "never", 2: "often", 9: "refused"}},
        missing_ranges={"sleep": [9], "pay": [{"lo": -99, "hi": -97}]},
    )
    content = template(path)
    assert content.decode().splitlines()[1:] == [
        "sleep,'=I sleep well,,,,9,,,1=never|2=often",
        "pay,,,,,'-99 to -97,,,",
        "town,,,,,,,,",
    ]
    declared = {
        "sleep": {"label": "=I sleep well", "missing": 9},
        "pay": {"missing": [-99, -98, -97]},
    }
    assert read(content) == check_codebook(declared)


def visits(people=60, order="person"):
    rng = np.random.default_rng(0)
    who = np.repeat(rng.permutation(people) + 100, 3)
    frame = pd.DataFrame(
        {
            "record_id": who,
            "Body Mass Index": rng.integers(18, 40, len(who)),
            "Number of children": rng.integers(0, 4, len(who)),
            "site_id": who % 4,
            "sleep": rng.choice(["1", "2", "secret"], len(who)),
            "w": rng.uniform(1, 2, len(who)).round(2),
        }
    )
    return frame if order == "person" else pd.concat([frame[wave::3] for wave in range(3)])


def opened(frame, **options):
    return open_table(io.StringIO(frame.to_csv(index=False)), **options)


@pytest.fixture(params=[False, True], ids=["in memory", "streamed"])
def stream(request, monkeypatch):
    monkeypatch.setattr(opening, "MEMORY_BYTES", 0)
    monkeypatch.setattr(large, "MAX_ALL_PAIRS_N", 0)
    monkeypatch.setattr(text, "CHUNK", 2**12)
    return request.param


@pytest.mark.parametrize("spelling", ["{}", "P{}", "1000000000000000{}"])
def test_an_identifier_that_repeats_is_seen_even_if_it_is_left_out(spelling, stream):
    frame = visits(800, order="wave").drop(columns="sleep")
    frame["record_id"] = frame.record_id.map(spelling.format)

    def said(frame, **choice):
        file = opened(frame, stream=stream, glance=True, **choice)
        records = validate(file.table, columns=file.variables)
        return " ".join(doubts(records, one_row_each=False, names_are_public=False))

    for choice in ({}, {"skip": "record_id"}, {"columns": ["w", "Body Mass Index"]}):
        assert "person='record_id'" in said(frame, **choice)
    assert "repeats" not in said(frame[:800], id="record_id")
    stray = frame.assign(w=["heavy", *frame.w[1:]])  # A fault in what is left out does not count.
    assert opened(stray, stream=stream, glance=True, skip="w").variables


def test_levels_people_and_weights(stream):
    frame, book = (
        visits(200),
        {"SLEEP": {"levels": {1: "never", 2: "often"}}, "site_id": {"missing": 3}},
    )
    study = {"person": "record_id", "weights": "w", "codebook": book, "stream": stream}
    records = read_records(io.StringIO(frame.to_csv(index=False)), **study)
    assert records.names == (*frame.columns[1:4], "sleep=never", "sleep=often")
    rows = records.study.rows.take(np.arange(600))
    np.testing.assert_array_equal(rows[:, 2], frame.site_id.mask(frame.site_id == 3))
    np.testing.assert_array_equal(rows[:, 4], frame.sleep.map({"1": 0, "2": 1}))
    np.testing.assert_array_equal(records.study.weights, frame.w)
    assert records.table.n == 200
    few = read_records(io.StringIO(frame.to_csv(index=False)), columns=["sleep"], **study)
    assert few.names == ("sleep=never", "sleep=often")


@pytest.mark.parametrize("choice", [{"skip": "record_id"}, {"columns": ["Body Mass Index"]}])
def test_supplementary_columns_are_read_and_are_no_variables(choice, stream):
    frame, book = visits(200), {"sleep": {"levels": {1: "never", 2: "often"}}}
    study = {"supplementary": ["W", "sleep"], "codebook": book, "stream": stream}
    records = read_records(io.StringIO(frame.to_csv(index=False)), **study, **choice)
    assert "w" not in records.names and list(records.supplementary.columns) == ["w", "sleep"]
    np.testing.assert_array_equal(records.supplementary.table.take(np.arange(600))[:, 0], frame.w)


def test_a_misspelt_column_names_its_row():
    book = io.StringIO("column,levels\nslep,1|2\n")
    with pytest.raises(ValueError, match=r"Row 2 of the codebook .* Did you mean 'sleep'"):
        opened(visits(), codebook=book, columns=["w"])


def test_one_persons_rows_cannot_change_the_variables():
    frame = visits().astype({"w": object})
    hostile = pd.concat([frame[3:], pd.concat([frame[:1].assign(w="no")] * 500)])
    assert "w" in opened(frame, person="record_id", skip="sleep").variables
    assert "w" not in opened(hostile, skip=["record_id", "sleep"]).variables  # Counting rows fails.
    with pytest.raises(ValueError, match="'w' has a word for one person only"):
        opened(hostile, person="record_id", skip="sleep")


def test_one_persons_rows_cannot_settle_the_decimal_mark():
    def last_value(first_cell, **options):
        content = "who;x\n" + f"A;{first_cell}\n" * 3 + "B;1.250\nC;2.500\n"
        return open_table(io.StringIO(content), **options).table.x.iloc[-1]

    assert (last_value("1.5"), last_value("1,5")) == (2.5, 2500)
    for cell in ("1.5", "1,5"):
        with pytest.raises(ValueError, match="Use decimal="):
            last_value(cell, person="who")
    assert last_value("1,5", person="who", decimal=",") == 2500
