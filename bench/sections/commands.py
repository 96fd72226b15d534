"""The other commands as whole processes. They have no limits of their own."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.generated import dense
from bench.inputs import Inputs, size_of
from bench.markdown import NOTHING, Table, code, number, times, yes_or_no
from bench.processes import ALL_CORES, measure, modeplan
from bench.timing import MB, unit


def report_commands(inputs: Inputs) -> Iterator[Table]:
    method = (
        "Seconds and peak memory of one whole process, on a small file and on the largest of each format."
    )
    names = ("plan", "convert", "check", "apply", "view")
    table = Table("Commands", method, "input", "MB", "unit, ms", "optimal", *map(code, names))
    plan = inputs.scratch / "plan.json"
    for small in inputs.small:
        _run_commands(small, plan)  # Writes the bytecode.
        alike = {
            path: f"{each.name}/{path.name}"
            for each in inputs.sets
            if each.suffix == small.suffix
            for path in each.paths
        }
        for path in (small, max(alike, key=size_of)):
            cells = _run_commands(path, plan)
            optimal = yes_or_no(json.loads(plan.read_bytes())["optimal"])
            name = code(alike.get(path, path.name))
            table.add(
                name, size_of(path) / MB, unit() * 1000, optimal, *(cells.get(n, NOTHING) for n in names)
            )
    yield table


def report_batch(inputs: Inputs) -> Iterator[Table]:
    method = "One whole `modeplan batch` into an empty folder, held to one core and then to two."
    columns = ("folder", "files", "MB", "optimal", "unit, ms", "one core, s", "two cores, s", "speed-up")
    table = Table("Batch", method, *columns)
    for n in range(inputs.scaled(1000)):
        inputs.write(f"generated-small/{n}.json", dense.as_json(dense.sparse(20 + n % 100)))
    _run_batch(inputs.small, 1)  # Writes the bytecode.
    for folder in (*inputs.folders, inputs.scratch / "generated-small"):
        one, rows = _run_batch([folder], 1)
        two = _run_batch([folder], 2)[0] if ALL_CORES > 1 else None
        table.add(
            *(code(folder.resolve().name), len(rows), sum(int(row["bytes"]) for row in rows) / MB),
            *(yes_or_no(all(row["optimal"] == "true" for row in rows)), unit() * 1000, one),
            *((two, times(one / two)) if two else (NOTHING, NOTHING)),
        )
    yield table


def _run_commands(path: Path, plan: Path) -> dict[str, str]:
    extras = {"plan": ["-o", plan], "convert": [], "check": [plan], "apply": [], "view": []}
    if path.suffix == ".json":
        del extras["apply"]
    usages = {name: measure(modeplan(name, path, *extra)) for name, extra in extras.items()}
    return {name: f"{number(seconds)} s, {peak / MB:.0f} MB" for name, (seconds, peak) in usages.items()}


def _run_batch(paths: list[Path], cores: int) -> tuple[float, list[dict[str, str]]]:
    with TemporaryDirectory() as out:
        seconds = measure(modeplan("batch", *paths, "--out", out, "--jobs", cores), cores).seconds
        with Path(out, "summary.csv").open(encoding="utf-8", newline="") as summary:
            return seconds, list(csv.DictReader(summary))
