"""Per-register partial insertion: what can be decided about each field without a search.

The four fields are independent here, so one pass over bit sets serves them all.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_, or_

from solver.modes import ALL, FIELDS_OF, MIXED, overlay
from solver.program import Function
from solver.search.cuts import Cuts
from solver.search.flow import Flow
from solver.search.orders import Order


def uncontested_values(functions: list[Function], touched: dict[Function, int]) -> int | None:
    """The values that a component needs, if its kernels can simply start in them. Most real ones can."""
    needed = pinned = unknown = 0
    for function in functions:
        needed |= function.needs | function.convention
        pinned |= function.initial
        if function.exported:
            unknown |= ALL & ~FIELDS_OF[function.convention]
        if function.clobbers:
            unknown = ALL
        for _, callee in function.calls:
            if not callee.blocks:
                unknown |= touched[callee] & ~FIELDS_OF[callee.convention] if not callee.preserves_mode else 0
    return None if MIXED[needed | pinned | unknown] & needed else needed


class PartialInsertion:
    """For each node of a flow: the values wanted at its start and end, and those that it may hold there.

    A field is *settled* at a point that may hold only the one value that is wanted there: some cheapest
    plan has that value there at no cost. Where a field is wanted but not settled, it is *open*.
    """

    def __init__(self, flow: Flow, orders: dict[int, list[Order]]) -> None:
        self.flow = flow
        self._summarise_nodes()
        for node, candidates in orders.items():
            ends = [_ends(needs) for order in candidates for needs in order.needs]
            self.first[node] = reduce(or_, [first for first, _, _ in ends])
            self.last[node] = reduce(or_, [last for _, last, _ in ends])

    def settle(self, cuts: Cuts) -> None:
        first, passes = [*self.first], [*self.passes]
        for node, values in cuts.late.items():
            first[node] &= ~values
            passes[node] &= ~values
            self.clashes[node] |= FIELDS_OF[values]
        self.wanted_in, self.wanted_out = self._propagate_wanted(first, passes)
        last, passes = [*self.last], [*self.passes]
        for node, value in cuts.restored.items():
            last[node] = overlay(last[node], value)
            passes[node] &= ~FIELDS_OF[value]
            self.clashes[node] |= FIELDS_OF[value]
        # A plan may bring about any value that is wanted, so those count among the possible ones.
        self.possible_in, self.possible_out = self._propagate_possible(
            self.wanted_in, [*map(or_, last, self.wanted_out)], passes
        )

    def arriving(self) -> list[int]:
        """The values that needs and the outside leave at each node's start, before any plan."""
        return self._propagate_possible([0] * len(self.last), self.last, self.passes)[0]

    def _summarise_nodes(self) -> None:
        size = len(self.flow.needs)
        self.first = [0] * size  # the first value that a node needs in each field
        self.last = [0] * size
        self.clashes = [0] * size  # the fields that may need a write within the node
        self.passes = [*self.flow.fields]  # the fields that it carries and does not need
        for node, needs in enumerate(self.flow.needs):
            if needs:
                first, last, every = (needs[0],) * 3 if len(needs) == 1 else _ends(needs)
                self.first[node], self.last[node], self.clashes[node] = first, last, MIXED[every]
                self.passes[node] &= ~FIELDS_OF[every]

    def _propagate_wanted(self, wanted_in: list[int], passes: list[int]) -> tuple[list[int], list[int]]:
        predecessors, fields = self.flow.predecessors, self.flow.fields
        wanted_out = [0] * len(passes)
        pending = [node for node, wanted in enumerate(wanted_in) if wanted]
        for node in pending:
            wanted = wanted_in[node]
            for source in predecessors[node]:
                if new := wanted & fields[source] & ~wanted_out[source]:
                    wanted_out[source] |= new
                    if new := new & passes[source]:
                        wanted_in[source] |= new
                        pending.append(source)
        return wanted_in, wanted_out

    def _propagate_possible(
        self, at_start: list[int], at_end: list[int], passes: list[int]
    ) -> tuple[list[int], list[int]]:
        successors, possible_in = self.flow.successors, [*at_start]
        for node, values in self.flow.given.items():
            possible_in[node] |= values
        possible_out = [*map(or_, map(and_, possible_in, passes), at_end)]
        pending = [node for node, possible in enumerate(possible_out) if possible]
        for node in pending:
            possible = possible_out[node]
            for target in successors[node]:
                if new := possible & ~possible_in[target]:
                    possible_in[target] |= new
                    if new := new & passes[target] & ~possible_out[target]:
                        possible_out[target] |= new
                        pending.append(target)
        return possible_in, possible_out


def _ends(needs: Sequence[int]) -> tuple[int, int, int]:
    """The first value that is needed in each field, the last, and all."""
    first = last = every = 0
    for need in needs:
        if need & ~last:
            first |= need & ~FIELDS_OF[first]
            last = last & ~FIELDS_OF[need] | need
            every |= need
    return first, last, every
