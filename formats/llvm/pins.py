"""Pins arithmetic between the writes around it.

To LLVM an addition is a pure function, free to move across a write or to merge with its twin beyond one.
So its operands and its result pass through empty inline assembly with side effects, which stays in order
with the writes and costs a register copy at most.
"""

from collections import Counter

from formats.llvm import atomics, lowering
from formats.llvm.editor import Editor
from formats.llvm.instructions import DIVISIONS, Operand, Operation, call_operation
from formats.llvm.ir import Function
from formats.llvm.steps import OWN_CALL, Step
from formats.llvm.syntax import LOCAL, Name, name_of, names_in
from formats.llvm.value_types import Type, members

# The shapes that the constraint `v` takes in one piece, as element bits and lanes.
_REGISTER_SHAPES = {(16, 0), (16, 2), (32, 0), (32, 2), (32, 3), (32, 4), (32, 8), (32, 16), (64, 0), (64, 2)}
_COMPUTE_ON_INTEGERS = DIVISIONS | {"sitofp", "uitofp", "convert.from.fp16"}


class Pinner:
    """For one function."""

    def __init__(self, editor: Editor, function: Function) -> None:
        self.editor = editor
        self.function = function
        self.mentions = Counter(names_in(LOCAL, editor.file.body(function)))

    def pin_run(self, steps: list[Step]) -> None:
        """Pins steps of one block with no write or call between them.

        They share their pins, and plain results flow directly from one to the next, so that the back end
        can still fuse them.
        """
        operations = [step.operation or _as_operation(step) for step in steps]
        used_within = Counter(
            _name(o) for operation in operations for o in operation.operands if _is_local(o)
        )
        held: dict[Name, str] = {}
        for step, operation in zip(steps, operations, strict=True):
            values = self._pin_operands(step, operation, held)
            result, statement = step.statement.result, step.statement
            is_plain = step.operation and not (operation.is_constrained or operation.rounding)
            if result and self._can_pin_result(step, operation):
                name = name_of(result[1:])
                if (
                    is_plain
                    and statement.start < statement.head
                    and self.mentions[name] == used_within[name] + 1
                ):
                    held[name] = result
                else:
                    raw = self._pin_result(step, operation, result)
                    held[name] = raw if is_plain else result
            if atomics.must_move_out(operation, self.function):
                atomics.move_out(self.editor, self.function, statement, operation, values[0])
            else:
                lowering.rewrite(self.editor, step, operation, values)

    def _pin_operands(self, step: Step, operation: Operation, held: dict[Name, str]) -> list[str]:
        """Constants stay in sight of the back end, unless nothing else would hold the operation in place."""
        lines: list[str] = []
        values = [operand.value for operand in operation.operands]
        variables = [(at, operand) for at, operand in enumerate(operation.operands) if _is_local(operand)]
        if operation.name.startswith("amdgcn."):  # Its integers may have to stay in scalar registers.
            variables = [(at, o) for at, o in variables if o.type and o.type.is_float] or variables
        pin = self._pin_keeping_uniform if operation.name in DIVISIONS else self._pin
        for at, operand in variables:
            assert operand.type
            if _name(operand) not in held:
                held[_name(operand)] = pin(operand.type, operand.value, lines)
            values[at] = held[_name(operand)]
        floats = [(at, o.type) for at, o in enumerate(operation.operands) if o.type and o.type.is_float]
        if operation.name in _COMPUTE_ON_INTEGERS:
            floats = [(0, type) for type in operation.types[1:2]]
        if floats and not variables:
            at, type = floats[0]
            values[at] = pin(type, values[at], lines)
        self.editor.insert_before(step.statement.start, lines)
        return values

    def _can_pin_result(self, step: Step, operation: Operation) -> bool:
        """Nothing may follow a terminator or a `musttail` call, and neither can be moved."""
        statement, file = step.statement, self.editor.file
        if statement.opcode in ("invoke", "callbr") or file.code.startswith("musttail", statement.head):
            return False
        return bool(operation.result or members(operation.returned, file.named_types))

    def _pin_result(self, step: Step, operation: Operation, result: str) -> str:
        """The pinned value takes over the result's name, so no use changes. Returns the name left to it."""
        statement = step.statement
        lines: list[str] = []
        value = raw = self.editor.new_name()
        if operation.result:
            self._pin(operation.result, raw, lines)
            if operation.name in DIVISIONS:  # The pin holds it in place, and its uses keep a uniform value.
                self._emit(f"bitcast {operation.result} {raw} to {operation.result}", lines)
        for indices, type in members(operation.returned, self.editor.file.named_types):
            member = self._emit(f"extractvalue {operation.returned} {raw}, {indices}", lines)
            pinned = self._pin(type, member, lines)
            value = self._emit(f"insertvalue {operation.returned} {value}, {type} {pinned}, {indices}", lines)
        lines[-1] = f"{result} ={lines[-1].partition('=')[2]}"
        self.editor.replace(statement.start, statement.head, f"{raw} = ")
        self.editor.insert_after(statement.end, lines)
        return raw

    def _pin_keeping_uniform(self, type: Type, value: str, lines: list[str]) -> str:
        """Mixes in an unseen scalar zero, since a uniform integer may be needed in a scalar register."""
        zero = self._pin(type, "zeroinitializer", lines, register="s")
        return self._emit(f"xor {type} {value}, {zero}", lines)

    def _pin(self, type: Type, value: str, lines: list[str], register: str = "v") -> str:
        """Adds the code to `lines`. Its last line defines the name that is returned."""
        if (type.bits, type.lanes) in _REGISTER_SHAPES and type.element != "bfloat":
            return self._emit(
                f'call {type} asm sideeffect "", "={register},0"({type} {value}) '
                f"nomerge nounwind strictfp {OWN_CALL}",
                lines,
            )
        if type.lanes:
            element, vector = Type(type.element), "undef"
            for lane in range(type.lanes):
                scalar = self._pin(
                    element, self._emit(f"extractelement {type} {value}, i32 {lane}", lines), lines, register
                )
                vector = self._emit(f"insertelement {type} {vector}, {element} {scalar}, i32 {lane}", lines)
            return vector
        if type.is_float:
            there, back, carrier = "bitcast", "bitcast", Type(f"i{type.bits}")
        elif type.bits % 32:
            there, back, carrier = "zext", "trunc", Type(f"i{type.bits // 32 * 32 + 32}")
        else:
            there, back, carrier = "bitcast", "bitcast", Type("i32", type.bits // 32)
        pinned = self._pin(
            carrier, self._emit(f"{there} {type} {value} to {carrier}", lines), lines, register
        )
        return self._emit(f"{back} {carrier} {pinned} to {type}", lines)

    def _emit(self, instruction: str, lines: list[str]) -> str:
        name = self.editor.new_name()
        lines.append(f"{name} = {instruction}")
        return name


def _as_operation(step: Step) -> Operation:
    assert step.call
    return call_operation(step.statement, step.call)


def _is_local(operand: Operand) -> bool:
    return operand.type is not None and not operand.is_constant


def _name(operand: Operand) -> Name:
    return name_of(operand.value[1:])
