"""Where a row leaves a field out, no result bit depends on it."""

import itertools

import numpy as np
import pytest

from formats.ptx.requirements import steps
from tests.requirements import conversions
from tests.requirements.conversions import FORMATS, as_written, boundaries, convert, modes
from tests.requirements.programs import BOUNDARIES, changes_result, every_denormal

EVERY_F16 = np.arange(2**16, dtype=np.uint16).view(np.float16)


def need_of(opcode):
    return (steps(opcode) or [{}])[0]


def changes_conversion(opcode, need):
    others = modes(need)
    for number in boundaries(opcode.rpartition(".")[2]):
        right = convert(opcode, number, as_written(opcode))
        if any(convert(opcode, number, mode) != right for mode in others):
            return True
    return False


def test_the_model_of_conversions_agrees_with_numpy():
    numbers = np.array(BOUNDARIES, dtype=np.uint32).view(np.float32)
    with np.errstate(all="ignore"):
        halves = numbers.astype(np.float16)
    mode = as_written("cvt.rn.f16.f32")
    assert [convert("cvt.rn.f16.f32", float(x), mode) for x in numbers] == [float(x).hex() for x in halves]


def test_no_conversion_depends_on_a_field_that_its_row_leaves_out():
    assert [opcode for opcode in conversions.opcodes() if changes_conversion(opcode, need_of(opcode))] == []


@pytest.mark.parametrize(
    ("opcode", "field"),
    [
        ("cvt.rmi.s32.f32", "denormal_f32"),
        ("cvt.rpi.ftz.f32.f32", "denormal_f32"),
        ("cvt.rp.f16.f32", "denormal_f32"),
        ("cvt.rn.bf16.f32", "denormal_f32"),
        ("cvt.f32.bf16", "denormal_f32"),
        ("cvt.f64.f32", "denormal_f32"),
        ("cvt.f32.f16", "denormal_f16f64"),
        ("cvt.rn.f16.f32", "denormal_f16f64"),
        ("cvt.rn.f32.s32", "rounding_f32"),
        ("cvt.rn.f16.s16", "rounding_f16f64"),
        ("cvt.rn.f64.s64", "rounding_f16f64"),
    ],
)
def test_a_conversion_depends_on_a_field_that_its_row_keeps(opcode, field):
    need = dict(need_of(opcode))
    del need[field]
    assert changes_conversion(opcode, need)


def test_no_f16_is_a_denormal_in_f32():
    sizes = np.abs(EVERY_F16.astype(np.float32))
    assert sizes[sizes > 0].min() >= FORMATS["f32"].smallest_normal


@pytest.mark.parametrize("whole", [np.rint, np.trunc])
def test_every_denormal_rounds_to_the_whole_zero_of_its_sign(whole):
    halves = EVERY_F16[np.abs(EVERY_F16) < FORMATS["f16"].smallest_normal]
    for denormals in (every_denormal(), halves):
        assert whole(denormals).tobytes() == np.copysign(np.zeros_like(denormals), denormals).tobytes()


def test_every_f32_denormal_narrows_to_the_f16_zero_of_its_sign():
    # Toward zero never gives more than nearest does, and no smaller type has a smaller denormal.
    denormals = every_denormal()
    assert np.array_equal(denormals.astype(np.float16).view(np.uint16), np.signbit(denormals) * 0x8000)


@pytest.mark.parametrize(
    ("result", "source"), [*itertools.product(["f16", "bf16"], ["u8", "s8"]), ("f32", "u16"), ("f32", "s16")]
)
def test_every_small_integer_converts_exactly(result, source):
    low, high = conversions.limits(source)
    assert steps(f"cvt.rn.{result}.{source}") == ()
    assert all(FORMATS[result].rounded(number, "zero") == number for number in range(low, high + 1))


@pytest.mark.parametrize("ftz", ["", ".ftz"])
@pytest.mark.parametrize("name", ["setp.nan", "setp.num", "setp.lt", "setp.neu", "min", "max", "abs", "neg"])
def test_no_comparison_depends_on_a_field_that_its_row_leaves_out(name, ftz):
    opcode = f"{name}{ftz}.f32"
    pairs = itertools.product([*BOUNDARIES[::23], 0x7FC00000, 0x7F800000, 0x80000001], repeat=2)
    assert not any(changes_result(opcode, pair, need_of(opcode)) for pair in pairs)
