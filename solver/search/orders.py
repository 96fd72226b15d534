"""The op orders that each segment may take. The labelling chooses among them, so it sees the modes around.

The groups of fields are solved one after another but share the order. Each may therefore choose only
among orders that look the same to the groups that are already solved.
"""

from functools import reduce
from operator import or_
from typing import NamedTuple

from solver.modes import MIXED
from solver.program import Program, ops_of
from solver.search.flow import Flow, Segment
from solver.search.schedule import Scheduler
from solver.search.segments import Needs, essential, fewest_writes, write_counts

# The modes before and after a segment add at most this many writes to a group's own.
_BOUNDARY_WRITES = 2


class Order(NamedTuple):
    ops: list[int] | None  # None for the given order
    needs: tuple[Needs, ...]  # the essential ones, by group
    writes: tuple[int, ...]  # the fewest that they take, by group


class Orders:
    """Each list of `candidates` has the given order first, unless the others are better in any context."""

    def __init__(self, program: Program, flow: Flow) -> None:
        self._program = program
        self._flow = flow
        self.candidates: dict[int, list[Order]] = {}
        if program.reorder_window:
            for node, segment in enumerate(flow.segments):
                if (
                    segment
                    and len(flow.needs[node]) > 1
                    and len(found := self._find(segment, flow.needs[node]))
                ):
                    self.candidates[node] = found

    def may_lose_to_given(self) -> bool:
        """Whether one group's choice of an order could cost another group more than it gains."""
        return any(
            orders[0].ops is None
            and sum(len(set(needs)) > 1 for needs in zip(*(o.needs for o in orders), strict=True)) > 1
            for orders in self.candidates.values()
        )

    def _find(self, segment: Segment, needs: list[int]) -> list[Order]:
        block = segment.function.blocks[segment.block]
        if not block.get("reorder") or not MIXED[reduce(or_, set(needs))]:
            return []
        start = segment.start
        after = [op.get("after") for op in ops_of(block)[start : start + len(needs)]]
        if start:
            after = [earlier and [op - start for op in earlier] for earlier in after]
        given = self._order(None, needs)
        distinct = {given.needs: given}
        for ops in Scheduler(needs, after, self._program.reorder_window, self._program.groups).orders():
            order = self._order(ops, [*map(needs.__getitem__, ops)])
            distinct.setdefault(order.needs, order)
        best = min(distinct.values(), key=lambda order: sum(order.writes))
        differing = sum(own != other for own, other in zip(given.needs, best.needs, strict=True))
        if best is not given and sum(given.writes) - sum(best.writes) >= _BOUNDARY_WRITES * differing:
            return [o for o in distinct.values() if o is not given and _is_near(o, best, given)]
        return [*distinct.values()] if len(distinct) > 1 else []

    def _order(self, ops: list[int] | None, needs: list[int]) -> Order:
        by_group = tuple(essential(needs, group) for group in self._program.groups)
        return Order(ops, by_group, tuple(map(fewest_writes, by_group)))


def _is_near(order: Order, best: Order, given: Order) -> bool:
    """Whether it leaves alone the groups that `best` does, and so cannot lose to the given order there."""
    return all(
        own == old or better != old
        for own, better, old in zip(order.needs, best.needs, given.needs, strict=True)
    )


class Choice:
    """One pass over the groups. A `cautious` one starts from the given order, and so never loses to it."""

    def __init__(self, orders: Orders, cautious: bool) -> None:
        self._candidates = orders.candidates
        self._cautious = cautious
        self.current = {
            node: found[0] if cautious else min(found, key=lambda order: sum(order.writes))
            for node, found in orders.candidates.items()
        }

    def offered(self, node: int, group: int) -> list[Order]:
        """The orders among which the group with this index may choose."""
        now = self.current[node]
        later = slice(group + 1, None)
        return [
            order
            for order in self._candidates[node]
            if order.needs[:group] == now.needs[:group]
            and (
                order.needs[later] == now.needs[later]
                if self._cautious
                else order.writes[later] == now.writes[later]
            )
        ]

    def choose(self, node: int, group: int, before: int, after: int) -> Order:
        self.current[node] = min(
            self.offered(node, group), key=lambda order: write_counts((order.needs[group],), before, (after,))
        )
        return self.current[node]
