"""Describes a program to the solver."""

import re
from typing import cast

from formats.llvm.instructions import attached_node
from formats.llvm.ir import DENORMAL, DYNAMIC, Block, File, Function, Values
from formats.llvm.program import Program, Routine, with_callers
from formats.llvm.steps import Step
from formats.llvm.syntax import id_of
from schemas import module as wire
from schemas.mode import FieldName, Mode

_WEIGHT = re.compile(r"\bi(\d+)\s+(-?\d{1,20})")
_NOTE_LENGTH = 200


def to_module(program: Program) -> wire.Module:
    describer = _Describer(program)
    return {"functions": [describer.function(routine) for routine in program.routines.values()]}


class _Describer:
    def __init__(self, program: Program) -> None:
        self.file = program.file
        # A weak body that never returns says nothing of the one that replaces it, so its calls are opaque.
        self.stand_ins: dict[Function | None, Mode] = {
            r.function: _mode(r.default) for r in program.defined if r.function.is_weak and not r.can_return()
        }
        targets = program.indirect.callees if program.indirect else []
        self.disputed = {
            field
            for field, value in {
                item for caller in program.indirect_callers for item in caller.default.items()
            }
            if any(DYNAMIC != target.default[field] != value for target in targets)
        }
        everything = [*program.routines.values()]
        self.reaches_dynamic_code = with_callers(
            [r for r in everything if DYNAMIC in r.default.values()]
            + program.having(lambda step: step.inherited or step.sets is not None)
        )
        self.reaches_need = {
            (field, value): with_callers(
                r for r in everything if r.default[field] == value and _needs(r, field)
            )
            for field in DENORMAL
            for value in ("flush", "preserve")
        }

    def function(self, routine: Routine) -> wire.Function:
        function = routine.function
        described: wire.Function = {
            "name": id_of(function.name),
            "kind": "kernel" if function.is_kernel else "function",
        }
        if function.is_kernel:
            described["initial"] = _mode(
                {f: v for f, v in routine.default.items() if self._is_pinned(routine, f)}
            )
            if function.is_shader:  # One that returns values runs on into code that assumes its mode.
                _require_at_returns(routine, routine.default, with_values_only=True)
        elif not function.blocks:
            described["convention"] = _mode(routine.default)
            if DYNAMIC in routine.default.values():
                described["preserves_mode"] = True
        elif routine.is_exported:
            described["exported"] = True
            if not routine.manages_mode:
                described["convention"] = self._convention(routine)
        if function.blocks:
            described["blocks"] = [self._block(routine, block) for block in routine.blocks]
        return described

    def _is_pinned(self, kernel: Routine, field: FieldName) -> bool:
        """A denormal attribute may change only if that saves a callee's write, and means nothing else.

        The kernel's own instructions are lowered by it, and a driver may start a shader without reading it.
        """
        other = "flush" if kernel.default[field] == "preserve" else "preserve"
        return (
            field not in DENORMAL
            or kernel.function.is_shader
            or kernel in self.reaches_dynamic_code
            or kernel not in self.reaches_need[field, other]
            or _needs(kernel, field)
        )

    def _convention(self, routine: Routine) -> Mode:
        """An indirect call keeps its caller's denormals, so a target with others must set its own.

        So must all other targets then: lanes that call different ones run them one after another.
        """
        disputed = {
            field: routine.default[field]
            for field in self.disputed
            if routine.is_address_taken and routine.default[field] != DYNAMIC
        }
        _require_at_returns(routine, disputed)
        return _mode({field: value for field, value in routine.default.items() if field not in disputed})

    def _block(self, routine: Routine, block: Block) -> wire.Block:
        described: wire.Block = {"id": id_of(block.name)}
        if steps := routine.blocks[block]:
            described["ops"] = [self._op(step) for step in steps]
        if block in routine.dead_ends:
            described["exit"] = True
        elif block.successors:
            described["successors"] = [id_of(name) for name in block.successors]
            if weights := _weights(block, self.file):
                described["weights"] = weights
        return described

    def _op(self, step: Step) -> wire.Op:
        statement = step.statement
        op = cast(wire.Op, dict(step.needs))
        if step.callee in self.stand_ins:
            op = cast(wire.Op, {**self.stand_ins[step.callee], **step.needs, "clobber": True})
        elif step.callee:
            op["call"] = id_of(step.callee.name)
        elif step.clobbers:
            op["clobber"] = True
        text = " ".join(self.file.code[statement.start : statement.end].split())
        op["note"] = f"line {statement.line}: {text[:_NOTE_LENGTH]}"
        return op


def _needs(routine: Routine, field: FieldName) -> bool:
    """A convention counts as a need."""
    return routine.is_exported or not routine.blocks or any(field in step.needs for step in routine.steps)


def _require_at_returns(routine: Routine, needs: Values, with_values_only: bool = False) -> None:
    for block, steps in routine.blocks.items():
        end = block.terminator
        if (
            needs
            and end.opcode == "ret"
            and not (with_values_only and end.rest.split(",")[0].strip() == "void")
        ):
            steps.append(Step(end, dict(sorted(needs.items()))))


def _mode(values: Values) -> Mode:
    return cast(Mode, {field: value for field, value in values.items() if value != DYNAMIC})


def _weights(block: Block, file: File) -> list[float] | None:
    node = attached_node(block.terminator, "!prof", file)
    # They are unsigned, but LLVM prints them with a sign.
    weights = [float(int(weight) % 2 ** min(int(bits), 64)) for bits, weight in _WEIGHT.findall(node)]
    return (
        weights
        if "branch_weights" in node and len(weights) == len(block.successors) and any(weights)
        else None
    )
