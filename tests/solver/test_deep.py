"""Graphs far deeper than Python's stack."""

import sys

import pytest

import solver
from tests.solver.reference import DEFAULTS
from tests.solver.support import NEAREST, UP, block, call, function, kernel, module_of

DEPTH = 1500


def chain():
    return [kernel(*[block(f"b{n}", to=f"b{n + 1}") for n in range(DEPTH)], block(f"b{DEPTH}", UP))]


def nested_guards():
    down = [block(f"if{n}", to=f"if{n + 1} end{n}") for n in range(DEPTH)]
    up = [block(f"end{n + 1}", to=f"end{n}") for n in range(DEPTH - 1)]
    return [kernel(*down, block(f"if{DEPTH}", UP, to=f"end{DEPTH - 1}"), *up, block("end0"))]


def early_returns():
    forks = [block(f"b{n}", to=f"b{n + 1} end") for n in range(DEPTH)]
    return [kernel(*forks, block(f"b{DEPTH}", UP, to="end"), block("end"))]


def loop_nest():
    down = [block(f"head{n}", to=f"head{n + 1}") for n in range(DEPTH)]
    up = [block(f"tail{n}", to=f"head{n} tail{n - 1}") for n in range(DEPTH)]
    return [kernel(*down, block(f"head{DEPTH}", UP, to=f"tail{DEPTH - 1}"), *up, block("tail-1"))]


def ladder():
    """Each block may also step back, and the last may be entered from the first."""
    rungs = [block(f"b{n}", to=f"b{n + 1} b{n - 1 if n else DEPTH}") for n in range(DEPTH)]
    return [kernel(*rungs, block(f"b{DEPTH}", UP, to=f"b{DEPTH - 1} end"), block("end"))]


def call_chain(*last):
    callers = [function(f"f{n}", block("a", call(f"f{n + 1}"))) for n in range(DEPTH)]
    return [kernel(block("a", call("f0"))), *callers, function(f"f{DEPTH}", *last or [block("a", UP)])]


def call_cycle():
    return call_chain(block("a", UP, to="b c"), block("b", call("f0")), block("c"))


@pytest.mark.parametrize(
    "shape", [chain, nested_guards, early_returns, loop_nest, ladder, call_chain, call_cycle]
)
def test_one_write_serves_a_need_at_the_bottom(shape):
    assert sys.getrecursionlimit() < DEPTH
    top, *others = shape()
    first = block("first", NEAREST, to=top["blocks"][0]["id"])
    module = module_of(kernel(first, *top["blocks"]), *others, explain=True)
    plan = solver.plan(module)
    assert (plan["cost"]["writes"], plan["optimal"]) == (1, True)
    assert plan["cost"]["executed"] <= 1 + 1e-9
    (violation,) = solver.check(module, {"functions": [{"name": "k", "initial": DEFAULTS}]})["violations"]
    assert violation["path"][0]["block"] == "first"
    assert violation["path"][-1]["block"] == violation["block"]
