"""Turns a PTX file into a module, and a plan for that module back into PTX."""

from itertools import chain

from formats.ptx.body import Body
from formats.ptx.calls import MODE_PRESERVING, Calls
from formats.ptx.function import FunctionReader
from formats.ptx.outline import Outline, Routine
from formats.ptx.rewrite import Rewriter
from formats.ptx.text import Text
from schemas.module import Function, Module
from schemas.plan import Plan


class Source:
    """A PTX file. Raises `InputError`, with a line number, if it cannot be read."""

    def __init__(self, text: str) -> None:
        self._text = Text(text)
        self._outline = outline = Outline(self._text)
        self._calls = Calls(self._text, outline)
        bodies = [routine.body for routine in outline.routines.values() if routine.body]
        self._usual = outline.needs.commonest(chain.from_iterable(body.opcodes for body in bodies))
        exported = self._calls.exported()
        functions: list[Function] = []
        for routine in outline.routines.values():
            if routine.body:
                functions.append(
                    _definition(routine, self._reader(routine, routine.body), routine.name in exported)
                )
            elif not (routine.is_kernel or routine.alias_of):
                functions.append(_declaration(routine))
        self.module: Module = {"functions": functions}

    def apply(self, plan: Plan) -> str:
        """The file in the plan's order, with its initial modes, writes and prologues as comments.

        The plan must be right for `module`; `solver.check` says whether it is.
        """
        rewriter = Rewriter(self._text)
        for changes in plan["functions"]:
            routine = self._outline.routines[changes["name"]]
            if routine.body and (initial := changes.get("initial")):
                rewriter.start_in(routine.body.start, initial)
            if routine.body and (changes.get("orders") or changes.get("writes") or changes.get("prologues")):
                # Reading a function again is cheaper than holding on to its statements for every file.
                rewriter.change(self._reader(routine, routine.body), changes)
        return rewriter.result()

    def register_peaks(self) -> dict[str, int]:
        """For each kernel and function, the most 32-bit registers that are live at once."""
        routines = self._outline.routines.values()
        return {r.name: self._reader(r, r.body).movable.liveness.peak for r in routines if r.body}

    def _reader(self, routine: Routine, body: Body) -> FunctionReader:
        return FunctionReader(self._text, body, routine.signature, self._outline, self._calls, self._usual)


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
