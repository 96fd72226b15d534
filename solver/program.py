"""The module as the solver holds it: numbered blocks, and one integer for each op."""

from dataclasses import dataclass, field
from functools import cached_property

from schemas import module as wire
from solver.cfg.frequency import expected_runs
from solver.cfg.loops import LoopNest
from solver.cfg.regions import dead_ends
from solver.cfg.waves import WaveGraph
from solver.modes import WIDTH

# An op's low bits are what it requires. Above them is its effect: none, a clobber, or whom it calls.
CLOBBER = 1
FIRST_CALLEE = 2

_STAYS_IN_LOOP = 7.0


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
    successors: list[list[int]] = field(default_factory=list)  # without repeats
    ops: list[list[int]] = field(default_factory=list)
    divergent: list[bool] = field(default_factory=list)
    needs: int = 0  # every value that one of its own ops requires
    clobbers: bool = False
    calls: list[tuple[int, "Function"]] = field(default_factory=list)  # block and callee
    quits: bool = False  # it, or something that it calls, may end the thread

    @cached_property
    def returns(self) -> list[int]:
        return [b for b, targets in enumerate(self.successors) if not (targets or self.blocks[b].get("exit"))]

    @cached_property
    def exits(self) -> list[int]:
        return [b for b, targets in enumerate(self.successors) if not targets and self.blocks[b].get("exit")]

    @cached_property
    def dead_ends(self) -> list[int]:
        return dead_ends(self.successors) if any(self.divergent) else []

    @cached_property
    def quitting(self) -> list[int]:
        """The blocks with a call that may end the thread."""
        return sorted({block for block, callee in self.calls if callee.quits})

    @cached_property
    def waves(self) -> WaveGraph:
        return WaveGraph(self.successors, self.divergent, self.returns, self.dead_ends, self.quitting)

    @cached_property
    def shares(self) -> list[list[float]]:
        """The share of a block's runs that each of its successors gets."""
        only = [1.0]
        return [
            only if len(targets) == 1 else self._shares_of(block) if targets else []
            for block, targets in enumerate(self.successors)
        ]

    @cached_property
    def runs(self) -> list[float]:
        """Each block's expected runs for one entry to the function."""
        return expected_runs(self.successors, self.shares)

    def edge_runs(self, source: int, target: int) -> float:
        return self.runs[source] * self._share_by_target(source)[target]

    def _share_by_target(self, block: int) -> dict[int, float]:
        if block not in self._shares_by_target:
            self._shares_by_target[block] = dict(zip(self.successors[block], self.shares[block], strict=True))
        return self._shares_by_target[block]

    @cached_property
    def _shares_by_target(self) -> dict[int, dict[int, float]]:
        return {}

    @cached_property
    def _loops(self) -> LoopNest:
        return LoopNest(self.successors)

    def _shares_of(self, block: int) -> list[float]:
        targets, names = self.successors[block], self.blocks[block].get("successors") or []
        weights = self.blocks[block].get("weights")
        if len(names) > len(targets):
            number = dict(zip(dict.fromkeys(names), targets, strict=True))
            targets = [number[name] for name in names]
        if weights:
            largest = max(weights)  # their plain sum could overflow
            weights = [weight / largest for weight in weights]
        else:
            weights = [_STAYS_IN_LOOP if self._loops.stays_in_loop(block, t) else 1.0 for t in targets]
        total, shares = sum(weights), dict.fromkeys(targets, 0.0)
        for target, weight in zip(targets, weights, strict=True):
            shares[target] += weight / total
        return [*shares.values()]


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
