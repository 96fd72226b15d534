"""The cheapest plan for a tiny module in its given op order, among those that `optimal` speaks of.

It tries each set of prologues, and with it each set of places for writes. The values need no search:
a write must set whatever the ops need that it reaches.
"""

from collections import defaultdict
from itertools import combinations
from math import inf

from tests.solver.reference import DEFAULTS, FIELDS, QUIT, Applied, Prologue
from tests.solver.wave_rule import RETURN, Quit, reached

MEASURES = {"speed": ("executed", "writes", "prologues"), "size": ("writes", "prologues", "executed")}
MAX_PROLOGUES = 3
_UNKNOWN = "unknown"
_ENDLESS_RUNS = 1e6


def rank(cost, objective):
    return tuple(round(cost[measure], 7) for measure in MEASURES[objective])


def cheapest_plan(module):
    bare = Applied(module)
    objective = bare.options.get("objective", "speed")
    best, best_cost = None, dict.fromkeys(MEASURES[objective], inf)
    for prologues in _prologue_sets(bare):
        applied = Applied(module, _plan(bare, [(name, b, sources, {}) for name, b, sources in prologues]))
        cost, sets = {"writes": 0, "executed": 0.0, "prologues": len(prologues)}, defaultdict(dict)
        for group in applied.groups:
            found = _Places(applied, group).cheapest(objective, cost, best_cost)
            if not found:
                break
            cost, values = found
            for place, own in values.items():
                sets[place] |= own
        else:
            if sum(isinstance(block, Prologue) for _, block, _ in sets) == len(prologues):
                best, best_cost = _filled(applied, sets), cost
    return best


def _prologue_sets(bare):
    candidates = []
    for name, body in bare.bodies.items():
        for block in body.cfg:
            sources = [source for source in body.cfg if block in body.cfg[source]]
            free = [source for source in sources if (source, block) not in body.waves.between_parts]
            # Without a prologue, a write can stand at a block's start, or at the end of one with no fork.
            for count in range(1, len(sources) + (block == body.entry)):
                subsets = [s for s in combinations(free, count) if count > 1 or len(body.cfg[s[0]]) > 1]
                candidates += [(name, block, subset) for subset in subsets]
    for count in range(MAX_PROLOGUES + 1):
        for chosen in combinations(candidates, count):
            edges = [(name, source, block) for name, block, sources in chosen for source in sources]
            if len(set(edges)) == len(edges):
                yield chosen


def _plan(applied, prologues):
    plans = {name: {"name": name, "writes": [], "prologues": []} for name in applied.bodies}
    for name, block, sources, values in prologues:
        plans[name]["prologues"].append({"block": block, "from": [*sources], "set": values})
    return {"functions": [*plans.values()]}


def _filled(applied, sets):
    for (name, block, before), values in sets.items():
        plan = applied.plans[name]
        if block == "(start)":
            plan["initial"] = values
        elif isinstance(block, Prologue):
            plan["prologues"][block.number]["set"] = values
        else:
            plan["writes"].append({"block": block, "before": before, "set": values})
    return {"functions": [*applied.plans.values()]}


class _Places:
    """How one group of fields travels, when each function has one entry mode and one exit mode."""

    def __init__(self, applied, group):
        self.applied, self.group = applied, group
        self.links = defaultdict(list)
        self.needs = {}
        self.sources = {}  # the values that a node gives; an absent field is the planner's choice
        self.runs = {}  # of the places that can hold a write
        for name in applied.kernels:
            applied.plans[name]["initial"] = DEFAULTS
        self.live = applied.values(FIELDS[0]).keys()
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
        applied, start = self.applied, (name, "(start)", 0)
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
            runs = applied.runs(name, block)
            self.runs[name, block, 0] = runs = _ENDLESS_RUNS if runs == inf else runs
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

    def cheapest(self, objective, cost, bound):
        """The least total with `cost`, and what to set where. None if it would not be below `bound`."""
        best = None

        def search(written, barred, cost):
            nonlocal best
            if rank(cost, objective) >= rank(best[0] if best else bound, objective):
                return
            values = {}
            for source in (*self.sources, *written):
                given, remedies = self._serve(source, written)
                if given is None:
                    remedies = sorted(set(remedies) - barred, key=lambda p: (self.runs[p], str(p)))
                    for n, place in enumerate(remedies):
                        more = {"writes": cost["writes"] + 1, "executed": cost["executed"] + self.runs[place]}
                        search((*written, place), barred.union(remedies[:n]), cost | more)
                    return
                if source in written or source[:2] in ((k, "(start)") for k in self.applied.kernels):
                    values[source] = {field: given.get(field, DEFAULTS[field]) for field in self.group}
            best = cost, values

        search((), frozenset(), cost)
        return best

    def _serve(self, source, written):
        """The values that a source must give. If none will do, the places of which one must get a write."""
        given = dict(self.sources.get(source, {}))
        asked_by = dict.fromkeys(given, source)
        passed, pending = {source: ()}, [source]
        for node in pending:
            for field, value in self.needs.get(node, {}).items():
                if field in self.group:
                    asked_by.setdefault(field, node)
                    if given.setdefault(field, value) != value:
                        return None, passed[node] + passed[asked_by[field]]
            for target in self.links.get(node, ()):
                if target not in passed and target not in written:
                    passed[target] = passed[node] + (target,) * (target in self.runs)
                    pending.append(target)
        return given, None
