"""Keeps the optimiser from proving that a loop never ends, or that a function never returns.

Folding a branch removes an edge, which as a rule only takes steps away from a wave. But code that loses its
way out widens the divergent region around it, and a wave may then run it after everything else.
"""

from collections import defaultdict

from formats.llvm.editor import Editor
from formats.llvm.instructions import Operand, condition_of
from formats.llvm.ir import Block
from formats.llvm.program import Routine
from formats.llvm.steps import OWN_CALL


def keep_open(editor: Editor, routine: Routine) -> None:
    """Hides the conditions of enough branches that a way out remains however the others are folded."""
    for block in _last_chances(routine):
        if block.terminator.opcode in ("br", "switch"):
            _hide(editor, block, condition_of(block.terminator))


def _last_chances(routine: Routine) -> list[Block]:
    """Grows the set of blocks that keep a way out. When none joins by itself, a branch into it is chosen."""
    open_edges = {block: len(routine.successors(block)) for block in routine.blocks}
    predecessors = defaultdict(list)
    for block in routine.blocks:
        for successor in routine.successors(block):
            predecessors[successor].append(block)
    ends = [block for block in routine.blocks if not open_edges[block]]
    # A callee must keep a way to return, or its callers lose the edges after the call.
    returns = ends if routine.function.is_kernel else [*filter(routine.returns, ends)]
    chosen: list[Block] = []
    safe: set[Block] = set()
    for goals in (returns, ends):
        joining = [*goals]
        candidates: list[Block] = []
        while joining or candidates:
            is_chosen = not joining
            block = (joining or candidates).pop()
            if block in safe:
                continue
            safe.add(block)
            if is_chosen:
                chosen.append(block)
            for predecessor in predecessors[block]:
                open_edges[predecessor] -= 1
                (candidates if open_edges[predecessor] else joining).append(predecessor)
    return chosen


def _hide(editor: Editor, block: Block, condition: Operand) -> None:
    """Mixes in a zero that LLVM cannot see. It is scalar, so a uniform branch stays uniform."""
    type, zero, hidden = condition.type, editor.new_name(), editor.new_name()
    assert type
    carrier = 32 if type.bits <= 32 else 64
    lines = [f'{zero} = call i{carrier} asm sideeffect "", "=s,0"(i{carrier} 0) nounwind strictfp {OWN_CALL}']
    if type.bits != carrier:
        wide, zero = zero, editor.new_name()
        lines.append(f"{zero} = {'trunc' if type.bits < carrier else 'zext'} i{carrier} {wide} to {type}")
    editor.insert_before(block.terminator.start, [*lines, f"{hidden} = xor {type} {condition.value}, {zero}"])
    editor.replace(condition.end - len(condition.value), condition.end, hidden)
