"""Refuses a file that sets the mode for outside code, since that code's convention would undo the write."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from formats.llvm.attributes import expand
from formats.llvm.ir import ROUNDING, Block
from formats.llvm.program import Program, Routine
from formats.llvm.steps import SETREG, Step
from schemas.errors import InputError


class _Place(NamedTuple):
    """Before a step, with one of the program's own writes still in force."""

    routine: Routine
    block: Block
    step: int
    is_raw: bool  # A `setreg` or assembly only clobbers: it sets no environment for a call, as C's do.
    is_used: bool = False  # Arithmetic has followed it, which explains it.
    in_callee: bool = False  # The write was made further up, where the walk goes on by itself.


def check(program: Program) -> None:
    _Walk(program).run()


class _Walk:
    """Follows each write through blocks, calls and returns, up to the next one."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._after_calls: dict[Routine, list[tuple[Routine, Block, int]]] = defaultdict(list)
        self._writes: dict[_Place, Step] = {}
        self._always_sets = set(filter(_always_sets, program.defined))
        for routine in program.defined:
            saves_mode = any(step.reads_mode for step in routine.steps)
            for block, steps in routine.blocks.items():
                for following, step in enumerate(steps, 1):
                    if step.callee:
                        self._after_calls[program.routines[step.callee]].append((routine, block, following))
                    restores = saves_mode and step.call and "%" in step.call.arguments
                    if step.sets is not None and not (step.resets or restores):
                        is_raw = step.is_assembly or bool(step.call and step.call.callee == SETREG)
                        self._writes[_Place(routine, block, following, is_raw)] = step

    def run(self) -> None:
        pending = [*self._writes]
        for place in pending:
            write = self._writes[place]
            for onward in self._onward(place, write):
                if onward not in self._writes:
                    self._writes[onward] = write
                    pending.append(onward)

    def _onward(self, place: _Place, write: Step) -> Iterator[_Place]:
        steps = place.routine.blocks[place.block]
        if place.step == len(steps):
            yield from self._out_of_block(place, write)
        elif (step := steps[place.step]).sets is None:
            if not place.is_raw and self._is_strict_outside_call(step):
                raise _undone(write, f"the call on line {step.statement.line}")
            callee = self._program.routines[step.callee] if step.callee else None
            if callee and callee.blocks:
                yield place._replace(routine=callee, block=next(iter(callee.blocks)), step=0, in_callee=True)
            if callee not in self._always_sets:
                uses = step.operation and (place.is_raw or not step.needs.keys().isdisjoint(ROUNDING))
                is_used = place.is_used or bool(uses and not step.inherited)
                yield place._replace(step=place.step + 1, is_used=is_used)

    def _out_of_block(self, place: _Place, write: Step) -> Iterator[_Place]:
        routine = place.routine
        for successor in routine.successors(place.block):
            yield place._replace(block=successor, step=0)
        if routine.returns(place.block) and not place.in_callee:
            if routine.is_exported and not routine.manages_mode and not place.is_used:
                raise _undone(write, "an outside caller")
            for caller, block, step in () if place.is_raw else self._after_calls[routine]:
                yield place._replace(routine=caller, block=block, step=step)

    def _is_strict_outside_call(self, step: Step) -> bool:
        """As in C: a `strictfp` call runs in the environment that was set for it."""
        is_outside = step.is_indirect or (step.callee and not step.callee.blocks)
        return bool(
            is_outside and step.call and "strictfp" in expand(step.call.attributes, self._program.file)
        )


def _always_sets(routine: Routine) -> bool:
    def sets(block: Block) -> bool:
        return any(step.sets is not None for step in routine.blocks[block])

    return sets(next(iter(routine.blocks))) or all(map(sets, filter(routine.returns, routine.blocks)))


def _undone(write: Step, user: str) -> InputError:
    return InputError.at_line(
        write.statement.line,
        f"this sets the mode for {user}, and the plan would undo it: "
        "code outside the file is taken to run in the default mode",
    )
