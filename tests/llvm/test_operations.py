"""Every kind of operation, on every kind of type, compiles once it is pinned."""

import re

import pytest

from tests.llvm.support import add, constrained, kernel
from tests.waves.backend import BUILDS, compile_ir
from tests.waves.judge import planned

TYPES = ["half", "float", "double", "<2 x half>", "<3 x half>", "<4 x float>", "<5 x float>", "<3 x double>"]


def like(type, element):
    return re.sub(r"\w+(?=>?$)", element, type)


def directed(type):
    """Result type, operand types and instruction, in which `{}` stands for the operands."""
    for name, count in {"fadd": 2, "fsub": 2, "fmul": 2, "fma": 3, "fmuladd": 3}.items():
        yield type, [type] * count, constrained(name, "upward", type, "{}")
    yield type, [type, like(type, "i32")], constrained("ldexp", "upward", type, "{}")
    for integer in ("i1", "i8", "i32", "i64"):
        yield type, [like(type, integer)], constrained("sitofp", "upward", type, "{}")
    if "double" not in type:
        wider = like(type, "float" if "half" in type else "double")
        yield type, [wider], constrained("fptrunc", "upward", type, "{}")
        yield type, [wider], f'call {type} @llvm.fptrunc.round({{}}, metadata !"round.upward")'


def nearest(type):
    for name, count in {"fdiv": 2, "sqrt": 1, "rint": 1}.items():
        yield type, [type] * count, constrained(name, "tonearest", type, "{}")
    for name, count in {"maxnum": 2, "floor": 1, "round": 1}.items():
        yield type, [type] * count, constrained(name, None, type, "{}")
    yield like(type, "i1"), [type] * 2, constrained("fcmps", None, like(type, "i1"), '{}, metadata !"olt"')
    yield like(type, "i16"), [type], constrained("fptosi", None, like(type, "i16"), "{}")
    yield type, [type], f"call {type} @llvm.canonicalize({{}})"
    yield like(type, "i64"), [type], f"fptoui {{}} to {like(type, 'i64')}"


def program(operations):
    """The operations sit in a callee, so that -O3 has something to inline."""
    lines = [add("other", "downward")]
    for number, (returned, types, instruction) in enumerate(operations):
        lines += [
            f"%x{number}.{n} = load volatile {type}, ptr addrspace(1) %out" for n, type in enumerate(types)
        ]
        operands = ", ".join(f"{type} %x{number}.{n}" for n, type in enumerate(types))
        lines.append(f"%y{number} = {instruction.format(operands)}")
        lines.append(f"store volatile {returned} %y{number}, ptr addrspace(1) %out")
    callee = "define internal void @f(ptr addrspace(1) %out, float %a, float %b) strictfp {\n"
    call = "call void @f(ptr addrspace(1) %out, float %a, float %b) strictfp"
    return callee + "\n".join(lines) + "\nret void\n}\n" + kernel(call)


@pytest.mark.parametrize("type", TYPES)
def test_directed_operations_need_one_write_and_get_no_other(type):
    output = planned(program(directed(type)))
    for chip, optimised in BUILDS:
        writes = re.findall(r"HW_REG_MODE|s_round_mode|s_denorm_mode", compile_ir(output, chip, optimised))
        assert len(writes) == output.count("call void @llvm.amdgcn.s.setreg") <= 2


@pytest.mark.parametrize("type", [*TYPES, "bfloat"])
def test_constrained_operations_that_the_back_end_lacks_compile(type):
    output = planned(program(nearest(type)))
    for chip, optimised in BUILDS:
        assert "v_cmp" in compile_ir(output, chip, optimised)
