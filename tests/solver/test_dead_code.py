"""Code behind a call that never returns cannot run, so it gets no write and causes none."""

import pytest

from tests.solver.support import (
    CLOBBER,
    DOWN,
    UP,
    ZERO,
    block,
    call,
    function,
    kernel,
    module_of,
    planned,
)

TRAP = function("trap", block("a", exit=True))
PANIC = function("panic", block("a", call("trap")))


def writes_of(*functions):
    plan = planned(module_of(*functions, TRAP, PANIC, uniform=True))
    assert plan["optimal"]
    return plan["cost"]["writes"]


@pytest.mark.parametrize("callee", ["trap", "panic"])
@pytest.mark.parametrize("dead", [[DOWN], [CLOBBER], [DOWN, ZERO]])
def test_a_failing_arm_does_not_reach_the_join(callee, dead):
    arm = block("fail", call(callee), *dead, to="join")
    assert writes_of(kernel(block("a", UP, to="fail join"), arm, block("join", UP))) == 0


def test_a_live_call_does_not_revive_a_dead_one():
    arm = block("fail", call("panic"), call("down"), to="join")
    caller = kernel(block("a", DOWN, call("down"), UP, to="fail join"), arm, block("join", UP))
    assert writes_of(caller, function("down", block("a", DOWN))) == 1


def test_a_callee_that_may_return_keeps_the_code_behind_it():
    check = function("check", block("a", to="bad good"), block("bad", call("panic")), block("good"))
    assert writes_of(kernel(block("a", UP, call("check"), DOWN)), check) == 1
