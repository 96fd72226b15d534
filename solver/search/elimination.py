"""Bucket elimination (Dechter, 1999): solves exactly all of a labelling that is close to a tree.

Eliminating a variable replaces the cost tables that mention it by one table over its neighbours.
Control flow keeps those tables small. Where they would grow, the variables remain as the ILP's core.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from heapq import heapify, heappop, heappush
from math import inf, prod

import numpy as np
from numpy.typing import NDArray

from solver.search.labelling import Coupling, Domain, Labelling, count_table, is_short
from solver.search.prices import HARD
from solver.search.segments import Needs

Table = NDArray[np.float64]
Factor = tuple[tuple[int, ...], Table]  # variables in elimination order, and a table with an axis for each

MAX_TABLE = 1 << 20
# All tables of a problem together may have this many entries, and so many more for each variable.
_BUDGET = 1 << 25
_BUDGET_PER_VARIABLE = 1 << 12
_MAX_NEIGHBOURS = 12
# In the ILP, a coupling costs about as much as a table of this size.
_COUPLING_WEIGHT = 12


@dataclass
class Core:
    """What elimination leaves of one connected part."""

    variables: list[int]
    couplings: list[Coupling] = field(default_factory=list)
    factors: list[Factor] = field(default_factory=list)


class Elimination:
    def __init__(self, problem: Labelling) -> None:
        self.problem = problem
        self._sizes = [len(domain) for domain in problem.domains]
        self._scopes = self._choose_order()
        self._coupled = self._keep_for_the_core()
        self._rank = [len(self._sizes) + variable for variable in range(len(self._sizes))]
        for rank, variable in enumerate(self._scopes):
            self._rank[variable] = rank
        self._best: list[tuple[int, tuple[int, ...], NDArray[np.intp]]] = []
        self.core = Core(self._coupled)
        self._eliminate()

    def complete(self, labels: list[int]) -> None:
        """Gives the eliminated variables their best labels, given those of the core."""
        label_of = labels.__getitem__
        for variable, neighbours, best in reversed(self._best):
            labels[variable] = best.item(*map(label_of, neighbours))

    def _choose_order(self) -> dict[int, set[int]]:
        """The variables to eliminate, smallest table first, each with its neighbours at that time."""
        size_of = self._sizes.__getitem__
        neighbours: dict[int, set[int]] = {}
        for source, target, _, _, switch in self.problem.couplings:
            for variable in (source, target) if switch is None else (source, target, switch):
                neighbours.setdefault(variable, set()).update(
                    (source, target) if switch is None else (source, target, switch)
                )
        weights = {
            v: prod(map(size_of, near)) if len(near) <= _MAX_NEIGHBOURS else inf
            for v, near in neighbours.items()
        }
        heap = [(weight, variable) for variable, weight in weights.items()]
        heapify(heap)
        budget: float = _BUDGET + _BUDGET_PER_VARIABLE * len(heap)
        scopes = {}
        while heap:
            weight, variable = heappop(heap)
            if weights.get(variable) != weight:
                continue
            budget -= weight
            if weight > MAX_TABLE or budget < 0:
                break
            del weights[variable]
            scope = scopes[variable] = neighbours.pop(variable)
            scope.remove(variable)
            for other in scope:
                near = neighbours[other]
                near.remove(variable)
                near |= scope
                weight = prod(map(size_of, near)) if len(near) <= _MAX_NEIGHBOURS else inf
                if weight != weights[other]:
                    weights[other] = weight
                    heappush(heap, (weight, other))
        self._left = [*neighbours]
        return scopes

    def _keep_for_the_core(self) -> list[int]:
        """Takes back each last elimination whose table would burden the ILP more than what it replaces."""
        if not self._left:
            return []
        rank = {variable: place for place, variable in enumerate(self._scopes)}
        replaced = dict.fromkeys(self._scopes, 0.0)

        def first_of(variables: tuple[int, ...] | set[int]) -> int | None:
            return min((v for v in variables if v in rank), key=rank.__getitem__, default=None)

        for coupling in self.problem.couplings:
            if (first := first_of(_variables_of(coupling))) is not None:
                replaced[first] += _COUPLING_WEIGHT
        parents, pays = {}, {}
        for variable, scope in self._scopes.items():
            table = prod(self._sizes[other] for other in scope) if len(scope) > 1 else 0
            pays[variable] = table <= replaced[variable] + self._sizes[variable]
            parent = parents[variable] = first_of(scope)
            if parent is not None:
                replaced[parent] += min(table, replaced[variable] + self._sizes[variable])
        kept = dict.fromkeys(self._left)
        for variable in reversed([*self._scopes]):
            if not pays[variable] and (parents[variable] is None or parents[variable] in kept):
                kept[variable] = None
                del self._scopes[variable]
        return [*kept]

    def _eliminate(self) -> None:
        problem, sizes, rank_of = self.problem, self._sizes, self._rank.__getitem__
        buckets: dict[int, list[Factor]] = {variable: [] for variable in self._scopes}
        for coupling in problem.couplings:
            if buckets.keys().isdisjoint(_variables_of(coupling)):
                self.core.couplings.append(coupling)
            else:
                factor = factor_of(coupling, problem.domains, self._rank)
                buckets[factor[0][0]].append(factor)
        for variable, scope in self._scopes.items():
            neighbours = tuple(sorted(scope, key=rank_of))
            shape = [sizes[other] for other in neighbours]
            costs = problem.costs[variable]
            total = np.array(costs).reshape(-1, *[1] * len(shape)) if any(costs) else None
            for variables, table in buckets.pop(variable):
                if len(variables) <= len(shape):
                    table = table.reshape(
                        -1, *[sizes[other] if other in variables else 1 for other in neighbours]
                    )
                total = table if total is None else total + table
            assert total is not None
            self._best.append((variable, neighbours, total.argmin(0).astype(np.uint8)))
            if neighbours:
                message = np.minimum.reduce(total)
                if message.item(0) > 64:  # a large common part would swamp the prices that break ties
                    message -= message.min()
                buckets.get(neighbours[0], self.core.factors).append((neighbours, message))


def _variables_of(coupling: Coupling) -> tuple[int, ...]:
    source, target, _, _, switch = coupling
    return (source, target) if switch is None else (source, target, switch)


def factor_of(coupling: Coupling, domains: list[Domain], rank: Sequence[int]) -> Factor:
    source, target, price, orders, switch = coupling
    counts, forbidden = (_cached_tables if is_short(orders) else _tables)(
        orders, domains[source], domains[target]
    )
    table = forbidden if price == HARD else counts * price
    if switch is None:
        return ((source, target), table) if rank[source] < rank[target] else ((target, source), table.T)
    variables = (source, target, switch)
    axes = sorted(range(3), key=lambda axis: rank[variables[axis]])
    return tuple(variables[axis] for axis in axes), np.stack([forbidden, table], -1).transpose(axes)


def _tables(orders: tuple[Needs, ...], before: Domain, after: Domain) -> tuple[Table, Table]:
    """An arc's writes for each pair of labels, and its costs if it can hold none."""
    counts = np.array(count_table(orders, before, after), np.float64)
    return counts, np.where(counts > 0, HARD, 0.0)


_cached_tables = lru_cache(1 << 10)(_tables)
