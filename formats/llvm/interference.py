"""Refuses a plan whose writes would change what the program does with the dynamic mode."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from formats.llvm.ir import Block, Values
from formats.llvm.placement import Placement
from formats.llvm.program import Program, Routine, with_callers
from formats.llvm.steps import Step
from schemas.errors import InputError
from schemas.mode import FieldName

# The values that inserted writes may have left in the fields.
Leftovers = frozenset[tuple[FieldName, str]]


def check(program: Program, placement: Placement) -> None:
    exported = [routine for routine in program.defined if routine.is_exported]
    if program.having(lambda step: step.inherited) or any(r.manages_mode for r in exported):
        _Flow(program, placement, lambda step: step.inherited).run(program.defined)
    if program.having(lambda step: step.from_outside):
        _Flow(program, placement, lambda step: step.from_outside).run(exported)


class _Flow:
    """Follows inserted writes to the steps that inherit a field.

    A wave may run a function's blocks in almost any order, so only two facts about their order count: the
    entry is first, and a sole exit is last.
    """

    def __init__(self, program: Program, placement: Placement, inherited: Callable[[Step], Values]) -> None:
        self.program = program
        self.placement = placement
        self.inherited = inherited
        self.left_by_call: dict[Routine, Leftovers] = defaultdict(frozenset)
        writers: dict[tuple[FieldName, str], list[Routine]] = defaultdict(list)
        for routine in placement.writers:
            for item in {item for values in placement.writes_in(routine) for item in values.items()}:
                writers[item].append(routine)
        for item, routines in writers.items():
            for routine in with_callers(routines):
                self.left_by_call[routine] |= {item}

    def run(self, roots: Iterable[Routine]) -> None:
        self.at_entry: dict[Routine, Leftovers] = dict.fromkeys(roots, frozenset())
        self.pending = [*reversed(self.at_entry)]
        while self.pending:
            routine = self.pending.pop()
            if routine is self.program.indirect:
                for callee in routine.callees:  # Lanes with different targets run them one after another.
                    self._enter(callee, self.at_entry[routine] | self.left_by_call[routine])
            elif routine.blocks:
                self._scan_routine(routine)

    def _enter(self, routine: Routine, leftovers: Leftovers) -> None:
        before = self.at_entry.get(routine)
        if before is None or not leftovers <= before:
            self.at_entry[routine] = leftovers | (before or frozenset())
            self.pending.append(routine)

    def _scan_routine(self, routine: Routine) -> None:
        entry, *others = routine.blocks
        exits = [block for block in others if not block.successors]
        last = exits if len(exits) == 1 else []
        after_entry = self._scan(routine, entry, self.at_entry[routine])
        middle = [block for block in others if block not in last]
        anywhere = after_entry.union(
            *[self._scan(routine, block, frozenset()) for block in middle],
            *[prologue.values.items() for prologue in self.placement.prologues.get(routine, ())],
        )
        for block in others:
            self._scan(routine, block, anywhere)

    def _scan(self, routine: Routine, block: Block, leftovers: Leftovers) -> Leftovers:
        steps, writes = routine.blocks[block], self.placement.writes.get(block, {})
        for index, step in enumerate([*steps, None]):
            for values in writes.get(index, ()):
                leftovers = leftovers.union(values.items())
            if step:
                leftovers = self._pass(step, leftovers)
        if leftovers and routine.manages_mode and routine.is_exported and routine.returns(block):
            raise _refusal(block.terminator.line, min(leftovers)[0])
        return leftovers

    def _pass(self, step: Step, leftovers: Leftovers) -> Leftovers:
        inherited = self.inherited(step)
        for field, value in sorted(leftovers):
            if inherited.get(field, value) != value:
                raise _refusal(step.statement.line, field)
        callee = self.program.routines[step.callee] if step.callee else None
        if callee := (self.program.indirect if step.is_indirect else callee):
            self._enter(callee, leftovers)
            return leftovers | self.left_by_call[callee]
        return frozenset(item for item in leftovers if item[0] not in step.sets) if step.sets else leftovers


def _refusal(line: int, field: FieldName) -> InputError:
    return InputError.at_line(
        line,
        f"this depends on the dynamic mode, and a write of {field} that other code needs could change it; "
        "name a mode here, or set the mode earlier in the same block",
    )
