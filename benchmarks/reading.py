"""How fast files are read, and how quickly outsized ones are refused. Rewrites docs/speed.md."""

import argparse
import io
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow.csv as pv

from benchmarks.pages import DOCS, Target, markdown, rewrite, target_table
from dppca_lit import read_table

COLUMNS = 20
# Each program ends by printing its CPU seconds and its peak memory in MB. This needs Linux.
_PEAK = """
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time() - begun, int(peak.split()[1]) * 1024 / 1e6)
"""
COMMAND = """
import sys, time
begun = time.process_time()
from dppca_lit.cli.main import main
words = ["fit", sys.argv[1], "--epsilon=1", "--delta=1e-8", "--force", "--out", sys.argv[2]]
assert main(words) == 0
"""
CAPPED = """
import resource, sys, time, pandas
resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
from dppca_lit import read_table
begun = time.process_time()
try:
    read_table(sys.argv[1])
except ValueError:
    pass
else:
    sys.exit("The file was not refused.")
"""


def measured(program: str, *arguments: Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of `program`, in a new process."""
    command = [sys.executable, "-c", program + _PEAK, *map(str, arguments)]
    seconds, peak = subprocess.check_output(command, text=True).split()[-2:]
    return float(seconds), float(peak)


def write_csv(path: Path, n: int, decimals: int | None = None, labels: bool = False) -> Path:
    """`n` Gaussian rows; with `labels`, also an identifier, a quoted group and some gaps."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, n, 100_000):
            rows = rng.normal(size=(min(100_000, n - start), COLUMNS))
            frame = pl.DataFrame(np.where(rows > 2, np.nan, rows) if labels else rows).fill_nan(
                None
            )
            if labels:
                frame = frame.with_columns(
                    id=pl.Series([f"P{start + j:08}" for j in range(len(rows))]),
                    site=pl.Series(rng.choice(["North, upper", "South"], len(rows))),
                )
            frame.write_csv(file, include_header=not start, float_precision=decimals)
    return path


def write_workbook(path: Path, rows: Iterable[str]) -> Path:
    """A workbook whose sheet holds these rows of XML."""
    openpyxl.Workbook().save(empty := io.BytesIO())
    sheet = "xl/worksheets/sheet1.xml"
    with zipfile.ZipFile(empty) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in set(old.namelist()) - {sheet}:
            new.writestr(name, old.read(name))
        with new.open(sheet, "w") as file:
            file.write(b"<worksheet><sheetData>")
            file.writelines(map(str.encode, rows))
            file.write(b"</sheetData></worksheet>")
    return path


def _sheet(n: int) -> Iterator[str]:
    letters = [chr(ord("A") + j) for j in range(COLUMNS)]
    names = (f'<c r="{c}1" t="inlineStr"><is><t>v{c}</t></is></c>' for c in letters)
    yield f'<row r="1">{"".join(names)}</row>'
    for line, row in enumerate(np.random.default_rng(0).normal(size=(n, COLUMNS)).tolist(), 2):
        cells = (f'<c r="{c}{line}"><v>{x}</v></c>' for c, x in zip(letters, row, strict=True))
        yield f'<row r="{line}">{"".join(cells)}</row>'


def cpu_seconds(read: Callable[[Path], object], path: Path) -> float:
    """The CPU time of one reading, summed over its threads."""
    begun = time.process_time()
    read(path)
    return time.process_time() - begun


def parsed(path: Path) -> pd.DataFrame:
    """pyarrow at its quickest: one thread, told each column's type, and checking nothing."""
    types = {f"column_{j}": "float64" for j in range(COLUMNS)} | {"id": "string", "site": "string"}
    told = pv.ConvertOptions(column_types=types, null_values=[""], check_utf8=False)
    table = pv.read_csv(path, pv.ReadOptions(use_threads=False), convert_options=told)
    return table.to_pandas(use_threads=False)


def against_pandas(folder: Path, n: int) -> Iterator[Target]:
    """`read_table` and its parser beside `pandas.read_csv`: the best of five turns each."""
    readers = read_table, pd.read_csv, parsed
    forms = {
        "17 digits": (None, False, 1.2),
        "3 decimals": (3, False, 1.2),
        "3 decimals, gaps, an identifier and a quoted label": (3, True, 1.5),
    }
    for form, (decimals, labels, most) in forms.items():
        path = write_csv(folder / "table.csv", n, decimals, labels)
        turns = [[cpu_seconds(read, path) for read in readers] for _ in range(5)]
        ours, theirs, parser = np.min(turns, axis=0)
        what = f"`read_table` ({ours:.1f} s) over `pandas.read_csv`, {n:,} × {COLUMNS}, {form}"
        what += f" (pyarrow alone: {parser / theirs:.1f})"
        yield Target(what, ours / theirs, most=most, style="{:.1f}")


def workbook(folder: Path, n: int) -> Target:
    """The time to read a workbook of `n` rows."""
    seconds = cpu_seconds(read_table, write_workbook(folder / "table.xlsx", _sheet(n)))
    return Target(f"seconds for a workbook of {n:,} × {COLUMNS}", seconds, most=15, style="{:.0f}")


def refusals(folder: Path) -> Target:
    """The longest time to refuse an outsized file, with 4 GiB of address space."""
    far = '<row r="1048576"><c r="XFD1048576" t="inlineStr"><is><t> </t></is></c></row>'
    dense = [f"<row>{'<c><v>1</v></c>' * 1000}</row>"] * 30_000
    wide, long = folder / "wide.csv", folder / "long.csv"
    wide.write_text(",".join(f"v{j}" for j in range(100_001)) + f"\n{'1.5,' * 100_000}1" * 50)
    long.write_text("1," * 50_000_000)
    files = {
        "a space in cell XFD1048576": write_workbook(folder / "far.xlsx", [*_sheet(20), far]),
        "a small workbook of 30 million cells": write_workbook(folder / "dense.xlsx", dense),
        "100,001 columns": wide,
        "a line of 100 MB": long,
    }
    seconds = max(measured(CAPPED, path)[0] for path in files.values())
    return Target(
        f"seconds to refuse, at worst: {'; '.join(files)}", seconds, most=5, style="{:.1f}"
    )


def command(folder: Path, n: int) -> list[Target]:
    """The whole command on `n` rows, and on a tenth of them."""
    path, out = folder / "table.csv", folder / "out"
    (tenth, _), (seconds, peak) = (measured(COMMAND, write_csv(path, m), out) for m in (n // 10, n))
    size = f"{n:,} × {COLUMNS} ({path.stat().st_size / 1e9:.1f} GB)"
    return [
        Target(f"peak MB of `dppca-lit fit` on {size}", peak, most=700),
        Target(f"its {seconds:.0f} s over the {tenth:.1f} s for a tenth", seconds / tenth, most=12),
    ]


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the rows; write nothing")
    parser.add_argument(
        "--large", action="store_true", help="fit 10,000,000 rows only; needs 6 GB of disk"
    )
    options = parser.parse_args()
    n = 100_000 if options.quick else 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if options.large:
            targets = command(folder, 10 * n)
        else:
            targets = [*against_pandas(folder, n), workbook(folder, n // 10), refusals(folder)]
    print(target_table(targets))
    if not options.quick:
        table = markdown(["what", "measured"], (target.row()[:2] for target in targets))
        rewrite(DOCS / "speed.md", {"large" if options.large else "reading": table})


if __name__ == "__main__":
    main()
