"""Writes a plan into the text of its program."""

from itertools import pairwise

from formats.llvm import conventions, interference, ways_out
from formats.llvm.dialects import DENORMAL_ENVIRONMENT, DENORMAL_KEYS, denormal_attributes
from formats.llvm.editor import Editor
from formats.llvm.encoding import setreg_operands
from formats.llvm.fences import IMMOVABLE, Fencer
from formats.llvm.ir import Block, File, Values
from formats.llvm.placement import Placement
from formats.llvm.program import Program, Routine
from formats.llvm.prologues import EdgeBlock, insert_blocks
from formats.llvm.steps import SETREG
from schemas.errors import InputError
from schemas.plan import Plan


def apply_plan(program: Program, plan: Plan) -> str:
    placement, editor = Placement(program, plan), Editor(program.file)
    as_environment = f"{DENORMAL_ENVIRONMENT}(" in program.file.code
    for kernel, initial in placement.restarts.items():
        added = denormal_attributes(initial, as_environment)
        editor.change_attributes(kernel.function.attributes, added, remove=DENORMAL_KEYS)
    if placement.writers:
        _check_target(program.file)
        conventions.check(program)
        interference.check(program, placement)
        editor.declare(SETREG, "void", "i32 immarg, i32")
        fencer = Fencer(editor, program, placement)
        for routine in program.defined:
            if routine in fencer.routines:
                _write_function(editor, fencer, placement, routine)
        if program.having(lambda step: step.needs.get("rounding_f16f64", "nearest") != "nearest"):
            _shut_out_old_llvm(editor)
    return editor.result()


def _check_target(file: File) -> None:
    triple = file.triple.rest.split('"')[1] if file.triple else ""
    if file.triple and triple and not triple.startswith("amdgcn"):
        raise InputError.at_line(file.triple.line, f"mode writes need an amdgcn target, and this is {triple}")


def _shut_out_old_llvm(editor: Editor) -> None:
    """Before version 19, the back end for gfx9 resets f16 and f64 rounding even in a `strictfp` function.

    `range` is syntax from that version, so an older one stops at this line instead of miscompiling.
    """
    comment = "older versions reset the rounding of f16 and f64"
    editor.declare("modeplan.needs_llvm_19", "void", "i32 range(i32 0, 1)", comment)


def _write_function(editor: Editor, fencer: Fencer, placement: Placement, routine: Routine) -> None:
    pinner = fencer.fence_function(routine)
    edge_blocks = [
        EdgeBlock(prologue.block, prologue.sources, [_setreg(prologue.values)])
        for prologue in placement.prologues.get(routine, ())
    ]
    for block, steps in routine.blocks.items():
        writes = placement.writes.get(block, {})
        for start, end in pairwise(sorted({0, *writes, len(steps)})):
            editor.insert_before(steps[start].statement.start, map(_setreg, writes.get(start, ())))
            fencer.fence_run(pinner, steps[start:end])
        last_writes = [*map(_setreg, writes.get(len(steps), ()))]
        if not last_writes:
            fencer.fence_block(block)
        elif steps and steps[-1].statement is block.terminator and block.successors:
            edge_blocks = _after_invoke(routine, block, last_writes, edge_blocks)
        else:
            editor.insert_before(block.terminator.start, last_writes)
    insert_blocks(editor, edge_blocks)
    ways_out.keep_open(editor, routine)


def _after_invoke(
    routine: Routine, block: Block, writes: list[str], others: list[EdgeBlock]
) -> list[EdgeBlock]:
    """The writes go on the normal edge, as AMDGPU code never unwinds."""
    target = routine.function.blocks[block.successors[0]]
    if block.terminator.opcode != "invoke" or any(o.target is target and block in o.sources for o in others):
        raise InputError.at_line(
            block.terminator.line, f"no write can be put after this {block.terminator.opcode}"
        )
    return [*others, EdgeBlock(target, [block], writes)]


def _setreg(values: Values) -> str:
    selector, bits = setreg_operands(values)
    meaning = ", ".join(f"{field}={value}" for field, value in values.items())
    return f"call void @{SETREG}(i32 {selector}, i32 {bits}) {IMMOVABLE} ; {meaning}"
