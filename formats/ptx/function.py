"""Gives each of a function's blocks its ops, and remembers where in the text they stand."""

from bisect import bisect_left
from operator import attrgetter
from typing import NamedTuple

from formats.ptx import freedom
from formats.ptx.body import Body, Transfer
from formats.ptx.calls import Calls
from formats.ptx.demands import Demands
from formats.ptx.flow import BasicBlock, basic_blocks
from formats.ptx.movable import Movable
from formats.ptx.needs import Need, contested, fields_of
from formats.ptx.outline import Outline
from formats.ptx.registers import Registers
from formats.ptx.section import Section
from formats.ptx.text import Text
from formats.ptx.uses import Uses
from formats.ptx.writers import Writers
from schemas.module import Block, Op

_start = attrgetter("start")


class Placed(NamedTuple):
    """An op, and the offset of the first statement that it stands for."""

    op: Op
    offset: int
    # The op is a later step of that statement, such as the end of an IEEE division.
    is_later_step: bool = False
    # For an op that may move: its section, and its leaders there.
    section: Section | None = None
    leaders: tuple[int, ...] = ()


class FunctionReader:
    """`usual` is the module's commonest mode."""

    def __init__(
        self, text: Text, body: Body, signature: str, outline: Outline, calls: Calls, usual: Need
    ) -> None:
        self._text, self._body, self._calls = text, body, calls
        self.blocks = basic_blocks(text, body, calls)
        registers = Registers(outline.registers, signature, text.code, body.start, body.end)
        starts = [block.start for block in self.blocks]
        writers = Writers(text.code, body, starts, registers)
        uses = Uses(text.code, body, self.blocks, registers, writers.site)
        self._demands = Demands(body, outline.needs, writers, uses)
        self._demands.tighten_around_changes(self.blocks, usual)
        self.movable = Movable(text.code, self.blocks, registers, self._demands)

    def wire_blocks(self) -> list[Block]:
        """This ends the reader's life: it unlinks the blocks, whose loops would keep them all in memory."""
        wire = [self._wire_block(block) for block in self.blocks]
        for block in self.blocks:
            block.successors.clear()
        return wire

    def _wire_block(self, block: BasicBlock) -> Block:
        wire: Block = {"id": block.id}
        if ops := self.ops(block):
            wire["ops"] = [placed.op for placed in ops]
            if len(ops) > 1 and any(placed.section for placed in ops):
                wire["reorder"] = True
        if block.successors:
            wire["successors"] = [successor.id for successor in block.successors]
        elif block.ends_thread:
            wire["exit"] = True
        return wire

    def ops(self, block: BasicBlock) -> list[Placed]:
        """Ask for every block, in order: what tightening finds depends on what it was asked before."""
        if block.first == block.last and not block.calls:
            return []
        if not contested(self._demands.total(block.first, block.last)):
            return self._fixed_ops(block.first, block.last, block.calls)
        self._demands.tighten_all(block)
        ops: list[Placed] = []
        position = block.start
        for section, groups in self.movable.sections(block):
            start = section.statements[0].start
            fixed = self._fixed_ops_between(block, position, start)
            if ops and not fixed:
                # An op without `after` keeps the two sections apart.
                fixed = [Placed({"note": f"line {self._text.line(start)}: nothing moves past here"}, start)]
            ops += fixed
            ops += self._movable_ops(section, groups, len(ops))
            position = section.statements[-1].end
        return ops + self._fixed_ops_between(block, position, block.end)

    def _fixed_ops_between(self, block: BasicBlock, start: int, end: int) -> list[Placed]:
        first, last = (bisect_left(self._body.offsets, offset) for offset in (start, end))
        low, high = (bisect_left(block.calls, offset, key=_start) for offset in (start, end))
        return self._fixed_ops(first, last, block.calls[low:high])

    def _fixed_ops(self, first: int, last: int, calls: list[Transfer]) -> list[Placed]:
        ops: list[Placed] = []
        for call in calls:
            ops += self._runs(first, call.rank)
            callee, note = self._calls.callees[call], self._text.note(call.start)
            op: Op = {"call": callee.name, "note": note} if callee else {"clobber": True, "note": note}
            ops.append(Placed(op, call.start))
            first = call.rank
        return ops + self._runs(first, last)

    def _runs(self, first: int, last: int) -> list[Placed]:
        """Neighbours share an op if the need of one includes the other's: no write could pay between them."""
        runs: list[tuple[Need, int, int, bool]] = []
        held = 0
        for n, steps in enumerate(self._demands.steps[first:last], first):
            for need in steps:
                if need & ~held:
                    offset = self._body.offsets[n]
                    place = runs.pop()[2:] if held and not held & ~need else (offset, need != steps[0])
                    runs.append((held := need, offset, *place))
        note = self._text.note
        return [
            Placed({**fields_of(need), "note": note(shown)}, at, later) for need, shown, at, later in runs
        ]

    def _movable_ops(self, section: Section, groups: list[freedom.Group], base: int) -> list[Placed]:
        ops = []
        for need, leaders, after in groups:
            offset = section.statements[leaders[0]].start
            op: Op = {**fields_of(need), "after": [base + n for n in after], "note": self._text.note(offset)}
            ops.append(Placed(op, offset, False, section, tuple(leaders)))
        return ops
