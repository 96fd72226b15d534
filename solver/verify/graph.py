"""Where a wave can carry the mode in a function with its plan applied."""

from collections.abc import Sequence

from solver.cfg.order import ranks, renumbered
from solver.cfg.waves import WaveGraph
from solver.verify.applied import Applied


class Graph:
    """Its nodes are the applied function's blocks, and then joints."""

    def __init__(self, applied: Applied) -> None:
        function, blocks = applied.function, len(applied.steps)
        self.returned = blocks
        self.successors: list[list[int]]
        if any(function.shape.divergent):
            waves, node = _waves_of(applied)
            successors = self.successors = [[] for _ in node]
            for source, target in waves.links:
                successors[node[source]].append(node[target])
            for site in waves.sites:
                successors[node[site.start]].append(node[site.end])
            self.strays = {node[block]: joint for block, joint in waves.strays.items()}
        else:
            self.successors = [*applied.successors, []]
            for block in function.shape.returns:
                self.successors[block] = [self.returned]
            self.strays = {block: blocks + 1 + n for n, block in enumerate(function.quitting)}
            self.successors += [[] for _ in self.strays]
        self.quit = len(self.successors)  # the joint for the mode in which the function ends its lanes
        self.successors.append([])
        for source in (*function.shape.exits, *self.strays.values()):
            self.successors[source] = [*self.successors[source], self.quit]


def _waves_of(applied: Applied) -> tuple[WaveGraph, Sequence[int]]:
    """The wave graph, in which a prologue is a block like any other, and our number for each of its nodes."""
    function = applied.function
    if not applied.prologue_sources:
        return function.waves, range(function.waves.size)
    order, successors = renumbered(applied.successors)
    rank = ranks(order, len(order))
    divergent = function.shape.divergent + [False] * len(applied.prologue_sources)
    returns, dead_ends, quitting = (
        [rank[block] for block in blocks]
        for blocks in (function.shape.returns, function.shape.dead_ends, function.quitting)
    )
    waves = WaveGraph(successors, [divergent[block] for block in order], returns, dead_ends, quitting)
    return waves, [*order, *range(len(order), waves.size)]
