"""The commands that take one file, as whole processes. They have no limits of their own."""

import json
from collections.abc import Iterator
from pathlib import Path

from bench.inputs import Inputs, size_of
from bench.markdown import NOTHING, Table, code, number, yes_or_no
from bench.processes import measure, modeplan
from bench.timing import MB, unit

_COMMANDS = ("plan", "convert", "check", "apply", "view")


def report(inputs: Inputs) -> Iterator[Table]:
    method = (
        "Seconds and peak memory of one whole process, imports included, on a small file and on the largest "
        "of each format."
    )
    table = Table("Commands", method, "input", "MB", "unit, ms", "optimal", *map(code, _COMMANDS))
    plan = inputs.scratch / "plan.json"
    for small in inputs.small:
        alike = {
            path: each.name_of(path)
            for each in inputs.sets
            if each.suffix == small.suffix
            for path in each.paths
        }
        for path in (small, max(alike, key=size_of)):
            cells = [_cell(command, path, plan) for command in _COMMANDS]
            optimal = yes_or_no(json.loads(plan.read_bytes())["optimal"])
            table.add(code(alike.get(path, path.name)), size_of(path) / MB, unit() * 1000, optimal, *cells)
    yield table


def _cell(command: str, path: Path, plan: Path) -> str:
    if (command, path.suffix) == ("apply", ".json"):
        return NOTHING
    extras: dict[str, list[object]] = {"plan": ["-o", plan], "check": [plan]}
    seconds, peak = measure(modeplan(command, path, *extras.get(command, ())))
    return f"{number(seconds)} s, {peak / MB:.0f} MB"
