"""Finds the instructions whose result a use of a register may see, without a control-flow graph."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple


class Site(NamedTuple):
    """An instruction and its place. Within a block, `position` grows in program order."""

    opcode: str
    operands: Sequence[str]
    is_guarded: bool
    block: int
    position: int


# Every instruction of a function that may write a register, in program order; none if that is not known.
WritersOf = Callable[[str], Sequence[Site]]

_position = attrgetter("position")


class Reaching:
    """Exact within a block. Across blocks, a use may see any of its register's writers."""

    def __init__(self, writers: WritersOf) -> None:
        self._writers = writers
        self._indexed: dict[str, dict[int, list[Site]]] = {}

    def all_writers(self, register: str) -> list[Site]:
        """Empty if the register may hold something that they do not show."""
        sites = [site for sites in self._by_block(register).values() for site in sites]
        is_whole = all(site.operands and site.operands[0] == register for site in sites)
        return sites if is_whole and not all(site.is_guarded for site in sites) else []

    def producer(self, register: str, use: Site) -> Site | None:
        """The earlier instruction in the use's block that certainly gave the register its value."""
        sites = self._by_block(register).get(use.block, ())
        if before := bisect_left(sites, use.position, key=_position):
            last = sites[before - 1]
            if not last.is_guarded and last.operands and last.operands[0] == register:
                return last
        return None

    def is_unchanged(self, register: str, first: Site, second: Site) -> bool:
        """Whether two instructions, in this order in one block, read the same value from the register."""
        blocks = self._by_block(register)
        sites = blocks.get(first.block, ())
        start, end = (bisect_left(sites, site.position, key=_position) for site in (first, second))
        return bool(blocks) and first.block == second.block and start == end

    def _by_block(self, register: str) -> dict[int, list[Site]]:
        blocks = self._indexed.get(register)
        if blocks is None:
            blocks = self._indexed[register] = {}
            for site in self._writers(register):
                blocks.setdefault(site.block, []).append(site)
        return blocks
