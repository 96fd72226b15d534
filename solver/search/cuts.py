"""Fences in rare values, so that the partial insertion can settle all that lies outside.

Where a group has one contested field, a plan's cost is a sum of one cut for each value: around the points
that know it. Cuts are submodular, so (as in Kovtun, "Partial optimal labeling search", 2003) some cheapest
plan knows a rare value only inside that value's own minimum cut, and knows the common value everywhere
outside the minimum cut around all that disturbs it. Both cuts are found near the rare needs.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import reduce
from operator import or_
from typing import NamedTuple

from solver.modes import FIELDS_OF, MASK, MIXED, each_bit
from solver.search.flow import Flow
from solver.search.prices import HARD, Prices


class Cuts(NamedTuple):
    """By segment: the values that need not be known at its start, and those that are known at its end."""

    late: dict[int, int]
    restored: dict[int, int]


def find_cuts(
    flow: Flow,
    first: list[int],
    last: list[int],
    flexible: Collection[int],
    prices: Prices,
    groups: tuple[int, ...],
) -> Cuts:
    """`first` and `last` are each node's needs. In the `flexible` ones they depend on the order of ops."""
    cuts = Cuts(defaultdict(int), defaultdict(int))
    needed = reduce(or_, [function.needs for function in flow.first_node], reduce(or_, set(first)))
    contested = MIXED[reduce(or_, flow.given.values(), needed)] & FIELDS_OF[needed]
    for group in groups:
        if (field := contested & group) in MASK.values() and any(need & field for need in first):
            _Field(flow, first, last, flexible, prices, field).add_cuts(cuts)
    return cuts


class _Field:
    def __init__(
        self,
        flow: Flow,
        first: list[int],
        last: list[int],
        flexible: Collection[int],
        prices: Prices,
        field: int,
    ) -> None:
        self.flow, self.first, self.last, self.flexible, self.prices = flow, first, last, flexible, prices
        self.field = field

    def add_cuts(self, cuts: Cuts) -> None:
        flow, first, last, field = self.flow, self.first, self.last, self.field
        needing = [node for node, need in enumerate(first) if need & field]
        common = each_bit(Counter([first[node] & field for node in needing]).most_common(1)[0][0])[0]
        rare = field & ~common
        odd = [node for node in needing if (first[node] | last[node]) & rare]
        disturbing = {2 * node + 1: self.price(node) for node in odd if last[node] & rare}
        disturbing |= {2 * node + 1: HARD for node in self.flexible if (first[node] | last[node]) & rare}
        disturbing |= {2 * node + 1: HARD for node in flow.given if not flow.known_at_most(node) & common}
        for value in each_bit(reduce(or_, [first[node] for node in odd], 0) & rare):
            wanting = {2 * node + 1: self._most(node) for node in odd if first[node] & value}
            inside = _Spread(self, value, upstream=True).within_minimum_cut(wanting)
            if inside is None:
                return
            for node in self._boundary(inside, wanting):
                cuts.late[node] |= value
            disturbing |= {point ^ 1: HARD for point in inside}
        inside = _Spread(self, common, upstream=False).within_minimum_cut(disturbing)
        if inside is not None:
            for node in self._boundary(inside, disturbing):
                cuts.restored[node] |= common

    def price(self, node: int) -> float:
        segment = self.flow.segments[node]
        return self.prices.of_blocks(segment.function)[segment.block] if segment else HARD

    def _most(self, node: int) -> float:
        return HARD if node in self.flexible else self.price(node)

    def _boundary(self, inside: set[int], seeds: Collection[int]) -> list[int]:
        """The segments in which the cut holds a write."""
        crossed = [point + 1 for point in inside if not point & 1 and self.lets_pass(point >> 1)]
        return [point >> 1 for point in (*seeds, *crossed) if point not in inside]

    def lets_pass(self, node: int) -> bool:
        return bool(self.flow.fields[node] & self.field) and not self.first[node] & self.field


class _Spread:
    """A maximum flow, with or against the control flow. It enters node n at point 2n and leaves at 2n + 1."""

    def __init__(self, field: _Field, value: int, upstream: bool) -> None:
        self._field = field
        self._value = value
        self._upstream = upstream
        self._neighbours = field.flow.predecessors if upstream else field.flow.successors
        self._arcs: dict[int, dict[int, float]] = {}  # the capacity that is left, by start and end
        self._drains: dict[int, float] = {}
        self._steps_left = 2 * len(self._neighbours) + 200

    def within_minimum_cut(self, supplies: dict[int, float]) -> set[int] | None:
        """The points that the supplies still reach. None if finding them would take long."""
        stuck: set[int] = set()  # points that reach no drain
        unsaturated = []
        for seed, supply in supplies.items():
            while supply and seed not in stuck:
                left = self._augment(seed, supply, stuck)
                if left is None:
                    return None
                supply = left
            if supply:
                unsaturated.append(seed)
        inside = set(unsaturated)
        for point in unsaturated:
            onward = [other for other, capacity in self._arcs_from(point).items() if capacity]
            if point & 1:  # A prologue costs more than its link's capacity says, so no link is ever cut.
                onward += self._links(point >> 1)
            for other in onward:
                if other not in inside:
                    inside.add(other)
                    unsaturated.append(other)
        return inside

    def _augment(self, seed: int, supply: float, stuck: set[int]) -> float | None:
        """Sends what it can along one breadth-first tree, and returns the supply that is left."""
        arcs, drains = self._arcs, self._drains
        came_from, pending, sent = {seed: seed}, [seed], False
        for point in pending:
            onward = self._arcs_from(point)
            self._steps_left -= len(onward)
            if drains.get(point):
                path, at = [], point
                while at != seed:
                    path.append((came_from[at], at))
                    at = came_from[at]
                amount = min(supply, drains[point], *[arcs[start][end] for start, end in path])
                self._steps_left -= len(path)
                if amount == HARD:
                    return None
                if not amount or self._steps_left <= 0:
                    break
                for start, end in path:
                    arcs[start][end] -= amount
                    arcs[end][start] = arcs[end].get(start, 0.0) + amount
                drains[point] -= amount
                supply -= amount
                sent = True
                if not supply:
                    break
            for other, capacity in onward.items():
                if capacity and other not in came_from and other not in stuck:
                    came_from[other] = point
                    pending.append(other)
        if not sent:
            stuck.update(pending)
        return supply if self._steps_left > 0 else None

    def _arcs_from(self, point: int) -> dict[int, float]:
        if point not in self._arcs:
            self._arcs[point] = self._links(point >> 1) if point & 1 else self._crossing(point >> 1)
        return self._arcs[point]

    def _links(self, node: int) -> dict[int, float]:
        flow, prices, links = self._field.flow, self._field.prices, {}
        for other in self._neighbours[node]:
            if flow.fields[other] & self._value:
                site = flow.sites.get((other, node) if self._upstream else (node, other))
                links[2 * other] = prices.of_runs_through(*site) if site else HARD
        return links

    def _crossing(self, node: int) -> dict[int, float]:
        field, value = self._field, self._value
        if self._upstream and node in field.flow.given and not field.flow.known_at_most(node) & value:
            self._drains[2 * node] = HARD
        elif field.lets_pass(node):
            return {2 * node + 1: field.price(node)}
        elif node not in field.flexible:
            opposed = not field.last[node] & value if self._upstream else field.first[node] & value
            self._drains[2 * node] = field.price(node) if opposed else 0.0
        return {}
