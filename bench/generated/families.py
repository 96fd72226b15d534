"""Modules that grow in one dimension. Needs are random, so that no part repeats and none is settled."""

from random import Random

from bench.generated.dense import Json, block, function, need, nested


def kernels(count: int) -> Json:
    """Each loops over a call of the same function."""
    random = Random(0)
    functions = [function("callee", [block(0, [], [need(random), need(random)])], kind="function")]
    for n in range(count):
        loop = block(1, [1, 2], [need(random), {"call": "callee"}, need(random)])
        blocks = [block(0, [1, 2], [need(random)]), loop, block(2, [], [need(random)])]
        functions.append(function(f"k{n}", blocks))
    return {"functions": functions}


def ops_in_a_block(count: int) -> Json:
    """Eight interleaved chains of dependences, which may be reordered."""
    random = Random(0)
    ops = [{**need(random), "after": [n - 8] if n >= 8 else []} for n in range(count)]
    return {"functions": [function("k", [{**block(0, [], ops), "reorder": True}])]}


def successors(count: int) -> Json:
    """A divergent switch."""
    random = Random(0)
    cases = list(range(1, count + 1))
    arms = [block(case, [count + 1], [need(random)]) for case in cases]
    blocks = [block(0, cases, [need(random)]), *arms, block(count + 1, [], [need(random)])]
    return {"functions": [function("k", blocks)]}


def loop_depth(depth: int) -> Json:
    """Each loop seldom repeats, or the innermost would run more often than a float can say."""
    random = Random(0)
    headers = [block(n, [n + 1], [need(random)]) for n in range(depth)]
    latches = [
        {**block(n, [2 * depth - 1 - n, n + 1], [need(random)]), "weights": [1, depth]}
        for n in range(depth, 2 * depth)
    ]
    return {"functions": [function("k", [*headers, *latches, block(2 * depth, [], [])])]}


def call_depth(depth: int) -> Json:
    """Each function has a need before it calls the next, and one after."""
    random = Random(0)
    functions = []
    for n in range(depth):
        call = [{"call": f"f{n + 1}"}] if n + 1 < depth else []
        blocks = [block(0, [], [need(random), *call, need(random)])]
        functions.append(function(f"f{n}", blocks, kind="function" if n else "kernel"))
    return {"functions": functions}


# Each with its smaller size, at which a plan takes far longer than a request's fixed cost.
FAMILIES = {
    "blocks": (nested, 2000),
    "kernels": (kernels, 500),
    "ops in a block": (ops_in_a_block, 3000),
    "successors": (successors, 400),
    "loop depth": (loop_depth, 1000),
    "call depth": (call_depth, 1000),
}
