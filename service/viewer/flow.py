"""Which values of each field can reach each block along a single thread's paths.

Before the plan, every requirement is taken to leave its value behind, so values that meet are requirements
that clash. After it, only writes change a value.

A *state* is an int with seven bits a field, one for each thing that may be in it. The `INCOMING` bit
stands for "whatever was there at the start", so a state is also the *effect* of a piece of code, and
one pass finds each function's effect for all of its callers. `static/mode.js` reads the same bits.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from schemas.mode import FIELDS
from schemas.module import Op
from service.viewer.listing import Block, Function, Listing, Site

_VALUES = {"flush": 1, "preserve": 2, "nearest": 1, "up": 2, "down": 4, "zero": 8}
_WIDTH = 7
_FIELD = (1 << _WIDTH) - 1
_SHIFTS: dict[str, int] = {name: number * _WIDTH for number, name in enumerate(FIELDS)}
UNKNOWN, FREE, INCOMING = (sum(bit << shift for shift in _SHIFTS.values()) for bit in (16, 32, 64))


def setting(mode: Mapping[str, object] | None) -> int:
    """The effect of setting the fields that `mode` names."""
    effect = INCOMING
    for name, value in (mode or {}).items():
        if name in _SHIFTS and isinstance(value, str):
            effect = effect & ~(_FIELD << _SHIFTS[name]) | _VALUES[value] << _SHIFTS[name]
    return effect


def then(state: int, effect: int) -> int:
    """The state after an effect. Zero is "never gets here"."""
    kept = ((effect & INCOMING) >> (_WIDTH - 1)) * _FIELD
    return effect & ~INCOMING | state & kept if state else 0


@dataclass(slots=True)
class Flow:
    """One function's state at its entry, its effect on a caller, and the effect up to each block."""

    entry: int
    effect: int
    blocks: list[int]


def callees(function: Function, listing: Listing) -> set[int]:
    calls = (op.get("call") for block in function.blocks for op in block.ops)
    return {listing.numbers[name] for name in calls if name is not None}


def entered_from_outside(listing: Listing, calls: list[set[int]]) -> set[int]:
    """The exported functions, and those that count as exported because nothing reaches them."""
    exported = {n for n, function in enumerate(listing.functions) if function.source.get("exported")}
    kernels = {n for n, function in enumerate(listing.functions) if function.is_kernel}
    reached = exported | kernels
    pending = list(reached)
    while pending:
        fresh = calls[pending.pop()] - reached
        reached |= fresh
        pending += fresh
    return (exported | set(range(len(calls))) - reached) - kernels


def find_flows(listing: Listing, outside: set[int], planned: bool) -> list[Flow]:
    """Each function's flow, with the plan applied or without it."""
    code = [[_steps(block, listing, planned) for block in function.blocks] for function in listing.functions]
    flows = [
        Flow(_start(function, listing, number in outside, planned), _declared_effect(function), [])
        for number, function in enumerate(listing.functions)
    ]
    at_calls = _find_effects(listing.functions, code, flows, planned)
    _find_entries(listing.functions, at_calls, flows)
    return flows


# A block as (effect, callee) pairs: the effect of the ops up to a call, then the call. The last has none.
Steps = list[tuple[int, int | None]]


def _steps(block: Block, listing: Listing, planned: bool) -> Steps:
    steps: Steps = []
    effect = INCOMING
    items: Iterable[Op | Site] = block.planned() if planned else block.ops
    for item in items:
        if isinstance(item, Site):
            effect = then(effect, setting(item.mode))
            continue
        if item.get("clobber"):
            effect = UNKNOWN
        elif not planned:
            effect = then(effect, setting(item))
        if (callee := item.get("call")) is not None:
            steps.append((effect, listing.numbers[callee]))
            effect = INCOMING
    return [*steps, (effect, None)]


def _start(function: Function, listing: Listing, outside: bool, planned: bool) -> int:
    if not function.is_kernel:
        return _by_convention(UNKNOWN if outside else 0, function)
    if planned:
        return then(FREE, setting(function.initial))
    return then(then(FREE, setting(listing.options.get("initial"))), setting(function.source.get("initial")))


def _declared_effect(function: Function) -> int:
    if function.blocks:
        return 0
    return _by_convention(INCOMING if function.source.get("preserves_mode") else UNKNOWN, function)


def _by_convention(state: int, function: Function) -> int:
    return then(state, setting(function.source.get("convention")))


def _find_effects(
    functions: list[Function], code: list[list[Steps]], flows: list[Flow], planned: bool
) -> list[dict[int, int]]:
    """Fills in `blocks` and `effect`. Returns, for each function, its effect up to each callee."""
    at_calls: list[dict[int, int]] = [{} for _ in functions]
    waiting: list[set[tuple[int, int]]] = [set() for _ in functions]
    for function, flow in zip(functions, flows, strict=True):
        flow.blocks = [0 if number else INCOMING for number in range(len(function.blocks))]
    queue = deque((number, 0) for number, function in enumerate(functions) if function.blocks)
    queued = set(queue)
    while queue:
        owner, number = place = queue.popleft()
        queued.remove(place)
        flow, blocks = flows[owner], functions[owner].blocks
        state = flow.blocks[number]
        for effect, callee in code[owner][number]:
            state = then(state, effect)
            if callee is not None:
                at_calls[owner][callee] = at_calls[owner].get(callee, 0) | state
                waiting[callee].add(place)
                state = then(state, flows[callee].effect)
        changed = []
        for target in blocks[number].successors:
            arriving = _through_prologue(state, number, blocks[target]) if planned else state
            if arriving & ~flow.blocks[target]:
                flow.blocks[target] |= arriving
                changed.append((owner, target))
        if blocks[number].returns and (leaving := _by_convention(state, functions[owner])) & ~flow.effect:
            flow.effect |= leaving
            changed += waiting[owner]
        queue.extend(place for place in changed if place not in queued)
        queued.update(changed)
    return at_calls


def _through_prologue(state: int, source: int, target: Block) -> int:
    for prologue in target.prologues:
        if source in prologue.sources:
            return then(state, setting(prologue.mode))
    return state


def _find_entries(functions: list[Function], at_calls: list[dict[int, int]], flows: list[Flow]) -> None:
    pending = list(range(len(flows)))
    while pending:
        caller = pending.pop()
        for callee, effect in at_calls[caller].items():
            arriving = _by_convention(then(flows[caller].entry, effect), functions[callee])
            if arriving & ~flows[callee].entry:
                flows[callee].entry |= arriving
                pending.append(callee)
