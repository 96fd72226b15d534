"""The problem that contraction leaves: choose what is known at each point, at the least total price."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from solver.modes import FIELDS_OF, MASK, each_bit
from solver.search.contraction import OpenPoints
from solver.search.prices import HARD
from solver.search.segments import Needs, write_counts

Domain = tuple[int, ...]
SWITCH: Domain = (0, 1)  # whether a shared prologue exists


class Coupling(NamedTuple):
    """An arc whose cost depends on more than one variable."""

    source: int
    target: int
    price: float
    orders: tuple[Needs, ...]
    switch: int | None

    @property
    def variables(self) -> tuple[int, ...]:
        return self[:2] if self.switch is None else (self.source, self.target, self.switch)


@dataclass
class Labelling:
    """A variable's label is an index in its domain of modes. Label 0 knows least, and is always valid."""

    domains: list[Domain] = field(default_factory=list)
    costs: list[list[float]] = field(default_factory=list)  # of each label by itself
    couplings: list[Coupling] = field(default_factory=list)
    variable_at: dict[int, int] = field(default_factory=dict)  # by representative point
    heads: list[int] = field(default_factory=list)  # the variables at the flow's heads
    rewarded: set[int] = field(default_factory=set)  # the variables whose own cost may fall by knowing more

    def add_variable(self, domain: Domain) -> int:
        self.domains.append(domain)
        self.costs.append([0.0] * len(domain))
        return len(self.domains) - 1

    def charge(self, variable: int, counts: tuple[int, ...], price: float) -> None:
        if counts:
            costs = self.costs[variable]
            for label, count in enumerate(counts):
                if count:
                    costs[label] += count * price

    def price_of(self, labels: list[int]) -> float:
        """For valid labels."""
        total = sum([costs[label] for costs, label in zip(self.costs, labels, strict=True)])
        for source, target, price, orders, _ in self.couplings:
            if price < HARD:
                before, after = self.domains[source][labels[source]], self.domains[target][labels[target]]
                total += price * write_counts(orders, before, (after,))[0]
        return total


def labelling_of(points: OpenPoints, prologue_price: float) -> Labelling:
    representative = points.representative
    arcs = [(representative(arc[0]), representative(arc[1]), arc[2], arc[3], arc[4]) for arc in points.arcs]
    floor, ceiling = _bounds(points, [(arc[0], arc[1]) for arc in arcs if arc[2] == HARD])
    problem = Labelling()
    variable_at, domains = problem.variable_at, problem.domains
    for point in dict.fromkeys([*floor, *ceiling, *[point for arc in arcs for point in arc[:2]]]):
        model = points.model(point)
        choices = points.choices[model] & ceiling.get(point, -1)
        variable_at[point] = problem.add_variable(
            _domain(points.settled(model) | floor.get(point, 0), choices)
        )
    switches: dict[object, int] = {}
    for source_point, target_point, price, orders, switch in arcs:
        source, target = variable_at[source_point], variable_at[target_point]
        if source == target:
            problem.charge(source, _loop_counts(orders, domains[source]), price)
            problem.rewarded.add(source)
        elif switch:
            if switch not in switches:
                switches[switch] = problem.add_variable(SWITCH)
                problem.charge(switches[switch], SWITCH, prologue_price)
            problem.couplings.append(Coupling(source, target, price, orders, switches[switch]))
        elif separate := _separate_counts(orders, domains[source], domains[target]):
            problem.charge(source, separate[0], price)
            if separate[0]:
                problem.rewarded.add(source)
            problem.charge(target, separate[1], price)
        else:
            problem.couplings.append(Coupling(source, target, price, orders, None))
    heads = [representative(points.end_of(node)) for node in points.flow.heads]
    problem.heads = [variable_at[point] for point in heads if point in variable_at]
    return problem


def _bounds(points: OpenPoints, hard: list[tuple[int, int]]) -> tuple[dict[int, int], dict[int, int]]:
    """What each point must know, and all that it can, as links that hold no write pass both on."""
    floor: dict[int, int] = {}
    ceiling: dict[int, int] = {}
    for point, values in points.floor.items():
        point = points.representative(point)
        floor[point] = floor.get(point, 0) | values
    for point, values in points.ceiling.items():
        point = points.representative(point)
        ceiling[point] = ceiling.get(point, -1) & values
    before, after = defaultdict(list), defaultdict(list)
    for source, target in hard:
        before[target].append(source)
        after[source].append(target)
    pending = [*floor]
    for point in pending:
        for source in before[point]:
            if floor[point] & ~floor.get(source, 0):
                floor[source] = floor.get(source, 0) | floor[point]
                pending.append(source)
    pending = [*ceiling]
    for point in pending:
        for target in after[point]:
            if ceiling.get(target, -1) & ~ceiling[point]:
                ceiling[target] = ceiling.get(target, -1) & ceiling[point]
                pending.append(target)
    return floor, ceiling


@cache
def _domain(known: int, choices: int) -> Domain:
    """Every mode that knows `known`, and in each other field one of `choices` or nothing."""
    choices &= ~FIELDS_OF[known]
    return tuple(
        known + sum(picks) for picks in product(*([0, *each_bit(choices & m)] for m in MASK.values()))
    )


def is_short(orders: tuple[Needs, ...]) -> bool:
    """Worth caching. Long runs of needs rarely repeat, and a service must not keep them."""
    return not orders or sum(map(len, orders)) <= 12


def _loop_counts(orders: tuple[Needs, ...], domain: Domain) -> tuple[int, ...]:
    return _above_least([write_counts(orders, mode, (mode,))[0] for mode in domain]) if orders else ()


def _separate_counts(
    orders: tuple[Needs, ...], before: Domain, after: Domain
) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """An arc's writes as a sum of one count for each end, if they are such a sum."""
    return (_cached_separation if is_short(orders) else _separation)(orders, before, after)


def _separation(
    orders: tuple[Needs, ...], before: Domain, after: Domain
) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    rows = (write_counts(orders, mode, after) for mode in before)
    first = next(rows)
    shifts = [0]
    for row in rows:
        shifts.append(shift := row[0] - first[0])
        if row != [count + shift for count in first]:
            return None
    return _above_least(shifts), _above_least(first)


_cached_separation = lru_cache(1 << 14)(_separation)


def _above_least(counts: list[int]) -> tuple[int, ...]:
    """The counts without their common part, which no choice changes. Empty if nothing is left."""
    least = min(counts)
    return tuple(count - least for count in counts) if max(counts) > least else ()
