"""Finds the instructions that may write a register, for the analysis of operand values."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from formats.ptx.body import Body
from formats.ptx.registers import Registers
from formats.ptx.syntax import BETWEEN, GUARD, INSTRUCTION, OPCODE, compiled, names_in, split_operands
from formats.ptx.tightening import Site

# An instruction and its first operand. Where that is a source, counting it errs on the safe side.
_FIRST_OPERAND = compiled(
    rf"{BETWEEN}(?:((?:{GUARD})?{OPCODE}\s*+([{{(][^}});]*+[^,;]*+|[^,;]*+))[^;]*+;|[{{}}]|\.[^;]*+;|\Z)"
)
# These have results beyond their first operand.
_MANY_RESULTS = compiled(r"(?:mbarrier\.t|tcgen05\.ld)[^\s;]*+([^;]*+)")
_IS_COMPOUND = compiled(r"[^\w$%]|\D0\d").search


class Writers:
    """The function is indexed at the first question, and most functions never get one."""

    def __init__(self, code: str, body: Body, block_starts: list[int], registers: Registers) -> None:
        self._code, self._body, self._block_starts, self._registers = code, body, block_starts, registers
        self._unsure: set[str] = set()

    def __call__(self, register: str) -> Sequence[Site]:
        """In program order; none if the register may get a value in some other way."""
        offsets = self._offsets.get(register, ())
        if register in self._unsure or not self._registers.is_private(register):
            return ()
        return [self.site(offset) for offset in offsets]

    def site(self, offset: int) -> Site:
        parts = INSTRUCTION.match(self._code, offset)
        assert parts, "the scanner has accepted this instruction"
        guard, opcode, operands = parts.groups()
        block = bisect_right(self._block_starts, offset) - 1
        return Site("".join(opcode.split()), split_operands(operands), guard is not None, block, offset)

    @cached_property
    def _offsets(self) -> dict[str, list[int]]:
        offsets: defaultdict[str, list[int]] = defaultdict(list)
        for match in _FIRST_OPERAND.finditer(self._code, self._body.start, self._body.end):
            if (first := match[2]) and first[0] != "[":
                offsets[first].append(match.start(1))
        for operands in _MANY_RESULTS.findall(self._code, self._body.start, self._body.end):
            self._unsure.update(map(self._registers.usual_spelling, names_in(operands)))
        merged: set[str] = set()
        for first in list(filter(_IS_COMPOUND, offsets)):
            for name in names_in(first):
                usual = self._registers.usual_spelling(name)
                if "." in first or usual != name:
                    self._unsure.update((name, usual))
                elif name != first:
                    offsets[name] += offsets[first]
                    merged.add(name)
        for name in merged:
            offsets[name].sort()
        return offsets
