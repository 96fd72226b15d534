"""Finds op orders with few mode changes for one straight run of ops.

Running every op that the current mode allows never hurts, so an order follows from its sequence of
modes. A beam search over those sequences keeps the few that have got furthest for their cost.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from solver.modes import FIELDS_OF, MIXED

_BEAM = 3
_MAX_STARTS = 4
_MAX_WINDOW = 256  # each mode change looks at a window's worth of ops


class _Progress(NamedTuple):
    """All ops before `frontier` are placed, except those `waiting`. A field of `mode` may still be open."""

    mode: int
    frontier: int
    waiting: list[int]
    placed: list[int]  # in this mode
    earlier: "_Progress | None"


class Scheduler:
    def __init__(
        self,
        needs: Sequence[int],
        after: Sequence[Sequence[int] | None],
        window: int,
        groups: tuple[int, ...],
    ) -> None:
        self.needs = needs
        self.after = after
        self.window = min(window, _MAX_WINDOW)
        self.groups = groups

    def orders(self) -> list[list[int]]:
        """Good orders that start in different modes, or end in them."""
        start = self._advance(_Progress(0, 0, [], [], None), 0, eager=False)
        modes = [*dict.fromkeys(self._ready_needs(start))][:_MAX_STARTS]
        return [_order_of(end) for mode in modes for end in self._finish(self._advance(start, mode))]

    def _finish(self, start: _Progress) -> list[_Progress]:
        levels = [[start], []]  # by cost, from the current one up
        while True:
            level, levels = levels[0], [*levels[1:], []]
            if len(level) > 1:
                distinct = {(p.mode, p.frontier, *p.waiting): p for p in level}.values()
                level = sorted(distinct, key=lambda p: len(p.waiting) - p.frontier)[:_BEAM]
            if ends := [p for p in level if not p.waiting]:
                return ends
            for progress in level:
                for need in dict.fromkeys(self._ready_needs(progress)):
                    clash = MIXED[progress.mode | need]
                    written = [group for group in self.groups if group & clash]
                    levels[len(written) - 1].append(
                        self._advance(progress, progress.mode & ~sum(written) | need)
                    )

    def _ready_needs(self, progress: _Progress) -> list[int]:
        """The needs of the waiting ops that nothing but the mode holds back."""
        waiting = set(progress.waiting)
        first, *others = progress.waiting
        after = self.after
        ready = [op for op in others if (earlier := after[op]) is not None and waiting.isdisjoint(earlier)]
        return [self.needs[op] for op in (first, *ready)]

    def _advance(self, progress: _Progress, mode: int, eager: bool = True) -> _Progress:
        """Places all that can run in `mode`. Unless `eager`, that is only what needs nothing."""
        needs, after, window = self.needs, self.after, self.window
        placed: list[int] = []
        waiting: dict[int, None] = {}
        held = waiting.keys()
        op = -1
        for op in chain(progress.waiting, range(progress.frontier, len(needs))):
            need, earlier = needs[op], after[op]
            if not waiting or (earlier is not None and held.isdisjoint(earlier)):
                if not need & ~mode:
                    placed.append(op)
                    continue
                if eager and not mode & FIELDS_OF[need & ~mode]:
                    mode |= need
                    placed.append(op)
                    continue
            waiting[op] = None
            if earlier is None or len(waiting) > window:
                break
        return _Progress(mode, max(op + 1, progress.frontier), [*waiting], placed, progress)


def _order_of(end: _Progress) -> list[int]:
    phases = []
    progress: _Progress | None = end
    while progress:
        phases.append(progress.placed)
        progress = progress.earlier
    return [*chain.from_iterable(reversed(phases))]
