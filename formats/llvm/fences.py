"""Keeps the optimiser from undoing a plan, which holds only for the control flow that it was made for."""

from formats.llvm import atomics, lowering
from formats.llvm.attributes import EFFECT_PROMISES
from formats.llvm.editor import Editor
from formats.llvm.instructions import DIVISIONS, Operation, call_operation
from formats.llvm.ir import Block
from formats.llvm.pins import Pinner
from formats.llvm.placement import Placement
from formats.llvm.program import Program, Routine, sharing_a_wave
from formats.llvm.requirements import has_constrained_form
from formats.llvm.steps import OWN_CALL, Step
from formats.llvm.syntax import TERMINATORS
from schemas.mode import FIELDS, FieldName

# No pass copies a convergent call, merges a `nomerge` one, or makes either run under other conditions.
IMMOVABLE = f"convergent nomerge nounwind strictfp {OWN_CALL}"
_FENCE = f'call void asm sideeffect "", ""() {IMMOVABLE}'
# The machine scheduler moves a write freely past whatever does not declare that it uses MODE, as assembly
# and atomics do not. It moves nothing past a change of `exec`.
_BARRIER = f'call void asm sideeffect "", "~{{exec}}"() {IMMOVABLE}'


class Fencer:
    """Fences every function that can run in a wave with a write."""

    def __init__(self, editor: Editor, program: Program, placement: Placement) -> None:
        self.editor = editor
        # The back end aborts on these as they stand, so they are rewritten even far from any write.
        uncompilable = program.having(
            lambda step: (
                step.operation and step.operation.is_constrained and not has_constrained_form(step.operation)
            )
        )
        self.routines = sharing_a_wave([*placement.writers, *uncompilable])
        self.steady = _steady_fields(placement, self.routines)
        starts = [*placement.restarts.values(), *(routine.default for routine in self.routines)]
        self.some_flush = any(mode["denormal_f32"] == "flush" for mode in starts)

    def fence_function(self, routine: Routine) -> Pinner:
        # Without `strictfp`, the back end for gfx9 resets the rounding before each f16 or f64 instruction.
        attributes = routine.function.attributes
        self.editor.change_attributes(attributes, ["strictfp", "convergent"], EFFECT_PROMISES)
        if not routine.function.is_kernel and self._must_stay_apart(routine):
            self.editor.change_attributes(attributes, ["noinline"], ["alwaysinline"])
        return Pinner(self.editor, routine.function)

    def _must_stay_apart(self, routine: Routine) -> bool:
        """Whether inlining it would do harm. A path that never returns would widen its caller's regions."""
        operations = [step.operation for step in routine.steps if step.operation]
        may_lose_denormals = self.some_flush and routine.default["denormal_f32"] == "preserve"
        return (
            not routine.can_always_return()
            or not all(map(_compiles_when_inlined, operations))
            or (may_lose_denormals and any(map(_may_become_mad, operations)))
        )

    def fence_run(self, pinner: Pinner, steps: list[Step]) -> None:
        """For steps of one block with no write between them."""
        arithmetic: list[Step] = []
        for step in steps:
            lowering.check(step)
            if _hides_its_use_of_the_mode(step):
                self.editor.insert_before(step.statement.start, [_BARRIER])
                if step.statement.opcode not in TERMINATORS:
                    self.editor.insert_after(step.statement.end, [_BARRIER])
            if not step.operation:
                pinner.pin_run(arithmetic)
                arithmetic = []
                self._fence_call(pinner, step)
            elif (
                step.operation.is_constrained
                or not self.steady.issuperset(step.needs | step.inherited)
                or atomics.must_move_out(step.operation, pinner.function)
            ):
                arithmetic.append(step)
        pinner.pin_run(arithmetic)

    def fence_block(self, block: Block) -> None:
        """Jump threading cannot pass this, and no two branches around it can be folded into one."""
        last_two = block.statements[-2:]
        if not self.editor.file.code.startswith("musttail", last_two[0].head):
            self.editor.insert_before(block.terminator.start, [_FENCE])

    def _fence_call(self, pinner: Pinner, step: Step) -> None:
        call, callee, statement = step.call, step.callee, step.statement
        if call is None:
            return
        self.editor.change_attributes(call.attributes, ["strictfp"], EFFECT_PROMISES | {"alwaysinline"})
        if call.assembly and "sideeffect" not in call.assembly.partition('"')[0]:
            after_asm = statement.rest_start + call.prefix.rindex(call.assembly) + len("asm")
            self.editor.replace(after_asm, after_asm, " sideeffect")
        elif step.is_indirect and not call.intrinsic:
            self.editor.change_attributes(call.attributes, ["noinline"])
        elif callee and not callee.blocks:
            # Its body may be linked in later, with arithmetic that nothing pins.
            self.editor.change_attributes(callee.attributes, remove=EFFECT_PROMISES)
            operation = call_operation(statement, call)
            types = [operation.result, *(operand.type for operand in operation.operands)]
            wants_scalars = "inreg" in call.arguments  # which a pin would move to vector registers
            if wants_scalars or any(type is None or type.is_float for type in types):
                self.editor.change_attributes(call.attributes, ["noinline"])
            if not wants_scalars:
                pinner.pin_run([step])


def _compiles_when_inlined(operation: Operation) -> bool:
    """The inliner gives arithmetic its constrained form, if there is one."""
    return (
        has_constrained_form(operation) or operation.name in DIVISIONS or operation.name.startswith("amdgcn.")
    )


def _may_become_mad(operation: Operation) -> bool:
    """In a function that flushes, the back end multiplies and adds with `v_mad`, which always flushes."""
    return operation.name in ("fmul", "fmuladd") and not operation.is_constrained


def _hides_its_use_of_the_mode(step: Step) -> bool:
    if step.operation:
        return "atomic" in step.operation.name or step.operation.name.startswith("amdgcn.ds.")
    return step.is_assembly


def _steady_fields(placement: Placement, fenced: set[Routine]) -> set[FieldName]:
    """The fields that have one value throughout. What needs no others may move freely."""
    values: dict[FieldName, set[str]] = {field: set() for field in FIELDS}
    for routine in fenced:
        if any(step.clobbers for step in routine.steps):
            return set()
        for mode in [routine.default, placement.restarts.get(routine, {}), *placement.writes_in(routine)]:
            for field, value in mode.items():
                values[field].add(value)
    return {field for field in FIELDS if len(values[field]) == 1}
