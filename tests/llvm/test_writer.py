"""What a plan does to the text, and to the machine code that comes of it."""

import re
from pathlib import Path

import pytest

from formats.llvm.dialects import in_current_dialect
from tests.llvm.support import (
    FLUSH,
    PARAMETERS,
    Source,
    add,
    assert_runs_right,
    constrained,
    function,
    functions,
    kernel,
    ops,
    refusal,
    tags,
)
from tests.waves.assembly import Code, float_bits
from tests.waves.backend import BUILDS, compile_ir
from tests.waves.emulator import Wave
from tests.waves.judge import DEFAULT, planned, run

UP = {"rounding_f32": "up", "rounding_f16f64": "nearest"}


def with_prologues(text, *prologues):
    planned = [{"block": block, "from": sources, "set": UP} for block, sources in prologues]
    return Source(text).apply({"functions": [{"name": "k", "prologues": planned}]})


@pytest.mark.parametrize("attributes", ["", FLUSH, '"denormal-fp-math"="preserve-sign"'])
def test_a_file_that_needs_no_write_comes_back_unchanged(attributes):
    body = "; note\r\n%x = fdiv float %a, %b\ncall float @f(float %x)\ncall void @outside()"
    text = kernel(body, attributes) + (
        f"define float @f(float %x) {attributes} {{ %y = fadd float %x, %x ret float %y }}\n"
        f"define internal void @unused() {attributes} {{ fadd double 1.0, 2.0 ret void }}\n"
        f"declare void @outside() {attributes}"
    )
    assert planned(text) == text


@pytest.mark.parametrize(
    ("keep", "flush"),
    [
        ('"denormal-fp-math-f32"="ieee"', FLUSH),
        ("denormal_fpenv(ieee)", "denormal_fpenv(float: preservesign)"),
    ],
)
def test_a_kernel_starts_in_the_denormal_mode_of_its_callee(keep, flush):
    callee = function("%x = fadd float %a, 301.0\nstore float %x, ptr addrspace(1) %out", "internal", flush)
    output = planned(
        kernel(f"call void @f({PARAMETERS})", "#0") + callee + f"\nattributes #0 = {{ nounwind {keep} }}"
    )
    assert "setreg" not in output
    assert ("fp-math" in output) == ("fp-math" in keep), "the file keeps to one dialect"
    assert_runs_right(in_current_dialect(output), {float_bits(301, 32): {"denormal_f32": "flush"}})


def test_prologues_take_their_edges_and_their_share_of_each_phi():
    text = kernel("""
        switch i32 %n, label %1 [ i32 0, label %"the join"  i32 1, label %"the join"  i32 2, label %other ]
        1: br label %"the join"
        other: br label %"the join"
        "the join":
        %p = phi [1 x i32] [ [i32 5], %0 ], [ [i32 5], %0 ], [ [i32 6], %1 ], [ [i32 7], %other ], !note !{}
        %q = extractvalue [1 x i32] %p, 0
        store i32 %q, ptr addrspace(1) %out""")
    output = with_prologues(text, ("the join", ["0", "other"]), ("the join", ["1"]))
    successors = {b["id"]: b.get("successors") for b in functions(output)["k"]["blocks"]}
    assert successors["0"] == ["1", "mode.1", "mode.1", "other"]
    assert (successors["other"], successors["1"]) == (["mode.1"], ["mode.2"])
    before, after = (run(ir, {}, "gfx1030", optimised=False, waves=20).results for ir in (text, output))
    assert before == after
    assert {stored[0, 0][0] for stored in after} == {5, 6, 7}


def test_a_prologue_goes_before_a_block_without_a_label():
    text = kernel(f"br label %1\n{add('x', 'upward', '303.0')}")
    assert_runs_right(with_prologues(text, ("1", ["0"])), tags(up=303))


def test_equal_operations_are_not_merged_or_hoisted_across_a_write():
    text = kernel(f"""
        %before = fadd float %a, 301.0
        br label %loop
        loop:
        {add("up", "upward", "303.0")}
        %invariant = fmul float %a, 301.0
        store volatile float %invariant, ptr addrspace(1) %out
        {add("down", "downward", "305.0")}
        %again = load volatile i1, ptr addrspace(1) %out
        br i1 %again, label %loop, label %done
        done:
        store volatile float %before, ptr addrspace(1) %out""")
    assert_runs_right(planned(text), tags(nearest=301, up=303, down=305))


def test_a_pure_callee_stays_between_its_writes():
    text = kernel(f"""
        %x = call float @pure(float %a) #0
        %y = call %pair @outside(float %a) #0
        {add("up", "upward", "303.0")}
        br i1 %c, label %use, label %done
        use:
        store volatile float %x, ptr addrspace(1) %out
        %z = extractvalue %pair %y, 1, 0
        store volatile float %z, ptr addrspace(1) %out
        br label %done
        done:""")
    text = f"""%pair = type {{ i32, [1 x float] }}
        {text}
        define internal float @pure(float %a) #0 {{ %x = fadd float %a, 301.0 ret float %x }}
        declare %pair @outside(float) #0
        attributes #0 = {{ nounwind willreturn memory(none) }}"""
    assert_runs_right(planned(text), tags(nearest=301, up=303))


def test_a_write_stays_after_assembly_that_changes_the_mode():
    text = kernel(f"""
        %x = load volatile float, ptr addrspace(1) %out
        %y = call float asm "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 15", "=v,0"(float %x)
        {add("up", "upward", "303.0")}
        store volatile float %y, ptr addrspace(1) %out""")
    assert_runs_right(planned(text), tags(up=303))


def test_an_indirect_call_reaches_a_function_with_other_denormals():
    text = kernel(
        f"%f = select i1 %c, ptr @flushes, ptr @keeps\n"
        f"{add('x', 'upward', '303.0')}\ncall void %f({PARAMETERS})"
    )
    for name, attributes, constant in (("flushes", FLUSH, 305), ("keeps", "", 307)):
        text += function(add("x", "tonearest", f"{constant}.0"), "internal", attributes, name)
    needs = {float_bits(305, 32): DEFAULT | {"denormal_f32": "flush"}, float_bits(307, 32): DEFAULT}
    assert_runs_right(planned(text), tags(up=303) | needs)


def test_a_write_after_an_invoke_goes_on_its_normal_edge():
    text = kernel(
        "invoke void @f() to label %next unwind label %pad\npad: landingpad i32 cleanup unreachable\nnext:\n"
        + add("x", "upward", "303.0"),
        "strictfp personality ptr @f",
    )
    plan = {"functions": [{"name": "k", "writes": [{"block": "0", "before": 1, "set": UP}]}]}
    assert_runs_right(Source(text + "declare void @f()").apply(plan), tags(up=303))


def test_a_call_that_never_returns_ends_its_block():
    """The optimiser finds that out, and may then let a wave run the block after all the others."""
    text = kernel(f"""
        {add("first", "upward", "303.0")}
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %goes_on = icmp ne i32 %lane, 3
        br i1 %goes_on, label %rest, label %leave
        leave:
        {add("last", "upward", "307.0")}
        call void @quit()
        br label %rest
        rest:
        {add("down", "downward", "305.0")}""")
    text += """define internal void @quit() { call void @really() ret void }
        define internal void @really() { call void @llvm.amdgcn.endpgm() ret void }"""
    assert [block.get("exit") for block in functions(text)["k"]["blocks"]] == [None, True, None]
    for chip, optimised in BUILDS:
        assert run(planned(text), tags(up=307, down=305) | tags(up=303), chip, optimised).faults == []


def test_unnamed_values_keep_their_numbers():
    text = kernel(
        f"{constrained('fadd', 'upward', operands='float %a, float 303.0')}\n"
        "fmul float %1, 301.0\nstore float %2, ptr addrspace(1) %out"
    )
    assert_runs_right(planned(text), tags(up=303, nearest=301))


def test_statements_need_no_space_between_them():
    body = "%i = add i32 %n, 2br label %next next:store i32 %i, ptr addrspace(1) %out"
    text = kernel(body + add("x", "upward", "303.0"))
    assert_runs_right(planned(text), tags(up=303))


def test_plain_operations_between_two_writes_can_still_fuse():
    body = """
        %p = fmul contract float %a, %b
        %s = fadd contract float %p, 301.0
        store float %s, ptr addrspace(1) %out
    """
    assert "v_mul_f32" not in compile_ir(
        planned(kernel(body + add("x", "upward"))), "gfx1030", optimised=True
    )


def test_a_planned_file_can_be_planned_again():
    conversion = constrained("sitofp", "downward", operands="i32 %n")
    once = planned(kernel(f"%x = {conversion}\n{add('y', 'upward')}"))
    again = [op for op in ops(functions(planned(once))["k"]) if "clobber" not in op]
    assert [op["rounding_f32"] for op in again] == ["down", "up"]


def test_line_ends_stay_as_the_file_has_them():
    output = planned(kernel(add("x", "upward")).replace("\n", "\r\n"))
    assert "setreg" in output
    assert output.count("\n") == output.count("\r\n")


def test_the_example_changes_the_rounding_twice_in_each_pass():
    text = planned((Path(__file__).parents[2] / "examples/interval.ll").read_text())
    for chip, optimised in BUILDS:
        events = Wave(Code(compile_ir(text, chip, optimised)), "sum_intervals", seed=1).run().events
        assert re.fullmatch("(down up )+nearest", " ".join(event.mode["rounding_f32"] for event in events))


REFUSED = {
    "division": (kernel("\n" + constrained("fdiv", "upward")), 3, "fdiv"),
    "two roundings": (kernel(constrained("fptrunc", "downward", "half", "double %d")), 2, "half from double"),
    "another target": ('\ntarget triple = "x86_64-linux"\n' + kernel(add("x", "upward")), 2, "amdgcn"),
    "musttail": (
        f"declare void @g()\ndefine void @f() {FLUSH} {{\nmusttail call void @g()\nret void }}",
        3,
        "musttail",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_made_right_is_refused_with_its_line(case):
    text, line, cause = REFUSED[case]
    found_line, message = refusal(planned, text)
    assert cause in message
    assert found_line == line


def test_an_edge_of_an_indirect_branch_cannot_hold_a_prologue():
    text = kernel("indirectbr ptr blockaddress(@k, %next), [label %next]\nnext:")
    assert refusal(lambda text: with_prologues(text, ("next", ["0"])), text)[0] == 2


def test_lanes_with_different_indirect_targets_each_get_their_denormals():
    text = kernel(
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()\n%is_first = icmp eq i32 %lane, 0\n"
        f"%f = select i1 %is_first, ptr @flushes, ptr @keeps\ncall void %f({PARAMETERS})"
    )
    for name, attributes, constant in (("flushes", FLUSH, 305), ("keeps", "", 307)):
        text += function(add("x", "tonearest", f"{constant}.0"), "internal", attributes, name)
    needs = {float_bits(305, 32): DEFAULT | {"denormal_f32": "flush"}, float_bits(307, 32): DEFAULT}
    assert_runs_right(planned(text), needs)


@pytest.mark.parametrize(("linkage", "may_return"), [("weak", True), ("linkonce", True), ("weak_odr", False)])
def test_a_weak_function_that_traps_may_be_replaced_by_one_that_returns(linkage, may_return):
    body = f"call void @f({PARAMETERS})\nbr label %next\nnext:\n{add('x', 'downward')}"
    output = planned(kernel(body) + function("call void @llvm.trap()", linkage))
    assert ("rounding_f32=down" in output) == may_return
