"""Where a write can stand, and what it reaches, in the plans that `optimal` speaks of."""

from collections import defaultdict

from tests.solver.reference import DEFAULTS, FIELDS, QUIT, Applied, Prologue
from tests.solver.wave_rule import RETURN, Quit, reached

START = "(start)"
_UNKNOWN = "unknown"


def with_empty_prologues(module, prologues, profiles):
    """The module with a block that does nothing for each `(function, block, sources)`."""
    plans = {f["name"]: {"name": f["name"], "writes": [], "prologues": []} for f in module["functions"]}
    for function in module["functions"]:
        if function["kind"] == "kernel":
            plans[function["name"]]["initial"] = DEFAULTS
    for name, block, sources in prologues:
        plans[name]["prologues"].append({"block": block, "from": [*sources], "set": {}})
    return Applied(module, {"functions": [*plans.values()]}, profiles)


class Places:
    """How one group of fields travels, when each function has one entry mode and one exit mode."""

    def __init__(self, applied, group):
        self.applied, self.group = applied, group
        self.links = defaultdict(list)
        self.needs = {}
        self.sources = {}  # the values that a node gives; an absent field is the planner's choice
        self.runs = {}  # of the places that can hold a write
        self.live = {place for place, values in applied.values(FIELDS[0]).items() if values}
        for name, body in applied.bodies.items():
            if name in applied.kernels or self._touches(name):
                self._add_function(name, body)

    def _touches(self, name):
        applied = self.applied
        for other in reached(applied.callees, [name]):
            body = applied.bodies.get(other)
            ops = [op for block in body.cfg for _, op in body.steps[block]] if body else []
            if not body and not applied.functions[other].get("preserves_mode"):
                return True
            if any(op.get("clobber") or op.keys() & self.group for op in [*ops, applied.convention(other)]):
                return True
        return False

    def _unknown_but(self, values):
        return {field: values.get(field, _UNKNOWN) for field in self.group}

    def _add_function(self, name, body):
        applied, start = self.applied, (name, START, 0)
        self.links[start].append((name, body.entry, 0))
        if name in applied.kernels:
            self.sources[start] = {f: v for f, v in applied.pinned(name).items() if f in self.group}
        elif name in applied.exported:
            self.sources[start] = self._unknown_but(applied.convention(name))
        self.needs[name, RETURN, 0] = applied.convention(name)
        for block, targets in body.wave_steps.items():
            last = 0 if isinstance(block, Quit | Prologue) else len(body.steps[block])
            if (name, block, last) in self.live:
                self.links[name, block, last] += [(name, target, 0) for target in targets]
        for block in body.cfg:
            self.runs[name, block, 0] = runs = applied.runs(name, block)
            for index, op in body.steps[block]:
                if index is not None and (name, block, index) in self.live:
                    self._add_op(name, block, index, op)
                    if op.keys() & {*self.group, "call", "clobber"}:
                        self.runs[name, block, index + 1] = runs

    def _add_op(self, name, block, index, op):
        applied, callee = self.applied, op.get("call")
        node, after, stray = (name, block, index, "op"), (name, block, index + 1), (name, Quit(block), 0)
        self.links[name, block, index].append(node)
        self.needs[node] = applied.needs(op)
        if callee in applied.bodies:
            returned, quit = (callee, RETURN, 0), (callee, QUIT, 0)
            touches = self._touches(callee)
            if touches:
                self.links[node].append((callee, applied.bodies[callee].entry, 0))
            for end, onward in ((returned, after), (quit, stray)):
                if end in self.live:
                    self.links[end if touches else node].append(onward)
        elif op.get("clobber") or (callee and not applied.functions[callee].get("preserves_mode")):
            self.sources[*node, "done"] = self._unknown_but(applied.convention(callee) if callee else {})
            self.links[*node, "done"].append(after)
        else:
            self.links[node].append(after)
