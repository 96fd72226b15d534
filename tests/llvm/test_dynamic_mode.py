"""Code that uses whatever mode is in force is left right, or refused with its line."""

import pytest

from tests.llvm.support import (
    DYNAMIC_DENORMALS,
    FLUSH,
    PARAMETERS,
    add,
    assert_runs_right,
    function,
    functions,
    kernel,
    ops,
    refusal,
    tags,
)
from tests.waves.judge import planned

ROUND_UP, ROUND_DOWN = "call void @llvm.set.rounding(i32 2)", "call void @llvm.set.rounding(i32 3)"
CALL = f"call void @f({PARAMETERS})"
OUTSIDE_CALL = "call void @g() strictfp"


UNCHANGED = {
    "nothing sets the mode": kernel(add("x", "dynamic") + "\nfadd float %a, %b"),
    "the kernel sets it": kernel(f"{ROUND_UP}\n{add('x', 'dynamic')}\n{add('y', 'dynamic')}"),
    "the kernel sets it for a callee": kernel(f"{ROUND_UP}\n{CALL}") + function(add("x", "dynamic")),
    "a callee sets it for the kernel": kernel(f"{CALL}\n{add('x', 'dynamic')}") + function(ROUND_UP),
    "a library sets it": kernel(f"call i32 @fesetround(i32 1)\n{add('x', 'dynamic')}")
    + "declare i32 @fesetround(i32)",
    "saved and restored": function(
        f"%old = call i32 @llvm.get.rounding()\n{ROUND_UP}\n{add('x', 'dynamic')}\n"
        "call void @llvm.set.rounding(i32 %old)"
    ),
    "an outside caller sets it": function(add("x", "dynamic") + "\n" + add("y", "dynamic")),
    "dynamic denormals": kernel(CALL, FLUSH)
    + function("fadd float %a, %b\nfmul float %a, %b", "", DYNAMIC_DENORMALS),
}


@pytest.mark.parametrize("case", UNCHANGED)
def test_without_other_needs_it_is_left_as_it_is(case):
    assert planned(UNCHANGED[case]) == UNCHANGED[case]


@pytest.mark.parametrize("linkage", ["internal", ""])
def test_where_nothing_sets_the_mode_it_stays_nearest(linkage):
    body = "\n".join(
        [add("x", "upward", "303.0"), add("y", "dynamic", "301.0"), add("z", "upward", "303.0"), CALL]
    )
    text = kernel(body) + function(add("x", "dynamic", "301.0"), linkage)
    assert_runs_right(planned(text), tags(up=303, nearest=301))


@pytest.mark.parametrize("target", ["gfx9", "gfx10"])
def test_writes_keep_clear_of_code_that_runs_under_the_programs_own_mode(target):
    body = f"{ROUND_DOWN}\n{add('y', 'dynamic', '305.0')}\n{add('z', 'upward', '303.0')}"
    assert_runs_right(planned(kernel(body), target=target), tags(up=303, down=305))


def test_the_programs_own_write_shields_what_follows_it():
    body = f"{add('x', 'upward', '303.0')}\n{ROUND_DOWN}\n{add('y', 'dynamic', '305.0')}"
    assert_runs_right(planned(kernel(body)), tags(up=303, down=305))


def test_dynamic_denormals_are_those_of_the_callers():
    text = kernel(CALL, FLUSH) + function("fadd float %a, %b", "internal", DYNAMIC_DENORMALS)
    assert ops(functions(text)["f"]) == [{"denormal_f32": "flush", "rounding_f32": "nearest"}]


@pytest.mark.parametrize(
    "reader",
    [
        "call i32 @llvm.get.rounding()",
        "call i32 @llvm.amdgcn.s.getreg(i32 6145)",
        'call float asm "v_add_f32 $0, $1, $1", "=v,v"(float %a)',
    ],
)
def test_a_read_of_the_mode_sees_the_default(reader):
    assert ops(functions(kernel(f"{add('x', 'upward')}\n{reader}"))["k"])[1]["rounding_f32"] == "nearest"


REFUSED = {
    "a static operation in between": (
        kernel(f"{ROUND_DOWN}\n{add('x', 'upward')}\n{add('y', 'dynamic')}"),
        4,
    ),
    "a read": (kernel(f"{ROUND_DOWN}\n{add('x', 'upward')}\ncall i32 @llvm.get.rounding()"), 4),
    "a callee in between": (
        kernel(f"{ROUND_DOWN}\n{CALL}\n{add('y', 'dynamic')}") + function(add("x", "upward"), "internal"),
        4,
    ),
    "the other arm of a branch": (
        kernel(
            f"{ROUND_DOWN}\nbr i1 %c, label %p, label %q\nq: {add('y', 'dynamic')} br label %end\n"
            f"p: {add('x', 'upward')} br label %end\nend:"
        ),
        4,
    ),
    "an outside caller's mode": (function(f"{add('x', 'upward')}\n{add('y', 'dynamic')}"), 3),
    "a write for the caller": (function(f"fadd float %a, %b\n{ROUND_UP}\nbr label %end\nend:"), 3),
    "a write for a declared callee": (
        kernel(f"{ROUND_UP}\ncall void @g() strictfp") + "declare void @g()",
        2,
    ),
    "a helper's write for a declared callee": (
        kernel(f"{CALL}\n{OUTSIDE_CALL}") + function(ROUND_UP, "internal") + "declare void @g()",
        7,
    ),
    "a write for a wrapper's declared callee": (
        kernel(f"{ROUND_UP}\n{CALL}") + function(OUTSIDE_CALL, "internal") + "declare void @g()",
        2,
    ),
    "a write for a declared callee, after arithmetic": (
        kernel(f"{ROUND_UP}\n{add('x', 'upward')}\n{OUTSIDE_CALL}") + "declare void @g()",
        2,
    ),
    "a write for the caller, before a comparison": (function(f"{ROUND_UP}\nfcmp oeq float %a, %b"), 2),
    "an outside caller's denormals": (
        function(f"{CALL}\nfadd float %a, %b", "", DYNAMIC_DENORMALS, "g")
        + function("fadd float %a, %b", "internal", FLUSH),
        3,
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_write_that_could_reach_it_is_refused(case):
    text, line = REFUSED[case]
    assert refusal(planned, text)[0] == line


def test_a_helper_that_resets_the_mode_shields_an_outside_call():
    body = f"{ROUND_UP}\n{add('x', 'upward', '303.0')}\n{CALL}\n{OUTSIDE_CALL}"
    reset = function("call void @llvm.set.rounding(i32 1)", "internal")
    assert "setreg" in planned(kernel(body) + reset + "declare void @g()")
