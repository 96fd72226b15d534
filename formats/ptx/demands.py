"""What each of a function's instructions needs, tightened wherever that could save a write.

Tightening is slow, and most instructions ask for the module's usual mode amid others that ask for the
same. So it starts where another mode may hold, and spreads until it meets blocks that do need the usual one.
"""

from collections import defaultdict
from collections.abc import Sequence

from formats.ptx.body import Body
from formats.ptx.flow import BasicBlock
from formats.ptx.needs import Need, Needs, as_steps, contested, fields_of, settings_of, union
from formats.ptx.tightening import Tightener, may_tighten
from formats.ptx.uses import Uses
from formats.ptx.writers import Writers
from schemas.mode import FIELDS

# How many blocks tightening spreads. In a function with few instructions it is tried everywhere, and also
# for fields with one value, which cost a write in an exported function or under a pinned initial mode.
_REACH, _SMALL = 4, 32
_EVERYTHING = -1


class Demands:
    """`steps` has an entry for each of the body's instructions. It is safe at any stage of tightening."""

    def __init__(self, body: Body, needs: Needs, writers: Writers, uses: Uses) -> None:
        self._is_small = len(body.opcodes) <= _SMALL
        fields = frozenset(FIELDS if self._is_small else fields_of(contested(union(needs.at_most.values()))))
        self.steps = list(map(needs.steps.__getitem__, body.opcodes))
        self._totals = list(map(needs.at_most.__getitem__, body.opcodes))
        self.offsets, self._writers = body.offsets, writers
        self._tightener = Tightener(writers, needs.target.flushing, uses, fields)
        loose = {opcode for opcode in set(body.opcodes) if _may_tighten(opcode, needs, fields)}
        self._is_loose = list(map(loose.__contains__, body.opcodes))
        self._negotiable = union(needs.at_most[opcode] for opcode in loose) & settings_of(fields)

    def total(self, first: int, last: int) -> Need:
        return union(self._totals[first:last])

    def tighten_all(self, block: BasicBlock) -> None:
        for n in range(block.first, block.last):
            self._tighten(n)

    def tighten_around_changes(self, blocks: Sequence[BasicBlock], usual: Need) -> None:
        if not self._negotiable:
            return
        changes = [block for block in blocks if block.calls or self._survivors(block, ~usual)]
        for block in changes:
            self._survivors(block, _EVERYTHING)
        doubted = self._negotiable & usual
        neighbours = _neighbours(blocks if changes else ())
        ring = [(neighbour, doubted) for block in changes for neighbour in neighbours[block]]
        if self._is_small:
            ring += [(block, doubted) for block in blocks]
        asked: dict[BasicBlock, Need] = {}
        for _ in range(_REACH):
            ring, current = [], ring
            for block, settings in current:
                if settings := settings & ~asked.get(block, 0):
                    asked[block] = asked.get(block, 0) | settings
                    if settings := settings & ~self._survivors(block, settings):
                        ring += [(neighbour, settings) for neighbour in neighbours[block]]

    def _survivors(self, block: BasicBlock, settings: Need) -> Need:
        """Which of the settings the block still needs. Skips an instruction if the last one covers it."""
        found = held = 0
        after_call = {call.rank for call in block.calls} if block.calls else ()
        for n, total in enumerate(self._totals[block.first : block.last], block.first):
            if n in after_call:
                held = 0
            if total & settings & ~held and (total := self._tighten(n)) & ~held:
                held = self.steps[n][-1]
                found |= total
        return found & settings

    def _tighten(self, n: int) -> Need:
        if self._is_loose[n]:
            self._is_loose[n] = False
            self.steps[n] = as_steps(self._tightener.steps(self._writers.site(self.offsets[n])))
            self._totals[n] = union(self.steps[n])
        return self._totals[n]


def _may_tighten(opcode: str, needs: Needs, fields: frozenset[str]) -> bool:
    return not needs.is_demoted(opcode) and may_tighten("".join(opcode.split()), fields)


def _neighbours(blocks: Sequence[BasicBlock]) -> dict[BasicBlock, list[BasicBlock]]:
    found: defaultdict[BasicBlock, list[BasicBlock]] = defaultdict(list)
    for block in blocks:
        for successor in block.successors:
            found[block].append(successor)
            found[successor].append(block)
    return found
