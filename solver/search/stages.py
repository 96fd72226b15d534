"""Runs the stages of the search on one component."""

from collections.abc import Callable
from time import monotonic

from solver.program import Function, Program
from solver.search.contraction import OpenPoints
from solver.search.flow import Flow
from solver.search.labelling import Labelling, labelling_of
from solver.search.partial_insertion import PartialInsertion
from solver.search.prices import Prices
from solver.search.resolve import Changes, Resolution


class Search:
    """Holds what a module's components share: the time left, and whether every search finished."""

    def __init__(self, program: Program, touched: dict[Function, int]) -> None:
        self.program = program
        self.touched = touched
        self.seconds_left = program.time_limit
        self.finished = True

    def cheapest(self, ops: dict[Function, list[list[int]]], prices: Prices) -> dict[Function, Changes]:
        """The cheapest plan for the functions of one component, with their ops in this order."""
        partial = PartialInsertion(Flow(self.program, self.touched, ops))
        resolution = Resolution([*ops])
        for group in self.program.groups:
            points = OpenPoints(partial, prices, group)
            problem = labelling_of(points, prices.of_prologue)
            resolution.add(points, _knowledge(points, problem, self._best_labels(problem)))
        return resolution.changes()

    def _best_labels(self, problem: Labelling) -> list[int]:
        labels = [costs.index(min(costs)) for costs in problem.costs]
        if not problem.couplings:
            return labels
        # NumPy and PuLP take longer to load than most modules take to plan.
        from solver.search.elimination import Elimination

        elimination = Elimination(problem)
        if elimination.core.variables:
            from solver.search.ilp import solve_core

            for variable in elimination.core.variables:
                labels[variable] = 0
            deadline = monotonic() + self.seconds_left
            self.finished &= solve_core(problem, elimination.core, labels, deadline)
            self.seconds_left = deadline - monotonic()
        elimination.complete(labels)
        return labels


def _knowledge(points: OpenPoints, problem: Labelling, labels: list[int]) -> Callable[[int], int]:
    """What each point knows under the labels."""
    modes = {point: problem.domains[v][labels[v]] for point, v in problem.variable_at.items()}
    choices, settled, representative = points.choices, points.settled, points.representative

    def known(point: int) -> int:
        if not choices[point]:
            return settled(point)
        return modes.get(representative(point), 0) & choices[point] | settled(point)

    return known
