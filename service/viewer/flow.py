"""Which values of each field can reach each block, along the steps of the solver's wave graph.

Before the plan, every requirement is taken to leave its value behind, so values that meet are requirements
that clash. After it, only writes change a value. Unlike the verifier, this tells an unknown value and a
start value that is still free from a conflict.

A *state* is an int with seven bits a field, one for each thing that may be in it. The `INCOMING` bit
stands for "whatever was there at the start", so a state is also the *effect* of a piece of code, and
one pass finds each function's effect for all of its callers. `static/mode.js` reads the same bits.
"""

from dataclasses import dataclass, field
from functools import cache, lru_cache
from heapq import heappop, heappush

from schemas.mode import FIELDS
from service.viewer.listing import Block, Function, Site
from solver.calls import callees_first
from solver.modes import MEANING, each_bit, encode

_VALUES = {"flush": 1, "preserve": 2, "nearest": 1, "up": 2, "down": 4, "zero": 8}
_WIDTH = 7
_FIELD = (1 << _WIDTH) - 1
_SHIFTS = {name: number * _WIDTH for number, name in enumerate(FIELDS)}
UNKNOWN, FREE, INCOMING = (sum(bit << shift for shift in _SHIFTS.values()) for bit in (16, 32, 64))


@cache
def setting(mode: int) -> int:
    """The effect of setting the fields of a mode, which is given in the solver's bits."""
    effect = INCOMING
    for name, value in map(MEANING.__getitem__, each_bit(mode)):
        effect = effect & ~(_FIELD << _SHIFTS[name]) | _VALUES[value] << _SHIFTS[name]
    return effect


def effect_of(site: Site) -> int:
    return setting(encode(site.mode))


@lru_cache(maxsize=4096)
def then(state: int, effect: int) -> int:
    """The state after an effect. Zero is "never gets here"."""
    kept = ((effect & INCOMING) >> (_WIDTH - 1)) * _FIELD
    return effect & ~INCOMING | state & kept if state else 0


@dataclass(slots=True)
class Flow:
    """A function's state at its entry, its effect on a caller, and its effect up to each node and callee."""

    entry: int
    effect: int
    nodes: list[int] = field(default_factory=list)
    at_calls: dict[int, int] = field(default_factory=dict)


def find_flows(functions: list[Function], planned: bool) -> list[Flow]:
    """Each function's flow, with the plan applied or without it."""
    flows = [Flow(_start(function, planned), _declared_effect(function)) for function in functions]
    bodies = {
        n: _Body(function, flows[n], planned) for n, function in enumerate(functions) if function.blocks
    }
    # The nodes to visit again when a callee's effect grows.
    waiting: list[set[tuple[int, int]]] = [set() for _ in functions]
    for owner, body in bodies.items():
        for node, calls in body.calls.items():
            for _, callee in calls:
                waiting[callee].add((owner, node))
    number = {function.code: n for n, function in enumerate(functions)}
    for cycle in callees_first([functions[owner].code for owner in bodies]):
        pending = {number[code]: {0} for code in cycle}
        members = set(pending)
        while pending:
            owner, nodes = pending.popitem()
            if bodies[owner].propagate(nodes, flows):
                for caller, node in waiting[owner]:
                    if caller in members:  # The others have not started yet.
                        pending.setdefault(caller, set()).add(node)
    _find_entries(functions, flows)
    return flows


class _Body:
    """One function's wave graph, with each block reduced to its calls and the effects between them."""

    def __init__(self, function: Function, flow: Flow, planned: bool) -> None:
        self._function, self._flow = function, flow
        size = function.code.waves.size
        flow.nodes = [INCOMING] + [0] * (size - 1)
        self.calls: dict[int, list[tuple[int, int]]] = {}  # the effect up to each call, and its callee
        self._last_effect = [INCOMING] * size
        for node, block in enumerate(function.blocks):
            if block.ops or block.writes:
                self._summarise(node, block, planned)
        self._links: list[list[tuple[int, int]]] = [[] for _ in range(size)]
        for source, target, prologue in function.links():
            self._links[source].append((target, effect_of(prologue) if prologue and planned else INCOMING))

    def _summarise(self, node: int, block: Block, planned: bool) -> None:
        effect = INCOMING
        for item in block.planned() if planned else block.ops:
            if isinstance(item, Site):
                effect = then(effect, effect_of(item))
                continue
            if item.clobber:
                effect = UNKNOWN
            elif not planned:
                effect = then(effect, setting(item.needs))
            if item.callee is not None:
                self.calls.setdefault(node, []).append((effect, item.callee))
                effect = INCOMING
        self._last_effect[node] = effect

    def propagate(self, changed: set[int], flows: list[Flow]) -> bool:
        """Carries the states on from the changed nodes. Returns whether the function's effect grew."""
        flow, states = self._flow, self._flow.nodes
        queue = sorted(changed)
        while queue:
            changed.remove(node := heappop(queue))
            state = states[node]
            for effect, callee in self.calls.get(node, ()):
                state = then(state, effect)
                flow.at_calls[callee] = flow.at_calls.get(callee, 0) | state
                state = then(state, flows[callee].effect)
            state = then(state, self._last_effect[node])
            for target, effect in self._links[node]:
                if new := then(state, effect) & ~states[target]:
                    states[target] |= new
                    if target not in changed:
                        changed.add(target)
                        heappush(queue, target)
        old = flow.effect
        flow.effect = _by_convention(states[self._function.code.waves.returned], self._function)
        return flow.effect != old


def _start(function: Function, planned: bool) -> int:
    if function.code.is_kernel:
        return then(FREE, setting(encode(function.initial) if planned else function.code.initial))
    return _by_convention(UNKNOWN if function.code.exported else 0, function)


def _declared_effect(function: Function) -> int:
    if function.blocks:
        return 0
    return _by_convention(INCOMING if function.code.preserves_mode else UNKNOWN, function)


def _by_convention(state: int, function: Function) -> int:
    return then(state, setting(function.code.convention))


def _find_entries(functions: list[Function], flows: list[Flow]) -> None:
    pending = list(range(len(flows)))
    while pending:
        caller = flows[pending.pop()]
        for callee, effect in caller.at_calls.items():
            arriving = _by_convention(then(caller.entry, effect), functions[callee])
            if arriving & ~flows[callee].entry:
                flows[callee].entry |= arriving
                pending.append(callee)
