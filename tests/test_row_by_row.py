"""Replace one record of a file: it is refused, or n, the names and the other rows are unchanged."""

import csv
import io
import os

import numpy as np
import pandas as pd
import pytest
from opened import read_records
from workbooks import workbook

from dppca_lit import explore, read_table
from dppca_lit.io import large, opening, text

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BIG = ["10000000000000001", "10000000000000003"]
LABELS = ["None", "Severe", "1", "1.0", "007", "true", "é", *BIG]


def as_frame(content, **options):
    """What Python gets: the names, and each row's cells."""
    table = read_table(io.BytesIO(content), **options).astype(object)
    return list(table), table.where(table.notna(), None).to_numpy().tolist()


def as_records(content, **options):
    """What the command fits: the variables, and each row's numbers and group."""
    records = read_records(io.BytesIO(content), groups="group", labels=LABELS, **options)
    rows = np.column_stack([records.table.take(np.arange(records.table.n)), records.codes])
    return records.names, np.where(np.isnan(rows), None, rows).tolist()


def as_streamed(content, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(opening, "MEMORY_BYTES", 0)
        patch.setattr(large, "MAX_ALL_PAIRS_N", 0)
        return as_records(content, stream=True, **options)


def by_pandas(content, sep=",", **options):
    """The broken twin: a reader that judges each column's type from all its cells."""
    table = pd.read_csv(io.BytesIO(content), sep=sep, **options).astype(object)
    return list(table), table.where(table.notna(), None).to_numpy().tolist()


def others(read, content, place, **options):
    """All that is read but the record at `place`, or None if the file is refused."""
    try:
        names, rows = read(content, **options)
    except ValueError as error:
        assert "cannot be opened" not in str(error)  # That would be a crash, not a refusal.
        return None
    return names, len(rows), rows[:place] + rows[place + 1 :]


def file_of(header, records):
    return "\n".join([header, *records, ""]).encode(errors="surrogateescape")


def changed(records, place, record):
    return [*records[:place], record, *records[place + 1 :]]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """Rows past the first 200 reach the compiled parser in several chunks."""
    monkeypatch.setattr(text, "CHUNK", 1500)


ROWS = range(400)
NOTES = changed([f"{j},a,fine" for j in ROWS], 300, '300,a,he is 6"')
CODED = [f"{9999 if j % 3 else j};a;{'1,5' if j == 0 else 2}" for j in ROWS]
KNOWN = {
    "a word among None": ("x,group", [f"{j},None" for j in ROWS], "10,Severe", {}),
    "a blank among long labels": ("x,group", [f"{j},{BIG[j % 2]}" for j in ROWS], "10,", {}),
    "a word in an empty column": ("x,group,y", [f"{j},a," for j in ROWS], "10,a,ill", {}),
    "a quote that swallows rows": ("x,group,note", NOTES, '10,a,"tall', {}),
    "a vote that respells a code": ("x;group;y", CODED, "10;a;2,5", {"na_values": ["9.999"]}),
}


@pytest.mark.parametrize("read", [as_frame, as_records, as_streamed])
@pytest.mark.parametrize("case", KNOWN)
def test_known_ways_to_change_the_others(case, read):
    header, records, record, options = KNOWN[case]
    before = others(read, file_of(header, records), 10, **options)
    after = others(read, file_of(header, changed(records, 10, record)), 10, **options)
    assert before is not None and before[1] == 400
    assert after == (None if "quote" in case else before)


PLAIN = [f"{j % 7},{j % 5},ok" for j in ROWS]
LATE_WORDS = [f"{j % 7},{j if j < 60 else f'w{j}'},ok" for j in ROWS]
MIDDLE_WORDS = [f"{j % 7},{f'w{j}' if 100 < j <= 310 else j},ok" for j in ROWS]
# The header, the records, a record and its place, and the options.
LAYOUTS = {
    "an index without a name": (",a,b,", [f"{j},1,2," for j in ROWS], "Lee,no,never,", 0, {}),
    "a column called Na": ("id,Na,K,Cl,", ["p,1,2,3,"] * 400, "Lee,lost,lost,lost,ill", 0, {}),
    "one numeric column": ("age,sex,", ["31,f,"] * 400, "unsure,m,ill", 0, {}),
    "units": ("a,b,c", PLAIN, "kg,cm,", 0, {}),
    "dashes": ("a,b,c", PLAIN, "-,-,-", 0, {}),
    "words under comments": ("#x,y,z\n#u,v,w\na,b,c", PLAIN, "no,no,Lee", 0, {}),
    "an odd width under a comment": ("#a,b,", PLAIN, "Lee,no,x,", 0, {}),
    "a note": ("c,a,b", ["ok,1,2"] * 400, "Source: me,,", 399, {}),
    "a total": ("c,a,b", ["ok,1,2"] * 400, "Total,399,798", 399, {}),
    "late numbers": ("id,a,b,", [*["p,NA,NA,"] * 30, *["p,1,2,"] * 370], "p,no,ill,Lee", 4, {}),
    "no numbers": ("sex,smoke,", ["f,yes,"] * 400, "m,no,Lee", 198, {}),
    "commas without a header": ("", ["5,5;5,25"] * 400, "1,5,2", 0, {"header": False}),
    "a short row without a header": ("", ["1,2,3"] * 400, "5,6", 5, {"header": False}),
    "a quote into a note": ("a,b,c", [*PLAIN[1:], '1,2,is 6"'], '"* see,2,ok', 100, {}),
    "a quote into the foot": ("a,b,c", [*PLAIN, 'To 1"'], '1,2,"tall', 100, {"footer": 1}),
    "a last quote into the foot": ("a,b,c", [*PLAIN, 'To 1"'], '1,2,"tall', 399, {"footer": 1}),
    "a quote over late words": ("a,b,c", changed(LATE_WORDS, 310, '1,w,6"'), '1,2,"x', 100, {}),
    "a quote over all words": ("a,b,c", changed(MIDDLE_WORDS, 310, '1,w,6"'), '1,2,"x', 100, {}),
    "a huge cell near the end": ("a,b,c", PLAIN, "1,2," + "x" * 140_000, 390, {}),
}


@pytest.mark.parametrize("case", LAYOUTS)
def test_a_record_that_looks_like_layout_is_refused(case):
    header, records, record, place, options = LAYOUTS[case]
    assert others(as_frame, file_of(header, records), place, **options)[1] == 400
    with pytest.raises(ValueError, match=r"[Ll]ine \d"):
        as_frame(file_of(header, changed(records, place, record)), **options)


def test_a_record_of_words_under_a_gap_in_the_header_stays_a_record():
    records = changed(["p,1,2,3"] * 400, 0, "Lee" + ",refused" * 3)
    names, n, _ = others(as_frame, file_of("id,a,b,", records), 0, na_values=["refused"])
    assert (names, n) == (["id", "a", "b", "Unnamed: 3"], 400)


@pytest.mark.parametrize(
    ("top", "foot", "footer"),
    [
        ("", '"Note: weight, height, and age\nwere measured",,,,', 2),
        (",My survey,,,\n", "", None),
        ("Exported by,Lee\n", "", None),
    ],
)
def test_ordinary_titles_and_notes(top, foot, footer):
    records = [f"{j},{j % 7 if top.startswith(',') else 'x'},f,yes,low" for j in ROWS]
    content = file_of(f"{top}id,b,c,d,e", [*records, foot])
    assert others(as_frame, content, 0, footer=footer)[:2] == (["id", *"bcde"], 400)


@pytest.mark.parametrize("read", [as_frame, as_streamed])
@pytest.mark.parametrize("place", [5, 350])
def test_a_stray_byte_does_not_respell_the_others(read, place):
    records = [f"{j},{'é' if j == 200 else 1}" for j in ROWS]
    assert others(read, file_of("x,group", records), place, text=["group"])[1] == 400
    with pytest.raises(ValueError, match="encoding="):
        read(file_of("x,group", changed(records, place, "3,\udce9")), text=["group"])


def test_a_record_cannot_make_the_file_utf16():
    records = changed(["NA;25;25"] * 12, 0, "\0;25;\udce9")
    after = others(as_frame, file_of("#u;u;u\n#u;u;u\n;n1;n2", records), 0)
    assert after is None or after[:2] == (["Unnamed: 0", "n1", "n2"], 12)


def test_a_quote_that_starts_a_cell_cannot_close_anothers():
    records = changed(["ok,1,fine"] * 20, 11, '"\nLee",1,fine')
    with pytest.raises(ValueError, match="Line 13 opens a quote"):
        as_frame(file_of("a,b,c", records))


def test_a_quote_cannot_swallow_records_of_words():
    records = [*["1,2"] * 40, *["w,x"] * 60, 'w,6"']
    assert others(as_frame, file_of("a,b", records), 40, header=1)[1] == 101
    with pytest.raises(ValueError, match="Line 43 lies within a quote"):
        as_frame(file_of("a,b", changed(records, 40, '1,"x')), header=1)


def test_a_blank_does_not_erase_the_least_integer():
    records = [f"{j},{-(2**63) if j % 10 else j}" for j in ROWS]
    before = others(as_frame, file_of("a,b", records), 301)
    assert others(as_frame, file_of("a,b", changed(records, 301, "3,")), 301) == before


@pytest.mark.parametrize("case", ["a blank among long labels", "a quote that swallows rows"])
def test_the_comparison_catches_pandas(case):
    header, records, record, _ = KNOWN[case]
    before = others(by_pandas, file_of(header, records), 10)
    assert others(by_pandas, file_of(header, changed(records, 10, record)), 10) not in (
        None,
        before,
    )


def test_the_app_offers_the_same_variables(tmp_path):
    header, records, record, _ = KNOWN["a word in an empty column"]
    for folder, lines in (("a", records), ("b", changed(records, 10, record))):
        page = explore.app(tmp_path / folder)
        page.upload.receive({"at": 0}, [content := file_of(header, lines)])
        page.upload.receive({"name": "a.csv", "size": len(content)}, [])
        page.workspace.chooser.create.click()
        assert page.workspace.form.fields["columns"].options == ("x",)


# Each column of a file draws its cells from one of these lists.
COLUMNS = [
    ["1", "25", "-3", "9999"],
    ["1.5", "0.25", "7", ""],
    ["1.250", "2.375", "3"],
    ["4", "-99", "-99.0", "."],
    ["5 kg", "6 kg", "NA"],
    ["true", "false"],
    ["None"],
    ["-99.0"],
    [""],
    [""] * 150 + ["8"],
    ["fine", "tea; milk", "é", "None", "3"],
    ["ok"] * 30 + ['he is 6"', '"two\nlines"', '"a, b"'],
    BIG,
]
HOSTILE = [
    *[
        "",
        " ",
        "NA",
        "None",
        "nan",
        ".",
        "Severe",
        "true",
        "é",
        "\udce9",
        "\0",
        "\ufeff1",
        "\ue0005",
    ],
    *["7", "1.0", "-0", "1.5", "1,5", '"1,5"', "1.234", "1.234.567", "9,999", "1e400", "9" * 30],
    *[
        BIG[0],
        "-99",
        "5 lb",
        "<5",
        "$ -",
        '"tall',
        'tall"',
        '"',
        '"a"b',
        "1;2",
        "1\t2",
        "# x",
        "Max",
    ],
]


def neighbours(seed):
    """A header, records, the options to read them with, and hostile records with their places."""
    rng = np.random.default_rng(seed)

    def pick(values):
        return values[rng.integers(len(values))]

    sep, n = pick(",;\t"), pick([12, 330, 330])
    kinds = [COLUMNS[0], pick(COLUMNS), pick(COLUMNS), pick([LABELS, ["None"], BIG, ["1", "1.0"]])]
    names, order = ["a", "b", "c", "group"], rng.permutation(4)
    grid = [[pick(kinds[j]) for j in order] for _ in range(n)]
    if sep == ";" and rng.random() < 0.5:
        grid = [[cell.replace(".", ",") if len(cell) > 1 else cell for cell in row] for row in grid]
    hostile = []
    for place in [0, n - 1, *rng.integers(n, size=3)]:
        cells = [pick(HOSTILE) if rng.random() < 0.4 else cell for cell in grid[place]]
        hostile.append((int(place), cells + [pick(HOSTILE)] * (rng.random() < 0.1)))
    options = pick([{}, {}, {"na_values": [-99]}, {"na_values": ["9.999", "Severe"]}])
    return sep, [names[j] for j in order], grid, options, hostile


def is_record(cells):
    """A line with no filled cell is an empty row."""
    return any(cell.strip(' \0"') for cell in cells)


SEEDS = int(os.environ.get("DPPCA_FILE_SEEDS", 24))


@pytest.mark.parametrize("read", [as_frame, as_records, as_streamed])
def test_a_hostile_record_in_a_text_file(read):
    compared = 0
    for seed in range(SEEDS):
        sep, names, grid, options, hostile = neighbours([seed, len(read.__name__)])
        header, records = sep.join(names), [sep.join(cells) for cells in grid]
        try:
            found, rows = read(file_of(header, records), **options)
        except ValueError:
            continue
        assert len(rows) == len(grid), seed
        for place, cells in filter(lambda pair: is_record(pair[1]), hostile):
            content = file_of(header, changed(records, place, sep.join(cells)))
            if (after := others(read, content, place, **options)) is not None:
                assert after == (found, len(rows), rows[:place] + rows[place + 1 :]), (seed, cells)
                compared += 1
    assert compared >= SEEDS / 2


def as_workbook(names, grid):
    def stored(row):
        return [int(cell) if cell.isdecimal() else cell or None for cell in row]

    return workbook(Sheet=map(stored, [names, *grid]))


def as_parquet(names, grid):
    return pd.DataFrame([row[:4] for row in grid], columns=names).to_parquet(row_group_size=5)


@pytest.mark.parametrize("save", [as_workbook, as_parquet])
def test_a_hostile_record_in_other_formats(save):
    compared = 0
    for seed in range(SEEDS // 2):
        _, names, grid, options, hostile = neighbours(seed)
        for place, cells in hostile[:3]:
            if not is_record(cells) or {"\0", "\udce9"} & {*cells}:
                continue
            place, short = place % 12, grid[:12]
            before = others(as_records, save(names, short), place, **options)
            after = others(as_records, save(names, changed(short, place, cells)), place, **options)
            assert None in (before, after) or before == after, (seed, cells)
            compared += None not in (before, after)
    assert compared >= 3


@pytest.mark.parametrize("cell", [5, "n/a"])
def test_a_stored_number_is_not_matched_by_its_text(cell):
    content = workbook(one=[["a", "b"], [1, cell], *([j, 9.999] for j in range(30))])
    _, _, rows = others(as_frame, content, 0, decimal=",", na_values=["9.999"])
    assert [b for _, b in rows] == [9.999] * 30


def test_one_record_does_not_choose_the_sheet():
    def saved(numbers):
        sparse = [["p", j if j < numbers else None] for j in range(30)]
        return workbook(one=[["who", "u"], *[["q", "x"]] * 50], two=[["who", "a"], *sparse])

    assert as_frame(saved(3))[0] == ["who", "a"]
    for numbers in range(3):
        with pytest.raises(ValueError, match="sheet="):
            as_frame(saved(numbers))


def test_a_record_under_a_commented_header_of_a_workbook():
    top, records = [["# exported"], ["#a", "b", "c"]], [[1, 2, 3]] * 40
    assert others(as_frame, workbook(one=top + records), 0)[:2] == (["#a", "b", "c"], 40)
    assert (
        others(as_frame, workbook(one=top + changed(records, 0, ["Ann", "Lee", "ill"])), 0) is None
    )


@pytest.mark.parametrize("filled", [1, 5])
def test_a_truth_value_can_be_declared_missing(filled):
    flags = pd.array([False] * filled + [None] * 9 + [True] * 2 * (filled > 1), dtype="boolean")
    content = pd.DataFrame({"a": range(len(flags)), "b": flags}).to_parquet()
    assert as_frame(content, na_values=["False"])[1][0] == [0, None]


def test_the_short_cut_reads_what_the_text_gives(monkeypatch):
    blocks, short_cut = [], text._short_cut
    for seed in range(SEEDS):
        sep, names, grid, options, hostile = neighbours(seed)
        grid = changed(grid, hostile[-1][0], hostile[-1][1][:4])
        quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL][seed % 2]
        csv.writer(file := io.StringIO(), delimiter=sep, quoting=quoting).writerows([names, *grid])
        content = file.getvalue().encode(errors="replace")
        monkeypatch.setattr(text, "_short_cut", lambda *_: None)
        careful = others(as_frame, content, len(grid), **options)
        monkeypatch.setattr(
            text, "_short_cut", lambda *x: blocks.append(short_cut(*x)) or blocks[-1]
        )
        assert others(as_frame, content, len(grid), **options) == careful
    assert any(blocks)
