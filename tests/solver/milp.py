"""The least cost in the objective's first measure, as one plain integer program with no reductions."""

from itertools import product

import highspy

from tests.solver.places import Places, with_empty_prologues
from tests.solver.reference import VALUES, Applied


def least_cost(module, plan, profiles):
    """For the given op order. A function with a divergent branch has only the prologue blocks of `plan`."""
    prologues = []
    for own, (name, body) in zip(plan["functions"], Applied(module).bodies.items(), strict=True):
        if body.divergent:
            prologues += [(name, prologue["block"], prologue["from"]) for prologue in own["prologues"]]
        else:
            forks = [block for block, targets in body.cfg.items() if len(targets) > 1]
            prologues += [(name, target, [fork]) for fork in forks for target in body.cfg[fork]]
    applied = with_empty_prologues(module, prologues, profiles)
    by_runs = applied.options.get("objective", "speed") == "speed"
    return sum(_least_for_group(Places(applied, group), by_runs) for group in applied.groups)


def _least_for_group(places, by_runs):
    """Each node knows at most one value of a field. Only at a write can it know more than those before it."""
    needed = {item for need in places.needs.values() for item in need.items() if item[0] in places.group}
    if not needed:
        return 0
    model = highspy.Highs()
    model.silent()
    model.setOptionValue("mip_rel_gap", 0)
    model.setOptionValue("threads", 1)
    links = [(source, target) for source, targets in places.links.items() for target in targets]
    nodes = dict.fromkeys(node for link in links for node in link)
    knows = {(node, item): model.addBinary() for node, item in product(nodes, sorted(needed))}
    writes = {place: model.addBinary(obj=runs if by_runs else 1) for place, runs in places.runs.items()}
    for node, field in product(nodes, places.group):
        if own := [knows[node, (field, value)] for value in VALUES[field] if (field, value) in needed]:
            model.addConstr(sum(own) <= 1)
    for (node, (field, value)), known in knows.items():
        if places.needs.get(node, {}).get(field) == value:
            model.addConstr(known >= 1)
        if places.sources.get(node, {}).get(field, value) != value:
            model.addConstr(known <= 0)
    for (source, target), item in product(links, sorted(needed)):
        if source != target:
            model.addConstr(knows[target, item] <= knows[source, item] + writes.get(target, 0))
    model.run()
    assert model.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return model.getObjectiveValue()
