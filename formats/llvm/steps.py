"""Picks out the instructions that involve the mode. Each becomes a step, and later an op of the module."""

import re
from dataclasses import dataclass, field

from formats.llvm import encoding
from formats.llvm.attributes import expand
from formats.llvm.instructions import (
    Call,
    Operation,
    attached_node,
    call_operation,
    operator_operation,
    parse_call,
)
from formats.llvm.ir import DYNAMIC, ROUNDING, File, Function, Statement, Values
from formats.llvm.requirements import requirement
from formats.llvm.syntax import CALLS, TERMINATORS
from schemas.errors import InputError
from schemas.mode import FIELDS, FieldName

# The attribute on each call that modeplan inserts, by which it knows them in a file that it reads again.
OWN_CALL = '"modeplan"'
# Metadata that keeps the rounding of a constrained intrinsic once it has become a plain instruction.
ROUNDING_NOTE = "!modeplan.rounding"
SETREG = "llvm.amdgcn.s.setreg"

_WRITERS = {
    **dict.fromkeys(["llvm.set.rounding", "fesetround"], ROUNDING),
    **dict.fromkeys(["llvm.set.fpmode", "llvm.set.fpenv", "llvm.reset.fpmode", "llvm.reset.fpenv"], FIELDS),
    **dict.fromkeys(["fesetenv", "fesetmode", "feupdateenv"], FIELDS),
}
_READERS = {
    **dict.fromkeys(["llvm.get.rounding", "llvm.flt.rounds", "fegetround"], ROUNDING),
    **dict.fromkeys(["llvm.get.fpmode", "llvm.get.fpenv", "fegetenv", "fegetmode", "feholdexcept"], FIELDS),
}
# Intrinsics that call an operand.
_CALLERS = re.compile(
    r"llvm\.(?:amdgcn\.(?:cs\.chain|call\.whole\.wave)|experimental\.(?:gc\.statepoint|patchpoint))"
)
_ASSEMBLY_WRITES = re.compile(r"s_setreg|s_round_mode|s_denorm_mode|s_swappc|s_call", re.IGNORECASE)
# Floating-point instructions, and raw encodings, which may be anything.
_ASSEMBLY_READS = re.compile(
    r"_b?f(?:16|32|64)|_[bf][fp]8|atomic_f|_flt\b|s_getreg|\.(?:byte|short|word|int|long|quad)\b",
    re.IGNORECASE,
)
_ROUNDING = re.compile(r'"round\.(\w+)"')
_TO_NEAREST = "1"  # as `llvm.set.rounding` takes it


@dataclass(slots=True, eq=False)
class Step:
    """`needs` must hold when it runs. `operation` is set for arithmetic, and `callee` for a direct call."""

    statement: Statement
    needs: Values = field(default_factory=dict)
    operation: Operation | None = None
    call: Call | None = None
    callee: Function | None = None
    clobbers: bool = False
    is_indirect: bool = False
    reads_mode: bool = False
    # The program's own write: the fields that it surely covers, and whether it restores the default.
    sets: tuple[FieldName, ...] | None = None
    resets: bool = False
    # What no inserted write may change, filled in by `dynamic.resolve`.
    inherited: Values = field(default_factory=dict)
    from_outside: Values = field(default_factory=dict)

    @property
    def is_assembly(self) -> bool:
        return bool(self.call and self.call.assembly)


def step_of(statement: Statement, default: Values, file: File) -> Step | None:
    """`default` is the mode of the statement's function."""
    if statement.opcode in CALLS:
        return _call_step(statement, parse_call(statement), default, file)
    if statement.opcode in TERMINATORS:
        return None
    operation = operator_operation(statement)
    if noted := _ROUNDING.search(attached_node(statement, ROUNDING_NOTE, file)):
        operation = operation._replace(rounding=noted[1])
    return _arithmetic_step(statement, operation, None, default)


def _arithmetic_step(
    statement: Statement, operation: Operation, call: Call | None, default: Values
) -> Step | None:
    if operation.name == "atomicrmw" and not operation.predicate.startswith("f"):
        return None
    needs = requirement(operation, default, statement.line)
    return Step(statement, needs, operation, call) if needs else None


def _call_step(statement: Statement, call: Call, default: Values, file: File) -> Step | None:
    if (call.assembly or call.callee == SETREG) and OWN_CALL in expand(call.attributes, file):
        return None if call.assembly else Step(statement, clobbers=True)
    if call.assembly:
        needs = dict.fromkeys(FIELDS if _ASSEMBLY_READS.search(call.assembly) else (), DYNAMIC)
        sets = () if _ASSEMBLY_WRITES.search(call.assembly) else None
        return Step(statement, needs, call=call, clobbers=True, reads_mode=bool(needs), sets=sets)
    callee = None if call.callee is None else file.functions.get(call.callee)
    intrinsic = call.intrinsic
    name = intrinsic or (str(callee.name) if callee and not callee.blocks else "")
    if name in _WRITERS or name in _READERS or name in (SETREG, "llvm.amdgcn.s.getreg"):
        return _access_step(statement, call, name, default)
    if intrinsic and not _CALLERS.match(intrinsic):
        return _arithmetic_step(statement, call_operation(statement, call), call, default)
    if intrinsic or callee is None:  # Whatever it reaches takes LLVM's default mode for granted.
        return Step(statement, dict(default), call=call, clobbers=True, is_indirect=True)
    if callee.is_kernel:
        raise InputError.at_line(statement.line, f"@{callee.name} is a kernel, which cannot be called")
    return Step(statement, call=call, callee=callee)


def _access_step(statement: Statement, call: Call, name: str, default: Values) -> Step | None:
    """A read or a write of the mode by the program itself."""
    values = [operand.value for operand in call_operation(statement, call).operands]
    if name in _WRITERS:
        resets = ".reset." in name or (name == "llvm.set.rounding" and values == [_TO_NEAREST])
        return Step(statement, call=call, clobbers=True, sets=_WRITERS[name], resets=resets)
    if name in _READERS:
        return Step(statement, dict.fromkeys(_READERS[name], DYNAMIC), call=call, reads_mode=True)
    selector = _integer(values[0]) or 0
    if not (fields := encoding.selected_fields(selector)):
        return None
    if name != SETREG:
        return Step(statement, dict.fromkeys(fields, DYNAMIC), call=call, reads_mode=True)
    value = _integer(values[1])
    resets = value is not None and encoding.agrees_with(selector, value, default)
    sets = encoding.selected_fields(selector, wholly=True)
    return Step(statement, call=call, clobbers=True, sets=sets, resets=resets)


def _integer(text: str) -> int | None:
    if re.fullmatch(r"[us]0x[0-9a-fA-F]+", text):
        return int(text[1:], 16)
    return int(text) if re.fullmatch(r"-?\d{1,20}", text) else None
