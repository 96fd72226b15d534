"""The table's answers, and that it knows every floating-point instruction and no other."""

import shutil

import pytest

from formats.ptx.requirement_table import TABLE
from formats.ptx.requirements import Flushing, UnknownInstruction, parse, row_of, steps
from tests.requirements import assembler

FLUSH, KEEP = {"denormal_f32": "flush"}, {"denormal_f32": "preserve"}
FLUSH16, KEEP16 = {"denormal_f16f64": "flush"}, {"denormal_f16f64": "preserve"}
NEAREST, NEAREST16 = {"rounding_f32": "nearest"}, {"rounding_f16f64": "nearest"}


def both(rounding):
    return {"rounding_f32": rounding, "rounding_f16f64": rounding}


EXPECTED = {
    "add.f32": [KEEP | NEAREST],
    "add.rz.ftz.f32": [FLUSH | {"rounding_f32": "zero"}],
    "add.f32.ftz.rz": [FLUSH | {"rounding_f32": "zero"}],
    "fma.rm.f32": [KEEP | {"rounding_f32": "down"}],
    "mul.rp.f64": [KEEP16 | {"rounding_f16f64": "up"}],
    "mul.ftz.f16x2": [FLUSH16 | NEAREST16],
    "fma.rn.bf16": [KEEP | both("nearest")],
    "add.rz.f32.bf16": [KEEP | {"rounding_f32": "zero"}],
    "add.f32.f16": [KEEP | KEEP16 | NEAREST],
    "add.rz.bf16x2.f32x2.f32x2": [KEEP | KEEP16 | both("zero")],
    "add.rn.e4m3x4.e5m2x4": [KEEP | KEEP16 | both("nearest")],
    "div.rz.ftz.f32": [KEEP | NEAREST, FLUSH | {"rounding_f32": "zero"}],
    "rcp.rp.f64": [KEEP16 | NEAREST16, KEEP16 | {"rounding_f16f64": "up"}],
    "ex2.approx.ftz.f32": [],
    "rsqrt.approx.f32": [KEEP],
    "div.approx.ftz.f32": [FLUSH | NEAREST],
    "tanh.approx.f32": [KEEP | NEAREST],
    "sin.f32": [FLUSH | NEAREST],
    "rcp.approx.ftz.f64": [FLUSH16],
    "rsqrt.approx.f64": [KEEP16 | NEAREST16],
    "ex2.approx.f16x2": [KEEP16 | both("nearest")],
    "ex2.approx.ftz.bf16": [both("nearest")],
    "setp.nan.ftz.f32": [],
    "setp.lt.and.ftz.f32": [FLUSH],
    "set.lt.f32.f16": [KEEP16],
    "set.lt.f16.f32": [KEEP],
    "set.lt.ftz.f16.f64": [KEEP16],
    "set.lt.f32.s32": [],
    "max.bf16x2": [KEEP],
    "abs.ftz.f32": [FLUSH],
    "neg.ftz.f16": [FLUSH16],
    "neg.f32": [],
    "cvt.rn.f64.s32": [],
    "cvt.rz.f32.s32": [{"rounding_f32": "zero"}],
    "cvt.rn.f64.u64": [NEAREST16],
    "cvt.rn.f16.s32": [both("nearest")],
    "cvt.rzi.s32.f32": [],
    "cvt.rmi.ftz.f32.f32": [FLUSH],
    "cvt.rpi.s64.f64": [KEEP16],
    "cvt.f32.f16": [KEEP16],
    "cvt.f32.bf16": [KEEP],
    "cvt.ftz.f64.f32": [FLUSH | KEEP16],
    "cvt.rn.f16.f32": [KEEP16 | both("nearest")],
    "cvt.rp.f16.f32": [KEEP | KEEP16 | both("up")],
    "cvt.rm.f16.f64": [KEEP16 | both("down")],
    "cvt.rn.bf16.f32": [KEEP | both("nearest")],
    "cvt.rna.tf32.f32": [KEEP],
    "cvt.rs.f16x2.f32": [KEEP | KEEP16],
    "cvt.rz.ftz.f32.f64": [FLUSH | KEEP16 | both("zero")],
    "atom.shared.add.f32": [KEEP | NEAREST],
    "red.relaxed.gpu.global.add.f32": [FLUSH | NEAREST],
    "fabric.try_red.async.shared::cta.relaxed.sys.add.f32": [FLUSH | NEAREST],
    "atom.add.f32": [FLUSH | NEAREST, KEEP | NEAREST],
    "atom.global.max.f32": [KEEP],
    "atom.add.f64": [KEEP16 | NEAREST16],
    "red.add.noftz.bf16x2": [KEEP | KEEP16 | both("nearest")],
    "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.tile.bulk_group": [
        FLUSH | NEAREST,
        KEEP | KEEP16 | both("nearest"),
    ],
    "mma.sync.aligned.m8n8k4.row.col.rz.f64.f64.f64.f64": [KEEP16 | {"rounding_f16f64": "zero"}],
    "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32": [],
    "tex.2d.v4.f32.f32": [],
    "ld.global.nc.v4.f32": [],
}


@pytest.mark.parametrize("opcode", EXPECTED)
def test_steps(opcode):
    assert list(steps(opcode)) == EXPECTED[opcode]


def test_every_row_has_an_example():
    assert {row_of(parse(opcode)).family for opcode in EXPECTED} == {row.family for row in TABLE}


@pytest.mark.parametrize(
    ("opcode", "expected"),
    [
        ("mad.f32", [FLUSH | NEAREST]),
        ("abs.f32", [FLUSH]),
        ("add.f64", [KEEP16 | NEAREST16]),
        ("mov.f32", []),
    ],
)
def test_early_chips_flush_f32_only(opcode, expected):
    assert list(steps(opcode, Flushing.ALWAYS)) == expected


@pytest.mark.parametrize(
    "opcode",
    [
        "add.s32",
        "prmt.b32.f4e",
        "prmt.b32.rc8",
        "cvt.pack.sat.u8.s32.b32",
        "atom.shared.add.u32",
        "novel.b32",
    ],
)
def test_integer_instructions_need_nothing(opcode):
    assert steps(opcode) == ()


@pytest.mark.parametrize(
    ("opcode", "cause"),
    [
        ("frobnicate.f32", "no such instruction"),
        ("frobnicate.rn.b32", "no such instruction"),
        ("add.fzt.f32", r"add has no modifier \.fzt"),
        ("add.rn.rz.f32", "no form of add"),
        ("add.ftz.f64", "no form of add"),
        ("add.f128", "no form of add"),
        ("fma.f32", "no form of fma"),
        ("sqrt.approx", "no form of sqrt"),
        ("cvt.s32.f32", "no form of cvt"),
        ("atom.mul.f32", "no form of atom"),
        ("mov.ftz.f32", "no form of mov"),
    ],
)
def test_an_unknown_floating_point_instruction_is_an_error(opcode, cause):
    with pytest.raises(UnknownInstruction, match=cause):
        steps(opcode)


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs ptxas")
@pytest.mark.parametrize(
    "candidates", [assembler.arithmetic, assembler.comparisons, assembler.conversions, assembler.atomics]
)
def test_the_table_knows_all_that_ptxas_accepts(candidates, tmp_path):
    instructions = list(candidates())
    accepted = assembler.accepted(instructions, tmp_path)
    assert 100 < len(accepted) < len(instructions)
    assert [opcode for opcode in accepted if not row_of(parse(opcode))] == []
