"""Modules that reach the minimum cuts, the elimination and the ILP, against a plain integer program."""

import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import highspy
import pulp
import pytest

import solver
from solver.search import tables
from solver.search.tables import anchors, tabulation
from tests.solver.milp import least_cost
from tests.solver.random_modules import (
    ONE_FIELD,
    entangled,
    random_module,
    random_need,
    shared_callees,
    structured_cfg,
    with_rare_value,
    with_reordering,
)
from tests.solver.reference import DENORMAL, FIELDS, ROUNDING
from tests.solver.support import (
    NEAREST,
    UP,
    at_most,
    block,
    first_measure,
    in_planned_order,
    kernel,
    module_of,
    planned,
    profiles_of,
    varied_options,
    with_options,
)

STRUCTURED = {"shapes": (structured_cfg,)}
FAMILIES = {
    "one large function": (random_module, {"size": 60, **STRUCTURED}),
    "tangled": (random_module, {"size": 30}),
    "divergent": (random_module, {"size": 25, "uniform": 0.4, **STRUCTURED}),
    "calls": (random_module, {"size": 8, "kernels": 3, "functions": 4, "uniform": 0.8, **STRUCTURED}),
    "rare values": (with_rare_value, {"size": 80, "rare": 0.1, **STRUCTURED}),
    "rare values in calls": (with_rare_value, {"size": 12, "functions": 3, "uniform": 0.5, **STRUCTURED}),
}
COUPLED = {
    "one field": (shared_callees, {"kernels": 18, "functions": 18, "calls": 16, "fields": ONE_FIELD}),
    "both roundings": (shared_callees, {"kernels": 24, "functions": 14, "calls": 8, "fields": ROUNDING}),
    "orders and prologues": (entangled, {"kernels": 12, "functions": 10, "calls": 6, "fields": DENORMAL}),
}


@pytest.fixture
def ilps(monkeypatch):
    """The integer programs that the solver gives to PuLP."""
    solved, solve = [], pulp.LpProblem.solve

    def recorded(problem, *arguments):
        solved.append(problem)
        return solve(problem, *arguments)

    monkeypatch.setattr(pulp.LpProblem, "solve", recorded)
    return solved


@pytest.fixture
def small_tables(monkeypatch):
    """Leaves the ILP a core on modules that are small enough for the plain integer program."""
    monkeypatch.setattr(tables, "_TABLE_LIMITS", [16, 16])


def assert_least(module):
    plan = planned(module)
    assert plan["optimal"]
    least = least_cost(in_planned_order(module, plan), plan, profiles_of(module))
    assert first_measure(module, plan) == pytest.approx(least, rel=1e-8, abs=1e-5)
    return plan


@pytest.mark.parametrize("family", FAMILIES)
def test_no_plan_is_cheaper(family):
    generate, arguments = FAMILIES[family]
    plans = [assert_least(generate(seed, **arguments, **varied_options(seed))) for seed in range(8)]
    assert sum(plan["cost"]["writes"] for plan in plans) > 2 * len(plans)


@pytest.mark.parametrize("family", COUPLED)
@pytest.mark.parametrize("seed", [0, 3])
def test_the_ilp_solves_a_coupled_core(ilps, small_tables, family, seed):
    generate, arguments = COUPLED[family]
    assert_least(generate(seed, **arguments, **varied_options(seed)))
    assert ilps


@pytest.mark.parametrize("family", COUPLED)
def test_the_tables_solve_a_coupled_core(family):
    generate, arguments = COUPLED[family]
    assert_least(generate(1, **arguments))


@pytest.mark.parametrize("seed", range(8))
def test_labels_relative_to_a_regions_head_lose_nothing(monkeypatch, seed):
    monkeypatch.setattr(anchors, "_FEWEST_MEMBERS", 1)
    assert_least(random_module(seed, size=25, uniform=0.1, **STRUCTURED, **varied_options(seed)))


DIVERGENT_CHOICES = {
    "switch": [[*range(1, 300)], *[[300]] * 299, []],
    "else-if": [*[[n + 1, n + 2] if n % 2 == 0 else [300] for n in range(300)], []],
    "binary search": [*[[2 * n + 1, 2 * n + 2] if n < 149 else [299] for n in range(299)], []],
}


@pytest.mark.parametrize("shape", DIVERGENT_CHOICES)
def test_a_divergent_choice_among_many_arms_takes_small_tables(ilps, monkeypatch, shape):
    """Without the fixed part of the budget, what holds for these holds for longer ones."""
    monkeypatch.setattr(tables, "_ENTRIES", 0)
    rng = Random(0)
    blocks = [
        block(str(n), random_need(rng, ROUNDING), to=" ".join(map(str, targets)))
        for n, targets in enumerate(DIVERGENT_CHOICES[shape])
    ]
    assert planned(module_of(kernel(*blocks)))["optimal"]
    assert not ilps


def test_the_ilp_finds_what_narrow_tables_miss(ilps, monkeypatch):
    monkeypatch.setattr(tabulation, "_MAX_ENTRIES", 0)
    monkeypatch.setattr(tabulation, "_MAX_ENTRIES_PER_COUPLING", 0)
    for seed in range(6):
        assert_least(random_module(seed, size=20, **varied_options(seed)))
    assert ilps


@pytest.mark.parametrize("family", COUPLED)
def test_without_time_the_plan_is_right_but_not_called_optimal(ilps, small_tables, family):
    generate, arguments = COUPLED[family]
    module = generate(1, **arguments, time_limit=0)
    hurried = planned(module)
    assert not hurried["optimal"]
    assert not ilps
    assert at_most(
        solver.plan(with_options(module, time_limit=None))["cost"]["executed"], hurried["cost"]["executed"]
    )


def test_an_ilp_that_runs_out_of_time_still_gives_a_right_plan(ilps, small_tables, monkeypatch):
    run = highspy.Highs.run

    def run_without_time(highs):
        highs.setOptionValue("time_limit", 0.0)
        return run(highs)

    monkeypatch.setattr(highspy.Highs, "run", run_without_time)
    assert not planned(shared_callees(0, **COUPLED["one field"][1]))["optimal"]
    assert ilps


def test_an_easy_module_is_optimal_without_time():
    assert planned(module_of(kernel(block("a", NEAREST, UP)), time_limit=0))["optimal"]


def test_the_same_request_gives_the_same_bytes():
    modules = [generate(2, **arguments) for generate, arguments in COUPLED.values()]
    for seed in range(6):
        sizes = {"size": 10, "kernels": 3, "functions": 4, "uniform": 0.5, "explain": True}
        modules += [with_reordering(seed, **sizes), random_module(seed, fields=FIELDS, **sizes)]
    script = "import json, sys, solver; print(json.dumps([*map(solver.plan, json.load(sys.stdin))]))"
    expected = json.dumps([*map(solver.plan, modules)])
    for hash_seed in ("1", "2"):
        printed = subprocess.check_output(
            [sys.executable, "-c", script],
            input=json.dumps(modules),
            text=True,
            cwd=Path(solver.__file__).parents[1],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
        )
        assert printed.strip() == expected
