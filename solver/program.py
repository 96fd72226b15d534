"""The module as the solver holds it: numbered blocks, and one integer for each op."""

from dataclasses import dataclass, field
from functools import cached_property

from schemas import module as wire
from solver.cfg.shape import Shape, Skeleton
from solver.cfg.waves import WaveGraph
from solver.modes import WIDTH

# An op's low bits are what it requires. Above them is its effect: none, a clobber, or whom it calls.
CLOBBER = 1
FIRST_CALLEE = 2

_NO_BODY = Shape(Skeleton(((),), (), frozenset(), frozenset()))  # a declaration just returns


def call_effect(callee: int) -> int:
    return callee + FIRST_CALLEE << WIDTH


def ops_of(block: wire.Block) -> list[wire.Op]:
    requires = block.get("requires")
    return block.get("ops") or [] if requires is None else [requires]


@dataclass(eq=False)
class Function:
    """A function or a declaration. The lists hold its reachable blocks, in reverse postorder."""

    source: wire.Function
    name: str
    is_kernel: bool
    exported: bool
    preserves_mode: bool
    initial: int
    convention: int
    blocks: list[wire.Block] = field(default_factory=list)
    shape: Shape = _NO_BODY
    ops: list[list[int]] = field(default_factory=list)
    needs: int = 0  # every value that one of its own ops requires
    clobbers: bool = False
    calls: list[tuple[int, "Function"]] = field(default_factory=list)  # block and callee
    quits: bool = False  # it, or something that it calls, may end the thread

    @cached_property
    def quitting(self) -> tuple[int, ...]:
        """The blocks with a call that may end the thread."""
        return tuple(sorted({block for block, callee in self.calls if callee.quits}))

    @property
    def waves(self) -> WaveGraph:
        return self.shape.waves(self.quitting)


@dataclass
class Program:
    functions: list[Function]
    objective: str
    groups: tuple[int, ...]  # the sets of fields that one machine write covers
    reorder_window: int
    time_limit: float
    explain: bool

    @cached_property
    def defined(self) -> list[Function]:
        return [function for function in self.functions if function.blocks]

    def callee(self, op: int) -> Function | None:
        effect = op >> WIDTH
        return self.functions[effect - FIRST_CALLEE] if effect >= FIRST_CALLEE else None
