"""Groups the statements of valid IR into functions and blocks."""

import re

from formats.llvm.attributes import attributes_at, group_members
from formats.llvm.instructions import BINARY, CASTS, parse_call
from formats.llvm.ir import Block, File, Function, Statement
from formats.llvm.syntax import (
    CALLS,
    LABEL,
    NAME,
    STATEMENT,
    STRING,
    TERMINATORS,
    blank_comments,
    name_of,
    names_in,
    outer_brackets,
    split_commas,
)

_KEPT = TERMINATORS | BINARY | CASTS | {"phi", "call", "atomicrmw", "fcmp", "uselistorder"}
_WITHOUT_VALUE = (TERMINATORS - {"catchswitch"} - CALLS) | {"store", "fence", "#dbg_"}

# The calling conventions that the hardware starts, by name and by number.
_KERNEL = re.compile(r"\b(?:(?:amdgpu|spir|ptx)_kernel|cc\s*(?:71|76|91))\b")
_SHADER = re.compile(r"\b(?:amdgpu_[vgpchle]s|cc\s*(?:8[789]|9[0356]))\b")
_WEAK = re.compile(r"\s*(?:weak|linkonce)\b")
_LOCAL = re.compile(r"\s*(?:private|internal)\b")
_FUNCTION_NAME = re.compile(rf'(?:[^"@]++|{STRING})*+@({NAME})\s*')
_AFTER_PARAMETERS = re.compile(r"(?:\s*(?:(?:local_)?unnamed_addr|addrspace\s*\([^)]*\)))*")
_PARAMETER_NAME = re.compile(rf"(?!%{NAME}$).+%({NAME})", re.DOTALL)
_GROUP = re.compile(r"\s*#(\d+)\s*=\s*\{(.*)\}", re.DOTALL)


def parse(text: str) -> File:
    file = File(text, blank_comments(text))
    body: _Body | None = None
    line, counted = 1, 0
    for match in STATEMENT.finditer(file.code):
        label, result, opcode = match.group("label", "result", "opcode")
        if opcode is None:
            if result:
                _add_definition(file, result, match["rest"])
            continue
        if body and body.block is None and opcode != "uselistorder":
            body.open_block(label, match.start())
        if body and opcode not in _KEPT:
            if opcode not in _WITHOUT_VALUE:
                body.define(result and result[1:])
            continue
        start = match.start("statement")
        line, counted = line + text.count("\n", counted, start), start
        rest = match["rest"].rstrip()
        # A body's closing brace ends up in its last statement.
        is_last = body is not None and _closes_body(rest)
        rest = rest[:-1].rstrip() if is_last else rest
        end = match.start("rest") + len(rest)
        statement = Statement(line, start, match.start("head"), end, result, opcode, rest)
        if body is None:
            body = _add_to_file(file, statement)
        else:
            body.add(statement)
            body = None if is_last else body
    return file


def _closes_body(rest: str) -> bool:
    if not rest.endswith("}"):
        return False
    bare = re.sub(STRING, "", rest)
    return bare.count("}") > bare.count("{")


def _add_definition(file: File, name: str, definition: str) -> None:
    if name[0] == "!":
        file.metadata[name] = definition
    elif name[0] == "%":
        file.named_types[name_of(name[1:])] = definition.removeprefix("type").strip()


def _add_to_file(file: File, statement: Statement) -> "_Body | None":
    """Returns the body to fill, if the statement opens one."""
    if statement.opcode in ("define", "declare"):
        function, parameters = _read_header(statement)
        file.functions[function.name] = function
        return _Body(function, parameters) if statement.opcode == "define" else None
    if statement.opcode == "attributes" and (group := _GROUP.match(statement.rest)):
        file.attribute_groups.setdefault(int(group[1]), {}).update(group_members(group[2]))
    elif statement.opcode == "target" and statement.rest.lstrip().startswith("triple"):
        file.triple = statement
    return None


def _read_header(header: Statement) -> tuple[Function, str]:
    named = _FUNCTION_NAME.match(header.rest)
    assert named
    before_name = re.sub(rf"[%!]?{STRING}|[%!]{NAME}", "", header.rest[: named.start(1)])
    close = named.end() + next(outer_brackets(header.rest[named.end() :]))[1]
    skipped = _AFTER_PARAMETERS.match(header.rest, close)
    assert skipped
    is_shader = bool(_SHADER.search(before_name))
    function = Function(
        name_of(named[1]),
        header,
        attributes_at(header, skipped.end()),
        is_kernel=is_shader or bool(_KERNEL.search(before_name)),
        is_shader=is_shader,
        is_local=bool(_LOCAL.match(before_name)),
        is_weak=bool(_WEAK.match(before_name)),
    )
    return function, header.rest[named.end() + 1 : close - 1]


class _Body:
    """Collects a function's blocks. It counts unnamed values, as a block without a label takes a number."""

    def __init__(self, function: Function, parameters: str) -> None:
        self.function = function
        self.next_number = 0
        self.block: Block | None = None
        for parameter in split_commas(parameters):
            if parameter != "...":
                named = _PARAMETER_NAME.fullmatch(parameter)
                self.define(named[1] if named else None)

    def define(self, spelling: str | None) -> str:
        """Notes a new value or block, and returns its name without the sigil."""
        if spelling is None or spelling == '""':
            spelling = str(self.next_number)
        if spelling.isdigit():
            self.next_number = int(spelling) + 1
        return spelling

    def open_block(self, label: str | None, start: int) -> None:
        name = name_of(self.define(label))
        self.block = self.function.blocks[name] = Block(name, f"%{label or name}", start)

    def add(self, statement: Statement) -> None:
        block, opcode = self.block, statement.opcode
        if block is None:  # `uselistorder`, which follows the last block
            return
        if statement.result:
            self.define(statement.result[1:])
        elif opcode not in _WITHOUT_VALUE and not (
            opcode in CALLS and parse_call(statement).returned == "void"
        ):
            statement = statement._replace(result=f"%{self.define(None)}")
        (block.phis if opcode == "phi" else block.statements).append(statement)
        if opcode in TERMINATORS:
            block.successors = names_in(LABEL, statement.rest)
            self.block = None
