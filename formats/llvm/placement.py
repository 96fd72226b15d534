"""A plan in terms of the program: the blocks and functions that its names stand for."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, cast

from formats.llvm.ir import Block, Values
from formats.llvm.program import Program, Routine
from formats.llvm.syntax import id_of
from schemas.mode import Mode
from schemas.plan import Plan


class Prologue(NamedTuple):
    block: Block
    sources: list[Block]
    values: Values


class Placement:
    """`writes` holds each block's writes by the step that they precede. `restarts` holds new start modes."""

    def __init__(self, program: Program, plan: Plan) -> None:
        self.writes: dict[Block, dict[int, list[Values]]] = {}
        self.prologues: dict[Routine, list[Prologue]] = {}
        self.restarts: dict[Routine, Values] = {}
        self.writers: set[Routine] = set()
        routines = {id_of(routine.function.name): routine for routine in program.defined}
        for planned in plan["functions"]:
            routine = routines[planned["name"]]
            blocks = {id_of(block.name): block for block in routine.blocks}
            for write in planned.get("writes") or ():
                in_block = self.writes.setdefault(blocks[write["block"]], defaultdict(list))
                in_block[write["before"]].append(_values(write["set"]))
                self.writers.add(routine)
            for prologue in planned.get("prologues") or ():
                sources = [blocks[name] for name in prologue["from"]]
                placed = Prologue(blocks[prologue["block"]], sources, _values(prologue["set"]))
                self.prologues.setdefault(routine, []).append(placed)
                self.writers.add(routine)
            if (initial := planned.get("initial")) and _values(initial) != routine.default:
                self.restarts[routine] = _values(initial)

    def writes_in(self, routine: Routine) -> Iterator[Values]:
        for block in routine.blocks:
            for writes in self.writes.get(block, {}).values():
                yield from writes
        for prologue in self.prologues.get(routine, ()):
            yield prologue.values


def _values(mode: Mode) -> Values:
    return cast(Values, mode)
