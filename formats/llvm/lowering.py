"""Puts each pinned operation in a form that the back end compiles as the plan assumes.

It aborts on most constrained intrinsics, so those become plain instructions, which their pins and the
plan's writes make just as strict. `llvm.fptrunc.round` would write the mode behind the plan's back.
"""

from formats.llvm.editor import Editor
from formats.llvm.instructions import (
    BINARY,
    CASTS,
    CONSTRAINED,
    FPTRUNC_ROUND,
    Operation,
    attachments,
)
from formats.llvm.ir import DYNAMIC, ROUNDING
from formats.llvm.requirements import follows_rounding_mode, has_constrained_form
from formats.llvm.steps import ROUNDING_NOTE, Step
from schemas.errors import InputError

# These intrinsics carry the type of their last operand in their name too.
_TWO_TYPES = frozenset(["powi", "ldexp", "lrint", "llrint", "lround", "llround"])
_SETS_MODE_ITSELF = frozenset(["llvm.amdgcn.interp.p1.f16", "llvm.amdgcn.interp.p2.f16"])


def check(step: Step) -> None:
    """Refuses an operation whose result would be wrong even in the right mode."""
    operation, mode = step.operation, step.needs | step.inherited
    if step.call and step.call.callee in _SETS_MODE_ITSELF:
        raise InputError.at_line(
            step.statement.line, "LLVM writes the mode itself for f16 interpolation, so no plan can hold"
        )
    if not operation or all(mode.get(field, "nearest") == "nearest" for field in ROUNDING):
        return
    if not follows_rounding_mode(operation):
        types = " from ".join(dict.fromkeys(map(str, operation.types)))
        rounding = "a dynamic rounding mode" if DYNAMIC in mode.values() else f"round.{operation.rounding}"
        raise InputError.at_line(
            step.statement.line,
            f"{operation.name} to {types} cannot have {rounding}: "
            "LLVM's code for it is right only when rounding to nearest",
        )


def rewrite(editor: Editor, step: Step, operation: Operation, values: list[str]) -> None:
    """`values` are the new operands."""
    statement = step.statement
    if step.call and step.call.intrinsic == FPTRUNC_ROUND and has_constrained_form(operation):
        editor.replace(
            statement.head,
            statement.end,
            _constrained_fptrunc(editor, operation, values) + attachments(statement),
        )
    elif operation.is_constrained and not has_constrained_form(operation):
        editor.replace(
            statement.head, statement.end, _plain(editor, operation, values) + attachments(statement)
        )
    else:
        for operand, value in zip(operation.operands, values, strict=True):
            if value != operand.value:
                editor.replace(operand.end - len(operand.value), operand.end, value)


def _constrained_fptrunc(editor: Editor, operation: Operation, values: list[str]) -> str:
    result, source = operation.types
    name = f"{CONSTRAINED}fptrunc.{result.mangled}.{source.mangled}"
    editor.declare(name, str(result), f"{source}, metadata, metadata")
    strings = f'metadata !"round.{operation.rounding}", metadata !"fpexcept.ignore"'
    return f"call {result} @{name}({source} {values[0]}, {strings}) strictfp"


def _plain(editor: Editor, operation: Operation, values: list[str]) -> str:
    name, flags, (result, *types) = operation.name, operation.flags, operation.types
    if name in BINARY:
        return f"{name}{flags} {result} {', '.join(values)}"
    if name == "fcmp":
        return f"fcmp {operation.predicate} {types[0]} {', '.join(values)}"
    if name in CASTS:
        note = f', {ROUNDING_NOTE} !{{!"round.{operation.rounding}"}}' if operation.rounding else ""
        return f"{name} {types[0]} {values[0]} to {result}{note}"
    intrinsic = f"llvm.{name}.{result.mangled}" + (f".{types[-1].mangled}" if name in _TWO_TYPES else "")
    editor.declare(intrinsic, str(result), ", ".join(map(str, types)))
    arguments = ", ".join(f"{type} {value}" for type, value in zip(types, values, strict=True))
    return f"call{flags} {result} @{intrinsic}({arguments}) strictfp"
