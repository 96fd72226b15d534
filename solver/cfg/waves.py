"""The wave graph: every way in which a wave can carry the mode from one block to another.

At a divergent branch a wave runs all sides, one after another, so the mode also travels along steps that
no thread takes. docs/waves.md states the rule. Sets of blocks meet in *joints*, which keep the graph linear.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from solver.cfg.order import Graph, predecessors_of
from solver.cfg.regions import Region, Regions


class Site(NamedTuple):
    """A link that can hold a prologue for the edges from `sources` to `block`, with no new wave steps.

    Sites to one block in the same `zone` may share their prologue.
    """

    start: int
    end: int
    block: int
    sources: tuple[int, ...]
    zone: int | None


class WaveGraph:
    """Nodes are the blocks, then `returned`, then the other joints. `links` cannot hold code; `sites` can.

    `strays` has a joint for each block in `quitting`, for the mode in which one of its calls ends all
    active lanes: the wave then goes on with the lanes that wait elsewhere.
    """

    def __init__(
        self,
        successors: Graph,
        divergent: Sequence[bool],
        returns: Collection[int],
        dead_ends: Collection[int],
        quitting: Collection[int],
    ) -> None:
        self.returned = len(successors)
        self.size = self.returned + 1
        self.links = [(block, self.returned) for block in returns]
        self.sites: list[Site] = []
        self.heads: list[int] = []  # of the regions whose parts may run in several orders; inner ones first
        self.strays = {block: self.joint(()) for block in quitting}
        if any(divergent):
            ended = [targets or (self.returned,) for targets in successors]
            for block in dead_ends:
                ended[block] = (*ended[block], self.returned)
            _RegionLinker(self, Regions([*ended, ()]), divergent, returns).link_all()
        else:
            self._link_edges(successors)

    def joint(self, sources: Sequence[int]) -> int:
        joint = self.size
        self.size += 1
        for source in sources:
            self.links.append((source, joint))
        return joint

    def link(self, sources: Sequence[int], target: int) -> None:
        for source in sources:
            self.links.append((source, target))

    def gather(self, sources: list[int]) -> list[int]:
        """A short list that stands for all of `sources`."""
        return sources if len(sources) <= 2 else [self.joint(sources)]

    def _link_edges(self, successors: Graph) -> None:
        for block, sources in enumerate(predecessors_of(successors)):
            ways_in = len(sources) + (block == 0)
            for source in sources:
                # Otherwise a plain write does as well. At a wide join, one prologue can replace several.
                if ways_in > 2 or (ways_in == 2 and len(successors[source]) > 1):
                    self.sites.append(Site(source, block, block, (source,), 0))
                else:
                    self.links.append((source, block))


class _RegionLinker:
    """Links the units of each region, from the inside out. Every table is indexed by a unit's head."""

    def __init__(
        self, graph: WaveGraph, regions: Regions, divergent: Sequence[bool], returns: Collection[int]
    ) -> None:
        self.graph = graph
        self.regions = regions
        self.successors = regions.successors
        self.divergent = divergent
        self.ends = [[block] for block in range(regions.end)]  # where the mode is as a unit finishes
        self.strays = {block: [joint] for block, joint in graph.strays.items()}
        self.returning = set(returns)
        self.leavers: dict[int, tuple[int, ...]] = {}  # the blocks that may share a prologue out of a unit
        self.collapsed: set[int] = set()
        self.preheaders: list[Site] = []

    def link_all(self) -> None:
        for zone, region in enumerate(self.regions):
            self._link_region(region, zone)
        # An edge can pass through one prologue only, and the one before a loop is worth the most.
        taken = {(source, site.block) for site in self.preheaders for source in site.sources}
        sites, self.graph.sites = self.graph.sites, self.preheaders
        for site in sites:
            if (site.sources[0], site.block) in taken:
                self.graph.links.append((site.start, site.end))
            else:
                self.graph.sites.append(site)

    def _link_region(self, region: Region, zone: int) -> None:
        units, exit, arms = region
        head, successors = units[0], self.successors
        forks = [head] if arms else [unit for unit in units if len(successors[unit]) > 1]
        diverges = any(map(self.divergent.__getitem__, forks))
        strays = self._strays_in(units) if self.graph.strays else []
        leavers: tuple[int, ...] = ()
        if not diverges:
            ends = self._link_plain(region, zone)
        elif arms:
            leavers = (arms[0][-1], arms[1][-1] if len(arms) > 1 else head)
            ends = self._link_arms(head, arms)
        else:
            cyclic = any(target <= unit and target != exit for unit in units for target in successors[unit])
            if cyclic and len(forks) == 1 and len(successors[forks[0]]) == 2 and exit in successors[forks[0]]:
                ends = self._link_plain(region, zone) + strays
            else:
                leavers = tuple([unit for unit in units if exit in successors[unit]])
                ends = self._link_interleaved(region, cyclic)
        self.ends[head] = self.graph.gather(ends)
        if strays:
            self.strays[head] = self.graph.gather(strays)
        if exit == self.regions.end and not self.returning.isdisjoint(units):
            self.returning.add(head)
            if diverges:
                self.graph.link(self.ends[head], self.graph.returned)
        shareable = exit != self.regions.end and self.collapsed.isdisjoint(leavers)
        self.leavers[head] = leavers if shareable else ()
        self.collapsed.add(head)

    def _strays_in(self, units: Sequence[int]) -> list[int]:
        return [joint for unit in units for joint in self.strays.get(unit, ())]

    def _link_plain(self, region: Region, zone: int) -> list[int]:
        """Links a region that a wave runs as a single thread would. Returns where it ends."""
        graph, ends, way_out = self.graph, [], None
        for unit in region.units:
            targets = self.successors[unit]
            for target in targets:
                if len(targets) == 1 or target == self.regions.end:
                    if target == region.exit:
                        ends += self._end_of(unit, always=True)
                    else:
                        graph.link(self._end_of(unit, always=False), target)
                elif target == region.exit:
                    if way_out is None:
                        ends.append(way_out := graph.joint(()))
                    graph.sites.append(Site(unit, way_out, target, (unit,), zone))
                elif len(self.regions.predecessors[target]) + (target == 0) > 1:
                    graph.sites.append(Site(unit, target, target, (unit,), zone))
                else:
                    graph.links.append((unit, target))
        return ends

    def _end_of(self, unit: int, always: bool) -> list[int]:
        """Where a unit ends, after a site for one prologue on all its ways out if that could pay."""
        leavers, ends = self.leavers.get(unit), self.ends[unit]
        if leavers:
            (target,) = self.successors[unit]
            if always or len(self.regions.predecessors[target]) + (target == 0) > len(leavers):
                start = ends[0] if len(ends) == 1 else self.graph.joint(ends)
                ends = [self.graph.joint(())]
                self.graph.sites.append(Site(start, ends[0], target, leavers, None))
        return ends

    def _link_part(self, part: list[int]) -> list[int]:
        """Links a chain of units. Returns where it ends."""
        for unit in part[:-1]:
            self.graph.link(self._end_of(unit, always=False), self.successors[unit][0])
        ends = self._end_of(part[-1], always=True)
        return ends + self._strays_in(part) if self.strays else ends

    def _link_arms(self, head: int, arms: list[list[int]]) -> list[int]:
        """The short way to link an if-then or an if-else: each arm may start after the other."""
        first, before = arms[0], [head, *self.strays.get(head, ())]
        first_ends, second_ends = self._link_part(first), self._link_part(arms[1]) if len(arms) > 1 else []
        self.graph.link(before + second_ends, first[0])
        if second_ends:
            self.graph.heads.append(head)
            self.graph.link(before + first_ends, arms[1][0])
        return before + first_ends + second_ends

    def _link_interleaved(self, region: Region, cyclic: bool) -> list[int]:
        """Links a region whose parts a wave runs in an order of the compiler's choice."""
        parts, sources = self._parts(region)
        starts: list[int] = []
        ends = []
        for part in parts:
            starts.append(self._start_of(part[0]) if starts else part[0])
            ends.append(self._link_part(part))
        if not cyclic:
            self.graph.heads.append(region.units[0])
            return _link_all_but_dominated(self.graph, starts, ends, _immediate_dominators(sources))
        hub = self.graph.joint([node for end in ends for node in end])
        self.graph.links += [(hub, start) for start in starts]
        return [hub]

    def _parts(self, region: Region) -> tuple[list[list[int]], list[list[int]]]:
        """The longest chains of units without a fork, and for each the parts that lead to it."""
        successors = self.successors
        before: dict[int, list[int]] = {unit: [] for unit in region.units}
        for unit in region.units:
            for target in successors[unit]:
                if target != region.exit:
                    before[target].append(unit)
        parts: list[list[int]] = []
        part_of: dict[int, int] = {}
        for unit, sources in before.items():
            if parts and len(sources) == len(successors[unit]) == len(successors[sources[0]]) == 1:
                part_of[unit] = part_of[sources[0]]
                parts[part_of[unit]].append(unit)
            else:
                part_of[unit] = len(parts)
                parts.append([unit])
        return parts, [[part_of[unit] for unit in before[part[0]]] for part in parts]

    def _start_of(self, unit: int) -> int:
        """Where a part starts: before a site for a preheader, if it begins with a loop."""
        sources = self.regions.predecessors[unit]
        if unit not in self.collapsed or sources[-1] < unit:
            return unit
        outside = tuple(source for source in sources if self.regions.unit_of(source) != unit)
        if len(outside) == len(sources):
            return unit
        start = self.graph.joint(())
        self.preheaders.append(Site(start, unit, unit, outside, None))
        return start


def _immediate_dominators(predecessors: Graph) -> list[int]:
    """For a graph without cycles, numbered in topological order."""
    parent = [0] * len(predecessors)
    for node in range(1, len(predecessors)):
        common, *others = sorted(predecessors[node], reverse=True)
        for other in others:
            while common != other:
                if common > other:
                    common = parent[common]
                else:
                    other = parent[other]
        parent[node] = common
    return parent


def _link_all_but_dominated(
    graph: WaveGraph, starts: list[int], ends: list[list[int]], parent: list[int]
) -> list[int]:
    """Lets each part start after every part that it does not dominate. Returns the ends of all.

    Siblings in the dominator tree pass their ends along two chains, one in each direction. No joint
    hears from all of them at once, which would add a dimension to each of the search's tables.
    """
    gather = graph.gather
    subtree: list[list[int]] = [[] for _ in starts]
    later: list[list[int]] = [[] for _ in starts]  # the subtrees of a part's later siblings
    below: list[list[int]] = [[] for _ in starts]  # and of its children
    for part in range(len(starts) - 1, 0, -1):
        subtree[part] = gather(ends[part] + below[part])
        later[part] = gather(below[parent[part]])
        below[parent[part]] = later[part] + subtree[part]
    before_next_child = [ends[0]]
    for part in range(1, len(starts)):
        earlier = gather(before_next_child[parent[part]])
        graph.link(earlier + later[part], starts[part])
        before_next_child[parent[part]] = earlier + subtree[part]
        before_next_child.append(earlier + later[part] + ends[part])
    return ends[0] + below[0]
