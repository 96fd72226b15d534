"""Chooses which variables to eliminate, and in which order. It looks only at the sizes of the tables."""

from collections.abc import Collection, Sequence
from heapq import heapify, heappop, heappush
from math import inf, prod

from solver.search.tables.network import Factor

Scopes = dict[int, set[int]]  # in order: each variable, with its neighbours when its turn comes

_MAX_NEIGHBOURS = 22


class Ordering:
    """Takes the smallest table first."""

    def __init__(self, sizes: Sequence[int], factors: list[Factor], max_table: int) -> None:
        self._sizes = sizes
        self._max_table = max_table
        self.scopes: Scopes = {}
        self.left: dict[int, set[int]] = {}  # each variable with its neighbours, itself among them
        for group, _ in factors:
            for variable in group:
                if variable in self.left:
                    self.left[variable].update(group)
                else:
                    self.left[variable] = set(group)
        self._weights = {variable: self._weight(near) for variable, near in self.left.items()}
        self._heap = [(weight, variable) for variable, weight in self._weights.items()]
        heapify(self._heap)

    def take_cheap(self, budget: float) -> float:
        """Orders all whose tables are small enough and fit in `budget` entries. Returns their entries."""
        heap, weights, spent = self._heap, self._weights, 0.0
        while heap and heap[0][0] <= min(self._max_table, budget - spent):
            weight, variable = heappop(heap)
            if weights.get(variable) == weight:
                spent += weight
                self.scopes[variable] = self._remove(variable, connect=True)
        return spent

    def take_all_but_held(self, spared: Collection[int]) -> set[int]:
        """Orders everything, but for variables to hold fixed: the busiest, and the `spared` last."""
        held: set[int] = set()
        self.take_cheap(inf)
        for variable in sorted(self.left, key=lambda v: (v in spared, -len(self.left[v]))):
            if variable in self.left:
                held.add(variable)
                self._remove(variable, connect=False)
                self.take_cheap(inf)
        for scope in self.scopes.values():
            scope -= held
        return held

    def _weight(self, variables: set[int]) -> float:
        return prod(map(self._sizes.__getitem__, variables)) if len(variables) <= _MAX_NEIGHBOURS else inf

    def _remove(self, variable: int, connect: bool) -> set[int]:
        left, weights = self.left, self._weights
        del weights[variable]
        scope = left.pop(variable)
        scope.remove(variable)
        for other in scope:
            near = left[other]
            near.remove(variable)
            if connect:
                near |= scope
            if (weight := self._weight(near)) != weights[other]:
                weights[other] = weight
                heappush(self._heap, (weight, other))
        return scope
