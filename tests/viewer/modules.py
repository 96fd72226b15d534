"""Modules for the viewer's tests."""

import json
import random
from importlib.resources import files

import solver
from formats import ptx
from schemas.mode import FIELDS


def explained(module):
    module = {**module, "options": {**module.get("options", {}), "explain": True}}
    return module, solver.plan(module)


def example(name):
    text = files("service.viewer").joinpath("examples", name).read_text()
    return ptx.Source(text).module if name.endswith(".ptx") else json.loads(text)


def op(rounding, note=None):
    return {"rounding_f32": rounding, "note": note}


def block(name, ops=(), to=(), **rest):
    return {"id": name, "ops": list(ops), "successors": list(to), **rest}


def kernel(*blocks, name="k"):
    return {"name": name, "kind": "kernel", "blocks": list(blocks)}


def function(name, *blocks, **rest):
    return {"name": name, "kind": "function", "blocks": list(blocks) or None, **rest}


def module(*functions, **options):
    return {"functions": list(functions), "options": options}


def hoisted():
    """The loop's write belongs on the edge that enters it, and two values meet in `done`."""
    return module(
        kernel(
            block("entry", [op("nearest", "line 3: mul.rn.f32 a, b, c")], ["loop", "done"]),
            block("loop", [op("up", "line 7: add.rp.f32 s, s, a")], ["loop", "done"], weights=[15, 1]),
            block("done"),
        ),
        uniform=True,
    )


def across_calls():
    """`outer` only passes the mode on, between `k` and `inner`."""
    ops = [op("down", "line 20: add.rm.f32 x, x, y"), {"call": "outer"}]
    return module(
        kernel(block("entry", ops)),
        function("outer", block("top", [{"call": "inner"}])),
        function("inner", block("body", [op("zero", "line 5: mul.rz.f32 r, x, x")])),
    )


def diamonds(count, conflicts):
    """A long, quiet kernel of 3 * count + 1 blocks. The diamonds numbered in `conflicts` need writes."""
    blocks = []
    for n in range(count):
        needs = [op("nearest"), op("up", f"line {n}: add.rp.f32 a, a, a"), op("nearest")]
        blocks += [
            block(f"fork{n}", [op("nearest")], [f"left{n}", f"right{n}"]),
            block(f"left{n}", needs if n in conflicts else [], [f"fork{n + 1}"]),
            block(f"right{n}", [], [f"fork{n + 1}"]),
        ]
    return module(kernel(*blocks, block(f"fork{count}")))


def hostile(text):
    """`text` in every place where the input's own words reach the output."""
    ops = [op("up", text), {"call": f"{text}!"}, op("down", text), {"call": f"{text}?"}]
    return module(
        kernel(block(text, ops, [f"{text}.", text]), block(f"{text}."), name=text),
        function(f"{text}!", block(text, [op("zero", text)])),
        function(f"{text}?"),
    )


def tangled(seed, size=7):
    """Any control flow at all, irreducible or endless, with calls, recursion, clobbers and conventions."""
    rng = random.Random(seed)

    def some_op():
        if rng.random() < 0.25:
            return rng.choice(
                [{"call": name} for name in ("f", "g", "opaque", "neutral")] + [{"clobber": True}]
            )
        field = rng.choice(FIELDS)
        return {field: rng.choice(("flush", "preserve") if "denormal" in field else ("up", "down", "zero"))}

    def body():
        for n in range(size):
            targets = [n + 1, *rng.sample(range(size), rng.randrange(2))] if n + 1 < size else []
            ops = [some_op() for _ in range(rng.randrange(3))]
            yield block(f"b{n}", ops, [f"b{target}" for target in targets], uniform=rng.random() < 0.5)

    return module(
        kernel(*body()),
        kernel(*body(), name="other"),
        function("f", *body(), exported=rng.random() < 0.3),
        function("g", *body(), convention=rng.choice([None, {"rounding_f32": "nearest"}])),
        function("opaque"),
        function("neutral", preserves_mode=True),
    )
