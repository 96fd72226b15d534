"""`planned` holds every order against `after`, the fixed ops and the window. Here is what is gained."""

from itertools import permutations
from random import Random

import pytest

import solver
from tests.solver.random_modules import PALETTES, random_run, with_reordering
from tests.solver.reference import DEFAULTS, is_valid_order
from tests.solver.support import (
    CLOBBER,
    DOWN,
    UP,
    at_most,
    block,
    call,
    first_measure,
    function,
    in_planned_order,
    kernel,
    module_of,
    plan_of,
    planned,
    varied_options,
    with_options,
)

FAMILIES = {
    "one block": {"size": 1, "length": 40},
    "branches": {"size": 6, "uniform": 0.5},
    "calls": {"size": 3, "kernels": 2, "functions": 2, "uniform": 0.5},
}


def free(*ops):
    return [op | {"after": []} for op in ops]


def gains_by_reordering(module):
    plan, given = planned(module), solver.plan(with_options(module, reorder_window=0))
    assert plan["optimal"]
    assert not any(own["orders"] for own in given["functions"])
    cost = first_measure(module, plan)
    assert at_most(cost, first_measure(module, given))
    assert at_most(cost, first_measure(module, solver.plan(in_planned_order(module, plan))))
    return cost < first_measure(module, given)


@pytest.mark.parametrize("family", FAMILIES)
def test_never_costlier_than_the_given_order_and_cheapest_for_its_own(family):
    gains = [
        gains_by_reordering(
            with_reordering(
                seed, **FAMILIES[family], **varied_options(seed), reorder_window=(1, 3, 32)[seed % 3]
            )
        )
        for seed in range(60)
    ]
    assert sum(gains) > len(gains) / 4


def test_check_accepts_exactly_the_valid_orders():
    verdicts = set()
    for seed in range(30):
        rng = Random(seed)
        ops = [{"after": op["after"]} if "after" in op else {} for op in random_run(rng, 5, PALETTES[0], 0.2)]
        module = module_of(kernel(block("a", *ops, reorder=True)), reorder_window=seed % 5)
        for order in permutations(range(5)):
            own = {"name": "k", "initial": DEFAULTS, "orders": [{"block": "a", "ops": [*order]}]}
            valid = solver.check(module, {"functions": [own]})["valid"]
            assert valid == is_valid_order(ops, order, seed % 5)
            verdicts.add(valid)
    assert verdicts == {False, True}


@pytest.mark.parametrize(("window", "writes"), [(0, 7), (1, 3), (3, 1), (None, 1), (10**30, 1)])
def test_a_wider_window_groups_more(window, writes):
    module = module_of(kernel(block("a", *free(UP, DOWN) * 4, reorder=True)), reorder_window=window)
    assert planned(module)["cost"]["writes"] <= writes


def test_the_default_window_is_32():
    def writes(distance):
        ops = *free(UP), *free(DOWN), *[DOWN | {"after": [1]}] * (distance - 1), *free(UP), DOWN
        return planned(module_of(kernel(block("a", *ops, reorder=True), initial=UP)))["cost"]["writes"]

    assert (writes(32), writes(33)) == (1, 3)


@pytest.mark.parametrize(
    ("ops", "reorder"),
    [
        pytest.param(free(UP, DOWN, UP), False, id="not allowed"),
        pytest.param([*free(UP), DOWN, *free(UP)], True, id="a fixed op"),
        pytest.param([*free(UP), DOWN | {"after": [0]}, UP | {"after": [1]}], True, id="a chain"),
        pytest.param(free(UP, DOWN, CLOBBER, DOWN), True, id="a clobber"),
        pytest.param(free(UP, DOWN, call("opaque"), DOWN), True, id="a call"),
    ],
)
def test_what_keeps_the_order(ops, reorder):
    plan = planned(module_of(kernel(block("a", *ops, reorder=reorder), initial=UP), function("opaque")))
    assert (plan_of(plan)["orders"], plan["cost"]["writes"]) == ([], 2)


def test_ops_cross_a_call_that_leaves_the_mode_alone():
    ops = free(UP, DOWN, call("log"), UP, DOWN)
    module = module_of(kernel(block("a", *ops, reorder=True)), function("log", preserves_mode=True))
    assert planned(module)["cost"]["writes"] == 1


@pytest.mark.parametrize(("first", "last"), [(UP, DOWN), (DOWN, UP)])
def test_the_order_suits_the_modes_around_the_block(first, last):
    middle = block("b", *free(UP, DOWN, UP, DOWN), to="c", reorder=True)
    assert (
        planned(module_of(kernel(block("a", first, to="b"), middle, block("c", last))))["cost"]["writes"] == 1
    )
