"""What a module and a plan mean, by the contract, with none of the solver's code or care for speed."""

import json
from collections import defaultdict
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import NamedTuple

from tests.solver.wave_rule import END, RETURN, Quit, Waves, endless_loops, reached

DENORMAL = ("denormal_f32", "denormal_f16f64")
ROUNDING = ("rounding_f32", "rounding_f16f64")
FIELDS = DENORMAL + ROUNDING
VALUES = dict.fromkeys(DENORMAL, ("flush", "preserve")) | dict.fromkeys(
    ROUNDING, ("nearest", "up", "down", "zero")
)
DEFAULTS = dict.fromkeys(DENORMAL, "preserve") | dict.fromkeys(ROUNDING, "nearest")
MEASURES = {"speed": ("executed", "writes", "prologues"), "size": ("writes", "prologues", "executed")}
QUIT = "(quit)"


class Prologue(NamedTuple):
    block: str
    number: int


class Fault(NamedTuple):
    """A field that may be wrong at an op, or without a block at a return."""

    function: str
    block: str | None
    op: int | None
    field: str


def name_of(block):
    """The block of the module by which a path names a node."""
    return block.block if isinstance(block, Prologue | Quit) else block


def without_nulls(value):
    return json.loads(json.dumps(value), object_hook=lambda d: {k: v for k, v in d.items() if v is not None})


def ops_of(block):
    return [block["requires"]] if "requires" in block else block.get("ops", [])


def is_valid_order(ops, order, window):
    if sorted(order) != [*range(len(ops))]:
        return False
    place = {op: n for n, op in enumerate(order)}
    return all(
        op - place[op] <= window
        and all(place[earlier] < place[op] for earlier in ops[op].get("after", ()))
        and ("after" in ops[op] or all((other < op) == (place[other] < place[op]) for other in place))
        for op in place
    )


class Body:
    """A function's reachable blocks with a plan applied. A step is `(old index, op)` or `(None, set)`."""

    def __init__(self, function, plan, options, profile):
        self._profile = profile
        self.blocks = {block["id"]: block for block in function["blocks"]}
        self.entry = function["blocks"][0]["id"]
        self._uniform = options.get("uniform")
        self.edges = {name: block.get("successors", []) for name, block in self.blocks.items()}
        self.steps = {name: [*enumerate(ops_of(block))] for name, block in self.blocks.items()}
        for order in plan.get("orders", ()):
            block = self.blocks[order["block"]]
            assert block.get("reorder")
            assert is_valid_order(ops_of(block), order["ops"], options.get("reorder_window", 32))
            self.steps[block["id"]] = [self.steps[block["id"]][op] for op in order["ops"]]
        for write in sorted(plan.get("writes", ()), key=lambda write: write["before"])[::-1]:
            assert 0 <= write["before"] <= len(ops_of(self.blocks[write["block"]]))
            self.steps[write["block"]].insert(write["before"], (None, write["set"]))
        for number, prologue in enumerate(plan.get("prologues", ())):
            target, new = prologue["block"], Prologue(prologue["block"], number)
            self.edges[new], self.steps[new] = [target], [(None, prologue["set"])]
            for source in prologue["from"]:
                assert target in self.edges[source]
                self.edges[source] = [new if t == target else t for t in self.edges[source]]
        self.cfg = {b: [*dict.fromkeys(self.edges[b])] for b in reached(self.edges, [self.entry])}
        self.calls = [(b, op["call"]) for b in self.cfg for _, op in self.steps[b] if "call" in op]
        self.returns = [b for b in self.cfg if not self.cfg[b] and not self.blocks[b].get("exit")]

    @cached_property
    def divergent(self):
        forks = [block for block, targets in self.cfg.items() if len(targets) > 1]
        return [] if self._uniform else [block for block in forks if not self.blocks[block].get("uniform")]

    @cached_property
    def dead_ends(self):
        loops = [[b for b in loop if not isinstance(b, Prologue)] for loop in endless_loops(self.cfg)]
        assert all(len(loop) == 1 for loop in loops), "the wave rule has several readings: set `dead_ends`"
        return [block for (block,) in loops]

    @cached_property
    def waves(self):
        return Waves(self.cfg, self.divergent, self.returns, self.dead_ends if self.divergent else ())

    @cached_property
    def thread_steps(self):
        return {b: targets or [RETURN if b in self.returns else QUIT] for b, targets in self.cfg.items()}

    @cached_property
    def wave_steps(self):
        steps = {b: [*targets] for b, targets in self.thread_steps.items()}
        steps |= {Quit(block): [QUIT] for block in self.cfg}
        for source, target in sorted(self.waves.steps, key=str):
            if target != END and target not in steps[source]:
                steps[source].append(target)
        return steps

    def shares(self, block):
        """Absent weights count as equal."""
        targets = self.edges[block]
        weights = [*map(Fraction, self.blocks.get(block, {}).get("weights") or [1] * len(targets))]
        shares = defaultdict(Fraction)
        for target, weight in zip(targets, weights, strict=True):
            shares[target] += weight / sum(weights)
        return shares

    @cached_property
    def runs(self):
        """Each block's expected runs for one entry, exactly; infinite in a loop that no weight leaves."""
        if self._profile:
            return self._profiled_runs()
        shares = {block: self.shares(block) for block in self.cfg}
        taken = {block: [t for t, share in shares[block].items() if share] for block in self.cfg}
        taken = {block: taken[block] for block in reached(taken, [self.entry])}
        endless = {block for loop in endless_loops(taken) for block in loop}
        blocks = [block for block in taken if block not in endless]
        rows = [[(b == source) - shares[source][b] for source in blocks] + [b == self.entry] for b in blocks]
        for n, pivot in enumerate(rows):
            pivot[:] = [Fraction(x) / pivot[n] for x in pivot]
            for row in rows:
                if row is not pivot and (factor := row[n]):
                    row[:] = [x - factor * y if y else x for x, y in zip(row, pivot, strict=True)]
        finite = {block: float(row[-1]) for block, row in zip(blocks, rows, strict=True)}
        return dict.fromkeys(self.cfg, 0.0) | finite | dict.fromkeys(endless, inf)

    def _profiled_runs(self):
        runs = defaultdict(float)
        for block, own in self._profile.items():
            runs[block] = own["runs"]
            for target in self.cfg[block]:
                if isinstance(target, Prologue):
                    runs[target] += own["runs"] * own["shares"][target.block]
        return runs


class Applied:
    """A module with a plan applied, or with none.

    The contract leaves open how absent weights and endless loops are estimated. Where that matters,
    `profiles` gives each function's `profile`, and its runs are taken from there.
    """

    def __init__(self, module, plan=None, profiles=None):
        self.profiles = profiles or {}
        module = without_nulls(module)
        self.plans = {p["name"]: p for p in without_nulls(plan)["functions"]} if plan else {}
        self.options = module.get("options", {})
        self.groups = (FIELDS,) if self.options.get("target") == "gfx9" else (DENORMAL, ROUNDING)
        self.functions = {function["name"]: function for function in module["functions"]}
        self.kernels = [name for name, function in self.functions.items() if function["kind"] == "kernel"]
        self.bodies = {
            name: Body(function, self.plans.get(name, {}), self.options, self.profiles.get(name))
            for name, function in self.functions.items()
            if "blocks" in function
        }
        self.callees = {name: [callee for _, callee in body.calls] for name, body in self.bodies.items()}
        outside = [name for name in self.bodies if self.functions[name].get("exported")]
        called = set(reached(self.callees, self.kernels + outside))
        self.exported = [
            name
            for name in self.bodies
            if name not in self.kernels and (name in outside or name not in called)
        ]

    def pinned(self, kernel):
        return self.options.get("initial", {}) | self.functions[kernel].get("initial", {})

    def convention(self, name):
        return self.functions[name].get("convention", {})

    def needs(self, op):
        own = {field: op[field] for field in FIELDS if field in op}
        return own | self.convention(op["call"]) if "call" in op else own

    def machine_writes(self, values):
        written = [group for group in self.groups if values.keys() & group]
        assert written and sorted(values) == sorted(field for group in written for field in group)
        return len(written)

    def starts(self, field):
        """Each function that is entered from outside, with the field's value then."""
        starts = [(name, self.plans[name]["initial"][field]) for name in self.kernels if name in self.bodies]
        return starts + [(name, self.convention(name).get(field)) for name in self.exported]

    def leaves_alone(self, name, field, end):
        """Whether some way through a function to RETURN or QUIT keeps the field as it was."""
        return "kept" in self._follow(field, [(name, "kept")], True)[1][(name, "kept"), end]

    def values(self, field, waves=True):
        """What the field may hold before each `(function, block, step)`, with calls matched to returns.

        None is an unknown value.
        """
        return self._follow(field, self.starts(field), waves)[0]

    def _follow(self, field, starts, waves):
        pending = [((name, value), self.bodies[name].entry, 0, value) for name, value in starts]
        seen, held = set(), defaultdict(set)
        outcomes, waiting = defaultdict(set), defaultdict(set)  # by context and way of ending
        while pending:
            if (item := pending.pop()) in seen:
                continue
            seen.add(item)
            context, block, step, value = item
            body = self.bodies[context[0]]
            held[context[0], block, step].add(value)
            if block in (RETURN, QUIT):
                outcomes[context, block].add(value)
                pending += [(*place, value) for place in waiting[context, block]]
            elif isinstance(block, Quit) or step == len(body.steps[block]):
                steps = body.wave_steps if waves else body.thread_steps
                pending += [(context, target, 0, value) for target in steps.get(block, ())]
            elif (callee := body.steps[block][step][1].get("call")) in self.bodies:
                inner = (callee, value)
                pending.append((inner, self.bodies[callee].entry, 0, value))
                for end, place in ((RETURN, (context, block, step + 1)), (QUIT, (context, Quit(block), 0))):
                    waiting[inner, end].add(place)
                    pending += [(*place, outcome) for outcome in outcomes[inner, end]]
            else:
                pending.append((context, block, step + 1, self.after(body.steps[block][step], field, value)))
        return held, outcomes

    def after(self, step, field, value):
        """The value after a step that is no call to a defined function."""
        index, op = step
        if index is None:
            return op.get(field, value)
        if "call" in op and not self.functions[op["call"]].get("preserves_mode"):
            return self.convention(op["call"]).get(field)
        return None if op.get("clobber") else value

    def faults(self, waves=True):
        found = set()
        for field in FIELDS:
            needs = [
                (name, block, step, Fault(name, block, index, field), self.needs(op)[field])
                for name, body in self.bodies.items()
                for block in body.cfg
                for step, (index, op) in enumerate(body.steps[block])
                if index is not None and field in self.needs(op)
            ]
            needs += [
                (name, RETURN, 0, Fault(name, None, None, field), self.convention(name)[field])
                for name in self.bodies
                if field in self.convention(name)
            ]
            held = self.values(field, waves) if needs else {}
            found |= {fault for *place, fault, value in needs if held[tuple(place)] - {value}}
        return found

    @cached_property
    def entered(self):
        """How often each function is entered. Calls within a recursive cycle count for nothing."""
        below = {name: set(reached(self.callees, [name])) for name in self.bodies}
        entered = {name: float(name in self.kernels or name in self.exported) for name in self.bodies}
        for name in sorted(self.bodies, key=lambda name: -len(below[name])):
            for block, callee in self.bodies[name].calls:
                if callee in self.bodies and name not in below[callee]:
                    entered[callee] += _times(entered[name], self.bodies[name].runs[block])
        return entered

    def runs(self, name, block):
        return _times(1.0 if self.profiles else self.entered[name], self.bodies[name].runs[block])

    def cost(self):
        writes = [
            (self.machine_writes(values), name, block)
            for name, body in self.bodies.items()
            for block in body.cfg
            for index, values in body.steps[block]
            if index is None
        ]
        return {
            "writes": sum(count for count, _, _ in writes),
            "prologues": sum(isinstance(block, Prologue) for _, _, block in writes),
            "executed": sum(count * self.runs(name, block) for count, name, block in writes),
        }


def _times(a, b):
    return a and b and a * b  # what never runs costs nothing, even in an endless loop
