"""On tiny modules, the solver's plans cost what the brute force's do."""

import pytest

import solver
from tests.solver.brute_force import MAX_PROLOGUES, cheapest_plan
from tests.solver.random_modules import random_module, structured_cfg, wide_join_cfg, with_rare_value
from tests.solver.reference import MEASURES, Applied
from tests.solver.support import at_most, planned, profiles_of, varied_options

FAMILIES = {
    "uniform": (random_module, {"size": 6}),
    "divergent": (random_module, {"size": 7, "uniform": 0.0}),
    "mixed": (random_module, {"size": 7, "uniform": 0.5}),
    "structured": (random_module, {"size": 8, "uniform": 0.3, "shapes": (structured_cfg,)}),
    "wide joins": (random_module, {"size": 5, "uniform": 0.8, "shapes": (wide_join_cfg,)}),
    "shared callees": (random_module, {"size": 2, "kernels": 2, "functions": 3}),
    "divergent calls": (random_module, {"size": 4, "functions": 2, "uniform": 0.3}),
    "rare values": (with_rare_value, {"size": 5, "functions": 1, "uniform": 0.6}),
}


def assert_cheapest(module):
    plan, profiles = planned(module), profiles_of(module)
    assert plan["optimal"]
    rival = cheapest_plan(module, profiles)
    applied = Applied(module, rival, profiles)
    assert not applied.faults()
    assert solver.check(module, rival)["valid"]
    own, least = plan["cost"], applied.cost()
    measures = MEASURES[applied.options.get("objective", "speed")]
    assert at_most(own[measures[0]], least[measures[0]])
    if own["prologues"] <= MAX_PROLOGUES:
        assert at_most(least[measures[0]], own[measures[0]])
        # Two pairs that are solved one after the other may miss a tie.
        if len(applied.groups) == 1:
            assert own == pytest.approx(least)
    return plan


@pytest.mark.parametrize("family", FAMILIES)
def test_no_plan_is_cheaper(family):
    generate, arguments = FAMILIES[family]
    plans = [assert_cheapest(generate(seed, **arguments, **varied_options(seed))) for seed in range(60)]
    assert sum(plan["cost"]["writes"] > 0 for plan in plans) > len(plans) / 4
