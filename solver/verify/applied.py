"""A function with its plan applied, and the rules that a plan's form must keep."""

from bisect import bisect_left
from functools import cached_property
from typing import NoReturn

from schemas.mode import Mode
from schemas.plan import FunctionPlan, Order, Prologue, Write
from schemas.verdict import Violation
from solver.modes import ALL, FIELDS_OF, MEANING, each_bit, encode, groups_of
from solver.program import Function, Program, ops_of


class MalformedPlanError(Exception):
    def __init__(self, violation: Violation) -> None:
        self.violation = violation


class Applied:
    """Blocks keep their numbers, and prologues follow them. A *step* is an op, or `~values` for a write."""

    def __init__(self, program: Program, function: Function, plan: FunctionPlan) -> None:
        self.function = function
        self._program = program
        self.steps = [*function.ops]
        self.successors = function.shape.successors
        self.orders: dict[int, list[int]] = {}
        self.writes: list[tuple[int, int, Write | Prologue]] = []  # each with its block and step
        self.prologue_sources: dict[int, list[int]] = {}
        self.initial = self._initial(plan.get("initial"))
        for order in plan.get("orders") or ():
            self._reorder(order)
        if writes := plan.get("writes"):
            self._insert(writes)
        if prologues := plan.get("prologues"):
            self._reroute(prologues)

    def block_id(self, block: int) -> str:
        """A prologue goes by the name of the block that it leads to."""
        if block in self.prologue_sources:
            (block,) = self.successors[block]
        return self.function.blocks[block]["id"]

    def op_at(self, block: int, step: int) -> int:
        """The module's own index of the op that is this step."""
        place = step - bisect_left(self._write_steps.get(block, ()), step)
        return self.orders[block][place] if block in self.orders else place

    def runs(self, block: int) -> float:
        if block not in self.prologue_sources:
            return self.function.shape.runs[block]
        (target,) = self.successors[block]
        return sum([self.function.shape.edge_runs(source, target) for source in self.prologue_sources[block]])

    @cached_property
    def _write_steps(self) -> dict[int, list[int]]:
        steps: dict[int, list[int]] = {}
        for block, step, _ in self.writes:
            steps.setdefault(block, []).append(step)
        return steps

    def _initial(self, mode: Mode | None) -> int:
        initial, function = encode(mode), self.function
        if not function.is_kernel and initial:
            self._fail("only a kernel has an initial mode")
        if function.is_kernel and FIELDS_OF[initial] != ALL:
            self._fail("a kernel's initial mode must name all four fields")
        if moved := function.initial & ~initial:
            self._fail("the initial {} is pinned to {}".format(*MEANING[each_bit(moved)[0]]))
        return initial

    def _reorder(self, order: Order) -> None:
        name, indices = order["block"], order["ops"]
        if (block := self._number(name)) is None:
            return
        source = self.function.blocks[block]
        if not source.get("reorder"):
            self._fail("the block does not allow reordering", name)
        if block in self.orders:
            self._fail("the block has two orders", name)
        ops = ops_of(source)
        if sorted(indices) != [*range(len(ops))]:
            self._fail(f"an order must list each of the block's {len(ops)} ops once", name)
        placed, latest, window = [False] * len(ops), -1, self._program.reorder_window
        for place, index in enumerate(indices):
            if index - place > window:
                self._fail(f"op {index} moves further than the reorder window allows", name)
            after = ops[index].get("after")
            if after is None and (index != place or latest > index):
                self._fail(f"op {index} has no `after`, so it stays in place and nothing crosses it", name)
            for earlier in after or ():
                if not placed[earlier]:
                    self._fail(f"op {index} must come after op {earlier}", name)
            placed[index] = True
            if index > latest:
                latest = index
        self.orders[block] = indices
        self.steps[block] = [*map(self.steps[block].__getitem__, indices)]

    def _insert(self, writes: list[Write]) -> None:
        by_block: dict[int, list[Write]] = {}
        for write in writes:
            if (block := self._number(write["block"])) is not None:
                by_block.setdefault(block, []).append(write)
        for block, own in by_block.items():
            ops, steps, done = self.steps[block], [], 0
            for write in own if len(own) == 1 else sorted(own, key=lambda write: write["before"]):
                if not 0 <= (before := write["before"]) <= len(ops):
                    self._fail(f"a write before op {before}, in a block of {len(ops)} ops", write["block"])
                steps += ops[done:before]
                self.writes.append((block, len(steps), write))
                steps.append(self._step(write))
                done = before
            self.steps[block] = steps + ops[done:]

    def _reroute(self, prologues: list[Prologue]) -> None:
        function = self.function
        detours: dict[int, dict[int, int]] = {}  # by source and target: where the edge leads now
        added = []
        for prologue in prologues:
            name, sources = prologue["block"], []
            target = self._number(name)
            if not prologue["from"]:
                self._fail("a prologue must take at least one edge", name)
            for source_name in dict.fromkeys(prologue["from"]):
                if (source := self._number(source_name)) is None:
                    continue
                if source not in detours:
                    detours[source] = {block: block for block in function.shape.successors[source]}
                if target is None or target not in detours[source]:
                    self._fail(f"a prologue from {source_name!r}, which has no edge to this block", name)
                if detours[source][target] != target:
                    self._fail(f"two prologues take the edge from {source_name!r}", name)
                detours[source][target] = len(self.steps)
                sources.append(source)
            if sources and target is not None:
                self.writes.append((len(self.steps), 0, prologue))
                self.prologue_sources[len(self.steps)] = sources
                self.steps.append([self._step(prologue)])
                added.append([target])
        self.successors = function.shape.successors + added
        for source, targets in detours.items():
            self.successors[source] = [*targets.values()]

    def _step(self, write: Write | Prologue) -> int:
        values, groups = encode(write["set"]), self._program.groups
        if not values or FIELDS_OF[values] != groups_of(values, groups):
            whole = "all four fields" if len(groups) == 1 else "both fields of each pair that it sets"
            self._fail(f"on this target a write must name {whole}", write["block"])
        return ~values

    def _number(self, name: str) -> int | None:
        """None for a block that the entry does not reach: what a plan does there has no effect."""
        if name not in self._numbers:
            self._fail(f"the plan names a block {name!r}, which the function does not have")
        return self._numbers[name]

    @cached_property
    def _numbers(self) -> dict[str, int | None]:
        reached, given = self.function.blocks, self.function.source.get("blocks") or ()
        numbers: dict[str, int | None] = {block["id"]: None for block in given if len(given) > len(reached)}
        return numbers | {block["id"]: number for number, block in enumerate(reached)}

    def _fail(self, message: str, block: str | None = None) -> NoReturn:
        violation = Violation(msg=message, function=self.function.name)
        if block is not None:
            violation["block"] = block
        raise MalformedPlanError(violation)


def apply(program: Program, plans: list[FunctionPlan]) -> dict[Function, Applied]:
    names = {function.name: function for function in program.functions}
    by_name: dict[str, FunctionPlan] = {}
    for plan in plans:
        name = plan["name"]
        if name not in names:
            raise MalformedPlanError(Violation(msg="the module has no such function", function=name))
        if name in by_name:
            raise MalformedPlanError(Violation(msg="the function has two plans", function=name))
        if not names[name].blocks and (plan.get("orders") or plan.get("writes") or plan.get("prologues")):
            raise MalformedPlanError(Violation(msg="a declaration has no code to change", function=name))
        by_name[name] = plan
    return {f: Applied(program, f, by_name.get(f.name) or {"name": f.name}) for f in program.defined}
