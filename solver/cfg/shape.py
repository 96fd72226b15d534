"""A function's control flow, apart from its ops. Instances of one template share it, and its analyses."""

from functools import cached_property
from typing import NamedTuple

from solver.cfg.frequency import expected_runs
from solver.cfg.loops import NO_LOOP, LoopNest
from solver.cfg.order import ranks, reverse_postorder
from solver.cfg.regions import dead_ends
from solver.cfg.waves import WaveGraph

_STAYS_IN_LOOP = 7.0
_ONLY_WAY, _EVEN_ODDS = [1.0], [0.5, 0.5]


class Skeleton(NamedTuple):
    """All that decides a shape. Blocks have the module's numbers, and a successor may repeat."""

    successors: tuple[tuple[int, ...], ...]
    weights: tuple[tuple[int, tuple[float, ...]], ...]  # of the blocks that have them
    uniform: frozenset[int]
    exits: frozenset[int]


class Shape:
    """Numbers the reachable blocks in reverse postorder. `order` has the module's number for each."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._skeleton = skeleton
        self.order = order = reverse_postorder(skeleton.successors)
        self._rank = rank = ranks(order, len(skeleton.successors))
        self.successors = [  # without repeats
            [rank[targets[0]]] if len(targets) == 1 else [*{rank[target]: None for target in targets}]
            for targets in map(skeleton.successors.__getitem__, order)
        ]
        self.divergent = [len(targets) > 1 for targets in self.successors]
        for block in skeleton.uniform:
            if rank[block] >= 0:
                self.divergent[rank[block]] = False
        ends = [block for block, targets in enumerate(self.successors) if not targets]
        self.returns = [block for block in ends if order[block] not in skeleton.exits]
        self.exits = [block for block in ends if order[block] in skeleton.exits]
        self._waves: dict[tuple[int, ...], WaveGraph] = {}
        self._shares_by_target: dict[int, dict[int, float]] = {}

    @cached_property
    def dead_ends(self) -> list[int]:
        return dead_ends(self.successors) if any(self.divergent) else []

    def waves(self, quitting: tuple[int, ...]) -> WaveGraph:
        """`quitting` are the blocks with a call that may end the thread."""
        if quitting not in self._waves:
            self._waves[quitting] = WaveGraph(
                self.successors, self.divergent, self.returns, self.dead_ends, quitting
            )
        return self._waves[quitting]

    @cached_property
    def shares(self) -> list[list[float]]:
        """The share of a block's runs that each of its successors gets."""
        loops, given, listed = (
            LoopNest(self.successors),
            dict(self._skeleton.weights),
            self._skeleton.successors,
        )
        shares = [_ONLY_WAY if targets else [] for targets in self.successors]
        for block, at in enumerate(self.order):
            if len(self.successors[block]) < 2:
                continue
            if len(listed[at]) == 2 and at not in given and loops.innermost[block] == NO_LOOP:
                shares[block] = _EVEN_ODDS
            else:
                targets = [self._rank[target] for target in listed[at]]
                estimate = (_STAYS_IN_LOOP if loops.stays_in_loop(block, t) else 1.0 for t in targets)
                shares[block] = _shares(targets, _scaled(given[at]) if at in given else [*estimate])
        return shares

    @cached_property
    def runs(self) -> list[float]:
        """Each block's expected runs for one entry to the function."""
        return expected_runs(self.successors, self.shares)

    def edge_runs(self, source: int, target: int) -> float:
        if source not in self._shares_by_target:
            self._shares_by_target[source] = dict(
                zip(self.successors[source], self.shares[source], strict=True)
            )
        return self.runs[source] * self._shares_by_target[source][target]


def _scaled(weights: tuple[float, ...]) -> list[float]:
    largest = max(weights)  # their plain sum could overflow
    return [weight / largest for weight in weights]


def _shares(targets: list[int], weights: list[float]) -> list[float]:
    total, shares = sum(weights), dict.fromkeys(targets, 0.0)
    for target, weight in zip(targets, weights, strict=True):
        shares[target] += weight / total
    return [*shares.values()]
