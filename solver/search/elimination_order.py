"""Chooses which variables to eliminate, and in which order. It looks only at the sizes of the tables."""

from collections.abc import Collection, Iterable, Sequence
from heapq import heapify, heappop, heappush
from math import inf, prod

Scopes = dict[int, set[int]]  # in order: each variable, with its neighbours when its turn comes

_MAX_NEIGHBOURS = 14
# In the ILP, a coupling costs about as much as a table of this size.
_COUPLING_WEIGHT = 12


class Ordering:
    """Takes the smallest table first. `groups` are the sets of variables that share a cost."""

    def __init__(self, sizes: Sequence[int], groups: Sequence[Collection[int]], max_table: int) -> None:
        self._sizes = sizes
        self._groups = groups
        self._max_table = max_table
        self.scopes: Scopes = {}
        self.left: dict[int, set[int]] = {}  # each variable with its neighbours, itself among them
        for group in groups:
            for variable in group:
                if variable in self.left:
                    self.left[variable].update(group)
                else:
                    self.left[variable] = set(group)
        self._weights = {variable: self._weight(near) for variable, near in self.left.items()}
        self._heap = [(weight, variable) for variable, weight in self._weights.items()]
        heapify(self._heap)

    def exact(self, budget: float) -> list[int]:
        """Eliminates what fits in `budget` table entries and pays. Returns the variables that are left."""
        self._eliminate_cheap(budget)
        return self._take_back() if self.left else []

    def with_held(self, spared: Collection[int]) -> set[int]:
        """Eliminates everything, but for variables to hold fixed: the busiest, and the `spared` last."""
        held: set[int] = set()
        self._eliminate_cheap(inf)
        for variable in sorted(self.left, key=lambda v: (v in spared, -len(self.left[v]))):
            if variable in self.left:
                held.add(variable)
                self._remove(variable, connect=False)
                self._eliminate_cheap(inf)
        for scope in self.scopes.values():
            scope -= held
        return held

    def _weight(self, variables: set[int]) -> float:
        return prod(map(self._sizes.__getitem__, variables)) if len(variables) <= _MAX_NEIGHBOURS else inf

    def _eliminate_cheap(self, budget: float) -> None:
        heap, weights = self._heap, self._weights
        while heap and heap[0][0] <= min(self._max_table, budget):
            weight, variable = heappop(heap)
            if weights.get(variable) == weight:
                budget -= weight
                self.scopes[variable] = self._remove(variable, connect=True)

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

    def _take_back(self) -> list[int]:
        """Takes back each last elimination whose table would burden the ILP more than what it replaces."""
        scopes, sizes = self.scopes, self._sizes
        order = [*scopes, -1]
        rank = dict.fromkeys(self.left, len(scopes)) | {variable: n for n, variable in enumerate(scopes)}
        replaced = dict.fromkeys(order, 0.0)

        def first_of(variables: Iterable[int]) -> int:
            return order[min(map(rank.__getitem__, variables), default=-1)]

        for group in self._groups:
            replaced[first_of(group)] += _COUPLING_WEIGHT
        wasteful = {}  # each with the variable whose turn uses its table
        for variable, scope in scopes.items():
            table = self._weight(scope) if len(scope) > 1 else 0
            own, parent = replaced[variable] + sizes[variable], first_of(scope)
            replaced[parent] += min(table, own)
            if table > own:
                wasteful[variable] = parent
        kept = dict.fromkeys(self.left)
        for variable, parent in reversed(wasteful.items()):
            if parent < 0 or parent in kept:
                kept[variable] = None
                del scopes[variable]
        return [*kept]
