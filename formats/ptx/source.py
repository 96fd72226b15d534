"""Turns a PTX file into a module, and a plan for that module back into PTX."""

from formats.ptx.calls import MODE_PRESERVING, Calls
from formats.ptx.function import FunctionReader
from formats.ptx.outline import Outline, Routine
from formats.ptx.text import Text
from schemas.module import Function, Module


class Source:
    """A PTX file. Raises `InputError`, with a line number, if it cannot be read."""

    def __init__(self, text: str) -> None:
        self._text = Text(text)
        outline = Outline(self._text)
        calls = Calls(self._text, outline)
        exported = calls.exported()
        functions: list[Function] = []
        for routine in outline.routines.values():
            if routine.body:
                reader = FunctionReader(self._text, routine, routine.body, outline.needs, calls)
                functions.append(_definition(routine, reader, routine.name in exported))
            elif not (routine.is_kernel or routine.alias_of):
                functions.append(_declaration(routine))
        self.module: Module = {"functions": functions}


def _definition(routine: Routine, reader: FunctionReader, is_exported: bool) -> Function:
    function: Function = {"name": routine.name, "kind": "kernel" if routine.is_kernel else "function"}
    if is_exported and not routine.is_kernel:
        function["exported"] = True
    function["blocks"] = reader.wire_blocks()
    return function


def _declaration(routine: Routine) -> Function:
    function: Function = {"name": routine.name, "kind": "function"}
    if routine.name in MODE_PRESERVING:
        function["preserves_mode"] = True
    return function
