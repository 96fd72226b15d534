"""Short ways to write IR, and to look at what becomes of it."""

import pytest

from formats.llvm import Source
from schemas.errors import InputError
from tests.waves.assembly import float_bits
from tests.waves.backend import BUILDS
from tests.waves.judge import run

FLUSH = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
DYNAMIC_DENORMALS = '"denormal-fp-math"="dynamic,dynamic"'
PARAMETERS = "ptr addrspace(1) %out, float %a, float %b, double %d, half %h, i32 %n, i1 %c"


def kernel(body, attributes="strictfp"):
    """The body starts on line 2."""
    return f"define amdgpu_kernel void @k({PARAMETERS}) {attributes} {{\n{body}\nret void\n}}\n"


def function(body, linkage="", attributes="strictfp", name="f"):
    return f"define {linkage} void @{name}({PARAMETERS}) {attributes} {{\n{body}\nret void\n}}\n"


def constrained(name, rounding, returned="float", operands="float %a, float %b"):
    strings = f'metadata !"round.{rounding}", ' * bool(rounding) + 'metadata !"fpexcept.ignore"'
    return f"call {returned} @llvm.experimental.constrained.{name}({operands}, {strings})"


def add(result, rounding, constant="%b"):
    """An addition whose result is stored, on one line."""
    call = constrained("fadd", rounding, operands=f"float %a, float {constant}")
    return f"%{result} = {call} store volatile float %{result}, ptr addrspace(1) %out"


def functions(text):
    return {function["name"]: function for function in Source(text).module["functions"]}


def ops(function):
    """Without their notes."""
    every = [op for block in function["blocks"] for op in block.get("ops", ())]
    return [{key: value for key, value in op.items() if key != "note"} for op in every]


def tags(**needs):
    """`up=301` is an f32 instruction with the constant 301 that rounds up."""
    return {float_bits(constant, 32): {"rounding_f32": rounding} for rounding, constant in needs.items()}


def assert_runs_right(text, tags):
    for chip, optimised in BUILDS:
        outcome = run(text, tags, chip, optimised)
        assert (outcome.faults, outcome.seen) == ([], tags.keys())


def refusal(action, text):
    """The line and the message."""
    with pytest.raises(InputError) as caught:
        action(text)
    assert caught.value.loc[0] == "line"
    return caught.value.loc[1], caught.value.msg
