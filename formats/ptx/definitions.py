"""Finds the instruction that produced a register's value, where only one can have."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from formats.ptx.syntax import BETWEEN, GUARD, INSTRUCTION, OPCODE, compiled, names_in, split_operands

# Each statement, and its first operand. That may be a source, which only errs on the safe side.
_WITH_FIRST_OPERAND = compiled(
    rf"{BETWEEN}(?:((?:{GUARD})?{OPCODE}\s*+([{{(][^}});]*+[^,;]*+|[^,;]*+)[^;]*+;)|[{{}}]|\.[^;]*+;|\Z)"
)
_DECLARED = compiled(r"\.reg\b(?>(?:\s*+\.\w++)*)([^;]*+)")
_COMPOUND = compiled(r"[{(|.\s]").search

Producer = tuple[str, Sequence[str]]


class Definitions:
    """Called with a register, gives the opcode and operands of its one unguarded definition, or None.

    The function is indexed on the first call, and most functions never get one.
    """

    def __init__(self, code: str, start: int, end: int, signature: str) -> None:
        self._span = code, start, end
        self._signature = signature
        self._answers: dict[str, Producer | None] = {}

    def __call__(self, register: str) -> Producer | None:
        if register not in self._answers:
            self._answers[register] = self._find(register)
        return self._answers[register]

    def _find(self, register: str) -> Producer | None:
        parts = INSTRUCTION.match(self._only_writers.get(register, ""))
        if not parts or parts[1] or self._is_redeclared(register):
            return None
        return "".join(parts[2].split()), split_operands(parts[3])

    @cached_property
    def _only_writers(self) -> dict[str, str]:
        """Each register that is written once, as the whole first operand, with the statement that does it."""
        statements, firsts = zip(*_WITH_FIRST_OPERAND.findall(*self._span), strict=True)
        writers = dict(zip(firsts, statements, strict=True))
        counts = Counter(firsts)
        # Callers write the parameters; vectors, `p|q` and `%v.x` write each register that they name.
        others = " ".join(
            [self._signature, *(first for first in filter(_COMPOUND, counts) if first[0] != "[")]
        )
        for name in (*names_in(others), *(name for name, count in counts.items() if count > 1)):
            writers.pop(name, None)
        return writers

    def _is_redeclared(self, register: str) -> bool:
        stem = register.rstrip("0123456789")
        return self._declarations[register] + self._declarations[stem + "<"] > 1

    @cached_property
    def _declarations(self) -> Counter[str]:
        """How often each name is declared. The range `%r<8>` counts as `%r<`."""
        names = "".join(",".join(_DECLARED.findall(*self._span)).split()).split(",")
        return Counter("".join(name.partition("<")[:2]) for name in names)
