"""States a labelling as a network of tables."""

from collections import Counter, defaultdict
from functools import lru_cache, reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from solver.modes import MASK, MIXED, each_bit
from solver.search.labelling import Coupling, Domain, Labelling, is_short
from solver.search.prices import HARD
from solver.search.segments import Needs, place_writes
from solver.search.tables.anchors import anchors_of
from solver.search.tables.network import Factor, Network, Step, Table

# Only gfx9, where a label spans four fields, can exceed this.
_MAX_ENTRIES = 1 << 24
_MAX_ENTRIES_PER_COUPLING = 1250
_MAX_CACHED_LABELS = 50

_IS_MIXED = np.array(MIXED, np.bool_)


def is_tabulable(problem: Labelling) -> bool:
    domains = problem.domains
    entries = sum([len(domains[c.source]) * len(domains[c.target]) for c in problem.couplings])
    return entries <= _MAX_ENTRIES + _MAX_ENTRIES_PER_COUPLING * len(problem.couplings)


def tabulate(problem: Labelling, narrow: bool) -> Network:
    """A `narrow` network leaves out the labels with rare values, so it may miss the best."""
    variables = [*{v: None for coupling in problem.couplings for v in coupling.variables}]
    domains, costs = [*problem.domains], [*problem.costs]
    network = Network(variables, [*map(len, domains)])
    for variable, values in _likely_values(problem).items() if narrow else ():
        domain = domains[variable]
        kept = [label for label, mode in enumerate(domain) if not mode & ~(values | domain[0])]
        domains[variable] = tuple([domain[label] for label in kept])
        costs[variable] = [costs[variable][label] for label in kept]
        network.sizes[variable] = len(kept)
        network.steps.append(Step(variable, (variable,), np.array(kept, np.uint8)))
    anchors = anchors_of(problem)
    for variable in variables:
        own_costs = np.array(costs[variable]) if any(costs[variable]) else None
        if (head := anchors.get(variable)) is not None:
            labels = _relative_labels(domains[head], domains[variable])
            network.sizes[variable] = labels.shape[1]
            network.steps.append(Step(variable, (head, variable), labels))
            if own_costs is not None:
                network.factors.append(((head, variable), own_costs[labels]))
        elif own_costs is not None:
            network.factors.append(((variable,), own_costs))
    network.factors += [_factor(coupling, domains, anchors) for coupling in problem.couplings]
    return network


def _likely_values(problem: Labelling) -> dict[int, int]:
    """For each coupled point: the values that it or the next point gains by, and each field's commonest."""
    gains = [
        domain[costs.index(min(costs))] for domain, costs in zip(problem.domains, problem.costs, strict=True)
    ]
    for source, _, _, orders, _ in problem.couplings:
        gains[source] |= orders[0][0] if orders else 0
    votes = Counter(value for values in gains for value in each_bit(values))
    common = sum(max(each_bit(mask), key=votes.__getitem__) for mask in MASK.values())
    likely: dict[int, int] = defaultdict(lambda: common)
    for source, target, _, _, _ in problem.couplings:
        likely[source] |= gains[source] | gains[target]
        likely[target] |= gains[target]
    return likely


@lru_cache(1 << 12)
def _relative_labels(head: Domain, own: Domain) -> NDArray[np.uint8]:
    """For each of the head's labels and each set of fields that survive, the variable's own label."""
    choices = reduce(or_, own) & ~own[0]
    survivors = [0]
    for mask in MASK.values():
        if mask & choices:
            survivors += [fields | mask & choices for fields in survivors]
    label = {mode: index for index, mode in enumerate(own)}
    return np.array([[label[own[0] | mode & fields] for fields in survivors] for mode in head], np.uint8)


def _factor(coupling: Coupling, domains: list[Domain], anchors: dict[int, int]) -> Factor:
    source, target, price, orders, switch = coupling
    roles = (anchors.get(source, source), source, anchors.get(target, target), target)
    variables = tuple(dict.fromkeys(roles))
    is_small = len(domains[source]) + len(domains[target]) <= _MAX_CACHED_LABELS
    table = (_cached_table if is_small and is_short(orders) else _table)(
        orders, tuple(map(variables.index, roles)), tuple(map(domains.__getitem__, variables)), price == HARD
    )
    if price == HARD:
        return variables, table
    if switch is None:
        return variables, table * price
    return (*variables, switch), np.stack([np.where(table, HARD, 0.0), table * price], -1)


def _table(
    orders: tuple[Needs, ...], axes: tuple[int, ...], domains: tuple[Domain, ...], hard: bool
) -> Table:
    """An arc's writes. `axes` are those of the source's head, the source, and the same for the target."""
    before, after = domains[axes[1]], np.array(domains[axes[3]])
    counts = reduce(np.minimum, [_write_counts(needs, before, after) for needs in orders or [()]])
    if axes[0] != axes[1] or axes[2] != axes[3]:
        counts = counts[_labels_along(axes[0], axes[1], domains), _labels_along(axes[2], axes[3], domains)]
    return np.where(counts, HARD, 0.0) if hard else counts


_cached_table = lru_cache(1 << 12)(_table)


def _write_counts(needs: Needs, before: Domain, after: NDArray[np.int_]) -> Table:
    """`segments.write_counts` for all pairs of modes at once."""
    plans = [place_writes(needs, -1, mode, 0) for mode in before]
    counts = np.array([len(writes) for writes in plans], np.float64)[:, None]
    known = np.array([writes[-1][1] if writes else mode for writes, mode in zip(plans, before, strict=True)])
    known = known[:, None]
    return np.asarray(counts + np.where(counts, _IS_MIXED[known | after], after & ~known > 0))


def _labels_along(head: int, own: int, domains: tuple[Domain, ...]) -> NDArray[np.uint8]:
    """A variable's own labels, shaped to spread over a table with an axis for each domain."""
    shape = [1] * len(domains)
    if head == own:
        shape[own] = -1
        return np.arange(len(domains[own]), dtype=np.uint8).reshape(shape)
    labels = _relative_labels(domains[head], domains[own])
    shape[head], shape[own] = labels.shape
    return (labels if head < own else labels.T).reshape(shape)
