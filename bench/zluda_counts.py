"""ZLUDA's counts from a CSV file, and the footing on which they were taken."""

import csv
from pathlib import Path
from typing import NamedTuple

from bench.errors import BenchError
from schemas.module import Function, Module


class Counts(NamedTuple):
    writes: int = 0
    prologues: int = 0
    executed: float = 0.0


def total(counts: list[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


def read_counts(path: Path) -> dict[str, Counts]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        try:
            return {
                row["file"]: Counts(int(row["writes"]), int(row["prologues"]), float(row["executed"]))
                for row in rows
            }
        except (KeyError, TypeError, ValueError):
            raise BenchError(
                f"{path}, line {rows.line_num}: expected the columns file, writes, prologues and executed"
            ) from None


def counts_for(paths: list[Path], table: dict[str, Counts]) -> Counts | None:
    """A row names the end of a file's path. Part of a set would be no comparison, so it gives None."""
    found = []
    for parts in (path.absolute().parts for path in paths):
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        if (name := next(filter(table.__contains__, endings), None)) is None:
            return None
        found.append(table[name])
    return total(found)


def on_zludas_footing(module: Module) -> Module:
    """Only what the kernels reach, entered from nowhere else, with calls to the outside harmless."""
    functions = {function["name"]: function for function in module["functions"]}
    pending = [name for name, function in functions.items() if function["kind"] == "kernel"]
    reached = set(pending)
    while pending:
        for block in functions[pending.pop()].get("blocks") or ():
            ops = block.get("ops") or [block.get("requires") or {}]
            callees = {callee for op in ops if (callee := op.get("call"))} - reached
            reached |= callees
            pending += callees
    return {**module, "functions": [_harmless(functions[name]) for name in functions if name in reached]}


def _harmless(function: Function) -> Function:
    if not (blocks := function.get("blocks")):
        return {**function, "preserves_mode": True}
    blocks = [block.copy() for block in blocks]
    for block in blocks:
        block["uniform"] = False
        if ops := block.get("ops"):
            block["ops"] = [{**op, "clobber": False} if op.get("clobber") else op for op in ops]
    return {**function, "exported": False, "blocks": blocks}
