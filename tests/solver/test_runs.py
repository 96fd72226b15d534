"""How often blocks run, by given and by estimated weights."""

from math import inf

import pytest

from tests.solver.random_modules import random_module, structured_cfg
from tests.solver.reference import Applied
from tests.solver.support import (
    DOWN,
    UP,
    block,
    call,
    function,
    kernel,
    module_of,
    planned,
    profiles_of,
)
from tests.solver.wave_rule import reached


def runs_of(*functions):
    profiles = profiles_of(module_of(*functions))
    return {block: own["runs"] for profile in profiles.values() for block, own in profile.items()}


def assert_profiles(module):
    applied = Applied(module)
    for name, profile in profiles_of(module).items():
        body = applied.bodies[name]
        assert profile.keys() == body.cfg.keys()
        for block_id, own in profile.items():
            assert own["shares"] == pytest.approx({t: float(s) for t, s in body.shares(block_id).items()})
            assert own["divergent"] == (block_id in body.divergent)
            if (runs := applied.runs(name, block_id)) == inf:
                assert 0 < own["runs"] < inf
            else:
                assert own["runs"] == pytest.approx(runs, rel=1e-9)


def test_runs_solve_the_flow_equations():
    for seed in range(100):
        assert_profiles(random_module(seed, size=10, kernels=2, functions=2, uniform=0.5))


def innermost_loop(cfg, entry, block):
    """The smallest natural loop around a block, with all of its header's back edges. None if irreducible."""
    backward = {b: [source for source in cfg if b in cfg[source]] for b in cfg}
    loops = []
    for header in cfg:
        undominated = reached(cfg, [entry], without=header)
        if latches := [source for source in backward[header] if source not in undominated]:
            loops.append({header, *reached(backward, latches, without=header)})
    return min((loop for loop in loops if block in loop), key=len, default=())


def is_reducible(cfg, entry):
    forward = {b: [t for t in cfg[b] if b in reached(cfg, [entry], without=t)] for b in cfg}
    return not any(b in reached(forward, forward[b]) for b in cfg)


def test_an_edge_that_stays_in_its_loop_weighs_seven():
    weights_seen = set()
    for seed in range(100):
        module = random_module(seed, size=12, shapes=(structured_cfg,))
        for source in module["functions"][0]["blocks"]:
            source.pop("weights", None)
        body = Applied(module).bodies["k0"]
        if is_reducible(body.cfg, body.entry):
            for name, own in profiles_of(module)["k0"].items():
                loop, targets = innermost_loop(body.cfg, body.entry, name), body.edges[name]
                weights = {t: targets.count(t) * (7 if t in loop else 1) for t in targets}
                assert own["shares"] == pytest.approx(
                    {t: w / sum(weights.values()) for t, w in weights.items()}
                )
                weights_seen.add(tuple(sorted(weights.values())))
    assert weights_seen >= {(1, 1), (1, 7), (7, 7)}


@pytest.mark.parametrize(
    ("weights", "runs"),
    [
        ([3, 1], 4),
        ([0, 5], 1),
        ([5, 0], 1e6),
        ([1e308, 1e308], 2),
        ([5e-324, 5e-324], 2),
        ([1e13, 1], 1e13 + 1),
    ],
)
def test_a_loop_at_the_entry(weights, runs):
    loop = kernel(block("loop", UP, DOWN, to="loop done", weights=weights), block("done"))
    assert runs_of(loop)["loop"] == pytest.approx(runs, rel=1e-12)


def test_a_repeated_successor_adds_up():
    switch = kernel(block("a", to="b c b", weights=[1, 4, 3]), block("b"), block("c"))
    assert runs_of(switch) == {"a": 1, "b": 0.5, "c": 0.5}


def test_runs_stay_finite():
    nest = [block(f"in{n}", to=f"in{n + 1}") for n in range(40)] + [block("in40", UP, DOWN, to="out39")]
    nest += [block(f"out{n}", to=f"in{n} out{n - 1}", weights=[1e300, 1e-5]) for n in range(40)]
    plan = planned(module_of(kernel(*nest, block("out-1")), uniform=True))
    assert plan["cost"]["writes"] == 2
    assert 1e6 <= plan["cost"]["executed"] < inf


def test_calls_in_a_recursive_cycle_count_for_nothing():
    even = function("even", block("e", to="e1 e2"), block("e1", call("odd")), block("e2", call("leaf")))
    odd = function("odd", block("o", call("even")))
    caller = kernel(block("a", call("even"), call("even")))
    runs = runs_of(caller, even, odd, function("leaf", block("l"), exported=True))
    assert runs == {"a": 1, "e": 2, "e1": 1, "e2": 1, "o": 0, "l": 2}
