"""Joins a module and its explained plan into one listing, with numbers in place of names."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from schemas import module as wire
from schemas.explanation import BlockProfile, Cause, FieldExplanation
from schemas.mode import FIELDS, FieldName, Mode
from schemas.plan import FunctionPlan, Plan, Prologue, Write


@dataclass(slots=True)
class Site:
    """A write before op number `before` of the new order, or a prologue on the edges from `sources`."""

    block: int
    before: int | None
    sources: list[int]
    mode: Mode
    executed: float
    cause: Cause | None


@dataclass(slots=True)
class Block:
    """A block that the entry reaches. `successors` maps each to its share of the runs."""

    id: str
    ops: list[wire.Op]
    order: list[int] | None
    successors: dict[int, float]
    returns: bool
    profile: BlockProfile
    explanation: dict[FieldName, FieldExplanation]
    writes: list[Site] = field(default_factory=list)
    prologues: list[Site] = field(default_factory=list)

    def planned(self) -> Iterator[wire.Op | Site]:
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

    source: wire.Function
    initial: Mode
    blocks: list[Block]
    block_numbers: dict[str, int]
    sites: list[Site]

    @property
    def name(self) -> str:
        return self.source["name"]

    @property
    def is_kernel(self) -> bool:
        return self.source["kind"] == "kernel"

    def busiest_field(self) -> FieldName:
        """The field to show first: the one behind most executed writes, or else the one most ops need."""
        executed: dict[FieldName, float] = {}
        for site in self.sites:
            if site.cause:
                executed[site.cause["field"]] = executed.get(site.cause["field"], 0) + site.executed
        if executed:
            return max(executed, key=executed.__getitem__)
        needs = Counter(key for block in self.blocks for op in block.ops for key in op if op.get(key))
        return max(FIELDS, key=needs.__getitem__)


@dataclass(slots=True)
class Listing:
    """The module's functions, in its own order."""

    functions: list[Function]
    numbers: dict[str, int]
    options: wire.Options


def make_listing(module: wire.Module, plan: Plan) -> Listing:
    plans = {function["name"]: function for function in plan["functions"]}
    functions = [
        _function(function, plans[function["name"]])
        if function.get("blocks")
        else Function(function, {}, [], {}, [])
        for function in module["functions"]
    ]
    numbers = {function.name: number for number, function in enumerate(functions)}
    return Listing(functions, numbers, module.get("options") or {})


def _function(source: wire.Function, plan: FunctionPlan) -> Function:
    profile, explanation = plan.get("profile"), plan.get("explanation")
    if not profile or not explanation:
        raise ValueError("the viewer needs a plan made with the explain option")
    reached = [block for block in source.get("blocks") or () if block["id"] in profile]
    numbers = {block["id"]: number for number, block in enumerate(reached)}
    orders = {order["block"]: order["ops"] for order in plan.get("orders") or ()}
    blocks = [
        Block(
            id=block["id"],
            ops=_ops(block),
            order=orders.get(block["id"]),
            successors={numbers[name]: share for name, share in profile[block["id"]]["shares"].items()},
            returns=not block.get("successors") and not block.get("exit"),
            profile=profile[block["id"]],
            explanation=explanation[block["id"]],
        )
        for block in reached
    ]
    sites = [_site(write, numbers, write["before"], []) for write in plan.get("writes") or ()]
    sites += [_site(prologue, numbers, None, prologue["from"]) for prologue in plan.get("prologues") or ()]
    for site in sites:
        block = blocks[site.block]
        (block.prologues if site.before is None else block.writes).append(site)
    return Function(source, plan.get("initial") or {}, blocks, numbers, sites)


def _ops(block: wire.Block) -> list[wire.Op]:
    requires = block.get("requires")
    return block.get("ops") or ([] if requires is None else [requires])


def _site(write: Write | Prologue, numbers: dict[str, int], before: int | None, sources: list[str]) -> Site:
    return Site(
        block=numbers[write["block"]],
        before=before,
        sources=[numbers[source] for source in sources if source in numbers],
        mode=write["set"],
        executed=write.get("executed") or 0.0,
        cause=write.get("cause"),
    )
