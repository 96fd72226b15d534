"""Joins a module and its explained plan into one listing, with numbers in place of names."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from schemas import module as wire
from schemas.explanation import BlockProfile, Cause, FieldExplanation
from schemas.mode import FIELDS, FieldName, Mode
from schemas.plan import FunctionPlan, Plan, Prologue, Write
from solver import program
from solver.lowering import lower
from solver.modes import ALL, MASK, encode


class Op(NamedTuple):
    """`needs` is in the solver's bits, and includes the callee's convention."""

    needs: int
    note: str | None
    callee: int | None
    clobber: bool


@dataclass(slots=True)
class Site:
    """A write before op number `before` of the new order, or a prologue on the edges from `sources`."""

    number: int
    block: int
    before: int | None
    sources: set[int]
    mode: Mode
    writes: int  # machine writes
    executed: float
    cause: Cause | None


@dataclass(slots=True)
class Block:
    """A block that the entry reaches. `successors` maps each to its share of the runs."""

    id: str
    ops: list[Op]
    order: list[int] | None
    successors: dict[int, float]
    profile: BlockProfile
    explanation: dict[FieldName, FieldExplanation]
    writes: list[Site] = field(default_factory=list)

    def planned(self) -> Iterator[Op | Site]:
        """The ops in their new order, with the writes among them."""
        ops = [self.ops[index] for index in self.order] if self.order else self.ops
        done = 0
        for write in sorted(self.writes, key=lambda write: write.before or 0):
            yield from ops[done : write.before]
            yield write
            done = write.before or 0
        yield from ops[done:]


@dataclass(slots=True)
class Function:
    """A function, or a declaration if it has no blocks. `initial` is the plan's choice for a kernel."""

    code: program.Function
    initial: Mode = field(default_factory=Mode)
    blocks: list[Block] = field(default_factory=list)
    block_numbers: dict[str, int] = field(default_factory=dict)
    sites: list[Site] = field(default_factory=list)
    prologues: dict[tuple[int, int], Site] = field(default_factory=dict)  # by each edge that they take

    def links(self) -> Iterator[tuple[int, int, Site | None]]:
        """The links of the wave graph, each with the prologue that lies on it."""
        for source, target in self.code.waves.links:
            yield source, target, None
        for link in self.code.waves.sites:
            yield link.start, link.end, self.prologues.get((link.sources[0], link.block))

    def busiest_field(self) -> FieldName:
        """The field to show first: the one behind most executed writes, or else the one most ops need."""
        executed: dict[FieldName, float] = {}
        for site in self.sites:
            if site.cause:
                executed[site.cause["field"]] = executed.get(site.cause["field"], 0) + site.executed
        if executed:
            return max(executed, key=executed.__getitem__)
        needs = Counter(op.needs for block in self.blocks for op in block.ops)
        return max(FIELDS, key=lambda name: sum(needs[bits] for bits in needs if bits & MASK[name]))


class Listing:
    """The module's functions, in its own order. Blocks have the solver's numbers."""

    def __init__(self, module: wire.Module, plan: Plan) -> None:
        lowered = lower(module)
        self._groups = lowered.groups
        self.numbers = {code.name: number for number, code in enumerate(lowered.functions)}
        plans = {function["name"]: function for function in plan["functions"]}
        self.functions = [
            self._function(code, plans[code.name]) if code.blocks else Function(code)
            for code in lowered.functions
        ]

    def _function(self, code: program.Function, plan: FunctionPlan) -> Function:
        profile, explanation = plan.get("profile"), plan.get("explanation")
        if not profile or not explanation:
            raise ValueError("the viewer needs a plan made with the explain option")
        numbers = {block["id"]: number for number, block in enumerate(code.blocks)}
        orders = {order["block"]: order["ops"] for order in plan.get("orders") or ()}
        blocks = [
            Block(
                id=name,
                ops=[*map(self._op, program.ops_of(block), ops)] if ops else [],
                order=orders.get(name),
                successors={numbers[target]: share for target, share in profile[name]["shares"].items()},
                profile=profile[name],
                explanation=explanation[name],
            )
            for name, block, ops in zip(numbers, code.blocks, code.ops, strict=True)
        ]
        function = Function(code, plan.get("initial") or {}, blocks, numbers)
        for write in plan.get("writes") or ():
            site = self._add_site(function, write, write["before"], [])
            blocks[site.block].writes.append(site)
        for prologue in plan.get("prologues") or ():
            site = self._add_site(function, prologue, None, prologue["from"])
            function.prologues |= {(source, site.block): site for source in site.sources}
        return function

    def _op(self, op: wire.Op, bits: int) -> Op:
        callee = op.get("call")
        return Op(
            bits & ALL,
            op.get("note"),
            None if callee is None else self.numbers[callee],
            bool(op.get("clobber")),
        )

    def _add_site(
        self, function: Function, write: Write | Prologue, before: int | None, sources: list[str]
    ) -> Site:
        numbers = function.block_numbers
        site = Site(
            number=len(function.sites),
            block=numbers[write["block"]],
            before=before,
            sources={numbers[source] for source in sources},
            mode=write["set"],
            writes=sum(bool(group & encode(write["set"])) for group in self._groups),
            executed=write.get("executed") or 0.0,
            cause=write.get("cause"),
        )
        function.sites.append(site)
        return site
