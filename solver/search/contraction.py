"""The open points of one group of fields, merged wherever a write between them could never pay.

Point `2n` is the start of node n and `2n + 1` its end; a joint has only the first. An *arc* joins two
points, and costs its price for each write that it takes to get from the mode known at one to the other.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from solver.modes import MIXED
from solver.search.partial_insertion import PartialInsertion
from solver.search.prices import HARD, Prices
from solver.search.segments import Needs, essential


class Arc(NamedTuple):
    """A segment's needs in each order that it may take, or a link.

    A link with a `switch` can be paid only in that shared prologue."""

    source: int
    target: int
    price: float
    orders: tuple[Needs, ...] = ()
    switch: tuple[object, ...] | None = None


class OpenPoints:
    """What the partial insertion leaves undecided in one group."""

    def __init__(
        self, partial: PartialInsertion, prices: Prices, group: int, orders: dict[int, tuple[Needs, ...]]
    ) -> None:
        self._orders = orders
        self.group = group
        self.partial = partial
        flow = self.flow = partial.flow
        wanted, possible = [0] * (2 * len(flow.needs)), [0] * (2 * len(flow.needs))
        wanted[::2], wanted[1::2] = partial.wanted_in, partial.wanted_out
        possible[::2], possible[1::2] = partial.possible_in, partial.possible_out
        self._wanted = wanted
        self.choices = [values & MIXED[other] & group for values, other in zip(wanted, possible, strict=True)]
        self.ceiling: dict[int, int] = {}  # the only values that a point can know
        self.floor: dict[int, int] = {}  # the values that it must know
        self.arcs: list[Arc] = []
        self.segments: list[int] = []  # the nodes that may hold a write
        self.sites: list[tuple[int, int]] = []  # and the links
        # Arcs without needs between open points, which contraction may remove: point -> point -> price.
        self._out: dict[int, dict[int, float]] = defaultdict(dict)
        self._in: dict[int, dict[int, float]] = defaultdict(dict)
        # The sum of the prices of a point's other arcs and bounds.
        self._other_out: dict[int, float] = {}
        self._other_in: dict[int, float] = {}
        self._merged: dict[int, int] = {}
        self._model: dict[int, int] = {}  # the point whose choices a merged set of points has
        self._prices = prices
        self._collect()
        self._contract()

    def settled(self, point: int) -> int:
        return self._wanted[point] & self.group & ~self.choices[point]

    def end_of(self, node: int) -> int:
        return 2 * node + (self.flow.segments[node] is not None)

    def representative(self, point: int) -> int:
        merged, root = self._merged, point
        while root in merged:
            root = merged[root]
        while point != root:
            merged[point], point = root, merged[point]
        return root

    def model(self, representative: int) -> int:
        return self._model.get(representative, representative)

    def _collect(self) -> None:
        flow, choices, group, clashes = self.flow, self.choices, self.group, self.partial.clashes
        segments, fields, predecessors = flow.segments, flow.fields, flow.predecessors
        block_prices, add_plain = self._prices.of_blocks, self._add_plain
        site_links = []
        for node, segment in enumerate(segments):
            start = 2 * node
            if choices[start]:
                for source in predecessors[node]:
                    if fields[source] & group:
                        if (source, node) in flow.sites:
                            site_links.append((source, node))
                        else:
                            add_plain(2 * source + (segments[source] is not None), start, HARD)
                if segment is None:
                    self._add_bounds(node)
                    continue
            elif segment is None or not (choices[start + 1] or clashes[node] & group):
                continue
            self.segments.append(node)
            price = block_prices(segment.function)[segment.block]
            if self.partial.first[node] & group:
                orders = self._orders.get(node) or (essential(flow.needs[node], group),)
                self._add_arc(Arc(start, start + 1, price, orders))
            elif clashes[node] & group:
                self._add_arc(Arc(start, start + 1, price))
            elif choices[start + 1]:
                add_plain(start, start + 1, price)
        self._add_sites(site_links)

    def _add_bounds(self, joint: int) -> None:
        point = 2 * joint
        if joint in self.flow.given:
            self.ceiling[point] = self.flow.known_at_most(joint)
            self._other_in[point] = HARD
        if need := self.partial.first[joint] & self.group:
            self.floor[point] = need
            self._other_out[point] = HARD

    def _add_sites(self, links: list[tuple[int, int]]) -> None:
        self.sites = links
        sites = [self.flow.sites[link] for link in links]
        switches = [(function, site.block, site.zone) for function, site in sites]
        sharing = Counter(switches)
        for (source, target), (function, site), switch in zip(links, sites, switches, strict=True):
            price = self._prices.of_runs_through(function, site)
            # Two edges that are a block's only ways in share a write at its start instead.
            is_wide = len(self.flow.predecessors[self.flow.first_node[function] + site.block]) > 2
            if (
                price < HARD
                and site.zone is not None
                and sharing[switch] > 1
                and (is_wide or site.end != site.block)
            ):
                self._add_arc(
                    Arc(self.end_of(source), 2 * target, price, (), switch), self._prices.of_prologue
                )
            else:
                self._add_plain(self.end_of(source), 2 * target, price + self._prices.of_prologue)

    def _add_plain(self, source: int, target: int, price: float) -> None:
        if not self.choices[source]:
            self._add_arc(Arc(source, target, price))
        elif source != target:
            targets = self._out[source]
            self._in[target][source] = targets[target] = targets.get(target, 0.0) + price

    def _add_arc(self, arc: Arc, surcharge: float = 0.0) -> None:
        self.arcs.append(arc)
        self._other_out[arc.source] = self._other_out.get(arc.source, 0.0) + arc.price + surcharge
        self._other_in[arc.target] = self._other_in.get(arc.target, 0.0) + arc.price + surcharge

    def _contract(self) -> None:
        """Removes a point's only arc in, or out, if writes on all arcs of its other side cost no more."""
        ins, outs, other_in, other_out = self._in, self._out, self._other_in, self._other_out
        pending = [*{**ins, **outs}]
        for point in pending:
            if point in self._merged:
                continue
            sources, targets = ins[point], outs[point]
            if len(sources) == 1 and point not in other_in:
                ((source, price),) = sources.items()
                if price == HARD or price >= sum(targets.values(), other_out.get(point, 0.0)):
                    self._merge(source, point, source, pending)
                    continue
            if len(targets) == 1 and point not in other_out:
                ((target, price),) = targets.items()
                if price == HARD or price >= sum(sources.values(), other_in.get(point, 0.0)):
                    self._merge(point, target, target, pending)
        self.arcs += [Arc(s, t, price) for s, targets in outs.items() for t, price in targets.items()]
        for table in (ins, outs, other_in, other_out):  # They are large, and the search is still to come.
            table.clear()

    def _merge(self, kept: int, gone: int, model: int, pending: list[int]) -> None:
        ins, outs = self._in, self._out
        model = self._model.get(model, model)
        # Moving the arcs of the point with fewer keeps the whole contraction near linear.
        if len(ins[kept]) + len(outs[kept]) < len(ins[gone]) + len(outs[gone]):
            kept, gone = gone, kept
        self._merged[gone] = kept
        self._model[kept] = model
        for near, far, other in ((outs, ins, self._other_out), (ins, outs, self._other_in)):
            arcs = near[kept]
            for neighbour, price in near.pop(gone).items():
                back = far[neighbour]
                del back[gone]
                if neighbour != kept:
                    if neighbour in arcs:
                        price += arcs[neighbour]
                        pending.append(neighbour)
                    back[kept] = arcs[neighbour] = price
            if gone in other:
                other[kept] = other.get(kept, 0.0) + other.pop(gone)
        pending.append(kept)
