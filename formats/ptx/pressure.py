"""Keeps account of the live registers while a section's statements move up."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import sub
from typing import NamedTuple

from formats.ptx.section import lowest
from formats.ptx.statements import Statement


class Allowance(NamedTuple):
    """Before statement `n`, `room[n]` more registers may be live than are in the given order.

    The values of the registers in `last_uses[n]` are certainly not needed after it.
    """

    room: list[int]
    last_uses: Sequence[Sequence[int]]


@dataclass(slots=True)
class _Value:
    width: int
    users: int = 0
    outlives_section: bool = False


class Pressure:
    """A move is allowed only if the statements that are left still fit, in their given order.

    The solver may combine the moves of several trials, so each trial gets only the room that the ones kept
    before it never needed.
    """

    def __init__(self, statements: Sequence[Statement], widths: Sequence[int], allowance: Allowance) -> None:
        self.has_refused = False
        self._unclaimed = self._room = self._least_room = allowance.room
        self._used: list[list[_Value]] = []
        made: list[list[_Value]] = []
        current: dict[int, _Value] = {}
        for n, statement in enumerate(statements):
            self._used.append([])
            for register in set(statement.reads):
                value = current.get(register) or current.setdefault(register, _Value(widths[register]))
                value.users |= 1 << n
                self._used[n].append(value)
            results = {register: _Value(widths[register]) for register in statement.writes}
            made.append(list(results.values()))
            current.update(results)
            for register in allowance.last_uses[n]:
                current.pop(register, None)
        for value in current.values():
            value.outlives_section = True
        self._growth = [sum(v.width for v in values if v.users or v.outlives_section) for values in made]

    def start_trial(self) -> None:
        self._room, self._least_room = self._unclaimed.copy(), self._unclaimed.copy()

    def keep_trial(self) -> None:
        self._unclaimed = self._least_room

    def take_room(self, moved: Sequence[int], done: int) -> bool:
        """Accounts for running these statements next, unless they do not fit."""
        room, front = self._room, lowest(~done)
        changes = [0] * (max(moved) - front + 2)
        for n in moved:
            done |= 1 << n
            changes[0] += self._growth[n]
            changes[n - front + 1] -= self._growth[n]
            for value in self._used[n]:
                last_use = (value.users & ~done).bit_length()
                if last_use <= n and not value.outlives_section:
                    changes[max(last_use - front, 0)] -= value.width
                    changes[n - front + 1] += value.width
            if changes[0] > room[front]:
                self.has_refused = True
                return False
        span = slice(front, front + len(changes) - 1)
        left = list(map(sub, room[span], accumulate(changes)))
        if min(left) < 0:
            self.has_refused = True
            return False
        room[span] = left
        self._least_room[span] = map(min, self._least_room[span], left)
        return True
