"""One file of LLVM IR, from its text to its text with a plan applied."""

from formats.llvm import dynamic
from formats.llvm.parser import parse
from formats.llvm.program import Program
from formats.llvm.reader import to_module
from formats.llvm.validity import check_input, check_output
from formats.llvm.writer import apply_plan
from schemas.module import Module
from schemas.plan import Plan


class Source:
    def __init__(self, text: str) -> None:
        self._text = text.removeprefix("\ufeff")
        check_input(self._text)  # Every later stage takes the text to be valid.
        self._program = Program(parse(self._text))
        dynamic.resolve(self._program)
        self.module: Module = to_module(self._program)

    def apply(self, plan: Plan) -> str:
        """The text with `plan`, the solver's plan for `module`, in it. The rest stays as it was written."""
        output = apply_plan(self._program, plan)
        if output != self._text:
            check_output(output, self._text)
        return output
