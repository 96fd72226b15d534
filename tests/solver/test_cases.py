"""Small modules, each about one thing, with the cost that a plan must not exceed."""

import json
from math import inf
from pathlib import Path

import pytest

import solver
from tests.solver.support import planned, varied_options, with_options

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())


def case(name):
    return json.loads((CASES / f"{name}.json").read_text())


def test_every_case_has_a_bound():
    assert {path.stem for path in CASES.glob("*.json")} == {*EXPECTED, "expected"}


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize(("objective", "measure"), [("size", "writes"), ("speed", "executed")])
def test_a_case_stays_within_its_bound(name, objective, measure):
    module = with_options(case(name), objective=objective)
    plan = planned(module)
    assert plan["optimal"]
    assert plan["cost"][measure] <= EXPECTED[name].get(measure, inf) + 1e-4  # a bound has four decimals
    assert solver.check(module, plan) == {"valid": True, "violations": [], "cost": plan["cost"]}


@pytest.mark.parametrize("name", EXPECTED)
def test_each_objective_wins_by_its_own_measure(name):
    speed, size, gfx9_speed, gfx9_size = (
        planned(with_options(case(name), **varied_options(n)))["cost"] for n in range(4)
    )
    for fast, small in ((speed, size), (gfx9_speed, gfx9_size)):
        assert fast["executed"] <= small["executed"]
        assert small["writes"] <= fast["writes"]
    assert gfx9_size["writes"] <= size["writes"]


def test_the_documented_example_gets_the_documented_plan():
    rounding = {"rounding_f32": "nearest", "rounding_f16f64": "nearest"}
    assert planned(case("contract-example")) == {
        "functions": [
            {
                "name": "k",
                "initial": {"denormal_f32": "flush", "denormal_f16f64": "preserve", **rounding},
                "orders": [],
                "writes": [],
                "prologues": [{"block": "loop", "from": ["entry"], "set": rounding | {"rounding_f32": "up"}}],
            }
        ],
        "cost": {"writes": 1, "prologues": 1, "executed": 0.5},
        "optimal": True,
    }
