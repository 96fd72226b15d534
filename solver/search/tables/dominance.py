"""Dead-end elimination (Goldstein, 1994): drops a label if another is as good whatever the rest may be."""

from collections import defaultdict
from functools import reduce
from time import monotonic

import numpy as np

from solver.search.tables.network import Factor, Network, Scope, Step, Table

_ROUNDING_ERROR = 2.0**-40
_MAX_COMPARISONS = 1 << 22


def prune(network: Network, deadline: float) -> None:
    """Expects the tables' axes in the order of their variables, as `eliminate` leaves them."""
    tables = _merged(network.factors, network.sizes)
    network.factors.clear()  # so that each table is freed as it shrinks
    scopes_of: dict[int, list[Scope]] = defaultdict(list)
    for scope in tables:
        for variable in scope:
            scopes_of[variable].append(scope)
    with np.errstate(invalid="ignore"):
        for variable, scopes in scopes_of.items():
            if monotonic() >= deadline:
                break
            size = network.sizes[variable]
            if all(tables[scope].size * size <= _MAX_COMPARISONS for scope in scopes):
                margins = reduce(np.add, [_margins(tables[s], s.index(variable)) for s in scopes])
                kept = _drop_dominated(network, variable, margins)
                if len(kept) < size:
                    for scope in scopes:
                        tables[scope] = tables[scope].take(kept, scope.index(variable))
    sizes = network.sizes
    network.factors = [
        (scope, table.squeeze())
        for old, table in tables.items()
        if (scope := tuple([variable for variable in old if sizes[variable] > 1]))
    ]


def _merged(factors: list[Factor], sizes: list[int]) -> dict[Scope, Table]:
    """Adds each table to one that has all of its variables. The worst case of a sum is the tighter bound."""
    tables: dict[Scope, Table] = {}
    around: dict[int, list[Scope]] = defaultdict(list)
    for scope, table in sorted(factors, key=lambda factor: -len(factor[0])):
        candidates = min(map(around.__getitem__, scope), key=len)
        wider = next(filter(set(scope).issubset, candidates), None)
        if wider:
            tables[wider] = tables[wider] + table.reshape([sizes[v] if v in scope else 1 for v in wider])
        else:
            tables[scope] = table
            for variable in scope:
                around[variable].append(scope)
    return tables


def _margins(table: Table, axis: int) -> Table:
    """For each two labels, the least that the first costs more than the second."""
    rows = table.swapaxes(0, axis).reshape(table.shape[axis], -1)
    margins: Table = np.fmin.reduce(rows[:, None] - rows, 2, initial=np.inf)
    return margins


def _drop_dominated(network: Network, variable: int, margins: Table) -> list[int]:
    """Returns the labels that stay."""
    is_no_better = (margins >= -_ROUNDING_ERROR).tolist()
    kept, safe = [*range(len(margins))], network.safe[variable]
    for label in reversed(range(len(margins))):
        for other in kept:
            if is_no_better[label][other] and other != label:
                kept.remove(label)
                safe = other if safe == label else safe
                break
    if len(kept) < len(margins):
        network.sizes[variable], network.safe[variable] = len(kept), kept.index(safe)
        network.steps.append(Step(variable, (variable,), np.array(kept, np.uint8)))
    return kept
