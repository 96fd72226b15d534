"""Runs the stages of the search on one component."""

from collections.abc import Callable
from functools import cached_property
from time import monotonic

from solver.cfg.waves import Site
from solver.modes import write_count
from solver.program import Function, Program
from solver.search.contraction import OpenPoints
from solver.search.cuts import find_cuts
from solver.search.flow import Flow
from solver.search.labelling import Labelling, labelling_of
from solver.search.orders import Choice, Orders
from solver.search.partial_insertion import PartialInsertion
from solver.search.prices import Prices
from solver.search.reach import Reach
from solver.search.resolve import Changes, Resolution

_CORE_VARIABLES_PER_SECOND = 3000


class Search:
    """Holds what a module's components share: the time left, and whether every search finished."""

    def __init__(self, program: Program, touched: dict[Function, int]) -> None:
        self.program = program
        self.touched = touched
        self.seconds_left = program.time_limit
        self.finished = True

    @cached_property
    def _reach(self) -> Reach:
        return Reach(self.program)

    def cheapest(self, functions: list[Function]) -> dict[Function, Changes]:
        """The cheapest plan for the functions of one component."""
        flow = Flow(self.program, self.touched, self._reach, functions)
        orders = Orders(self.program, flow)
        partial = PartialInsertion(flow, orders.candidates)
        prices = Prices(self.program.objective, functions)
        partial.settle(
            find_cuts(flow, partial.first, partial.last, orders.candidates, prices, self.program.groups)
        )
        changes = self._solve(partial, prices, Choice(orders, cautious=False))
        if orders.may_lose_to_given():
            cautious = self._solve(partial, prices, Choice(orders, cautious=True))
            return min(cautious, changes, key=lambda plan: self._price_of(plan, prices))
        return changes

    def _solve(self, partial: PartialInsertion, prices: Prices, choice: Choice) -> dict[Function, Changes]:
        solved = []
        for index, group in enumerate(self.program.groups):
            offered = {
                node: tuple(dict.fromkeys(order.needs[index] for order in choice.offered(node, index)))
                for node in choice.current
            }
            points = OpenPoints(partial, prices, group, offered)
            known = self._best_knowledge(points, labelling_of(points, prices.of_prologue))
            for node in offered:
                choice.choose(node, index, known(2 * node), known(2 * node + 1))
            solved.append((points, known))
        resolution = Resolution([*partial.flow.first_node])
        for node, order in choice.current.items():
            if order.ops and (segment := partial.flow.segments[node]):
                resolution.reorder(segment, order.ops)
        for points, known in solved:
            resolution.add(points, known, choice.current)
        return resolution.changes()

    def _price_of(self, plan: dict[Function, Changes], prices: Prices) -> float:
        groups = self.program.groups
        total = 0.0
        for function, changes in plan.items():
            for (block, _), values in changes.writes.items():
                total += write_count(values, groups) * prices.of_blocks(function)[block]
            for (block, sources), values in changes.prologues.items():
                runs = prices.of_runs_through(function, Site(block, block, block, sources, None))
                total += write_count(values, groups) * (runs + prices.per_write) + prices.per_prologue
        return total

    def _best_knowledge(self, points: OpenPoints, problem: Labelling) -> Callable[[int], int]:
        """What each point knows under the best labels."""
        labels = self._best_labels(problem)
        modes = {point: problem.domains[v][labels[v]] for point, v in problem.variable_at.items()}
        choices, settled, representative = points.choices, points.settled, points.representative

        def known(point: int) -> int:
            if not choices[point]:
                return settled(point)
            return modes.get(representative(point), 0) & choices[point] | settled(point)

        return known

    def _best_labels(self, problem: Labelling) -> list[int]:
        labels = [costs.index(min(costs)) for costs in problem.costs]
        if not problem.couplings:
            return labels
        # NumPy and PuLP take longer to load than most modules take to plan.
        from solver.search import tables

        deadline = monotonic() + self.seconds_left
        if (core := tables.reduce(problem, labels, deadline)) and not _solve_core(
            problem, core, labels, deadline
        ):
            self.finished = False
        self.seconds_left = deadline - monotonic()
        return labels


def _solve_core(problem: Labelling, core: dict[int, list[int]], labels: list[int], deadline: float) -> bool:
    if monotonic() + len(core) / _CORE_VARIABLES_PER_SECOND >= deadline:
        return False  # even stating the ILP would take too long
    from solver.search.ilp import solve_core

    return solve_core(problem, core, labels, deadline)
