"""A run of statements that may be reordered, and where each one goes once the leaders have an order.

The *leaders* are the statements that disagree about the mode. Only they are scheduled. Sets of
statements are integers, with one bit for each statement.
"""

from collections.abc import Iterable, Iterator

from formats.ptx.dependences import closures
from formats.ptx.needs import Need, contested, union
from formats.ptx.registers import Registers
from formats.ptx.statements import Statement


class Section:
    """`needs` holds only what is contested. The rest is `common`, and holds throughout the section."""

    def __init__(self, statements: list[Statement], needs: list[Need], registers: Registers) -> None:
        total = union(needs)
        self.statements = statements
        self.common = total & ~contested(total)
        self.needs = [need & ~self.common for need in needs]
        self.leaders = [n for n, need in enumerate(self.needs) if need]
        self._closures = closures(statements, registers)
        self._leader_set = union(1 << n for n in self.leaders)
        self._stops = self._leader_set | 1 << len(statements)

    def is_ready(self, leader: int, done: int) -> bool:
        return self._closures[leader] & self._leader_set & ~done == 1 << leader

    def convoy(self, leader: int, done: int) -> list[int]:
        """What moves up with a leader: all that it depends on, and the statements behind it that use it.

        Leaving those behind would keep its temporaries alive.
        """
        moved = list(members(self._closures[leader] & ~done))
        done |= self._closures[leader]
        for n in range(leader + 1, lowest(self._stops >> leader + 1) + leader + 1):
            if self._closures[n] >> leader & 1 and self._closures[n] & ~done == 1 << n:
                moved.append(n)
                done |= 1 << n
        return moved

    def caught_up(self, done: int) -> int:
        """`done`, and everything before the first leader that is left."""
        return done | (1 << lowest(self._stops & ~done)) - 1

    def arrange(self, leaders: Iterable[int]) -> list[int]:
        """Every statement, for the leaders in this order. The given order moves nothing."""
        done = self.caught_up(0)
        placed = list(members(done))
        for leader in leaders:
            for n in [leader] if leader == lowest(~done) else self.convoy(leader, done):
                placed.append(n)
                done |= 1 << n
            placed += members(self.caught_up(done) & ~done)
            done = self.caught_up(done)
        return placed


def lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def members(bits: int) -> Iterator[int]:
    while bits:
        yield lowest(bits)
        bits &= bits - 1
