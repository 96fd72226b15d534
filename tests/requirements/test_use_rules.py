"""A field goes only if every use of the result is found, and none of them can tell."""

import itertools

import numpy as np
import pytest

from formats.ptx.calls import Calls
from formats.ptx.flow import basic_blocks
from formats.ptx.outline import Outline
from formats.ptx.registers import Registers
from formats.ptx.text import Text
from formats.ptx.tightening import Tightener
from formats.ptx.uses import Uses
from formats.ptx.writers import Writers
from tests.requirements import machine
from tests.requirements.programs import BOUNDARIES, every_denormal

ABS, DIFFERENCE = "abs.ftz.f32 %f1, %f0;", "sub.f32 %f1, %f0, %f0;"
STORE = "st.global.f32 [%a], %f1;"


def fields_left(statements):
    """What the instruction that first writes `%f1` still needs."""
    declarations = ".reg .f32 %f<4>; .reg .b64 %a; .reg .pred %p, %q;"
    text = Text(f".version 8.0\n.target sm_80\n.entry k() {{ {declarations} {statements} }}")
    outline = Outline(text)
    body = outline.routines["k"].body
    blocks = basic_blocks(text, body, Calls(text, outline))
    registers = Registers((), "", text.code, body.start, body.end)
    writers = Writers(text.code, body, [block.start for block in blocks], registers)
    tightener = Tightener(writers, uses=Uses(text.code, body, blocks, registers, writers.site))
    return {field for step in tightener.steps(writers("%f1")[0]) for field in step}


@pytest.mark.parametrize(
    "statements",
    [
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; setp.ge.ftz.f32 %q, 9.0, %f1;",
        f"{ABS} setp.ltu.f32 %p, %f1, 0.6; @%p bra A; bra.uni B; A: ret; B: {STORE}",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; @!%p bra A; ret; A: {STORE}",
        f"neg.ftz.f32 %f1, %f0; setp.lt.f32 %p, %f1, -1.0; @%p bra A; ret; A: {STORE}",
    ],
)
def test_a_flush_that_nothing_sees_goes(statements):
    assert fields_left(statements) == set()


@pytest.mark.parametrize(
    "statements",
    [
        ABS,
        f"{ABS} setp.gt.f32 %p, %f1, 0.0;",
        f"{ABS} setp.gt.f32 %p, %f1, %f2;",
        f"{ABS} setp.gt.u32 %p, %f1, 0x00000001;",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; {STORE}",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; st.global.v2.f32 [%a], {{%f2, %f1}};",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; st.global.f32 [%a], %f01;",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; {'mov.f32 %f2, %f3;' * 100} {STORE}",
        f"A: {STORE} {ABS} setp.lt.f32 %p, %f1, 0.6; @%p bra A;",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; @%p bra A; ret; A: {STORE}",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; @!%p bra A; {STORE} A: ret;",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; @%p bra A; A: {STORE}",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; @!%p bra A; mov.f32 %f2, %f3; A: {STORE}",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; @%q bra A; {STORE} A: ret;",
        f"{ABS} setp.lt.f32 %p, %f1, 0.6; not.pred %p, %p; @%p bra A; {STORE} A: ret;",
        f"{ABS} @%q setp.lt.f32 %p, %f1, 0.6; @%p bra A; {STORE} A: ret;",
        f"{ABS} setp.lt.and.f32 %p, %f1, 0.6, %q; @%p bra A; {STORE} A: ret;",
        f"{ABS} setp.eq.f32 %p, %f1, 0.6; @%p bra A; {STORE} A: ret;",
        f"neg.ftz.f32 %f1, %f0; setp.lt.f32 %p, %f1, -1.0; @%p bra A; {STORE} A: ret;",
    ],
)
def test_a_flush_that_something_may_see_stays(statements):
    assert fields_left(statements) == {"denormal_f32"}


@pytest.mark.parametrize("operation", [np.abs, np.negative])
def test_an_unflushed_sign_change_leaves_a_denormal_below_every_normal_number(operation):
    assert np.abs(operation(every_denormal())).max() < np.float32(2.0**-126)


def test_a_test_for_finite_numbers_needs_no_rounding():
    assert fields_left(f"{DIFFERENCE} setp.neu.f32 %p, %f1, 0.0;") == {"denormal_f32"}


@pytest.mark.parametrize(
    "statements",
    [
        f"{DIFFERENCE} setp.neu.f32 %p, %f1, 0.0; {STORE}",
        f"{DIFFERENCE} setp.eq.b32 %p, %f1, 0;",
        f"{DIFFERENCE} max.f32 %f2, %f1, %f3;",
        "sub.f32 %f1, %f0, %f2; setp.neu.f32 %p, %f1, 1.0;",
    ],
)
def test_any_other_difference_keeps_its_rounding(statements):
    assert "rounding_f32" in fields_left(statements)


def test_a_number_less_itself_compares_alike_in_every_mode():
    modes = machine.machines({})
    differences = {frozenset(machine.execute("sub.f32", [x, x], mode) for mode in modes) for x in BOUNDARIES}
    assert differences == {frozenset((0, machine.SIGN)), frozenset((machine.NAN,))}
    for test, other in itertools.product(machine.TESTS, map(machine.value, BOUNDARIES)):
        assert machine.compare(test, 0.0, other) == machine.compare(test, -0.0, other)
