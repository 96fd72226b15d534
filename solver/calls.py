"""Facts about the call graph."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from solver.cfg.frequency import MAX_RUNS
from solver.modes import ALL
from solver.program import Function, Program

Node = TypeVar("Node")


def callees(function: Function) -> list[Function]:
    return [*dict.fromkeys(callee for _, callee in function.calls)]


def callers(functions: Iterable[Function]) -> dict[Function, list[Function]]:
    found = defaultdict(list)
    for function in functions:
        for callee in callees(function):
            found[callee].append(function)
    return found


def closure(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> list[Node]:
    reached = [*starts]
    seen = set(reached)
    for node in reached:
        for other in step(node):
            if other not in seen:
                seen.add(other)
                reached.append(other)
    return reached


def mark_unreached_as_exported(program: Program) -> None:
    reached = set(closure((f for f in program.defined if f.is_kernel or f.exported), callees))
    for function in program.defined:
        function.exported |= function not in reached


def mark_quitting(program: Program) -> None:
    called_by = callers(program.defined)
    for function in closure([f for f in called_by if f.shape.exits], called_by.__getitem__):
        function.quits = True


def touched_groups(program: Program) -> dict[Function, int]:
    """The groups of fields that a call to each function needs or clobbers. It is transparent for the rest."""
    called_by = callers(program.defined)
    own = {
        f: ALL if f.clobbers or not (f.blocks or f.preserves_mode) else f.needs | f.convention
        for f in program.functions
    }
    touched = dict.fromkeys(program.functions, 0)
    for group in program.groups:
        for function in closure([f for f, bits in own.items() if bits & group], called_by.__getitem__):
            touched[function] |= group
    return touched


def components(program: Program, touched: dict[Function, int]) -> list[list[Function]]:
    """The defined functions, in sets whose plans cannot affect each other."""
    called_by = callers(program.defined)

    def neighbours(function: Function) -> list[Function]:
        below = [callee for callee in callees(function) if callee.blocks and touched[callee]]
        return below + called_by[function] if touched[function] else below

    found: list[list[Function]] = []
    placed: set[Function] = set()
    for function in program.defined:
        if function not in placed:
            found.append(closure([function], neighbours))
            placed.update(found[-1])
    return found


def callees_first(functions: list[Function]) -> list[list[Function]]:
    """The recursive cycles and the single functions, each after all that it calls among `functions`."""
    members = set(functions)
    graph = {f: [c for c in callees(f) if c in members and c is not f] for f in functions}
    try:
        return [[function] for function in TopologicalSorter(graph).static_order()]
    except CycleError:
        import networkx  # slow to load, and rarely needed

        number = {function: index for index, function in enumerate(functions)}
        cycles = networkx.condensation(
            networkx.DiGraph({number[f]: [number[c] for c in graph[f]] for f in graph})
        )
        order = reversed([*networkx.topological_sort(cycles)])
        return [[functions[index] for index in sorted(cycles.nodes[cycle]["members"])] for cycle in order]


def entries(functions: list[Function]) -> dict[Function, float]:
    """How often each function is entered. `functions` must include all of their callers."""
    entered = {function: float(function.is_kernel or function.exported) for function in functions}
    for cycle in reversed(callees_first(functions)):
        recursive = set(cycle)
        for caller in cycle:
            for block, callee in caller.calls:
                if callee in entered and callee not in recursive:
                    entered[callee] = min(
                        entered[callee] + entered[caller] * caller.shape.runs[block], MAX_RUNS
                    )
    return entered
