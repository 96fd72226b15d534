"""What the plans cost beside ZLUDA's, and where the gain comes from."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import solver
from bench.errors import blaming
from bench.inputs import Inputs, InputSet
from bench.markdown import NOTHING, Table, at_least, code, number, times, yes_or_no
from bench.timing import collector_off
from bench.zluda_counts import Counts, counts_for, on_zludas_footing, total
from bench.zluda_requirements import zluda_module
from schemas.module import Module
from schemas.plan import Plan
from service.job import FORMAT_OF_SUFFIX
from service.reading import decode, read_module

_GOAL = 5
# A set with few writes, or one with none left, would decide a mean on its own.
_LEAST_EXECUTED = 100
_MOST_GAIN = 100


class Outcome(NamedTuple):
    """`levers` holds the executed writes with placement alone, then tight requirements, then reordering."""

    name: str
    own: Counts
    zluda: Counts | None
    levers: list[float]
    optimal: bool


def report(inputs: Inputs) -> Iterator[Table]:
    outcomes = [_outcome(each, inputs.zluda) for each in inputs.sets]
    yield _cost_table(outcomes)
    yield _lever_table([outcome for outcome in outcomes if outcome.levers])


def _outcome(files: InputSet, zluda: dict[str, Counts]) -> Outcome:
    counts: list[list[Counts]] = []
    optimal = True
    for path in files.paths:
        with blaming(path), collector_off():
            plans = _plans(path)
        counts.append([Counts(**plan["cost"]) for plan in plans])
        optimal &= all(plan["optimal"] for plan in plans)
    totals = [total(list(stage)) for stage in zip(*counts, strict=True)]
    levers = [stage.executed for stage in totals] if files.suffix == ".ptx" else []
    return Outcome(files.name, totals[-1], counts_for(files.paths, zluda), levers, optimal)


def _plans(path: Path) -> list[Plan]:
    """The default plan comes last. For PTX, those with fewer levers come before it."""
    text = decode(path.read_bytes())
    module = read_module(text, FORMAT_OF_SUFFIX[path.suffix])
    if path.suffix != ".ptx":
        solver.validate(module)
        return [solver.plan(on_zludas_footing(module))]
    in_order: Module = {**module, "options": {"reorder_window": 0}}
    return [solver.plan(on_zludas_footing(each)) for each in (zluda_module(text), in_order, module)]


def _cost_table(outcomes: list[Outcome]) -> Table:
    method = (
        "Only code that a kernel reaches counts, every branch may diverge, and calls to the outside leave "
        "the mode alone. *Executed* is an estimate from branch weights, for one entry of each kernel. A "
        f"set's gain counts if ZLUDA executes {_LEAST_EXECUTED} writes or more, and up to {_MOST_GAIN}x."
    )
    columns = ("writes", "ZLUDA's", "prologues", "ZLUDA's", "executed", "ZLUDA's")
    table = Table("Plan quality", method, "set", *columns, "optimal", "gain", "limit", "holds")
    gains = []
    for name, own, zluda, _, optimal in outcomes:
        verdict = [NOTHING] * 3
        if zluda and zluda.executed >= _LEAST_EXECUTED:
            gains += _factors([zluda.executed, own.executed])
            verdict = at_least(gains[-1], 1)
        figures = (cell for pair in zip(own, zluda or [NOTHING] * 3, strict=True) for cell in pair)
        table.add(code(name), *figures, yes_or_no(optimal), *verdict)
    if gains:
        table.add(f"geometric mean of {len(gains)}", *[""] * 7, *at_least(geometric_mean(gains), _GOAL))
    return table


def _lever_table(outcomes: list[Outcome]) -> Table:
    method = (
        "Executed writes as each lever is added, with the gain over the column before. *Placement* plans "
        "ZLUDA's requirements in the order of the text. *Tight requirements* plans the reader's module with "
        "`reorder_window: 0`. *Reordering* is the default. The mean is over the sets whose gain counts, "
        f"and a lever gets no credit for what takes a set past {_MOST_GAIN}x."
    )
    table = Table("The three levers", method, "set", "ZLUDA", "placement", "tight requirements", "reordering")
    counted = []
    for name, _, zluda, levers, _ in outcomes:
        executed = [zluda.executed, *levers] if zluda else levers
        cells = [number(each) for each in executed]
        if executed[0] >= _LEAST_EXECUTED:
            factors = _factors(executed)
            cells[1:] = [f"{cell} ({times(factor)})" for cell, factor in zip(cells[1:], factors, strict=True)]
            counted += [factors] if zluda else []
        table.add(code(name), *([] if zluda else [NOTHING]), *cells)
    if counted:
        means = (times(geometric_mean(column)) for column in zip(*counted, strict=True))
        table.add(f"geometric mean of {len(counted)}", "", *means)
    return table


def _factors(executed: list[float]) -> list[float]:
    """The gain of each step. Their product is the gain of the last figure over the first."""
    capped = [max(each, executed[0] / _MOST_GAIN) for each in executed]
    return [before / after for before, after in pairwise(capped)]
