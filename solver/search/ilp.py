"""The integer program for the coupled core, stated with PuLP and solved by HiGHS.

A binary variable says that a point knows a value, and another that an arc holds a write. The points
include the kernels' starts, and the arcs the prologue sites.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from math import isfinite
from operator import or_
from time import monotonic

import highspy
import pulp

from solver.modes import MASK, MIXED, each_bit
from solver.search.labelling import Coupling, Labelling
from solver.search.prices import HARD

# HiGHS ignores differences below 1e-7, so prices are scaled up to keep those that break ties.
_SCALE = 2.0**20
_MAX_PRICE = 1e12

# The relaxation is nearly whole, so these steps cost more than they find.
_OPTIONS = {
    "presolve": "off",
    "mip_detect_symmetry": False,
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
}

# PuLP 4 builds an expression from pairs by another name than PuLP 3.
_expression = getattr(pulp.LpAffineExpression, "from_list", pulp.LpAffineExpression)

Terms = list[tuple[int, float]]  # columns and their coefficients


def solve_core(problem: Labelling, core: dict[int, list[int]], labels: list[int], deadline: float) -> bool:
    """Improves `labels` by those that `core` lists. Says whether they are then proven best."""
    model = _Model(problem)
    for variable, choices in core.items():
        model.add_variable(variable, choices)
    couplings = [c for c in problem.couplings if not core.keys().isdisjoint(c.variables)]
    for coupling in couplings:
        if monotonic() >= deadline:
            return False
        for variable in coupling.variables:
            if variable not in model.picks:
                model.add_variable(variable, [labels[variable]])
        model.add_coupling(coupling)
    found, optimal = model.solve(labels, deadline)
    if optimal or problem.price_of(found) < problem.price_of(labels):
        labels[:] = found
    return optimal


class _Model:
    def __init__(self, problem: Labelling) -> None:
        self.problem = problem
        self.lp = pulp.LpProblem("modes", pulp.LpMinimize)
        self.columns: list[pulp.LpVariable] = []
        self.objective: dict[int, float] = {}
        self.picks: dict[int, dict[int, int]] = {}  # a binary for each label of a variable

    def add_variable(self, variable: int, labels: list[int]) -> None:
        costs = self.problem.costs[variable]
        picks = self.picks[variable] = {label: self._column(costs[label]) for label in labels}
        self.lp.addConstraint(self._sum((pick, 1) for pick in picks.values()) == 1)

    def add_coupling(self, coupling: Coupling) -> None:
        """Walks the arc in each order of its ops: wherever a value becomes known, there is a write."""
        source, target, price, orders, switch = coupling
        start, end = self._knowledge(source), self._knowledge(target)
        unused: list[Terms] = [[]]  # for each order, 1 if another is taken
        if len(orders) > 1:
            unused = [[(self._column(), 1)] for _ in orders]
            self._at_most([term for (term,) in unused], len(orders) - 1)
        for needs, excuse in zip(orders or [()], unused, strict=True):
            before, values = start, each_bit(reduce(or_, [*end, *needs], 0))
            for need in needs:
                here = self._point(need, values, excuse)
                self._pay_for_gain(before, here, price, [])
                before = here
            write = self._pay_for_gain(before, end, price, excuse)
        if switch is not None:
            self._at_most([*write, *[(pick, -1) for on, pick in self.picks[switch].items() if on]], 0)

    def solve(self, labels: list[int], deadline: float) -> tuple[list[int], bool]:
        labels = [*labels]
        scale = min(_SCALE, _MAX_PRICE / max([1.0, *self.objective.values()]))
        self.lp.setObjective(self._sum((column, cost * scale) for column, cost in self.objective.items()))
        if (seconds := deadline - monotonic()) <= 0:
            return labels, False
        self.lp.solve(pulp.HiGHS(msg=False, timeLimit=seconds, gapRel=0, threads=1, **_OPTIONS))
        highs = self.lp.solverModel  # its status reads the same under every PuLP
        optimal = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        stopped = highs.getModelStatus() == highspy.HighsModelStatus.kTimeLimit
        if optimal or (stopped and isfinite(highs.getObjectiveValue())):
            for variable, picks in self.picks.items():
                labels[variable] = max((self.columns[pick].value(), label) for label, pick in picks.items())[
                    1
                ]
        return labels, bool(optimal)

    def _knowledge(self, variable: int) -> dict[int, Terms]:
        """For each value, the sum that is 1 if the variable's label knows it."""
        knows: dict[int, Terms] = defaultdict(list)
        for label, pick in self.picks[variable].items():
            for value in each_bit(self.problem.domains[variable][label]):
                knows[value].append((pick, 1))
        return knows

    def _point(self, need: int, values: list[int], excuse: Terms) -> dict[int, Terms]:
        """The same for the point at an op, which knows what the op needs."""
        knows: dict[int, Terms] = {value: [(self._column(), 1)] for value in values}
        for mask in MASK.values():
            self._at_most([knows[value][0] for value in values if value & mask], 1)
        for value in each_bit(need):
            self._at_most([(column, -1) for column, _ in (*knows[value], *excuse)], -1)
        return knows

    def _pay_for_gain(
        self, before: dict[int, Terms], after: dict[int, Terms], price: float, excuse: Terms
    ) -> Terms:
        write: Terms = [] if price == HARD else [(self._column(price), 1)]
        for values in _sets_of(reduce(or_, after, 0), bool(write)):
            known = [term for value in values for term in after[value]]
            sources = [*write, *excuse, *(term for value in values for term in before.get(value, ()))]
            self._at_most([*known, *[(column, -1) for column, _ in sources]], 0)
        return write

    def _column(self, cost: float = 0.0) -> int:
        column = len(self.columns)
        self.columns.append(self.lp.add_variable(f"x{column}", 0, int(cost < HARD), pulp.LpInteger))
        if 0 < cost < HARD:
            self.objective[column] = cost
        return column

    def _at_most(self, terms: Terms, bound: float) -> None:
        if terms:
            self.lp.addConstraint(self._sum(terms) <= bound)

    def _sum(self, terms: Iterable[tuple[int, float]]) -> pulp.LpAffineExpression:
        return _expression([(self.columns[column], factor) for column, factor in terms])


def _sets_of(values: int, can_write: bool) -> list[list[int]]:
    """A write gains one value of a field at most. Saying so of all together tightens the relaxation."""
    sets = [[value] for value in each_bit(values)]
    if can_write:
        sets += [each_bit(values & mask) for mask in MASK.values() if MIXED[values & mask]]
    return sets
