"""Counts a function's live 32-bit registers, which decide how many waves a GPU can hold at once."""

from collections.abc import Iterator, Sequence
from itertools import chain

from formats.ptx.flow import BasicBlock
from formats.ptx.pressure import Allowance
from formats.ptx.registers import Registers
from formats.ptx.statements import statements


def allowed_rise(peak: int) -> int:
    """Eight registers or a tenth, less one for the temporaries of inline assembly, which go uncounted."""
    return max(8, peak // 10) - 1


# The registers that a statement reads, and those that it writes.
Access = tuple[tuple[int, ...], tuple[int, ...]]


class Liveness:
    """Sets of registers are integers. Only registers that cross blocks have bits: one for each 32 bits."""

    def __init__(self, code: str, blocks: Sequence[BasicBlock], registers: Registers) -> None:
        self._widths = registers.widths
        self._accesses: dict[BasicBlock, list[Access]] = {}
        for block in _postorder(blocks[0]):
            found = statements(code, block.start, _end(block), registers)
            self._accesses[block] = [(tuple(each.reads), tuple(each.writes)) for each in found]
        self._first_bits: dict[int, int] = {}
        self._live_out = self._solve()
        self.peak = max(max(self._profile(block)[0]) for block in self._accesses)

    def allowance(self, block: BasicBlock) -> Allowance | None:
        """For all of the block's statements. None if the entry does not reach it."""
        if block not in self._accesses:
            return None
        counts, last_uses = self._profile(block)
        limit = self.peak + allowed_rise(self.peak)
        return Allowance([limit - count for count in counts], last_uses)

    def _profile(self, block: BasicBlock) -> tuple[list[int], list[list[int]]]:
        """How many are live before each statement and at the end, and whose life each statement ends."""
        live_out, widths, first_bits = self._live_out[block], self._widths, self._first_bits
        accesses = self._accesses[block]
        crossing = first_bits.keys() & chain.from_iterable(chain.from_iterable(accesses))
        live = {register for register in crossing if live_out >> first_bits[register] & 1}
        counts, last_uses = [count := live_out.bit_count()], []
        for reads, writes in reversed(accesses):
            last_uses.append([register for register in reads + writes if register not in live])
            for register in writes:
                if register in live:
                    live.remove(register)
                    count -= widths[register]
            for register in reads:
                if register not in live:
                    live.add(register)
                    count += widths[register]
            counts.append(count)
        return counts[::-1], last_uses[::-1]

    def _solve(self) -> dict[BasicBlock, int]:
        exposed = {block: _exposed(accesses) for block, accesses in self._accesses.items()}
        bit_count = 0
        for register in filter(self._widths.__getitem__, set().union(*exposed.values())):
            self._first_bits[register] = bit_count
            bit_count += self._widths[register]
        live_in = {block: self._bits(registers) for block, registers in exposed.items()}
        written = {
            block: self._bits({register for _, writes in accesses for register in writes})
            for block, accesses in self._accesses.items()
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


def _exposed(accesses: Sequence[Access]) -> set[int]:
    """The registers that are read before they are written."""
    live: set[int] = set()
    for reads, writes in reversed(accesses):
        live.difference_update(writes)
        live.update(reads)
    return live


def _postorder(entry: BasicBlock) -> Iterator[BasicBlock]:
    seen, path = {entry}, [(entry, iter(entry.successors))]
    while path:
        if successor := next((block for block in path[-1][1] if block not in seen), None):
            seen.add(successor)
            path.append((successor, iter(successor.successors)))
        else:
            yield path.pop()[0]
