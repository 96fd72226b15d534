"""What each family of PTX instructions needs from the MODE register, and the lowering that this assumes.

A form is written as in the PTX manual: `{.x}` is optional, `a/b` is a choice, a word in capitals stands
for one of `CLASSES`, and `{.*}` takes any types and any modifiers but those of arithmetic. Modifiers
match in any order and types in the order given. The first row with a matching form wins.
"""

from collections.abc import Mapping
from typing import NamedTuple

from schemas.mode import FieldName

CLASSES = {
    "RND": "rn/rz/rm/rp",
    "CMP": "eq/ne/lt/le/gt/ge/equ/neu/ltu/leu/gtu/geu",
    "BOOL": "and/or/xor",
    "F16": "f16/f16x2",
    "BF16": "bf16/bf16x2",
    "FLOAT": "f16/f16x2/bf16/bf16x2/f32/f64",
    "TINY": "e4m3x2/e5m2x2/e2m1x2/e2m3x2/e3m2x2",
    "TINY4": "e4m3x4/e5m2x4/e2m1x4/e2m3x4/e3m2x4",
    "BYTES": "e4m3x4/e5m2x4/e2m1x4/e2m1p4x4/e2m3x4/e3m2x4/ue8m0x4",
    "SCALE": "ue8m0x2/ue5m3x2/s2f6x2",
    "SCALED": "scaled::n1::ue8m0/scaled::n2::ue8m0",
    "INT": "u8/u16/u32/u64/s8/s16/s32/s64",
    "ANY": "f16/f16x2/bf16/bf16x2/f32/f64/u16/u32/u64/s16/s32/s64/b16/b32/b64",
    "SHARED": "shared/shared::cta/shared::cluster",
    "ATOMIC": "atom/red/multimem/cp/fabric",
}

BY_FTZ = "by .ftz"  # flush with .ftz, preserve without
BY_RND = "by .RND"  # the rounding modifier's mode, nearest without one

Step = Mapping[FieldName, str]

_FTZ32: Step = {"denormal_f32": BY_FTZ}
_FTZ16: Step = {"denormal_f16f64": BY_FTZ}
_FLUSH32: Step = {"denormal_f32": "flush"}
_KEEP32: Step = {"denormal_f32": "preserve"}
_KEEP16: Step = {"denormal_f16f64": "preserve"}
_ROUND32: Step = {"rounding_f32": BY_RND}
_ROUND16: Step = {"rounding_f16f64": BY_RND}
_ROUND: Step = {**_ROUND32, **_ROUND16}


class Row(NamedTuple):
    """One family: its forms, the mode that each of its steps needs, and why."""

    family: str
    forms: str
    steps: tuple[Step, ...]
    reason: str


def _step(*parts: Step) -> tuple[Step, ...]:
    return ({field: value for part in parts for field, value in part.items()},)


ARITHMETIC = (
    Row(
        "f32 arithmetic",
        "add/sub/mul/mad{.RND}{.ftz}{.sat}.f32 fma.RND{.ftz}{.sat}.f32 sqrt.RND{.ftz}.f32 "
        "add/sub/mul{.RND}{.ftz}.f32x2 fma.RND{.ftz}.f32x2",
        _step(_FTZ32, _ROUND32),
        "Runs in the instruction's own mode. A `mad` is fused, also on `sm_1x`.",
    ),
    Row(
        "f16 and f64 arithmetic",
        "add/sub/mul{.rn}{.ftz}{.sat}.F16 fma.rn{.ftz}{.sat/relu}{.oob}.F16 "
        "add/sub/mul/mad/sqrt{.RND}.f64 fma.RND.f64",
        _step(_FTZ16, _ROUND16),
        "Runs in the instruction's own mode. f64 has no `.ftz`, so it preserves.",
    ),
    Row(
        "bf16 arithmetic",
        "add/sub/mul{.rn}.BF16 fma.RND{.relu}{.oob}.BF16 tanh.approx.BF16",
        _step(_KEEP32, _ROUND),
        "Computed in f32, whose denormals bf16 shares, and then narrowed.",
    ),
    Row(
        "mixed precision from bf16",
        "add/sub/fma{.RND}{.sat}.f32.bf16 add/sub{.RND}.f32x2.bf16x2.f32x2 "
        "fma{.RND}.f32x2.bf16x2.f32x2/bf16x2.f32x2",
        _step(_KEEP32, _ROUND32),
        "Widened by a shift and computed in f32.",
    ),
    Row(
        "mixed precision from f16",
        "add/sub/fma{.RND}{.sat}.f32.f16 add/sub{.RND}.f32x2.f16x2.f32x2 "
        "fma{.RND}.f32x2.f16x2.f32x2/f16x2.f32x2",
        _step(_KEEP32, _KEEP16, _ROUND32),
        "Widened with its denormals and computed in f32.",
    ),
    Row(
        "mixed precision into 16 bits",
        "add/sub/mul.rz.ftz.f16x2.f32x2.f32x2 add/sub/mul.rz.bf16x2.f32x2.f32x2 "
        "mul.bf16x2.bf16x2.f16x2 mul.f16x2.f16x2.bf16x2",
        _step(_FTZ32, _FTZ16, _ROUND),
        "Computed in f32 and narrowed. `.ftz` is taken to flush on both sides.",
    ),
    Row(
        "packed 8-bit arithmetic",
        "add/sub{.rn}{.satfinite}.e4m3x4/e5m2x4.BYTES mul/fma{.rn}{.satfinite}.e4m3x4/e5m2x4.BYTES.BYTES",
        _step(_KEEP32, _KEEP16, _ROUND),
        "Widened, computed in f32 and narrowed.",
    ),
    Row(
        "IEEE f32 division",
        "div/rcp.RND{.ftz}.f32",
        _step(_KEEP32, {"rounding_f32": "nearest"}) + _step(_FTZ32, _ROUND32),
        "The refinement needs denormals and nearest; the last step runs in the instruction's own mode.",
    ),
    Row(
        "IEEE f64 division",
        "div/rcp{.RND}.f64 rcp.RND.ftz.f64",
        _step(_KEEP16, {"rounding_f16f64": "nearest"}) + _step(_KEEP16, _ROUND16),
        "The same two steps in f64.",
    ),
)

APPROXIMATIONS = (
    Row(
        "flushing approximation",
        "rcp/sqrt/rsqrt/ex2/lg2.approx.ftz.f32 rcp/sqrt/rsqrt/ex2/lg2{.ftz}.f32",
        (),
        "One hardware instruction, which always flushes and has one rounding. "
        "Before ISA 1.4, no modifier means `.approx.ftz`.",
    ),
    Row(
        "approximate root",
        "sqrt/rsqrt.approx.f32",
        _step(_KEEP32),
        "Exact scaling by powers of two carries a denormal around the hardware instruction.",
    ),
    Row(
        "rounded approximation",
        "rcp/ex2/lg2/tanh.approx.f32 sin/cos.approx{.ftz}.f32 div.approx/full{.ftz}.f32",
        _step(_FTZ32, _ROUND32),
        "Ordinary f32 arithmetic surrounds the hardware instruction, or replaces it for `tanh`.",
    ),
    Row(
        "early approximation",
        "sin/cos{.ftz}.f32 div{.ftz}{.sat}.f32",
        _step(_FLUSH32, _ROUND32),
        "Before ISA 1.4, no modifier means `.approx.ftz`.",
    ),
    Row(
        "flushing f64 approximation",
        "rcp/rsqrt.approx.ftz.f64",
        _step(_FTZ16),
        "One hardware instruction, which follows the denormal mode. No other f64 instruction flushes.",
    ),
    Row(
        "f64 reciprocal root",
        "rsqrt{.approx}.f64",
        _step(_KEEP16, _ROUND16),
        "The hardware's estimate is refined in f64.",
    ),
    Row(
        "f16 approximation",
        "ex2/tanh.approx.F16",
        _step(_KEEP16, _ROUND),
        "Computed in f16, or in f32 far from its denormals and then narrowed.",
    ),
    Row(
        "bf16 exponential",
        "ex2.approx.ftz.BF16",
        _step(_ROUND),
        "The f32 hardware instruction, which always flushes, and a narrowing.",
    ),
)

COMPARISONS = (
    Row(
        "NaN test",
        "setp.nan/num{.BOOL}{.ftz}.FLOAT set.nan/num{.BOOL}{.ftz}.ANY.FLOAT",
        (),
        "Neither a denormal nor zero is a NaN.",
    ),
    Row(
        "f32 and bf16 comparison",
        "setp.CMP{.BOOL}{.ftz}.f32 setp.CMP{.BOOL}.BF16 set.CMP{.BOOL}{.ftz}.ANY.f32/BF16 slct{.ftz}.ANY.f32 "
        "min/max{.ftz}{.NaN}{.xorsign}{.abs}.f32 min/max{.NaN}{.xorsign}{.abs}.BF16 "
        "redux.sync.min/max{.abs}{.NaN}.f32 tcgen05.ld.red.min/max{.*}.f32",
        _step(_FTZ32),
        "A flushed denormal equals zero, and nothing is rounded. `set` and `slct` go by the compared type.",
    ),
    Row(
        "f16 and f64 comparison",
        "setp.CMP{.BOOL}{.ftz}.F16 setp.CMP{.BOOL}.f64 set.CMP{.BOOL}{.ftz}.ANY.F16 "
        "min/max{.ftz}{.NaN}{.xorsign}{.abs}.F16 min/max.f64",
        _step(_FTZ16),
        "The same in the other field.",
    ),
    Row(
        "f64 comparison into a number",
        "set.CMP{.BOOL}{.ftz}.ANY.f64",
        _step(_KEEP16),
        "`.ftz` does not reach an f64 source.",
    ),
    Row(
        "integer comparison",
        "set.CMP/lo/ls/hi/hs{.BOOL}{.ftz}.FLOAT.INT/b16/b32/b64 slct.FLOAT.s32",
        (),
        "Only the result is a float, and it is selected, not computed.",
    ),
    Row(
        "flushing f32 sign change",
        "abs/neg.ftz.f32",
        _step(_FLUSH32),
        "A canonicalising instruction flushes.",
    ),
    Row("flushing f16 sign change", "abs/neg.ftz.F16", _step(_FTZ16), "The same in the other field."),
    Row(
        "sign and class",
        "abs/neg.FLOAT copysign.f32/f64 testp.finite/infinite/number/notanumber/normal/subnormal.f32/f64",
        (),
        "Bit operations and `v_cmp_class`, which read the bits as they are.",
    ),
)

CONVERSIONS = (
    Row(
        "exact integer to float",
        "cvt{.RND}{.ftz}{.sat}.f16/bf16.u8/s8 cvt{.RND}{.ftz}{.sat}.f32.u8/s8/u16/s16 "
        "cvt{.RND}{.sat}.f64.u8/s8/u16/s16/u32/s32",
        (),
        "Every value of the source fits the significand.",
    ),
    Row("integer to f32", "cvt{.RND}{.ftz}{.sat}.f32.INT", _step(_ROUND32), "No integer is a denormal."),
    Row("integer to f64", "cvt{.RND}{.sat}.f64.INT", _step(_ROUND16), "The two halves are added in f64."),
    Row(
        "integer to 16 bits", "cvt{.RND}{.sat}.f16/bf16.INT", _step(_ROUND), "Converted to f32 and narrowed."
    ),
    Row(
        "to a whole number, nearest or toward zero",
        "cvt.rni/rzi{.ftz}{.sat}.INT/f32.f32 cvt.rni/rzi{.sat}.INT/f64.f64 "
        "cvt.rni/rzi{.sat}.INT/f16/bf16.f16/bf16",
        (),
        "The rounding is part of the opcode, and a denormal gives the zero of its sign either way.",
    ),
    Row(
        "f32 and bf16 floor, ceiling, clamp and copy",
        "cvt{.rmi/rpi}{.ftz}{.sat}.f32.f32 cvt.rmi/rpi{.ftz}{.sat}.INT.f32/bf16 cvt{.rmi/rpi}.bf16.bf16 "
        "cvt{.RND}{.ftz}{.sat}.f32.bf16",
        _step(_FTZ32),
        "A denormal may give 1, -1 or itself where zero gives zero. bf16 has the denormals of f32.",
    ),
    Row(
        "f16 and f64 floor, ceiling, clamp and copy",
        "cvt{.rmi/rpi}{.sat}.f16.f16 cvt{.rmi/rpi}{.sat}.f64.f64 cvt.rmi/rpi{.sat}.INT.f16/f64",
        _step(_KEEP16),
        "The same in the other field.",
    ),
    Row(
        "widening of f16 and smaller",
        "cvt{.ftz}{.sat}.f32/f64.f16 cvt.rn{.relu}.f16x2.TINY",
        _step(_KEEP16),
        "Exact. Every f16 value is zero or normal in f32, so `.ftz` has nothing to flush.",
    ),
    Row(
        "widening to f64",
        "cvt{.RND}{.ftz}{.sat}.f64.f32/bf16",
        _step(_FTZ32, _KEEP16),
        "Exact. `.ftz` concerns only the f32 side.",
    ),
    Row(
        "narrowing to f16 and smaller, nearest or toward zero",
        "cvt{.rn/rz}{.ftz}{.sat/relu}{.satfinite}{.pzo}.F16.f32 "
        "cvt.rn/rz.satfinite{.relu}{.pzo}.TINY.f32/f16x2",
        _step(_KEEP16, _ROUND),
        "An f32 denormal gives the zero of its sign either way. Chips differ in the rounding field that "
        "a narrowing reads, so it needs both. Clamps follow the conversion.",
    ),
    Row("narrowing of f64 to f16", "cvt{.RND}{.sat}.f16.f64", _step(_KEEP16, _ROUND), "Both types preserve."),
    Row(
        "narrowing to bf16 and tf32",
        "cvt{.RND}{.ftz}{.relu}{.satfinite}{.pzo}.BF16/tf32.f32",
        _step(_FTZ32, _ROUND),
        "These types have the denormals of f32.",
    ),
    Row(
        "narrowing in integer code",
        "cvt.rna{.satfinite}.tf32.f32 cvt.rs{.relu}{.satfinite}.bf16x2.f32",
        _step(_KEEP32),
        "MODE cannot express `.rna` or `.rs`, so integer code rounds.",
    ),
    Row(
        "narrowing to f16 and smaller in integer code",
        "cvt.rs{.relu}{.satfinite}.f16x2/TINY4.f32",
        _step(_KEEP32, _KEEP16),
        "The same, and the result may be a denormal of the smaller type.",
    ),
    Row(
        "other conversion",
        "cvt{.RND}{.ftz}{.sat}{.pzo}.f16.f32/bf16 cvt{.RND}{.ftz}{.sat}.f32/bf16.f64 cvt{.RND}.bf16.f16 "
        "cvt.RND{.satfinite}{.relu}{.pzo}{.SCALED}.TINY/SCALE.f32/f16x2/bf16x2 "
        "cvt.rn{.satfinite}{.relu}{.SCALED}.f16x2/bf16x2.TINY/SCALE",
        _step(_FTZ32, _KEEP16, _ROUND),
        "Passes through f32, and may round or meet a denormal on either side.",
    ),
)

MEMORY = (
    Row(
        "f32 atomic sum that preserves",
        "atom/red.add.SHARED{.*}.f32 ATOMIC.add.noftz{.*}.f32",
        _step(_KEEP32, _ROUND32),
        "PTX keeps denormals in shared memory, and `ds_add_f32` follows MODE.",
    ),
    Row(
        "f32 atomic sum in global memory",
        "atom/red.add.global{.*}.f32 atom/red.add.v2/v4{.*}.f32 multimem/cp/fabric.add{.*}.f32",
        _step(_FLUSH32, _ROUND32),
        "PTX flushes there. Chips without the instruction run `v_add_f32` in a compare-and-swap loop.",
    ),
    Row(
        "f32 atomic sum at a generic address",
        "atom/red.add{.*}.f32",
        _step(_FLUSH32, _ROUND32) + _step(_KEEP32, _ROUND32),
        "Lanes with a global address go first, then those with a shared one.",
    ),
    Row(
        "f32 atomic minimum and maximum",
        "atom/red.min/max{.*}.f32",
        _step(_KEEP32),
        "Only early ISAs name them. A comparison, which rounds nothing.",
    ),
    Row(
        "f16 and f64 atomic",
        "ATOMIC.add/min/max{.noftz}{.*}.F16/f64",
        _step(_KEEP16, _ROUND16),
        "Ordinary arithmetic in a compare-and-swap loop.",
    ),
    Row(
        "other atomic",
        "ATOMIC.add/min/max{.noftz}{.*}.BF16/e4m3/e5m2/e4m3x2/e5m2x2/e4m3x4/e5m2x4",
        _step(_KEEP32, _KEEP16, _ROUND),
        "The same loop, computed in f32 or f16 and narrowed.",
    ),
    Row(
        "tensor reduction",
        "cp.reduce.tensor.add/min/max{.*}",
        _step(_FLUSH32, _ROUND32) + _step(_KEEP32, _KEEP16, _ROUND),
        "The tensor map gives the type at run time: an f32 sum goes first, then every other case.",
    ),
    Row(
        "f64 matrix product",
        "mma{.RND}{.*}.f64.f64.f64.f64 wmma.mma{.RND}{.*}.f64.f64.f64.f64",
        _step(_KEEP16, _ROUND16),
        "A chain of f64 `fma`.",
    ),
    Row(
        "matrix",
        "mma/wmma/wgmma/tcgen05{.satfinite}{.*}",
        (),
        "The matrix units ignore MODE, and PTX leaves their rounding and denormals open.",
    ),
    Row(
        "texture and surface",
        "tex/tld4/suld/sust{.*}",
        (),
        "The texture unit filters and converts by its descriptor, not by MODE.",
    ),
    Row(
        "data movement",
        "mov/selp/ld/ldu/st/shfl{.*} multimem.st{.*}",
        (),
        "Bits are copied.",
    ),
)

TABLE = ARITHMETIC + APPROXIMATIONS + COMPARISONS + CONVERSIONS + MEMORY
