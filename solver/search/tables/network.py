"""A sum of cost tables that reductions shrink, with the steps that lead back to the first labels."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]
Scope = tuple[int, ...]
Factor = tuple[Scope, Table]  # variables, and a table with an axis for each


class Step(NamedTuple):
    """A variable's label before a reduction, for the labels that `given` have after it."""

    variable: int
    given: Scope
    label: NDArray[np.uint8]


class Network:
    def __init__(self, variables: list[int], sizes: list[int]) -> None:
        self.variables = variables  # all that it began with
        self.sizes = sizes
        self.factors: list[Factor] = []
        self.steps: list[Step] = []
        self.safe = [0] * len(sizes)  # labels of finite cost

    def complete(self, labels: list[int]) -> None:
        """Turns labels of the remaining variables into labels of all, as they were first numbered."""
        label_of = labels.__getitem__
        for variable, given, label in reversed(self.steps):
            labels[variable] = label.item(*map(label_of, given))

    def undecided(self) -> dict[int, list[int]]:
        """The variables for which `complete` can give several labels, with those labels."""
        if not self.factors:
            return {}
        possible = [[0]] * len(self.sizes)
        for variable in variables_of(self.factors):
            possible[variable] = [*range(self.sizes[variable])]
        for variable, given, label in reversed(self.steps):
            choices = [possible[other] for other in given]
            if max(map(len, choices), default=1) == 1:
                possible[variable] = [label.item(*[only for (only,) in choices])]
            else:
                possible[variable] = np.unique(label[np.ix_(*choices)]).tolist()
        return {variable: labels for variable, labels in enumerate(possible) if len(labels) > 1}


def variables_of(factors: Iterable[Factor]) -> dict[int, None]:
    return {variable: None for variables, _ in factors for variable in variables}
