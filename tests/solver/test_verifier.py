"""`check` finds exactly the faults that the reference finds, and shows each by a path."""

from random import Random

import pytest

import solver
from tests.solver.random_modules import random_module
from tests.solver.random_plans import mutations, random_plan
from tests.solver.reference import DEFAULTS, Applied, Fault
from tests.solver.replay import values_at_end
from tests.solver.support import (
    DOWN,
    NEAREST,
    UP,
    ZERO,
    block,
    call,
    counted_cost,
    function,
    kernel,
    module_of,
    planned,
    varied_options,
)
from tests.solver.wave_rule import RETURN

LISTED = 20
FAMILIES = {
    "uniform": {"size": 8},
    "divergent": {"size": 9, "uniform": 0.3},
    "calls": {"size": 4, "kernels": 2, "functions": 3},
    "divergent calls": {"size": 5, "functions": 3, "uniform": 0.2},
}


def judged(module, plan):
    """The verdict, once the reference has agreed with all of it."""
    verdict, applied = solver.check(module, plan), Applied(module, plan)
    faults = applied.faults()
    assert verdict["valid"] == (not faults)
    if not faults:
        cost = pytest.approx(counted_cost(module, plan), rel=1e-9)
        assert verdict == {"valid": True, "violations": [], "cost": cost}
        return verdict
    assert "cost" not in verdict
    found = [Fault(*map(violation.get, Fault._fields)) for violation in verdict["violations"]]
    assert len(set(found)) == len(found) == min(LISTED, len({fault[:3] for fault in faults}))
    assert set(found) <= faults
    on_paths = applied.faults(waves=False)
    for fault, violation in zip(found, verdict["violations"], strict=True):
        assert_shown(applied, fault, violation)
        if violation["msg"].endswith(" in a diverged wave"):
            assert fault not in on_paths
        else:
            assert not any("wave" in step for step in violation["path"])
    return verdict


def assert_shown(applied, fault, violation):
    if fault.block is None:
        place, need = (fault.function, RETURN, 0), applied.convention(fault.function)
    else:
        steps = applied.bodies[fault.function].steps[fault.block]
        step = [index for index, _ in steps].index(fault.op)
        place, need = (fault.function, fault.block, step), applied.needs(steps[step][1])
    arriving = {
        state[3] for state in values_at_end(applied, violation["path"], fault.field) if state[:3] == place
    }
    messages = [
        f"{fault.field} = {need[fault.field]}, but it may be {value or 'unknown'}"
        for value in arriving - {need[fault.field]}
    ]
    assert any(message in violation["msg"] for message in messages)


def judge_random_plan(module, seed):
    return judged(module, random_plan(Random(seed), module))["valid"]


def judge_mutants(module, seed):
    rng = Random(seed)
    mutants = [*mutations(rng, module, solver.plan(module))]
    return [judged(module, mutant)["valid"] for mutant in rng.sample(mutants, min(len(mutants), 5))]


@pytest.mark.parametrize("family", FAMILIES)
def test_random_plans(family):
    modules = [random_module(seed, **FAMILIES[family], **varied_options(seed)) for seed in range(80)]
    assert {judge_random_plan(module, seed) for seed, module in enumerate(modules)} == {False, True}


@pytest.mark.parametrize("family", FAMILIES)
def test_right_plans_with_one_change(family):
    modules = [random_module(seed, **FAMILIES[family], **varied_options(seed)) for seed in range(25)]
    verdicts = [valid for seed, module in enumerate(modules) for valid in judge_mutants(module, seed)]
    assert 0 < sum(verdicts) < len(verdicts) * 0.75


def rounding(need):
    return need | {"rounding_f16f64": "nearest"}


def with_writes(*writes, **keys):
    writes = [{"block": name, "before": before, "set": rounding(need)} for name, before, need in writes]
    return {"functions": [{"name": "k", "initial": DEFAULTS, "writes": writes, **keys}]}


def test_a_write_in_one_arm_leaks_into_the_other():
    blocks = block("if", to="then else"), block("then", NEAREST, to="end"), block("else", ZERO, to="end")
    plan = with_writes(("else", 0, ZERO))
    assert judged(module_of(kernel(*blocks, block("end")), uniform=True), plan)["valid"]
    assert judged(module_of(kernel(*blocks, block("end"))), plan)["violations"] == [
        {
            "msg": "the op needs rounding_f32 = nearest, but it may be zero in a diverged wave",
            "function": "k",
            "block": "then",
            "op": 0,
            "field": "rounding_f32",
            "path": [{"function": "k", "block": "else"}, {"function": "k", "block": "then", "wave": True}],
        }
    ]


def test_a_callee_that_ends_its_lanes_leaves_its_mode_to_the_others():
    guard = kernel(block("if", to="then end"), block("then", call("f"), to="end"), block("end", NEAREST))
    module = module_of(guard, function("f", block("fail", UP, exit=True)))
    plan = with_writes()
    plan["functions"].append({"name": "f", "writes": [{"block": "fail", "before": 0, "set": rounding(UP)}]})
    (violation,) = judged(module, plan)["violations"]
    assert [step["block"] for step in violation["path"]] == ["fail", "then", "end"]


def test_writes_at_one_place_run_in_the_order_listed():
    module = module_of(kernel(block("a", UP)))
    assert judged(module, with_writes(("a", 0, DOWN), ("a", 0, UP)))["valid"]
    assert not judged(module, with_writes(("a", 0, UP), ("a", 0, DOWN)))["valid"]


def test_a_write_counts_places_in_the_new_order_and_a_violation_in_the_old():
    module = module_of(kernel(block("a", UP | {"after": []}, NEAREST | {"after": []}, reorder=True)))
    swapped = [{"block": "a", "ops": [1, 0]}]
    assert judged(module, with_writes(("a", 1, UP), orders=swapped))["valid"]
    assert [v["op"] for v in judged(module, with_writes(("a", 0, UP), orders=swapped))["violations"]] == [1]


def test_only_the_first_faults_are_listed():
    verdict = judged(module_of(kernel(block("a", *[UP] * 50))), with_writes())
    assert [violation["op"] for violation in verdict["violations"]] == [*range(LISTED)]


def test_what_a_plan_claims_is_ignored():
    module = module_of(kernel(block("a", NEAREST, UP)))
    claims = {"cost": {"writes": 0, "prologues": 7, "executed": 0.0}, "optimal": True}
    assert solver.check(module, planned(module) | claims)["cost"] == {
        "writes": 1,
        "prologues": 0,
        "executed": 1,
    }


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"writes": []}, "the op needs rounding_f32 = up, but it may be nearest"),
        ({"writes": [{"block": "a", "before": 1, "set": UP}]}, "must name both fields"),
    ],
)
def test_a_wrong_plan_from_the_search_never_leaves(monkeypatch, damage, message):
    search = solver.plan_functions

    def faulty_search(program):
        plans, optimal = search(program)
        return [plan | damage for plan in plans], optimal

    monkeypatch.setattr(solver, "plan_functions", faulty_search)
    with pytest.raises(solver.WrongPlanError, match=f"rejected the plan for 'k': .*{message}"):
        solver.plan(module_of(kernel(block("a", NEAREST, UP))))
