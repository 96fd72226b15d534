"""Gives each of a function's blocks its ops."""

from formats.ptx.body import Body, Transfer
from formats.ptx.calls import Calls
from formats.ptx.flow import BasicBlock, basic_blocks
from formats.ptx.needs import Need, Needs, Steps, as_steps, fields_of
from formats.ptx.outline import Routine
from formats.ptx.registers import Registers
from formats.ptx.text import Text
from formats.ptx.tightening import Tightener, may_tighten
from formats.ptx.writers import Writers
from schemas.module import Block, Op


class FunctionReader:
    def __init__(self, text: Text, routine: Routine, body: Body, needs: Needs, calls: Calls) -> None:
        self._text, self._body, self._needs, self._calls = text, body, needs, calls
        self.blocks = basic_blocks(text, body, calls)
        registers = Registers(text.code, routine.start, body.end)
        starts = [block.start for block in self.blocks]
        self._writers = Writers(text.code, body, routine.signature, starts, registers)
        self._tightener = Tightener(self._writers, needs.always_flush)

    def wire_blocks(self) -> list[Block]:
        return [self._wire_block(block) for block in self.blocks]

    def _wire_block(self, block: BasicBlock) -> Block:
        wire: Block = {"id": block.id}
        if ops := self._ops(block):
            wire["ops"] = ops
        if block.successors:
            wire["successors"] = [successor.id for successor in block.successors]
        elif block.ends_thread:
            wire["exit"] = True
        return wire

    def _ops(self, block: BasicBlock) -> list[Op]:
        ops, first = [], block.first
        for call in block.calls:
            ops += self._runs(first, call.rank)
            ops.append(self._call(call))
            first = call.rank
        return ops + self._runs(first, block.last)

    def _call(self, call: Transfer) -> Op:
        callee, note = self._calls.callees[call], self._text.note(call.start)
        return {"call": callee.name, "note": note} if callee else {"clobber": True, "note": note}

    def _runs(self, first: int, last: int) -> list[Op]:
        runs: list[tuple[Need, int]] = []
        held, at_most = 0, self._needs.at_most
        for n, opcode in enumerate(self._body.opcodes[first:last], first):
            if at_most[opcode] & ~held:
                for need in self._steps(n):
                    if need & ~held:
                        if held and not held & ~need:
                            runs.pop()
                        runs.append((held := need, self._body.offsets[n]))
        return [{**fields_of(need), "note": self._text.note(offset)} for need, offset in runs]

    def _steps(self, n: int) -> Steps:
        opcode = self._body.opcodes[n]
        if self._needs.is_demoted(opcode) or not may_tighten("".join(opcode.split())):
            return self._needs.steps[opcode]
        return as_steps(self._tightener.steps(self._writers.site(self._body.offsets[n])))
