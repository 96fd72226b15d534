"""Turns the mode known at each point into writes, prologues and initial modes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from solver.program import Function
from solver.search.contraction import OpenPoints
from solver.search.flow import Segment
from solver.search.orders import Order
from solver.search.segments import place_writes


@dataclass
class Changes:
    """One function's plan. Modes hold only the values that matter; any others will do."""

    initial: int = 0
    orders: dict[int, list[int]] = field(default_factory=dict)
    writes: dict[tuple[int, int], int] = field(default_factory=dict)  # by block and place
    prologues: dict[tuple[int, tuple[int, ...]], int] = field(default_factory=dict)  # by block and sources

    def write(self, block: int, place: int, values: int) -> None:
        self.writes[block, place] = self.writes.get((block, place), 0) | values


class Resolution:
    """Collects the decisions for each group of fields. Their prologues on one edge must be one block."""

    def __init__(self, functions: list[Function]) -> None:
        self._changes = {function: Changes() for function in functions}
        # By function, block and zone: the values to write on the edges from each set of sources.
        self._on_edges: dict[tuple[Function, int, object], dict[tuple[int, ...], int]] = defaultdict(dict)

    def add(self, points: OpenPoints, known: Callable[[int], int], orders: dict[int, Order]) -> None:
        flow, group = points.flow, points.group
        for kernel, start in flow.chosen.items():
            self._changes[kernel].initial |= known(2 * start)
        for node in points.segments:
            segment = flow.segments[node]
            assert segment
            needs = flow.needs[node]
            if node in orders and (ops := orders[node].ops):
                needs = [*map(needs.__getitem__, ops)]
            for place, values in place_writes(needs, group, known(2 * node), known(2 * node + 1)):
                self._changes[segment.function].write(segment.block, segment.start + place, values)
        for source, target in points.sites:
            if (values := known(2 * target)) & ~known(points.end_of(source)):
                function, site = flow.sites[source, target]
                edges = self._on_edges[function, site.block, site.sources if site.zone is None else site.zone]
                edges[site.sources] = edges.get(site.sources, 0) | values

    def reorder(self, segment: Segment, ops: list[int]) -> None:
        function, block, start = segment
        orders = self._changes[function].orders
        if block not in orders:
            orders[block] = [*range(len(function.ops[block]))]
        orders[block][start : start + len(ops)] = [start + op for op in ops]

    def changes(self) -> dict[Function, Changes]:
        for (function, block, _), edges in self._on_edges.items():
            sharing: dict[int, tuple[int, ...]] = defaultdict(tuple)
            for sources, values in edges.items():
                sharing[values] += sources
            for values, sources in sharing.items():
                self._add_prologue(function, block, tuple(sorted(sources)), values)
        return self._changes

    def _add_prologue(self, function: Function, block: int, sources: tuple[int, ...], values: int) -> None:
        """Adds a prologue, or a plain write that runs at exactly the same times."""
        changes = self._changes[function]
        if len(sources) == 1 and len(function.shape.successors[sources[0]]) == 1:
            changes.write(sources[0], len(function.ops[sources[0]]), values)
        else:
            changes.prologues[block, sources] = values
