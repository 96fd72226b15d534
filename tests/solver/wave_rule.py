"""The wave rule, word for word and slow: every region by its definition, and all pairs of parts.

A CFG is a dict from each block that the entry reaches to its distinct successors, the entry first.
"""

from itertools import product
from typing import NamedTuple

END = "(end)"  # the virtual exit
RETURN = "(return)"


class Quit(NamedTuple):
    """The moment at which a call in `block` ends all active lanes, and the wave turns to the others."""

    block: object


class Region(NamedTuple):
    head: object
    exit: object
    blocks: frozenset


def reached(graph, starts, without=None):
    found = [start for start in dict.fromkeys(starts) if start != without]
    seen = {*found, without}
    for node in found:
        for other in graph.get(node, ()):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def endless_loops(cfg):
    below = {block: frozenset(reached(cfg, cfg[block])) for block in cfg}
    loops = {below[b] for b in cfg if below[b] and all(b in below[other] for other in below[b])}
    return [[block for block in cfg if block in loop] for loop in loops]


class Waves:
    """`steps` are the extra ones, as pairs. `between_parts` are the edges that need hold no prologue,
    except in `bundles`: a block, with all ways into its loop or all ways out of the part before it.

    The rule does not say which block of an endless loop leads to the virtual exit, so `dead_ends` does.
    """

    def __init__(self, cfg, divergent, returns, dead_ends):
        self.steps, self.between_parts, self.bundles = set(), set(), set()
        self._entry, self._returns = next(iter(cfg)), set(returns)
        self._graph = {b: [*cfg[b], END] if b in dead_ends or not cfg[b] else cfg[b] for b in cfg}
        branches = [block for block in cfg if block in divergent and len(cfg[block]) > 1]
        if branches:
            candidates = (self._region(head, exit) for head, exit in product(cfg, [*cfg, END]))
            self._regions = sorted(filter(None, candidates), key=lambda region: len(region.blocks))
            around = {b: next(region for region in self._regions if b in region.blocks) for b in branches}
            for branch in sorted(branches, key=lambda branch: len(around[branch].blocks)):
                self._add_steps(branch, around[branch])

    def _region(self, head, exit):
        blocks = frozenset(reached(self._graph, [head], without=exit))
        entered = {t for block, targets in self._graph.items() if block not in blocks for t in targets}
        if blocks and END not in blocks and blocks & (entered | {self._entry}) <= {head}:
            return Region(head, exit, blocks)
        return None

    def _add_steps(self, branch, region):
        graph = self._graph
        nested = [r for r in self._regions if r.blocks <= region.blocks and branch not in r.blocks]
        parts = {r.head: r.blocks for r in nested if not any(r.blocks < other.blocks for other in nested)}
        left_over = region.blocks.difference(*parts.values())
        parts |= {block: {block} for block in left_over}
        leads_to = {
            head: {t for b in blocks for t in graph[b] if t not in blocks or head in left_over}
            for head, blocks in parts.items()
        }
        inside = {head: targets - {region.exit} for head, targets in leads_to.items()}
        cyclic = any(head in reached(inside, inside[head]) for head in parts)
        exits = [region.exit]
        if region.exit == END and region.blocks & self._returns:
            exits.append(RETURN)
        forks = [block for block in left_over if len(graph[block]) > 1]
        if cyclic and forks == [branch] and len(graph[branch]) == 2 and region.exit in graph[branch]:
            self.steps |= set(product(map(Quit, region.blocks), exits))
            return

        steps = set()
        for head, blocks in parts.items():
            last = {b for b in blocks for t in leads_to[head] if t in graph[b] or (b, t) in self.steps}
            followers = [
                other
                for other in parts
                if cyclic or (other != head and head in reached(inside, [region.head], without=other))
            ]
            steps |= set(product([*last, *map(Quit, blocks)], followers + exits))
            self.between_parts |= {(b, t) for b in blocks for t in graph[b] if t in inside[head]}
            if head not in left_over and head != region.head and any(head in graph[b] for b in blocks):
                self.bundles.add((head, frozenset(b for b in graph if head in graph[b]) - blocks))
            for target in inside[head] if head not in left_over else ():
                if len(ways_out := frozenset(b for b in blocks if target in graph[b])) > 1:
                    self.bundles.add((target, ways_out))
        self.steps |= steps
