"""From instructions to ops."""

import pytest

from tests.ptx.support import blocks_of, error_of, functions_of, without_notes

NEAREST = {"denormal_f32": "preserve", "rounding_f32": "nearest"}
FLUSHING = {"denormal_f32": "flush", "rounding_f32": "nearest"}
# Enough instructions for a function not to count as small, in a block of their own.
PADDING = "add.ftz.f32 %f0, %f0, %f9;" * 50 + "bra next; next:"


def ops_of(body):
    return without_notes([op for block in blocks_of(body) for op in block.get("ops", ())])


def test_instructions_that_need_nothing_make_no_op():
    assert ops_of("mov.f32 %f0, %f1; add.s32 %r0, %r1, 1; ld.f32 %f0, [%d0]; neg.f32 %f0, %f0;") == []


def test_neighbours_share_an_op_if_one_need_includes_the_other():
    (op,) = blocks_of("min.f32 %f0, %f1, %f2;\nmul.f32 %f0, %f0, %f2;\nmax.f32 %f0, %f0, %f2;")[0]["ops"]
    assert op == {**NEAREST, "note": "line 7: mul.f32 %f0, %f0, %f2"}


def test_an_ieee_division_is_two_steps():
    assert ops_of("div.rn.ftz.f32 %f0, %f1, %f2;") == [NEAREST, FLUSHING]


def test_white_space_may_part_an_opcode():
    assert ops_of("add .ftz\n.f32 %f0, %f1, %f2;") == [FLUSHING]


@pytest.mark.parametrize(
    ("target", "opcode", "need"),
    [
        ("sm_13", "add.f32", FLUSHING),
        ("sm_20", "add.f32", NEAREST),
        (
            "sm_10, map_f64_to_f32",
            "add.f64",
            {**FLUSHING, "denormal_f16f64": "preserve", "rounding_f16f64": "nearest"},
        ),
    ],
)
def test_the_target_decides_what_f32_does(target, opcode, need):
    text = f".version 2.0\n.target {target}\n.entry k {{ {opcode} a, b, c; }}"
    assert without_notes(functions_of(text)["k"]["blocks"][0]["ops"]) == [need]


@pytest.mark.parametrize("padding", ["", PADDING])
def test_an_instruction_against_the_usual_mode_is_tightened(padding):
    assert ops_of(padding + "add.f32 %f1, %f2, 0f3F800000;")[-1] == {"rounding_f32": "nearest"}


def test_the_usual_mode_is_tightened_near_another():
    loop = "top: mul.f32 %f1, %f1, %f2; bra a; a: setp.lt.ftz.f32 %p0, %f1, 0f3F800000; @%p0 bra top;"
    assert ops_of(PADDING + loop) == [FLUSHING, NEAREST]


@pytest.mark.parametrize(
    "other_writer",
    [
        "@%p0 ld.f32 %f1, [%d0];",
        "ld.v2.f32 {%f3, %f1}, [%d0];",
        "ld.f32 %f01, [%d0];",
        "shfl.sync.up.b32 %f1|%p0, %f2, 1, 0, -1;",
        "{ .reg .f32 %f1; } ld.f32 %f1, [%d0]; { .reg .f32 %f1; mov.f32 %f1, 0f3F800000; }",
        "mbarrier.try_wait.shared.b64 %p0|%p1, %f1, [%d0], %d1;",
    ],
)
def test_tightening_sees_every_writer_of_a_register(other_writer):
    body = "mov.f32 %f1, 0f3F800000; {} add.f32 %f0, %f1, %f2;"
    assert ops_of(body.format("")) == [{"rounding_f32": "nearest"}]
    assert ops_of(body.format(other_writer)) == [NEAREST]


@pytest.mark.parametrize(
    ("head", "code", "denormals"),
    [
        (".version 2.3 .target compute_13", "add.f32 a, a, b;", "flush"),
        (".version 8.8 .target sm_100", "add.f32 a, a, b;", "preserve"),
        (".version 1.4", "add.f32 a, a, b;", "flush"),
        (".version 1.4 .target sm_13", "cvt.f64.f32 d, a;", "preserve"),
        (".version 1.4 .target sm_13", "cvt.rn.f32.f64 a, d;", "preserve"),
        (".version 1.4 .target sm_13", "cvt.rn.ftz.f32.f64 a, d;", "flush"),
        (".version 1.4 .target sm_13", "cvt.rpi.s64.f32 d, a;", "preserve"),
        (".version 1.4 .target sm_13", "cvt.rpi.s32.f32 b, a;", "flush"),
        (".version 1.4 .target sm_13", "cvt.rn.f32.f64 a, d; setp.gt.f32 p, a, 0.0;", "flush"),
        (".version 1.5 .target sm_13", "cvt.f64.f32 d, a;", "flush"),
    ],
)
def test_which_old_files_flush(head, code, denormals):
    (block,) = functions_of(f"{head} .entry k {{ {code} }}")["k"]["blocks"]
    assert block["ops"][-1]["denormal_f32"] == denormals


def test_a_later_target_may_not_change_the_arithmetic():
    assert functions_of(".version 2.3 .target sm_11 .target sm_13 .entry k { ret; }")
    assert error_of(".version 2.3 .target sm_13\n.target sm_20").startswith("line 2: this .target changes")
