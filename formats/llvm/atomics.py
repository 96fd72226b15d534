"""Moves an atomic that the back end cannot expand under `strictfp` into a function without it.

Where the chip lacks the instruction, LLVM writes a loop around a constrained intrinsic, and aborts on that.
"""

import re

from formats.llvm.attributes import expand
from formats.llvm.editor import Editor
from formats.llvm.instructions import Operation
from formats.llvm.ir import Function, Statement
from formats.llvm.syntax import split_commas

_POINTER = re.compile(
    r"(?P<verb>(?:volatile\s+)?\w+)\s*(?P<type>ptr\b(?:\s*addrspace\s*\([^)]*\))?|[^*]*\*)\s*(?P<value>.*)",
    re.DOTALL,
)
# The attributes that decide how an atomic is compiled.
_INHERITED = re.compile(r'"?(?:target-|denormal|amdgpu-unsafe-fp-atomics)')


def must_move_out(operation: Operation, function: Function) -> bool:
    """A shader cannot make ordinary calls."""
    if operation.name != "atomicrmw" or function.is_shader:
        return False
    return operation.predicate not in ("fadd", "fsub") or any(t.element == "bfloat" for t in operation.types)


def move_out(
    editor: Editor, function: Function, statement: Statement, operation: Operation, value: str
) -> None:
    (operand,) = operation.operands
    pointer = _POINTER.fullmatch(split_commas(statement.rest)[0])
    assert pointer, "LLVM has accepted the instruction"
    ordering, *others = split_commas(editor.file.code[operand.end : statement.end])
    location = "".join(f", {piece}" for piece in others if piece.startswith("!dbg"))
    kept = ", ".join(
        [ordering, *(piece for piece in others if not piece.startswith(("!dbg", "!DIAssignID")))]
    )
    attributes = " ".join(filter(_INHERITED.match, expand(function.attributes, editor.file).values()))
    type, name = operand.type, "@" + editor.new_name()[1:]
    editor.define(
        f"define internal {type} {name}({pointer['type']} %at, {type} %by) noinline nounwind {attributes} {{",
        f"  %old = atomicrmw {pointer['verb']} {pointer['type']} %at, {type} %by {kept}",
        f"  ret {type} %old",
        "}",
    )
    call = f"call {type} {name}({pointer['type']} {pointer['value']}, {type} {value}) strictfp{location}"
    editor.replace(statement.head, statement.end, call)
