"""Counts a function's live 32-bit registers, which decide how many waves a GPU can hold at once."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from formats.ptx.flow import BasicBlock
from formats.ptx.pressure import Allowance
from formats.ptx.registers import Registers
from formats.ptx.statements import Statement, statements


def allowed_rise(peak: int) -> int:
    """Eight registers or a tenth, less one for the temporaries of inline assembly, which go uncounted."""
    return max(8, peak // 10) - 1


class Liveness:
    """Sets of registers are integers. Only registers that cross blocks have bits: one for each 32 bits."""

    def __init__(self, code: str, blocks: Sequence[BasicBlock], registers: Registers) -> None:
        self._widths = registers.widths
        self._statements = {
            block: statements(code, block.start, _end(block), registers) for block in _postorder(blocks[0])
        }
        self._first_bits: dict[int, int] = {}
        self._bit_count = 0
        self._live_out = self._solve()

    def is_reached(self, block: BasicBlock) -> bool:
        return block in self._statements

    @cached_property
    def peak(self) -> int:
        return max(max(self._counts(block, 0)[0]) for block in self._statements)

    def allowance(self, block: BasicBlock, first: int, last: int) -> Allowance:
        """For the block's statements from `first` to `last`. Every section may use all the room it has."""
        limit = self.peak + allowed_rise(self.peak)
        counts, _ = self._counts(block, first)
        return Allowance([limit - count for count in counts[: last - first]], self._counts(block, last)[1])

    def _counts(self, block: BasicBlock, first: int) -> tuple[list[int], Callable[[int], bool]]:
        """How many are live before each statement from `first` on and at the end, and which at `first`."""
        live_out, widths = self._live_out[block], self._widths
        known: dict[int, bool] = {}

        def is_live(register: int) -> bool:
            if register in known:
                return known[register]
            return register in self._first_bits and bool(live_out >> self._first_bits[register] & 1)

        counts = [count := live_out.bit_count()]
        for statement in reversed(self._statements[block][first:]):
            for register in statement.writes:
                count -= widths[register] * is_live(register)
                known[register] = False
            for register in statement.reads:
                count += widths[register] * (not is_live(register))
                known[register] = True
            counts.append(count)
        return counts[::-1], is_live

    def _solve(self) -> dict[BasicBlock, int]:
        exposed = {block: _exposed(found) for block, found in self._statements.items()}
        for register in sorted(set().union(*exposed.values())):
            if self._widths[register]:
                self._first_bits[register] = self._bit_count
                self._bit_count += self._widths[register]
        live_in = {block: self._bits(registers) for block, registers in exposed.items()}
        written = {
            block: self._bits({register for statement in found for register in statement.writes})
            for block, found in self._statements.items()
        }
        live_out = dict.fromkeys(live_in, 0)
        has_changed = True
        while has_changed:
            has_changed = False
            for block, before in live_out.items():
                live = before
                for successor in block.successors:
                    live |= live_in[successor]
                if live != before:
                    live_out[block], has_changed = live, True
                    live_in[block] |= live & ~written[block]
        return live_out

    def _bits(self, registers: set[int]) -> int:
        crossing = filter(self._first_bits.__contains__, registers)
        return sum((1 << self._widths[register]) - 1 << self._first_bits[register] for register in crossing)


def _end(block: BasicBlock) -> int:
    """A branch reads registers too. A guarded call is left to the block that makes it."""
    branch = block.terminator
    return branch.end if branch and branch.kind != "call" else block.end


def _exposed(found: Sequence[Statement]) -> set[int]:
    """The registers that are read before they are written."""
    live: set[int] = set()
    for statement in reversed(found):
        live.difference_update(statement.writes)
        live.update(statement.reads)
    return live


def _postorder(entry: BasicBlock) -> Iterator[BasicBlock]:
    seen, path = {entry}, [(entry, iter(entry.successors))]
    while path:
        if successor := next((block for block in path[-1][1] if block not in seen), None):
            seen.add(successor)
            path.append((successor, iter(successor.successors)))
        else:
            yield path.pop()[0]
