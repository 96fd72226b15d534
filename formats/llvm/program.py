"""The functions of a file with their steps, and who calls whom."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from formats.llvm.attributes import default_mode, expand
from formats.llvm.instructions import intrinsic_name
from formats.llvm.ir import DYNAMIC, Block, File, Function, Statement, Values
from formats.llvm.steps import Step, step_of
from formats.llvm.syntax import GLOBAL, names_in

_ENDS_THREAD = re.compile(r"\s*void\s*@llvm\.(?:trap|ubsantrap|amdgcn\.endpgm)\s*\(")

_Node = TypeVar("_Node")


@dataclass(eq=False)
class Routine:
    """A function, with what is known of its mode. `default` is the mode that LLVM assumes in it."""

    function: Function
    default: Values
    blocks: dict[Block, list[Step]] = field(default_factory=dict)
    callees: list["Routine"] = field(default_factory=list)
    callers: list["Routine"] = field(default_factory=list)
    dead_ends: set[Block] = field(default_factory=set)  # They end the thread, whatever their terminator.
    is_address_taken: bool = False
    is_exported: bool = False
    manages_mode: bool = False  # It only sets or uses the dynamic mode, and so keeps no convention.

    @property
    def steps(self) -> Iterator[Step]:
        return (step for steps in self.blocks.values() for step in steps)

    def can_always_return(self) -> bool:
        """Whether a path leads from each block to a return."""
        predecessors = defaultdict(list)
        for block in self.blocks:
            for successor in self.successors(block):
                predecessors[successor].append(block)
        returning = _closure(filter(self.returns, self.blocks), lambda block: predecessors[block])
        return len(returning) == len(self.blocks)

    def can_return(self) -> bool:
        return any(map(self.returns, _closure([next(iter(self.blocks))], self.successors)))

    def returns(self, block: Block) -> bool:
        return block.terminator.opcode == "ret" and block not in self.dead_ends

    def successors(self, block: Block) -> list[Block]:
        return [] if block in self.dead_ends else [self.function.blocks[name] for name in block.successors]


class Program:
    """In the call graph, every indirect call leads to `indirect`, and from there to all that it may reach."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.routines = {
            function: Routine(function, default_mode(function, file))
            for function in file.functions.values()
            if not intrinsic_name(function.name)
        }
        self.defined = [routine for routine in self.routines.values() if routine.function.blocks]
        for routine in self.defined:
            for block in routine.function.blocks.values():
                steps = [step_of(statement, routine.default, file) for statement in block.statements]
                routine.blocks[block] = [step for step in steps if step]
        self._find_taken_addresses()
        self._link_calls()
        self._find_exports()
        self._find_dead_ends()

    def _find_taken_addresses(self) -> None:
        mentions = Counter(names_in(GLOBAL, self.file.code))
        mentions.subtract(
            step.callee.name for routine in self.defined for step in routine.steps if step.callee
        )
        for routine in self.defined:
            routine.is_address_taken = mentions[routine.function.name] > 1 and not routine.function.is_kernel

    def _link_calls(self) -> None:
        for caller in self.defined:
            for callee in dict.fromkeys(self.routines[step.callee] for step in caller.steps if step.callee):
                _link(caller, callee)
        self.indirect_callers = [r for r in self.defined if any(step.is_indirect for step in r.steps)]
        self.indirect: Routine | None = None
        if self.indirect_callers:
            first = self.indirect_callers[0]
            self.indirect = Routine(first.function, dict.fromkeys(first.default, DYNAMIC))
            for caller in self.indirect_callers:
                _link(caller, self.indirect)
            for callee in self.defined:
                if callee.is_address_taken:
                    _link(self.indirect, callee)

    def _find_exports(self) -> None:
        """What nothing reaches is exported too, as the solver takes it to be."""
        roots = {
            r for r in self.defined if r.function.is_kernel or r.is_address_taken or not r.function.is_local
        }
        reached = with_callees(roots)
        for routine in self.defined:
            routine.is_exported = not routine.function.is_kernel and (
                routine in roots or routine not in reached
            )

    def _find_dead_ends(self) -> None:
        """The optimiser cuts the edges after a call that never returns, which widens a divergent region."""
        file = self.file
        endless = {f for f in file.functions.values() if "noreturn" in expand(f.attributes, file)}
        pending = dict.fromkeys(reversed(self.defined))
        while pending:
            routine = pending.popitem()[0]
            for block, steps in routine.blocks.items():
                if (
                    block.terminator.opcode == "unreachable"
                    or any(step.callee in endless for step in steps)
                    or any(map(_ends_thread, block.statements))
                ):
                    routine.dead_ends.add(block)
            if not (routine.function in endless or routine.function.is_weak or routine.can_return()):
                endless.add(routine.function)
                pending.update(dict.fromkeys(caller for caller in routine.callers if caller.blocks))

    def having(self, test: Callable[[Step], object]) -> list[Routine]:
        return [routine for routine in self.defined if any(map(test, routine.steps))]


def _ends_thread(statement: Statement) -> bool:
    return statement.opcode == "call" and _ENDS_THREAD.match(statement.rest) is not None


def _link(caller: Routine, callee: Routine) -> None:
    caller.callees.append(callee)
    callee.callers.append(caller)


def with_callees(routines: Iterable[Routine]) -> set[Routine]:
    return _closure(routines, lambda routine: routine.callees)


def with_callers(routines: Iterable[Routine]) -> set[Routine]:
    return _closure(routines, lambda routine: routine.callers)


def sharing_a_wave(routines: Iterable[Routine]) -> set[Routine]:
    """All that may run before or after one of `routines` in the same wave."""
    return with_callees(with_callers(routines))


def _closure(starts: Iterable[_Node], neighbours: Callable[[_Node], list[_Node]]) -> set[_Node]:
    found = set(starts)
    pending = [*found]
    while pending:
        new = [other for other in neighbours(pending.pop()) if other not in found]
        found.update(new)
        pending += new
    return found
