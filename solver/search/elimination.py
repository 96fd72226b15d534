"""Bucket elimination (Dechter, 1999): solves exactly all of a labelling that is close to a tree.

Eliminating a variable replaces the cost tables that mention it by one table over its neighbours.
Control flow keeps those tables small. Where they would grow, the variables remain as the ILP's core.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.search.elimination_order import Ordering, Scopes
from solver.search.labelling import Coupling, Domain, Labelling, is_short
from solver.search.prices import HARD
from solver.search.segments import Needs, write_counts

Table = NDArray[np.float64]
Factor = tuple[tuple[int, ...], Table]  # variables, and a table with an axis for each

MAX_TABLE = 1 << 22
_MAX_TABLE_TO_IMPROVE = 1 << 12


class Core(NamedTuple):
    """Variables, and the costs that couple them."""

    variables: list[int]
    couplings: list[Coupling]
    factors: list[Factor]


def reduce_to_core(problem: Labelling, budget: float) -> "Elimination":
    """Eliminates all that it can with `budget` table entries."""
    ordering = Ordering(_sizes(problem), [c.variables for c in problem.couplings], MAX_TABLE)
    left = ordering.exact(budget)
    return Elimination(problem, ordering.scopes, Core(left, problem.couplings, []))


def improve(problem: Labelling, core: Core, labels: list[int]) -> None:
    """Holds a few of the core's labels and finds the best for the rest; then the same with others held."""
    groups = [coupling.variables for coupling in core.couplings] + [
        variables for variables, _ in core.factors
    ]
    factors = [factor_of(coupling, problem.domains) for coupling in core.couplings] + core.factors
    held: set[int] = set()
    for _ in range(2):
        ordering = Ordering(_sizes(problem), groups, _MAX_TABLE_TO_IMPROVE)
        held = ordering.with_held(spared=held)
        rest = [_given(factor, held, labels) for factor in factors if not held.issuperset(factor[0])]
        Elimination(problem, ordering.scopes, Core([], [], rest)).complete(labels)


def _given(factor: Factor, held: set[int], labels: list[int]) -> Factor:
    variables, table = factor
    if held.isdisjoint(variables):
        return factor
    index = tuple(labels[variable] if variable in held else slice(None) for variable in variables)
    return tuple(variable for variable in variables if variable not in held), table[index]


def _sizes(problem: Labelling) -> list[int]:
    return [*map(len, problem.domains)]


class Elimination:
    """Eliminates the variables of `scopes` from the costs of `whole`. Its own variables remain, as `core`."""

    def __init__(self, problem: Labelling, scopes: Scopes, whole: Core) -> None:
        self.core = Core(whole.variables, [], [])
        self._best: list[tuple[int, tuple[int, ...], NDArray[np.uint8]]] = []
        rank_of = {variable: rank for rank, variable in enumerate([*scopes, *whole.variables])}.__getitem__
        buckets: dict[int, list[Factor]] = {variable: [] for variable in scopes}
        factors = [*whole.factors]
        for coupling in whole.couplings:
            if buckets.keys().isdisjoint(coupling.variables):
                self.core.couplings.append(coupling)
            else:
                factors.append(factor_of(coupling, problem.domains))
        for factor in factors:
            factor = _in_order(factor, rank_of)
            buckets[factor[0][0]].append(factor)
        sizes = _sizes(problem)
        for variable, scope in scopes.items():
            neighbours = tuple(sorted(scope, key=rank_of))
            total = _sum(problem.costs[variable], buckets.pop(variable), neighbours, sizes)
            self._best.append((variable, neighbours, total.argmin(0).astype(np.uint8)))
            if neighbours:
                message = np.minimum.reduce(total)
                if 64 < message.item(0) < HARD:  # a large common part would swamp the prices that break ties
                    message -= message.min()
                buckets.get(neighbours[0], self.core.factors).append((neighbours, message))

    def complete(self, labels: list[int]) -> None:
        """Gives the eliminated variables their best labels, given those of the core."""
        label_of = labels.__getitem__
        for variable, neighbours, best in reversed(self._best):
            labels[variable] = best.item(*map(label_of, neighbours))


def _in_order(factor: Factor, rank_of: Callable[[int], int]) -> Factor:
    variables, table = factor
    if len(variables) == 2:
        first, second = variables
        return factor if rank_of(first) < rank_of(second) else ((second, first), table.T)
    ordered = tuple(sorted(variables, key=rank_of))
    return ordered, table.transpose([*map(variables.index, ordered)])


def _sum(costs: list[float], factors: list[Factor], neighbours: tuple[int, ...], sizes: list[int]) -> Table:
    """One table over a variable and its neighbours."""
    total = np.array(costs, ndmin=len(neighbours) + 1).T if any(costs) or not factors else None
    for variables, table in factors:
        if len(variables) <= len(neighbours):
            table = table.reshape(-1, *[sizes[other] if other in variables else 1 for other in neighbours])
        total = table if total is None else total + table
    assert total is not None
    return total


def factor_of(coupling: Coupling, domains: list[Domain]) -> Factor:
    source, target, price, orders, switch = coupling
    tables = _cached_tables if is_short(orders) else _tables
    counts, forbidden = tables(orders, domains[source], domains[target])
    table = forbidden if price == HARD else counts * price
    return coupling.variables, table if switch is None else np.stack([forbidden, table], -1)


def _tables(orders: tuple[Needs, ...], before: Domain, after: Domain) -> tuple[Table, Table]:
    """An arc's writes for each pair of labels, and its costs if it can hold none."""
    counts = np.array([write_counts(orders, mode, after) for mode in before], np.float64)
    return counts, np.where(counts > 0, HARD, 0.0)


_cached_tables = lru_cache(1 << 11)(_tables)
