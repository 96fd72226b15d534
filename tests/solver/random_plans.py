"""Seeded plans that are well formed, and right or wrong by chance."""

from copy import deepcopy

from tests.solver.reference import DEFAULTS, VALUES, Applied, ops_of


def random_set(rng, groups):
    chosen = rng.sample(groups, rng.randint(1, len(groups)))
    return {field: rng.choice(VALUES[field][:2]) for group in chosen for field in group}


def random_prologues(rng, cfg, share):
    """Pairs of a block and some of its predecessors. No edge is in two of them."""
    for target in cfg:
        sources = [source for source in cfg if target in cfg[source] and rng.random() < share]
        rng.shuffle(sources)
        while sources:
            count = rng.randint(1, len(sources))
            yield target, sources[:count]
            del sources[:count]


def random_plan(rng, module):
    bare, plans = Applied(module), []
    for name, body in bare.bodies.items():
        writes = [
            {"block": block, "before": before, "set": random_set(rng, bare.groups)}
            for block, source in body.blocks.items()
            for before in range(len(ops_of(source)) + 1)
            for _ in range(rng.choice((0, 0, 0, 0, 0, 1, 1, 2)))
        ]
        prologues = [
            {"block": block, "from": sources, "set": random_set(rng, bare.groups)}
            for block, sources in random_prologues(rng, body.cfg, 0.2)
        ]
        plans.append({"name": name, "writes": rng.sample(writes, len(writes)), "prologues": prologues})
        if name in bare.kernels:
            plans[-1]["initial"] = DEFAULTS | random_set(rng, bare.groups) | bare.pinned(name)
    return {"functions": plans}


def mutations(rng, module, plan):
    """Plans that differ from `plan` in one write, prologue or initial value."""
    bare = Applied(module)
    for number, own in enumerate(plan["functions"]):
        for changed in _changed(rng, bare, own):
            mutant = {"functions": deepcopy(plan["functions"])}
            mutant["functions"][number] |= changed
            yield mutant


def _changed(rng, bare, own):
    body = bare.bodies[own["name"]]
    for key in ("writes", "prologues"):
        for number, write in enumerate(own[key]):
            others = own[key][:number] + own[key][number + 1 :]
            yield {key: others}
            variants = [{"set": _with_other_value(rng, write["set"], [*write["set"]])}]
            if key == "writes":
                places = range(len(ops_of(body.blocks[write["block"]])) + 1)
                variants += [{"before": place} for place in places if abs(place - write["before"]) == 1]
                variants += [{"block": target, "before": 0} for target in body.cfg[write["block"]][:1]]
            elif len(write["from"]) > 1:
                variants.append({"from": write["from"][1:]})
            yield from ({key: [*others, write | variant]} for variant in variants)
    if free := [field for field in own.get("initial", ()) if field not in bare.pinned(own["name"])]:
        yield {"initial": _with_other_value(rng, own["initial"], free)}


def _with_other_value(rng, mode, fields):
    field = rng.choice(fields)
    return mode | {field: rng.choice([value for value in VALUES[field] if value != mode[field]])}
