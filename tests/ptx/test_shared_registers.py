"""Tightening draws no conclusion from a register that something else may read or write."""

import pytest

from tests.ptx.support import HEAD, functions_of

LOCAL = ".reg .f32 %x, %y; .reg .pred %p; .reg .b64 %a; .reg .v2 .f32 %v;"
ONLY_COMPARED = {
    "abs.ftz.f32 {0}, %x; setp.gt.f32 %p, {0}, 1.0;": ("denormal_f32", "flush"),
    "sub.rm.f32 {0}, %x, %x; setp.gt.f32 %p, {0}, 1.0;": ("rounding_f32", "down"),
}
PRESERVE = ("denormal_f32", "preserve")


def needs(body, outside="", results=""):
    text = f"{HEAD}{outside} .func g() {{ ret; }} .func {results} f() {{ {LOCAL} {body} ret; }}"
    ops = [op for block in functions_of(text)["f"]["blocks"] for op in block.get("ops", ())]
    return {item for op in ops for item in op.items()}


@pytest.mark.parametrize("body", ONLY_COMPARED)
def test_others_may_see_a_result_or_a_register_of_the_module(body):
    need, code = ONLY_COMPARED[body], body.format("%r1")
    assert need not in needs(f".reg .f32 %r<2>; {code}")
    assert need in needs(code, results="(.reg .f32 %r1)")
    assert need in needs(code, results="(.reg .b32 %other, .reg .f32 %r1)")
    assert need in needs(code, outside=".reg .f32 %r1;")
    assert need in needs(code, outside=".reg .f32 %r<2>;")


@pytest.mark.parametrize("outside", [".reg .f32 %r1;", ".reg .f32 %r<2>;"])
@pytest.mark.parametrize("shadow", ["", "{ .reg .f32 %r1; }"])
def test_a_callee_may_write_a_register_of_the_module(outside, shadow):
    code = "mov.f32 %r1, 1.0; call g; add.f32 %y, %r1, %x;"
    assert PRESERVE not in needs(f".reg .f32 %r1; {code}")
    assert PRESERVE in needs(shadow + code, outside)


@pytest.mark.parametrize("write", ["ld.global.v2.f32 %v, [%a];", "ld.global.f32 %v.r, [%a];"])
def test_an_element_changes_under_its_other_names(write):
    assert PRESERVE in needs(f"mov.f32 %v.x, 1.0; {write} add.f32 %y, %v.x, %x;")
