"""What is known of a register holds on every path, and enough is known to see through a flush."""

import pytest

from formats.ptx import Source
from tests.requirements.programs import first_fault, random_program, sites, tightened

# A flush that keeps the bits of a NaN.
FLUSH = "ld.f32 x, [g]; mul.ftz.f32 a, x, 0f3F800000; setp.nan.f32 p, a, a; selp.f32 b, x, a, p; "


@pytest.mark.parametrize("batch", range(10))
def test_random_programs_keep_their_results(batch):
    for seed in range(60 * batch, 60 * batch + 60):
        assert first_fault(random_program(seed), seed, runs=8) is None, seed


def test_a_flushed_value_stays_known_past_a_nan_test():
    assert tightened(FLUSH + "setp.gt.f32 q, b, 0f00000000") == ()
    assert tightened(FLUSH.replace("b, x, a", "b, a, x") + "setp.gt.f32 q, b, 0f00000000") != ()


@pytest.mark.parametrize(
    "choice",
    [
        "abs.f32 a, y; add.f32 b, a, 0f3F800000; setp.lt.f32 p, x, b; selp.f32 d, 0f3F800000, x, p",
        "setp.le.ftz.f32 p, x, 0f00000000; selp.f32 d, x, 0fBF800000, p",
        "mul.f32 a, x, 0f00000000; setp.nan.f32 p, a, a; selp.f32 d, x, a, p",
        "mul.ftz.f32 a, x, 0f3F800000; ld.f32 x, [g]; setp.nan.f32 p, a, a; selp.f32 d, x, 0f3F800000, p",
    ],
    ids=["the bound is NaN", "the test flushes", "infinity times zero", "the register changes"],
)
def test_a_comparison_that_misleads_narrows_no_range(choice):
    assert first_fault(sites(f"ld.f32 x, [g]; {choice}; mov.f32 e, d"), seed=0, runs=1000) is None


def test_a_long_chain_needs_no_deep_stack():
    chain = "".join(f"mov.f32 r{n + 1}, r{n}; " for n in range(2000))
    assert tightened(f"ld.f32 r0, [a]; {chain} abs.ftz.f32 d, r2000") == ({"denormal_f32": "flush"},)


def comparison_needs_preserve(statements, parameters="", declarations=".reg .f32 %c;"):
    """Reads a function that flushes everywhere but in one comparison of `%x` with `%c`."""
    text = f"""
        .version 8.0
        .target sm_80
        .visible .func f({parameters}) {{
            .reg .f32 %x, %y; .reg .b64 %a; .reg .pred %p, %q; {declarations}
            ld.global.f32 %x, [%a]; mul.ftz.f32 %y, %x, %x; mul.ftz.f32 %y, %y, %x;
            {statements.replace("COMPARE", "setp.lt.f32 %p, %x, %c")}
            mul.ftz.f32 %y, %y, %x; ret;
        }}"""
    (function,) = Source(text).module["functions"]
    ops = [op for block in function["blocks"] for op in block.get("ops", ())]
    return any(op.get("denormal_f32") == "preserve" for op in ops)


@pytest.mark.parametrize(
    "statements",
    [
        "mov.f32 %c, 1.0; COMPARE;",
        "mov.f32 %c, %x; mov.f32 %c, 1.0; COMPARE; mov.f32 %c, %x;",
        "mov.f32 %c, 1.0; @%q mov.f32 %c, 2.0; COMPARE;",
        "mov.f32 %c, 1.0; @%q bra L; mov.f32 %c, -2.0; L: COMPARE;",
    ],
)
def test_every_definition_that_reaches_is_normal(statements):
    assert not comparison_needs_preserve(statements)


@pytest.mark.parametrize(
    "statements",
    [
        "COMPARE;",
        "mov.f32 %c, %x; @%q mov.f32 %c, 1.0; COMPARE;",
        "mov.f32 %c, 1.0; @%q ld.global.f32 %c, [%a]; COMPARE;",
        "mov.f32 %c, %x; @%q bra L; mov.f32 %c, 1.0; L: COMPARE;",
        "mov.f32 %c, 1.0; L: COMPARE; mul.ftz.f32 %c, %c, 0.5; @%p bra L;",
        "mov.f32 %c, 1.0; ld.global.v2.f32 {%y, %c}, [%a]; COMPARE;",
        "mov.f32 %c, 1.0; mov.b64 {%c, %y}, %a; COMPARE;",
        "mov.f32 %c, 1.0; shfl.sync.up.b32 %c|%q, %x, 1, 0, -1; COMPARE;",
        "mov.f32 %c, 1.0; call (%c), %a, (), prototype; COMPARE;",
        "mov.f32 %c, %x; { .reg .f32 %c; mov.f32 %c, 1.0; } COMPARE;",
        "mov.f32 %c, 1.0; tcgen05.ld.red.sync.aligned.32x32b.x2.max.b32 {%x, %y}, %c, [%a]; COMPARE;",
    ],
)
def test_some_definition_that_reaches_is_unknown(statements):
    assert comparison_needs_preserve(statements)


def test_a_parameter_is_unknown_until_it_is_written():
    statements = "@%q bra L; mov.f32 %c, 1.0; L: COMPARE;"
    assert comparison_needs_preserve(statements, parameters=".reg .f32 %c", declarations="")
