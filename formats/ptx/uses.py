"""Finds the instructions that read a result, and the branch that leads to each of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from formats.ptx.body import Body
from formats.ptx.flow import BasicBlock
from formats.ptx.reaching import Site
from formats.ptx.registers import Registers
from formats.ptx.syntax import STATEMENT, names_in

# How far behind its definition a use may stand. This keeps each question's cost constant.
MAX_STATEMENTS, MAX_BLOCKS = 48, 4


class Branch(NamedTuple):
    """A conditional branch, and the value that its predicate has on one of its edges."""

    site: Site
    predicate: str
    outcome: bool


class Uses:
    """`site_at` parses the instruction at an offset. The function is indexed only once that could pay."""

    def __init__(
        self,
        code: str,
        body: Body,
        blocks: Sequence[BasicBlock],
        registers: Registers,
        site_at: Callable[[int], Site],
    ) -> None:
        self._code, self._body, self._blocks = code, body, blocks
        self._registers, self._site_at = registers, site_at

    def all_satisfy(self, definition: Site, condition: Callable[[Site], bool]) -> bool:
        """Whether the result has uses, and each one is close behind and meets the condition."""
        register, found = definition.operands[0], 0
        if not self._registers.is_private(register):
            return False
        following = STATEMENT.finditer(self._code, definition.position, self._body.end)
        for statement in islice(following, 1, MAX_STATEMENTS):
            if register in statement[1] and (count := names_in(statement[1]).count(register)):
                is_instruction = not statement[3].startswith(".")
                if not (is_instruction and condition(self._site_at(statement.start(1)))):
                    return False
                found += count
        return found > 0 and 1 + found == self._mentions[register]

    def branch_between(self, definition: Site, use: Site) -> Branch | None:
        """The branch that ends the definition's block, if the only way to the use is one of its edges."""
        fork, block = self._blocks[definition.block], self._blocks[use.block]
        jump = fork.terminator
        if not (jump and jump.kind == "bra" and jump.guard and "," not in jump.operands):
            return None
        for _ in range(MAX_BLOCKS):
            if block is fork or not (predecessor := self._sole_predecessors.get(block)):
                return None
            if predecessor is fork:
                is_taken, site = (
                    block is fork.successors[0],
                    Site("bra", (), True, definition.block, jump.start),
                )
                return Branch(site, names_in(jump.guard)[0], is_taken != ("!" in jump.guard))
            block = predecessor
        return None

    @cached_property
    def _mentions(self) -> Counter[str]:
        counts = Counter(names_in(self._code, self._body.start, self._body.end))
        for name in [name for name in counts if "0" in name]:
            if (usual := self._registers.usual_spelling(name)) != name:
                counts[usual] += counts.pop(name)
        return counts

    @cached_property
    def _sole_predecessors(self) -> dict[BasicBlock, BasicBlock | None]:
        """None for a block with several ways in. The entry has one from outside."""
        found: dict[BasicBlock, BasicBlock | None] = {self._blocks[0]: None}
        for block in self._blocks:
            for successor in block.successors:
                found[successor] = None if successor in found else block
        return found
