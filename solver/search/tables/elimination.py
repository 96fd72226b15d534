"""Bucket elimination (Dechter, 1999): solves exactly all of a network that is close to a tree.

Eliminating a variable replaces the tables that mention it by one table over its neighbours.
Control flow keeps those tables small.
"""

from collections.abc import Callable

import numpy as np

from solver.search.prices import HARD
from solver.search.tables.network import Factor, Network, Scope, Step, Table
from solver.search.tables.ordering import Ordering, Scopes

_MAX_TABLE_TO_IMPROVE = 1 << 12


def eliminate(network: Network, scopes: Scopes) -> None:
    sizes, steps = network.sizes, network.steps
    rank = [*range(len(scopes), len(scopes) + len(sizes))]
    for place, variable in enumerate(scopes):
        rank[variable] = place
    rank_of = rank.__getitem__
    buckets: dict[int, list[Factor]] = {variable: [] for variable in scopes}
    left: list[Factor] = []
    for factor in network.factors:
        factor = _in_order(factor, rank_of)
        buckets.get(factor[0][0], left).append(factor)
    network.factors = left
    for variable, scope in scopes.items():
        neighbours = tuple(sorted(scope, key=rank_of))
        total = _sum(buckets.pop(variable), neighbours, sizes)
        steps.append(Step(variable, neighbours, total.argmin(0).astype(np.uint8)))
        if neighbours:
            message = np.minimum.reduce(total)
            if 64 < message.item(0) < HARD:  # a large common part would swamp the prices that break ties
                message -= message.min()
            buckets.get(neighbours[0], left).append((neighbours, message))


def improve(network: Network) -> list[int]:
    """Good labels for what is left: holds a few and finds the best for the rest, then holds others."""
    labels = [0] * len(network.sizes)
    held: set[int] = set()
    for variables, _ in network.factors:
        for variable in variables:
            labels[variable] = network.safe[variable]
    for _ in range(2 if network.factors else 0):
        ordering = Ordering(network.sizes, network.factors, _MAX_TABLE_TO_IMPROVE)
        held = ordering.take_all_but_held(spared=held)
        rest = Network([], network.sizes)
        rest.factors = [_given(f, held, labels) for f in network.factors if not held.issuperset(f[0])]
        eliminate(rest, ordering.scopes)
        rest.complete(labels)
    return labels


def _given(factor: Factor, held: set[int], labels: list[int]) -> Factor:
    variables, table = factor
    if held.isdisjoint(variables):
        return factor
    index = tuple(labels[variable] if variable in held else slice(None) for variable in variables)
    return tuple(variable for variable in variables if variable not in held), table[index]


def _in_order(factor: Factor, rank_of: Callable[[int], int]) -> Factor:
    variables, table = factor
    ordered = tuple(sorted(variables, key=rank_of))
    return factor if ordered == variables else (ordered, table.transpose([*map(variables.index, ordered)]))


def _sum(factors: list[Factor], neighbours: Scope, sizes: list[int]) -> Table:
    """One table over a variable and its neighbours."""
    total = None
    for variables, table in factors:
        if len(variables) <= len(neighbours):
            table = table.reshape(-1, *[sizes[other] if other in variables else 1 for other in neighbours])
        total = table if total is None else total + table
    assert total is not None
    return total
