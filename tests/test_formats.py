"""The formats, layouts and sizes that studies export. Each test writes its own files."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import sqlite3
import sys
import tarfile
import tempfile
import threading
import tracemalloc
import zipfile
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import rdata
from opened import read_records

from dppca_lit import dp_pca, read_table
from dppca_lit.io import large, opening, text
from dppca_lit.io.codebook import template
from dppca_lit.io.opening import open_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def people(n, seed=0):
    rng = np.random.default_rng(seed)
    weight = rng.normal(75, 12, n).round(1)
    weight[2::7] = np.nan
    sex = rng.choice(["female", "male"], n)
    return pd.DataFrame({"age": rng.integers(18, 90, n), "weight": weight, "sex": sex})


TABLE = people(24)
CSV = TABLE.to_csv(index=False)
HEADER, *LINES = CSV.splitlines()


def read(content, **options):
    return read_table(
        io.BytesIO(content.encode() if isinstance(content, str) else content), **options
    )


def assert_same(found, expected=TABLE):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    return file.getvalue()


def ods(rows, last=""):
    def cell(value):
        if isinstance(value, str):
            inner = f"<text:p>{value}</text:p>"
            return f'<table:table-cell office:value-type="string">{inner}</table:table-cell>'
        if value != value:
            return "<table:table-cell/>"
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
        f'<table:table table:name="a">{body}{last}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(
        {"mimetype": kind, "content.xml": content, "META-INF/manifest.xml": "<manifest/>"}
    )


HALVES = {"part-2.csv": TABLE[:9].to_csv(index=False), "part-10.csv": TABLE[9:].to_csv(index=False)}
PLAIN = TABLE.astype({"sex": object})
WRITERS = {
    "zip": lambda path: path.write_bytes(zipped({"a/people.csv": CSV, "__MACOSX/a/._x.csv": "x"})),
    "zip of parts": lambda path: path.write_bytes(zipped(HALVES)),
    "zip of Parquet": lambda path: path.write_bytes(zipped({"x": TABLE.to_parquet()})),
    "tar": lambda path: path.write_bytes(tarred({"people.csv": CSV}, "w")),
    "tar.gz": lambda path: path.write_bytes(tarred(HALVES)),
    "bzip2": lambda path: path.write_bytes(bz2.compress(CSV.encode())),
    "xz of UTF-16": lambda path: path.write_bytes(lzma.compress(CSV.encode("utf-16"))),
    "ods": lambda path: path.write_bytes(ods([list(TABLE), *TABLE.to_numpy().tolist()])),
    "Feather": TABLE.to_feather,
    "Stata 114": lambda path: TABLE.to_stata(path, write_index=False),
    "Stata 118": lambda path: TABLE.to_stata(path, write_index=False, version=118),
    "SPSS": lambda path: pyreadstat.write_sav(TABLE, path),
    "compressed SPSS": lambda path: pyreadstat.write_sav(TABLE, path, compress=True),
    "SPSS portable": lambda path: pyreadstat.write_por(TABLE, path),
    "SAS transport": lambda path: pyreadstat.write_xport(TABLE, path),
    "RDS": lambda path: rdata.write_rds(path, PLAIN),
    "RData": lambda path: rdata.write_rda(path, {"note": "x", "people": PLAIN}, compression="xz"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_format_is_told_from_its_content(form, tmp_path):
    WRITERS[form](path := tmp_path / "data")
    found = read_table(path).rename(columns=str.lower)
    pd.testing.assert_frame_equal(found, TABLE, check_dtype=False, rtol=1e-14)
    assert list(pd.read_csv(io.BytesIO(template(path))).column.str.lower()) == list(TABLE)
    assert_same(
        read_table(path, columns=["age"], text=["sex"]).rename(columns=str.lower),
        TABLE[["age", "sex"]],
    )


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_that_is_cut_short_is_refused(form, tmp_path):
    WRITERS[form](path := tmp_path / "data")
    content = path.read_bytes()
    with pytest.raises(ValueError, match=r"damaged|cannot be opened"):
        read(content[: 600 if form == "tar" else len(content) * 3 // 4])


def test_a_password_is_named():
    content = bytearray(zipped({"people.csv": CSV}))
    content[content.rindex(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(ValueError, match=r"is encrypted.* without a password"):
        read(bytes(content))


@pytest.mark.parametrize("error", [OSError(5, "disk"), MemoryError(), KeyboardInterrupt()])
def test_the_file_is_not_blamed_for_the_system(error):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            raise error

    with pytest.raises(type(error)):
        read_table(Failing())


def test_spss_labels_and_missing_codes(tmp_path):
    frame = pd.DataFrame({"sleep": [1.0, 2, 9, 1], "pay": [10.0, -99, -97, 30]})
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "survey.sav",
        column_labels={"sleep": "I sleep well"},
        variable_value_labels={"sleep": {1: "never", 2: "often", 9: "refused"}},
        missing_ranges={"sleep": [9], "pay": [{"lo": -99, "hi": -97}]},
    )
    assert_same(read_table(path), frame.mask((frame == 9) | (frame < 0)))
    assert template(path).decode().splitlines()[1:] == [
        "sleep,I sleep well,,,,9,,,1=never|2=often",
        "pay,,,,,'-99 to -97,,,",
    ]


def test_declared_categories_and_dates_stay_what_they_are():
    frame = TABLE.assign(ward=pd.Categorical([1, 2] * 12), seen=pd.Timestamp("2020-01-31"))
    frame.to_feather(file := io.BytesIO())
    assert_same(read(file.getvalue()), frame)
    assert open_table(io.BytesIO(file.getvalue())).variables == ["age", "weight"]


def test_an_rdata_file_of_several_tables(tmp_path):
    rdata.write_rda(path := tmp_path / "all.RData", {"first": PLAIN, "second": np.eye(3)})
    with pytest.raises(ValueError, match=r"'first', 'second'\. Choose one with sheet="):
        read_table(path)
    assert (read_table(path, sheet="second").to_numpy() == np.eye(3)).all()


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        TABLE.to_sql("people", connection)
        return connection.serialize()


def array_file():
    np.save(file := io.BytesIO(), np.eye(3))
    return file.getvalue()


def parquet_of(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


OTHERS = {
    "sqlite": database(),
    "binary or packed": array_file(),
    "binary": pickle.dumps(TABLE),
    "JSON": TABLE.to_json(orient="records", indent=1),
    "HTML": TABLE.to_html(),
    "workbook file cannot be opened": zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
    "archive of archives": zipped({"a.zip": zipped({"a.csv": CSV})}),
    "zstd": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "binary file": bytes(range(1, 10)) * 9,
    "same name": parquet_of(pa.table([[1], [2]], names=["kg", "kg"])),
    "holds no file": zipped({}),
    "columns differ": zipped({"a.csv": CSV, "codes.csv": "name,low,high\nage,18,90\n"}),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_formats_are_named(name):
    with pytest.raises(ValueError, match=name) as raised:
        read(OTHERS[name])
    assert "encoding" not in str(raised.value)


@pytest.mark.parametrize(
    ("form", "module", "extra"),
    [
        ("ods", "python_calamine", "excel"),
        ("SPSS", "pyreadstat", "stats"),
        ("RDS", "rdata", "stats"),
    ],
)
def test_a_missing_extra_is_named(form, module, extra, tmp_path, monkeypatch):
    WRITERS[form](path := tmp_path / "data")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=rf"install 'dppca-lit\[{extra}\]'"):
        read_table(path)


def lines(*parts):
    return "\n".join([*parts, ""])


QUESTIONS = '"How old are you, in years?","Your weight\nin kg",Sex'
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{j}""}}"' for j in (1, 2, 3))
TABBED = CSV.replace(",", "\t")
LAYOUTS = {
    "Qualtrics": lines(HEADER, QUESTIONS, IMPORT_IDS, *LINES),
    "hash lines": "#Age\tWeight\tSex\n#NUMBER\tNUMBER\tSTRING\n#1\t1\t1\n" + TABBED,
    "one hash line": "#version 2.4\n" + TABBED,
    "R": TABLE.set_axis(map(str, range(1, 25))).to_csv(
        sep=" ", index_label=False, na_rep="NA", quoting=2
    ),
    "R, commas": TABLE.set_axis(map(str, range(24, 0, -1))).to_csv(index_label=False, quoting=2),
    "R, named rows": TABLE.rename(index="case {}".format).to_csv(sep="\t", index_label=False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    assert_same(read(LAYOUTS[layout]))


SUMMARY = TABLE.describe().to_csv(header=False).splitlines()
NUMBERED = TABLE[["age", "weight"]].rename(index="P{}".format).rename_axis("who")


@pytest.mark.parametrize(
    ("content", "advice", "options"),
    [
        (
            lines(HEADER, "Age at entry,Weight at entry,Sex", *LINES),
            "header='1-2'",
            {"header": "1-2"},
        ),
        (lines("Title", HEADER, QUESTIONS, "a,b,", *LINES), "header='2-5'", {"header": [2, 5]}),
        (lines(HEADER, *LINES, "Median,81.4,"), "footer=1", {"footer": 1}),
        (
            lines(HEADER, *LINES, "Mean,81,", "SD,18,", "", "Source: us,,"),
            "footer=3",
            {"footer": 3},
        ),
        (lines(HEADER, *LINES, "Min,40,", "Max,120,"), "footer=2", {"footer": 2}),
        (lines(HEADER, *LINES, "Std. Dev.,18,"), "footer=1", {"footer": 1}),
    ],
)
def test_the_advice_works_when_followed(content, advice, options):
    with pytest.raises(ValueError, match=advice):
        read(content)
    assert_same(read(content, **options))


def test_a_pasted_summary_is_not_eight_people():
    content = NUMBERED.to_csv() + lines(*SUMMARY)
    with pytest.raises(ValueError, match=r"Line 26 .* footer=8"):
        read(content)
    assert_same(read(content, footer=8), NUMBERED.reset_index())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines("age\tweight\tnote", *(f"{j}\t{60 - j}\t70\t" for j in range(1, 20))), "row names"),
        (lines("id,weight", *(f"{j},66,9" for j in range(1, 20))), "Line 2 has 3 cells"),
        (
            lines("age,crp", *["60,<5", "61,< LOD", "62,12.5"] * 8),
            "'crp', line 2.* detection limit",
        ),
        (lines("age,crp", *["60,7"] * 300, "62,>1000"), "'crp', line 302.* detection limit"),
    ],
)
def test_the_cause_is_named(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_accounting_formats():
    dollars = ['" $ 1,204.50 "', '" $ (8,750.24)"', '" $ -   "', "($77.00)"]
    assert read(lines("balance", *dollars)).balance.tolist() == [1204.5, -8750.24, 0, -77]
    euros = ["1;1.204,50 €", "2;(8.750,24) €", "3; -   € ", "4;-77,00 €"]
    assert read(lines("n;balance", *euros)).balance.tolist() == [1204.5, -8750.24, 0, -77]


def test_points_that_may_be_thousands():
    content = lines("age,income", "60,27.226", "68,998", "21,31.040")
    with pytest.raises(ValueError, match=r"'income' may use the point for thousands.* decimal=','"):
        read(content)
    assert read(content, decimal=",").income.tolist() == [27226, 998, 31040]
    assert read(content, decimal=".").income.tolist() == [27.226, 998, 31.04]


def test_free_text_may_span_lines(monkeypatch):
    monkeypatch.setattr(text, "CHUNK", 300)
    notes = ["fine", 'he said "no"\nand left', "tea, milk,\nand, then, more, jam\n\nend"]
    for place in (0, 3):
        frame = people(600)
        frame.insert(place, "note", notes * 200)
        assert_same(read(frame.to_csv(index=False)), frame)


@pytest.mark.parametrize("source", ["file", "open file", "pipe"])
def test_a_column_that_turns_out_to_be_text_is_as_written(source, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK", 300)
    frame = people(900).assign(code=[f"{j:05}" if j < 400 else f"K{j}" for j in range(900)])
    content, path = frame.to_csv(index=False), tmp_path / "rows.csv"
    if source == "pipe":
        if not hasattr(os, "mkfifo"):
            pytest.skip("This system has no named pipes.")
        os.mkfifo(path)
    (writer := threading.Thread(target=path.write_text, args=[content])).start()
    writer.join(0 if source == "pipe" else None)
    assert_same(read(content) if source == "open file" else read_table(path), frame)


def test_the_text_of_a_file_is_not_held_beside_its_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK", 2**14)
    (path := tmp_path / "rows.csv").write_text("a,b\n" + f"1.{'5' * 60},2.{'5' * 60}\n" * 40_000)
    read_table(path)
    tracemalloc.start()
    try:
        assert read_table(path).shape == (40_000, 2)
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_a_sheet_keeps_quotes_tabs_and_line_breaks():
    notes = ['6" tall', "a\tb", '"so\n31\t70\tmale', ' "quoted" ', "two\n\nlines", "{x}"] * 4
    frame = TABLE.assign(note=notes)
    frame.to_excel(file := io.BytesIO(), index=False)
    assert_same(read(file.getvalue()), frame.assign(note=frame.note.str.strip()))


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_late_long_number_is_exact(form, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK", 300)
    frame = people(600).assign(code=[*range(599), 2**53 + 1])
    write_parts(tmp_path, frame, form)
    assert read_table(tmp_path).code.tolist() == frame.code.tolist()


def test_an_open_text_file_is_not_decoded_again():
    assert list(read_table(io.StringIO("größe\n1\n2\n"), encoding="cp1251")) == ["größe"]


TURNED = TABLE.rename(index="Patient {}".format).T.rename_axis("measure")


def saved_workbook(frame):
    frame.to_excel(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        TURNED.to_csv().encode(),
        TURNED.to_csv(sep="\t", index_label=False).encode(),
        saved_workbook(TURNED),
    ],
    ids=["CSV", "R", "workbook"],
)
def test_people_in_columns(content):
    expected = TABLE.copy()
    expected.insert(0, "person", list(TURNED))
    assert_same(read(content, transpose=True), expected)
    assert open_table(io.BytesIO(content), transpose=True).variables == ["age", "weight"]


def test_a_fit_stops_for_people_in_columns():
    frame = read(TURNED[:2].to_csv()).iloc[[0, 1] * 5, 1:]
    with pytest.raises(ValueError, match=r"People seem to be in the columns.*transpose=True"):
        dp_pca(frame, epsilon=1, delta=1e-5, missing="pairwise")


def with_sheet(rows):
    """A workbook whose sheet holds this XML, whatever size it states."""
    openpyxl.Workbook().save(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["xl/worksheets/sheet1.xml"] = (
        f'<worksheet><dimension ref="A1"/><sheetData>{rows}</sheetData></worksheet>'
    )
    return zipped(files)


ONE = '<row r="1"><c r="A1"><v>1</v></c></row>'
FAR = (
    '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
    '<table:table-row><table:table-cell table:number-columns-repeated="16000"/>'
    '<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
)
HUGE = {
    "column 16,384": lambda: with_sheet(
        ONE + '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    ),
    "Cell limit": lambda: with_sheet(ONE + f'<row r="999999">{"<c><v>1</v></c>" * 9000}</row>'),
    "unpacks to": lambda: with_sheet(f"<row>{'<c><v>1</v></c>' * 1000}</row>" * 4600),
    "as CSV": lambda: ods([["a"], [1]], FAR),
    "100,001 columns": lambda: lines(
        ",".join(f"v{j}" for j in range(100_001)), "1," * 100_000 + "1"
    ),
    "A line has more than": lambda: gzip.compress(b"a,b\n" + b"1," * 2**24, 1),
}


@pytest.mark.parametrize("message", HUGE)
def test_limits(message):
    with pytest.raises(ValueError, match=message):
        read(HUGE[message]())


def test_choosing_fewer_columns_works():
    assert read(HUGE["100,001 columns"](), columns=["v7", "v100000"]).shape == (1, 2)


@pytest.fixture
def streaming(monkeypatch):
    """Small files are treated as large ones."""
    monkeypatch.setattr(opening, "MEMORY_BYTES", 0)
    monkeypatch.setattr(large, "MAX_ALL_PAIRS_N", 0)
    monkeypatch.setattr(text, "CHUNK", 2**14)


def write_parts(folder, frame, form):
    for part, start in enumerate(range(0, len(frame), 250)):
        rows = frame[start : start + 250].iloc[:, :: -1 if part else 1]
        getattr(rows, f"to_{form}")(folder / f"part-{part}.{form}", index=False)
    getattr(frame[:0], f"to_{form}")(folder / f"part-99.{form}", index=False)
    (folder / "_SUCCESS").touch()


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_folder_is_one_table(form, tmp_path, streaming):
    write_parts(tmp_path, frame := people(3000), form)
    assert_same(read_table(tmp_path), frame)
    records = read_records(tmp_path, stream=True, groups="sex", labels=["male", "female"])
    assert not records.table.in_memory and records.names == ("age", "weight")
    np.testing.assert_array_equal(records.table.take(np.arange(3000)), frame[["age", "weight"]])
    np.testing.assert_array_equal(records.codes, frame.sex == "female")


def test_an_error_in_a_folder_names_the_file(tmp_path):
    write_parts(tmp_path, people(600), "csv")
    (tmp_path / "README.md").write_text("About these files")
    (tmp_path / "part-3.csv").write_text("age,weight,sex\n31,70,male\n45,heavy,male\n")
    message = r"Column 'weight', part-3\.csv, line 3: 'heavy'"
    with pytest.warns(UserWarning, match="README"), pytest.raises(ValueError, match=message):
        read_table(tmp_path)


def test_a_part_that_holds_numbers_as_categories_is_refused(tmp_path):
    people(30).to_parquet(tmp_path / "1.parquet")
    people(10).astype({"age": str}).astype({"age": "category"}).to_parquet(tmp_path / "2.parquet")
    with pytest.raises(ValueError, match=r"'age', 2\.parquet, row 1: a category or date"):
        read_table(tmp_path)


def test_a_streamed_table_is_checked_like_any_other(streaming):
    frame = people(3000).assign(code=[f"P{j}" for j in (*range(2999), 5)])
    for options, message in [
        ({"id": "code"}, "row 6 .* and row 3000 .* same person"),
        ({"columns": ["age", "sex"]}, "'sex' holds text, as at line 2"),
        ({"weights": "code"}, "'code' holds text"),
        ({"missing": "error"}, "'weight', row 3 "),
    ]:
        with pytest.raises(ValueError, match=message):
            read_records(io.StringIO(frame.to_csv(index=False)), stream=True, **options)


def test_long_identifiers_that_were_left_out_stay_apart(streaming):
    content = people(600).assign(code=10**17 + np.arange(600)).to_csv(index=False)
    table = open_table(io.StringIO(content), columns=["age"], stream=True, glance=True).table
    assert len(set(table.column(table.names.index("code")))) == 600


def test_streaming_takes_constant_memory_and_leaves_no_file(streaming, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(text, "CHUNK", 2**16)

    def peak(n, stream):
        (path := tmp_path / "rows.csv").write_text("a,b,c,d\n" + "1.5,2.25,3,4\n" * n)
        tracemalloc.start()
        try:
            opened = open_table(path, stream=stream, footer=0)
            assert opened.variables == list("abcd") and not os.listdir(scratch)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    small, extra = peak(30_000, True), 270_000 * 4 * 8
    assert peak(300_000, True) - small < extra / 4 and peak(300_000, False) - small > extra
