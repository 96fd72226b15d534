"""The cheapest plan for a tiny module in its given op order, among those that `optimal` speaks of.

It tries each set of prologues, and with it each set of places for writes. The values need no search:
a write must set whatever the ops need that it reaches.
"""

from collections import defaultdict
from itertools import combinations
from math import inf

from tests.solver.places import START, Places, with_empty_prologues
from tests.solver.reference import DEFAULTS, MEASURES, Applied, Prologue

MAX_PROLOGUES = 2


def rank(cost, objective):
    return tuple(round(cost[measure], 7) for measure in MEASURES[objective])


def cheapest_plan(module, profiles):
    bare = Applied(module)
    objective = bare.options.get("objective", "speed")
    best, best_cost = None, dict.fromkeys(MEASURES[objective], inf)
    for prologues in _prologue_sets(bare):
        applied = with_empty_prologues(module, prologues, profiles)
        cost, sets = {"writes": 0, "executed": 0.0, "prologues": len(prologues)}, defaultdict(dict)
        for group in applied.groups:
            found = _Search(applied, group).cheapest(objective, cost, best_cost)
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
        candidates += sorted((name, block, (*sorted(sources),)) for block, sources in body.waves.bundles)
    for count in range(MAX_PROLOGUES + 1):
        for chosen in combinations(candidates, count):
            edges = [(name, source, block) for name, block, sources in chosen for source in sources]
            if len(set(edges)) == len(edges):
                yield chosen


def _filled(applied, sets):
    for (name, block, before), values in sets.items():
        plan = applied.plans[name]
        if block == START:
            plan["initial"] = values
        elif isinstance(block, Prologue):
            plan["prologues"][block.number]["set"] = values
        else:
            plan["writes"].append({"block": block, "before": before, "set": values})
    return {"functions": [*applied.plans.values()]}


class _Search(Places):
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
                if source in written or source[:2] in ((k, START) for k in self.applied.kernels):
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
