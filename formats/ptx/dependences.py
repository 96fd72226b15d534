"""Works out which statements of a straight stretch must come before which.

Sets of statements are integers, with one bit for each statement.
"""

from collections import defaultdict
from collections.abc import Sequence

from formats.ptx.effects import Kind
from formats.ptx.registers import Registers
from formats.ptx.statements import Statement
from formats.ptx.syntax import NAME, compiled

_NUMBER = r"(-?(?:0|[1-9]\d{0,8}))"
_ADDRESS = compiled(rf"\[\s*+({NAME})\s*+(?:\+\s*+{_NUMBER}\s*+)?\]").search
_CONSTANT_SUM = compiled(rf"{NAME}\s*+,\s*+({NAME})\s*+,\s*+{_NUMBER}\s*+").fullmatch
_WORD = 4

# The memories that each state space can reach. A function's parameters may live in local memory.
_MEMORIES = {
    "global": ("global",),
    "read-only": ("global",),
    "shared": ("shared",),
    "local": ("local",),
    "param": ("local",),
}
_EVERY_MEMORY = ("global", "shared", "local")

# A register and the statement that last wrote it: together, one value.
Value = tuple[int, int]


def closures(statements: Sequence[Statement], registers: Registers) -> list[int]:
    """For each statement, the set of itself and of all that must precede it."""
    result: list[int] = []
    written: dict[int, int] = {}
    read: dict[int, int] = {}
    memory = _Memory(registers)
    for n, statement in enumerate(statements):
        closure = 1 << n
        for register in statement.reads:
            closure |= written.get(register, 0)
        for register in statement.writes:
            closure |= written.get(register, 0) | read.pop(register, 0)
        if statement.effect.kind is not Kind.PURE:
            conflicts = memory.conflicts(n, statement)
            while conflicts := conflicts & ~closure:
                closure |= result[conflicts.bit_length() - 1]
        memory.follow_addresses(n, statement)
        for register in statement.reads:
            read[register] = read.get(register, 0) | closure
        for register in statement.writes:
            written[register] = closure
        result.append(closure)
    return result


class _Memory:
    """The accesses so far. Two of them conflict unless they provably touch different bytes."""

    def __init__(self, registers: Registers) -> None:
        self._registers = registers
        self._last_writers: dict[int, int] = {}
        # Registers that hold some earlier value plus a constant.
        self._sums: dict[int, tuple[Value, int]] = {}
        self._syncs = self._exchanges = self._stores = self._accesses = 0
        self._by_memory: defaultdict[str, int] = defaultdict(int)
        self._by_base: defaultdict[tuple[str, Value], int] = defaultdict(int)
        self._by_word: defaultdict[tuple[str, Value, int], int] = defaultdict(int)

    def conflicts(self, n: int, statement: Statement) -> int:
        """Records statement `n`, and returns the earlier ones that it may not pass."""
        kind, bit = statement.effect.kind, 1 << n
        found = self._syncs
        if kind is Kind.EXCHANGE:
            found |= self._exchanges
            self._exchanges |= bit
        elif kind is Kind.SYNC:
            found |= self._exchanges | self._accesses
            self._syncs |= bit
        else:
            overlapping = self._overlapping(bit, statement)
            self._accesses |= bit
            if kind is Kind.STORE:
                found |= overlapping
                self._stores |= bit
            elif statement.effect.space != "read-only":
                # `ld.global.nc` promises that no earlier store wrote what it reads.
                found |= overlapping & self._stores
        return found

    def follow_addresses(self, n: int, statement: Statement) -> None:
        total = None
        is_sum = statement.opcode in ("add.s64", "add.u64", "add.s32", "add.u32")
        # A guarded sum reads its guard and its result as well as its source.
        if is_sum and len(statement.reads) == 1 and (terms := _CONSTANT_SUM(statement.operands)):
            total = self._resolve(terms[1], terms[2])
        for register in statement.writes:
            self._last_writers[register] = n
            if total:
                self._sums[register] = total
            else:
                self._sums.pop(register, None)

    def _resolve(self, name: str, offset: str | None) -> tuple[Value, int]:
        register = self._registers[name]
        base, known = self._sums.get(register) or ((register, self._last_writers.get(register, -1)), 0)
        return base, known + int(offset or 0)

    def _overlapping(self, bit: int, statement: Statement) -> int:
        space, size = statement.effect.space, statement.effect.size
        found = 0
        for memory in _MEMORIES.get(space, _EVERY_MEMORY):
            found |= self._by_memory[memory]
            self._by_memory[memory] |= bit
        if size and (address := _ADDRESS(statement.operands)):
            base, offset = self._resolve(*address.group(1, 2))
            found &= ~self._by_base[space, base]
            self._by_base[space, base] |= bit
            # Offsets are compared as 32-bit addresses, which wrap.
            for word in range(offset // _WORD, (offset + size - 1) // _WORD + 1):
                key = space, base, word % (2**32 // _WORD)
                found |= self._by_word[key]
                self._by_word[key] |= bit
        return found
