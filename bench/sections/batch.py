"""`modeplan batch` on one core and on two, and on ten times the files."""

import csv
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.inputs import Inputs
from bench.markdown import Table, at_least, at_most, code, yes_or_no
from bench.processes import ALL_CORES, measure, modeplan
from bench.timing import MB, unit

_COPIES = 10
_ROUNDS = 3
_LEAST_SPEED_UP = 1.7
_MOST_GROWTH = 1.25


class Run(NamedTuple):
    files: int
    megabytes: float
    optimal: bool
    seconds: float
    peak_megabytes: float
    unit_milliseconds: float


def report(inputs: Inputs) -> Iterator[Table]:
    method = (
        "One whole `modeplan batch` into an empty folder, with as many jobs as cores. Starting workers and "
        f"loading their libraries counts. The {_COPIES}x corpus is {_COPIES} links to the same folder, and "
        f"each is planned. One core and two take turns, and the best of {_ROUNDS} runs counts. Memory is the "
        "sum of the peaks of the processes that live at one time."
    )
    columns = ("files", "MB", "optimal", "seconds", "peak, MB", "unit, ms")
    table = Table("Batch", method, "inputs", "cores", *columns)
    table.add("one small file of each format", 1, *_cells(_run(inputs.small, 1)))
    name, runs = code(inputs.corpus.resolve().name), {}
    for copies in (1, _COPIES):
        folder = _linked(inputs.corpus, copies, inputs.scratch)
        rounds = [{cores: _run([folder], cores) for cores in (1, 2)[:ALL_CORES]} for _ in range(_ROUNDS)]
        for cores in rounds[0]:
            runs[copies, cores] = min((each[cores] for each in rounds), key=lambda run: run.seconds)
            table.add(f"{name}, {copies}x", cores, *_cells(runs[copies, cores]))
    yield table

    method = (
        "Memory is compared on one core, since on two the larger corpus has two copies of its largest file "
        "planned at once."
    )
    table = Table("Batch scaling", method, "measure", "ratio", "limit", "holds")
    if ALL_CORES > 1:
        speed_up = runs[_COPIES, 1].seconds / runs[_COPIES, 2].seconds
        table.add(f"speed of two cores to one, at {_COPIES}x", *at_least(speed_up, _LEAST_SPEED_UP))
    growth = runs[_COPIES, 1].peak_megabytes / runs[1, 1].peak_megabytes
    table.add(f"peak memory at {_COPIES}x to that at 1x", *at_most(growth, _MOST_GROWTH))
    yield table


def _linked(corpus: Path, copies: int, scratch: Path) -> Path:
    folder = scratch / f"batch-{copies}"
    folder.mkdir()
    for copy in range(copies):
        (folder / str(copy)).symlink_to(corpus.resolve())
    return folder


def _run(paths: list[Path], cores: int) -> Run:
    with TemporaryDirectory() as out:
        seconds, peak = measure(modeplan("batch", *paths, "--out", out, "--jobs", cores), cores)
        with Path(out, "summary.csv").open(encoding="utf-8", newline="") as summary:
            rows = list(csv.DictReader(summary))
    megabytes = sum(int(row["bytes"]) for row in rows) / MB
    optimal = all(row["optimal"] == "true" for row in rows)
    return Run(len(rows), megabytes, optimal, seconds, peak / MB, unit() * 1000)


def _cells(run: Run) -> list[object]:
    return [yes_or_no(figure) if isinstance(figure, bool) else figure for figure in run]
