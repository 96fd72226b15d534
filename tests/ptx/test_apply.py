"""The text that `apply` writes."""

import re

import pytest

import solver
from formats.ptx import Source
from tests.ptx.support import EXAMPLES, assemble, kernel, needs_ptxas
from tests.ptx.tracer import trace

ZERO = {"rounding_f32": "zero", "rounding_f16f64": "nearest"}
SET_ZERO = "set rounding_f32=zero rounding_f16f64=nearest"

WITH_LINES = """\
.version 7.8
.target sm_80
.address_size 64
.visible .entry k()
{
	.reg .f32 %f<6>;
	.loc 1 1 0
	add.rn.f32 %f1, %f0, %f0; // first
	.loc 1 2 0
$L__tmp0:
	/* second,
	on two lines */
	add.rz.f32 %f2, %f1, %f1;
	.loc 1 3 0, function_name $L__name, inlined_at 1 2 0
	// third
	add.rn.f32 %f3, %f0, %f0;
	add.rz.f32 %f4, %f3, %f3; ret;
}
.file 1 "k.cu"
.section .debug_str { $L__name: .b8 102, 0 }
"""


def applied(text):
    source = Source(text)
    return source.apply(solver.plan(source.module))


def body_after(body, **changes):
    text = Source(kernel(body)).apply({"functions": [{"name": "k", **changes}]})
    return [line.strip().removeprefix("// modeplan: ") for line in text.splitlines()[5:-1] if line.strip()]


def test_an_empty_plan_changes_no_byte():
    text = "\ufeff" + WITH_LINES.replace("\n", "\r\n")
    assert Source(text).apply({"functions": [{"name": "k"}]}) == text


def test_a_write_stands_before_the_first_instruction_of_its_op():
    body = ["mov.f32 %f1, %f2;", "min.f32 %f0, %f1, %f2;", "mul.rz.f32 %f0, %f0, %f2;", "ret;"]
    writes = [{"block": "entry", "before": place, "set": ZERO} for place in (0, 1)]
    assert body_after("\n".join(body), writes=writes) == [body[0], SET_ZERO, *body[1:3], SET_ZERO, body[3]]


def test_a_write_between_the_steps_of_a_division_says_so():
    lines = body_after("div.rz.f32 %f0, %f1, %f2;", writes=[{"block": "entry", "before": 1, "set": ZERO}])
    assert lines == [f"within the next instruction, {SET_ZERO}", "div.rz.f32 %f0, %f1, %f2;"]


def test_a_write_on_the_taken_side_of_a_guard_names_the_guard():
    lines = body_after("@!%p0 ret;", writes=[{"block": "entry+1", "before": 0, "set": ZERO}])
    assert lines == [f"if @!%p0, {SET_ZERO}", "@!%p0 ret;"]


def test_a_prologue_names_its_edges():
    lines = body_after(
        "@%p0 bra a;\nexit;\na: ret;", prologues=[{"block": "a", "from": ["entry"], "set": ZERO}]
    )
    assert lines == ["@%p0 bra a;", "exit;", "a:", f"on the way from entry to a, {SET_ZERO}", "ret;"]


def test_a_moved_statement_keeps_its_comments_and_its_source_line():
    lines = [line.strip() for line in applied(WITH_LINES).splitlines()]
    inlined = ".loc 1 3 0, function_name $L__name, inlined_at 1 2 0"
    assert lines[lines.index(".loc 1 1 0") + 1 : lines.index("}")] == [
        "add.rn.f32 %f1, %f0, %f0; // first",
        ".loc 1 2 0",
        "$L__tmp0:",
        inlined,
        "// third",
        "add.rn.f32 %f3, %f0, %f0;",
        ".loc 1 2 0",
        "/* second,",
        "on two lines */",
        f"// modeplan: {SET_ZERO}",
        "add.rz.f32 %f2, %f1, %f1;",
        inlined,
        "add.rz.f32 %f4, %f3, %f3;",
        "ret;",
    ]


def test_a_stray_carriage_return_does_not_end_a_comment():
    assert "%f0; //\rfirst\n" in applied(WITH_LINES.replace("// first", "//\rfirst"))


SAMPLES = [WITH_LINES, *(path.read_text() for path in EXAMPLES)]


@pytest.mark.parametrize("text", SAMPLES, ids=len)
def test_windows_line_ends_are_kept(text):
    assert applied(text.replace("\n", "\r\n")) == applied(text).replace("\n", "\r\n")


@pytest.mark.parametrize("text", SAMPLES, ids=len)
def test_applying_again_replaces_the_comments(text):
    once = applied(text)
    assert applied(once).count("modeplan:") == once.count("modeplan:") > 0
    assert trace(applied(once)) == trace(text)


@needs_ptxas
@pytest.mark.parametrize("text", SAMPLES, ids=len)
def test_ptxas_accepts_the_result(text, tmp_path):
    assemble(applied(text), tmp_path)
    assemble(applied(" ".join(re.sub("//.*", "", text).split())), tmp_path)
