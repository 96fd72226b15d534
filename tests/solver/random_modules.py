"""Seeded modules: tiny ones of every shape, and large ones that reach the later stages of the search."""

from random import Random

from tests.solver.reference import DENORMAL, FIELDS, ROUNDING, VALUES, ops_of
from tests.solver.wave_rule import endless_loops

ONE_FIELD = ("rounding_f32",)
PALETTES = (ONE_FIELD, ("denormal_f32",), DENORMAL, ROUNDING, ("denormal_f32", "rounding_f32"), FIELDS)


def random_need(rng, fields):
    chosen = rng.sample(fields, min(len(fields), rng.choice((1, 1, 2))))
    return {field: rng.choice(VALUES[field][: rng.choice((2, 2, 4))]) for field in chosen}


def tangled_cfg(rng, size):
    """Any graph: irreducible or endless loops, dead blocks, repeated successors, edges to the entry."""
    cfg = []
    for block in range(size):
        count = rng.choice((0, 0, 0, 0, 1, 2) if block == size - 1 else (1, 1, 1, 2, 2, 2, 2, 3, 0))
        onward = range(block + 1, size) or range(size)
        targets = [rng.choice(onward if rng.random() < 0.7 else range(size)) for _ in range(count)]
        if targets and block + 1 < size and not any(block + 1 in t for t in cfg) and rng.random() < 0.9:
            targets[0] = block + 1
        cfg.append(rng.sample(targets, count))
    return cfg


def structured_cfg(rng, size):
    """Nested sequences, branches and loops, now and then with a jump out of them."""
    cfg = [[1], []]
    while len(cfg) < size:
        block = rng.choice([b for b, targets in enumerate(cfg) if len(targets) == 1])
        (after,), new = cfg[block], len(cfg)
        cfg[block], added = rng.choice(
            (
                ([new], [[after]]),
                ([new, after], [[after]]),
                ([new, new + 1], [[after], [after]]),
                ([new, new + 1], [[new + 2], [new + 2], [after]]),
                ([new], [[new, after]]),
                ([new], [[block, after]]),
                ([new, after], [[block]]),
                ([new, rng.randrange(new)], [[after]]),
            )
        )
        cfg += added
    return cfg


def wide_join_cfg(rng, size):
    """A chain of forks, or a switch, whose arms all meet in the last block."""
    arms = range(1, size - 1)
    if rng.random() < 0.5:
        return [[*arms, size - 1], *([size - 1] for _ in arms), []]
    return [[block + 1, size - 1] for block in range(size - 2)] + [[size - 1], []]


def random_blocks(rng, cfg, op, uniform, weights=(0, 1, 1, 1, 2, 3, 7, 20)):
    blocks = []
    for number, targets in enumerate(cfg):
        ops = [op() for _ in range(rng.choice((0, 0, 1, 1, 1, 2)))]
        block = {"id": f"b{number}", "successors": [f"b{target}" for target in targets]}
        block |= {"requires": ops[0]} if len(ops) == 1 and rng.random() < 0.3 else {"ops": ops}
        if len(targets) > 1:
            block["weights"] = [rng.choice(weights) for _ in targets]
            block["weights"][rng.randrange(len(targets))] += 1
            block["uniform"] = rng.random() < uniform
        if not targets and rng.random() < 0.2:
            block["exit"] = True
        blocks.append(block)
    return [blocks[0], *rng.sample(blocks[1:], len(blocks) - 1)]


def random_module(seed, size=6, kernels=1, functions=0, uniform=1.0, fields=None, shapes=None, **options):
    """`uniform` is the share of uniform branches. An endless loop among divergent ones has one block."""
    rng = Random(seed)
    fields = fields or rng.choice(PALETTES)
    callees = [{"name": f"f{number}", "kind": "function"} for number in range(functions)]
    for callee in callees:
        if rng.random() < 0.2:
            callee["convention"] = random_need(rng, fields)

    def body(callable_, needy):
        def op():
            if callable_ and rng.random() < 0.45:
                callee = rng.choice(callable_)
                need = random_need(rng, fields) if needy and rng.random() < 0.2 else {}
                return need | callee.get("convention", {}) | {"call": callee["name"]}
            if needy and rng.random() < 0.06:
                return rng.choice(({}, random_need(rng, fields))) | {"clobber": True}
            return random_need(rng, fields) if needy else {}

        while True:
            shape = rng.choice(shapes or (tangled_cfg, tangled_cfg, structured_cfg))
            cfg = shape(rng, rng.randint((size + 1) // 2, size))
            if uniform == 1 or all(len(loop) == 1 for loop in endless_loops(dict(enumerate(cfg)))):
                return random_blocks(rng, cfg, op, uniform)

    for number, callee in enumerate(callees):
        if rng.random() < 0.2:
            callee["preserves_mode"] = rng.random() < 0.5
        else:
            callee["blocks"] = body(callees[(rng.random() < 0.75) * (number + 1) :], rng.random() < 0.8)
            callee["exported"] = rng.random() < 0.15
    entries = [{"name": f"k{n}", "kind": "kernel", "blocks": body(callees, True)} for n in range(kernels)]
    for kernel in entries:
        if rng.random() < 0.25:
            kernel["initial"] = random_need(rng, fields)
    if rng.random() < 0.15:
        options["initial"] = random_need(rng, fields)
    return {"functions": rng.sample(entries + callees, kernels + functions), "options": options}


def all_ops(module):
    return [op for f in module["functions"] for block in f.get("blocks", ()) for op in ops_of(block)]


def with_rare_value(seed, size, field="rounding_f32", rare=0.2, **arguments):
    """A module in which most ops need one value of one field, and a few need another."""
    module = random_module(seed, size, fields=(field,), **arguments)
    rng = Random(seed)
    common, *others = rng.sample(VALUES[field], len(VALUES[field]))
    for op in all_ops(module):
        if field in op and "call" not in op:
            op[field] = rng.choice(others[:2]) if rng.random() < rare else common
    return module


def random_run(rng, length, fields, fixed=0.1, depends=0.25):
    """Ops for a `reorder` block."""
    ops = [random_need(rng, fields) if rng.random() < 0.85 else {} for _ in range(length)]
    for number, op in enumerate(ops):
        if rng.random() >= fixed:
            op["after"] = [earlier for earlier in range(number) if rng.random() < depends]
    return ops


def with_reordering(seed, length=6, **arguments):
    """A module most of whose blocks may be reordered, with the calls and clobbers among their ops."""
    rng = Random(seed)
    fields = rng.choice(PALETTES)
    module = random_module(seed, fields=fields, **arguments)
    for function in module["functions"]:
        for block in function.get("blocks", ()):
            old = ops_of(block)
            ops = random_run(rng, len(old) + rng.randint(0, length), fields)
            for op, place in zip(old, rng.sample(range(len(ops)), len(old)), strict=True):
                ops[place] = op | ({"after": ops[place]["after"]} if "after" in ops[place] else {})
            block.pop("requires", None)
            block |= {"ops": ops, "reorder": rng.random() < 0.8}
    return module


def shared_callees(seed, kernels, functions, calls=3, fields=ROUNDING, **options):
    """Kernels that each reach several of the same functions, which need different modes on entry."""
    rng = Random(seed)
    module = {"functions": [], "options": options}
    for number in range(functions):
        blocks = [{"id": "body", "ops": [random_need(rng, fields)]}]
        module["functions"].append({"name": f"f{number}", "kind": "function", "blocks": blocks})
    for number in range(kernels):
        arms = [{"id": f"to{n}", "ops": [{"call": f"f{n}"}]} for n in rng.sample(range(functions), calls)]
        switch = {"id": "entry", "successors": [arm["id"] for arm in arms], "uniform": True}
        switch["weights"] = [rng.randint(1, 9) for _ in arms]
        module["functions"].append({"name": f"k{number}", "kind": "kernel", "blocks": [switch, *arms]})
    return module


def entangled(seed, kernels, functions, calls, fields, **options):
    """The same, with branches, ops that may move, and joins wide enough to share a prologue."""
    rng = Random(seed)
    module = shared_callees(seed, kernels, functions, calls, fields, **options)
    for function in module["functions"]:
        if function["kind"] == "function":
            cfg = rng.choice((structured_cfg, wide_join_cfg))(rng, rng.randint(3, 5))
            function["blocks"] = random_blocks(rng, cfg, lambda: random_need(rng, fields), uniform=0.7)
            for block in function["blocks"]:
                block |= {"ops": [op | {"after": []} for op in ops_of(block)], "reorder": True}
                block.pop("requires", None)
                block.pop("exit", None)
        else:
            for arm in function["blocks"][1:]:
                arm["successors"] = ["join"]
                if rng.random() < 0.2:
                    arm |= {"ops": [*random_run(rng, 3, fields), *arm["ops"]], "reorder": True}
            function["blocks"].append({"id": "join", "ops": [random_need(rng, fields)]})
    return module
