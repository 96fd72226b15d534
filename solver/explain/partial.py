"""The partial insertion, block by block: what the module needs before any choice is made."""

from collections import defaultdict

from schemas.mode import FieldName
from solver import calls
from solver.modes import FIELDS_OF, MASK
from solver.program import Function, Program
from solver.search.flow import Flow
from solver.search.partial_insertion import PartialInsertion
from solver.search.reach import Reach

# By block and field: the kernels that decide whether it needs a write, or none if it does in any case.
Verdicts = dict[tuple[int, FieldName], list[str]]


def partial_verdicts(program: Program) -> dict[Function, Verdicts]:
    touched, reach = calls.touched_groups(program), Reach(program)
    verdicts: dict[Function, Verdicts] = defaultdict(dict)
    for component in calls.components(program, touched):
        flow = Flow(program, touched, reach, component)
        partial = PartialInsertion(flow, {})
        arriving, kernel_names = partial.arriving(), [kernel.name for kernel in flow.chosen]
        needing = [
            (node, place)
            for node, first in enumerate(partial.first)
            if first and (place := flow.segments[node] or flow.ops_at_joints.get(node))
        ]
        for field, mask in MASK.items():
            deciding = _kernels_reaching(partial, mask)
            must, maybe = set(), defaultdict[tuple[Function, int], int](int)
            for node, (function, block, _) in needing:
                if need := partial.first[node] & mask:
                    if (partial.clashes[node] | arriving[node] & ~need) & mask:
                        must.add((function, block))
                    elif deciding[node]:
                        maybe[function, block] |= deciding[node]
            names = {kernels: _names(kernel_names, kernels) for kernels in set(maybe.values())}
            for (function, block), kernels in maybe.items():
                verdicts[function][block, field] = names[kernels]
            for function, block in must:
                verdicts[function][block, field] = []
    return verdicts


def _kernels_reaching(partial: PartialInsertion, mask: int) -> list[int]:
    """For each node, as a bit set, the kernels whose free choice of this field gets there undisturbed."""
    flow = partial.flow
    kernels = [0] * len(flow.needs)
    pending = []
    for number, (kernel, start) in enumerate(flow.chosen.items()):
        if not FIELDS_OF[kernel.initial] & mask:
            kernels[start] = 1 << number
            pending.append(start)
    queued = set(pending)
    for node in pending:
        queued.remove(node)
        if partial.passes[node] & mask:
            for target in flow.successors[node]:
                if kernels[node] & ~kernels[target]:
                    kernels[target] |= kernels[node]
                    if target not in queued:
                        queued.add(target)
                        pending.append(target)
    return kernels


def _names(names: list[str], kernels: int) -> list[str]:
    found = []
    while kernels:  # Most sets hold few of the kernels.
        found.append(names[number := kernels.bit_length() - 1])
        kernels ^= 1 << number
    return sorted(found)
