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


def test_a_pair_changes_with_either_half():
    code = "add.ftz.f32 %y, %x, %x; mov.b32 {lo,hi}, %y; not.b16 hi, hi; mov.b32 %y, {lo,hi};"
    assert PRESERVE in needs(f".reg .b16 lo, hi; {code} setp.gt.f32 %p, %y, 0.0;")


@pytest.mark.parametrize("declaration", [".reg .f32 %b", ".reg .f32%b", ".reg.f32\t%b"])
def test_a_parameter_has_the_callers_value_however_it_is_spaced(declaration):
    body = "add.f32 %a, %b, %b; mov.f32 %b, 1.0; ret;"
    (block,) = functions_of(f"{HEAD}.func f(.reg .f32 %a, {declaration}) {{ {body} }}")["f"]["blocks"]
    assert PRESERVE in block["ops"][0].items()
