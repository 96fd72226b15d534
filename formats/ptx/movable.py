"""Finds the sections of a function's blocks in which another order saves a write."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby

from formats.ptx import freedom
from formats.ptx.demands import Demands
from formats.ptx.effects import Kind
from formats.ptx.flow import BasicBlock
from formats.ptx.liveness import Liveness
from formats.ptx.needs import Need, contested, union
from formats.ptx.pressure import Allowance
from formats.ptx.registers import Registers
from formats.ptx.section import Section
from formats.ptx.statements import Statement, statements

# The cost of a section, and of a function's liveness, grows faster than its size. A longer section is cut.
# A larger function goes without liveness, and its sections take only the room that any function has.
MAX_SECTION, MAX_LIVENESS_BLOCKS = 2048, 10_000


class Movable:
    def __init__(
        self, code: str, blocks: Sequence[BasicBlock], registers: Registers, demands: Demands
    ) -> None:
        self._code, self._blocks, self._registers, self._demands = code, blocks, registers, demands
        self._latest: tuple[BasicBlock, Allowance | None] | None = None

    def sections(self, block: BasicBlock) -> Iterator[tuple[Section, list[freedom.Group]]]:
        found = statements(self._code, block.start, block.end, self._registers)
        needs = self._needs(block, found)
        for span in _unbroken_spans(found, needs):
            if contested(union(needs[span])):
                section = Section(found[span], needs[span], self._registers)
                exact = partial(self._allowance, block, span)
                if groups := freedom.groups(section, self._registers.widths, exact):
                    yield section, groups

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self._code, self._blocks, self._registers)

    def _needs(self, block: BasicBlock, found: Sequence[Statement]) -> list[Need]:
        needs, first = [], block.first
        for statement in found:
            last = bisect_left(self._demands.offsets, statement.end, first, block.last)
            needs.append(self._demands.total(first, last) if first < last else 0)
            first = last
        return needs

    def _allowance(self, block: BasicBlock, span: slice) -> Allowance | None:
        if len(self._blocks) > MAX_LIVENESS_BLOCKS:
            return None
        if not self._latest or self._latest[0] is not block:
            self._latest = block, self.liveness.allowance(block)
        whole = self._latest[1]
        return Allowance(whole.room[span], whole.last_uses[span]) if whole else None


def _unbroken_spans(found: Sequence[Statement], needs: Sequence[Need]) -> Iterator[slice]:
    def may_move(n: int) -> bool:
        # A statement with a write inside it cannot be one op, and the solver could part two.
        return found[n].effect.kind is not Kind.FIXED and not contested(needs[n])

    for is_movable, run in groupby(range(len(found)), may_move):
        indices = list(run)
        for first in indices[::MAX_SECTION] if is_movable else ():
            yield slice(first, min(first + MAX_SECTION, indices[-1] + 1))
