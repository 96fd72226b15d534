"""The steps that `check` lets a wave take are those of the wave rule's words: no fewer, and no more."""

from itertools import product
from random import Random

import pytest

import solver
from tests.solver.random_modules import structured_cfg, tangled_cfg, wide_join_cfg
from tests.solver.random_plans import random_prologues
from tests.solver.reference import DEFAULTS, Applied, Prologue
from tests.solver.support import NEAREST, ZERO, block, call, function, kernel, module_of
from tests.solver.wave_rule import endless_loops

ZEROED = DEFAULTS | ZERO


def probe(blocks):
    """Each block first needs nearest, and so does the caller after the return."""
    blocks = [block | {"ops": [NEAREST, *block["ops"]]} for block in blocks]
    trap = function("trap", block("(trap)", exit=True))
    return module_of(kernel(block("caller", call("f"), NEAREST)), function("f", *blocks), trap)


def plan_with_a_leak(module, prologues, leak):
    """All blocks and prologues but `leak` end in nearest, so what may run right after it has a fault."""

    def mode(name):
        return ZEROED if name == leak else DEFAULTS

    blocks = module["functions"][1]["blocks"]
    writes = [{"block": b["id"], "before": len(b["ops"]), "set": mode(b["id"])} for b in blocks]
    prologues = [{"block": b, "from": sources, "set": mode(n)} for n, (b, sources) in enumerate(prologues)]
    return {
        "functions": [
            {"name": "k", "initial": DEFAULTS},
            {"name": "f", "writes": writes, "prologues": prologues},
            {"name": "trap", "writes": [{"block": "(trap)", "before": 0, "set": mode("(trap)")}]},
        ]
    }


def followers(module, plan):
    return {violation["block"] for violation in solver.check(module, plan)["violations"]}


def random_probe(rng, shape, size, uniform, traps):
    blocks = []
    for number, targets in enumerate(shape(rng, rng.randint(3, size))):
        ops = [call("maybe trap")] * (rng.random() < traps)
        keys = {"uniform": rng.random() < uniform} if targets else {"exit": rng.random() < 0.3}
        blocks.append(block(f"b{number}", *ops, to=" ".join(f"b{target}" for target in targets), **keys))
    module = probe(blocks)
    fork = block("if", to="then end", uniform=True)
    module["functions"].append(function("maybe trap", fork, block("then", call("trap")), block("end")))
    return module


def assert_same_steps(rng, module, prologue_share):
    """The rule leaves open which block of an endless loop leads to the end. One choice must fit all."""
    cfg = Applied(module).bodies["f"].cfg
    prologues = [*random_prologues(rng, cfg, prologue_share)]
    plans = [plan_with_a_leak(module, prologues, leak) for leak in (*cfg, *range(len(prologues)), "(trap)")]
    found = [followers(module, plan) for plan in plans]
    graph = Applied(module, plans[0]).bodies["f"]
    loops = [[b for b in loop if not isinstance(b, Prologue)] for loop in endless_loops(graph.cfg)]
    readings = (_literal_followers(module, plans, dead_ends) for dead_ends in product(*loops))
    assert found in readings


def _literal_followers(module, plans, dead_ends):
    found, waves = [], None
    for plan in plans:
        applied = Applied(module, plan)
        body = applied.bodies["f"]
        body.dead_ends = dead_ends
        body.waves = waves = waves or body.waves
        found.append({fault.block for fault in applied.faults()})
    return found


@pytest.mark.parametrize("shape", [tangled_cfg, structured_cfg, wide_join_cfg])
@pytest.mark.parametrize(
    ("uniform", "prologues", "traps"), [(0, 0, 0), (0.5, 0, 0), (0.3, 0.25, 0), (0.3, 0.1, 0.25)]
)
def test_random_graphs(shape, uniform, prologues, traps):
    for seed in range(8 if shape is wide_join_cfg else 25):
        rng = Random(seed)
        assert_same_steps(rng, random_probe(rng, shape, 13, uniform, traps), prologues)


@pytest.mark.parametrize(
    ("edges", "extra"),
    [
        pytest.param({"a": "b c", "b": "c", "c": ""}, "", id="if-then"),
        pytest.param({"a": "b", "b": "b c", "c": ""}, "", id="do-while"),
        pytest.param({"a": "b", "b": "c d", "c": "b", "d": ""}, "", id="while"),
        pytest.param({"a": "b b", "b": ""}, "", id="repeated successor"),
        pytest.param({"a": "b c", "b": "d", "c": "d", "d": ""}, "ad bc cb", id="if-else"),
        pytest.param(
            {"a": "b c", "b": "e", "e": "d", "c": "d", "d": ""}, "ad ec cb", id="an arm is not interrupted"
        ),
        pytest.param({"a": "b", "b": "c d", "c": "b d", "d": ""}, "bb cc", id="loop with two exits"),
    ],
)
def test_known_shapes(edges, extra):
    module = probe([block(name, to=targets) for name, targets in edges.items()])
    steps = {a + b for a in edges for b in followers(module, plan_with_a_leak(module, [], a)) if b in edges}
    assert steps == {a + b for a, targets in edges.items() for b in targets.split()} | {*extra.split()}
