"""Every kind of operation, on every kind of type, compiles once it is pinned."""

import re

import pytest

from tests.llvm.support import FLUSH, PARAMETERS, add, constrained, function, functions, kernel, ops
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


HIDDEN_ARITHMETIC = [
    ("i32", ["i32"], "udiv {}, 7"),
    ("i32", ["i32"], "srem {}, 8"),
    ("i32", [], "udiv i32 7, ptrtoint (ptr @f to i32)"),
    ("<2 x i32>", ["<2 x i32>"], "sdiv {}, <i32 3, i32 5>"),
    ("i128", ["i128"], "urem {}, 7"),
    ("i32", ["i32", "i32"], "call i32 @llvm.udiv.fix.i32({}, i32 4)"),
    ("i16", ["float"], "call i16 @llvm.convert.to.fp16.f32({})"),
    ("float", ["i16"], "call float @llvm.convert.from.fp16.f32({})"),
]


@pytest.mark.parametrize("operation", HIDDEN_ARITHMETIC, ids=lambda operation: operation[2])
@pytest.mark.parametrize("f32_before", ["downward", "tonearest"])
def test_floats_that_only_the_back_end_brings_in_round_to_nearest(operation, f32_before):
    wide = constrained("fadd", "upward", "double", "double 1.0, double %wide")
    before = (
        "%wide = load volatile double, ptr addrspace(1) %out\n"
        f"%sum = {wide} store volatile double %sum, ptr addrspace(1) %out\n%other ="
    )
    text = program([operation]).replace("%other =", before).replace("strictfp {", "strictfp minsize {")
    text = text.replace("downward", f32_before)
    for optimised in (False, True):
        rounding = "0x0"
        for line in compile_ir(planned(text), "gfx1030", optimised).splitlines():
            if "s_round_mode" in line:
                rounding = line.split()[1]
            elif re.match(r"\s*v_(?:rcp|mul|cvt)\w*_f(?:16|32)", line):
                # The low two bits are for f32, and the high two for f16 and f64.
                assert not int(rounding, 16) & (15 if "f16" in line else 3), line


@pytest.mark.parametrize("space", [1, 3])
def test_atomics_that_the_chip_lacks_compile_beside_directed_doubles(space):
    forms = [
        (name, type) for name in ("fmax", "fmin", "fadd") for type in ("half", "bfloat", "float", "double")
    ]
    lines = [f"%at = load volatile ptr addrspace({space}), ptr addrspace(1) %out"]
    for number, (name, type) in enumerate(forms):
        operands = f"ptr addrspace({space}) %at, {type} 1.0"
        lines.append(f'%old{number} = atomicrmw {name} {operands} syncscope("agent") monotonic, align 8')
        lines.append(f"store volatile {type} %old{number}, ptr addrspace(1) %out")
    wide = constrained("fadd", "upward", "double", "double %d, double %d")
    callee = function(f"%x = {wide} store volatile double %x, ptr addrspace(1) %out")
    once = planned(kernel("\n".join([*lines, f"call void @f({PARAMETERS})"]), attributes="") + callee)
    for chip, optimised in BUILDS:
        assert "cmp" in compile_ir(once, chip, optimised)
    assert "cmp" in compile_ir(planned(once), "gfx900")


@pytest.mark.parametrize("use", ['asm sideeffect "s_sleep $0", "s"(i32 %q)', "@g(i32 inreg %n)"])
def test_a_uniform_integer_stays_fit_for_a_scalar_register(use):
    body = f"{add('x', 'upward')}\n%q = udiv i32 1000, %n\ncall void {use}"
    output = planned(kernel(body) + "declare void @g(i32 inreg)")
    for chip, optimised in BUILDS:
        assert re.search(r"s_sleep s\d|s_swappc", compile_ir(output, chip, optimised))


@pytest.mark.parametrize("call", ["powi.f32.i32(float %a, i32 -2)", "pow.f32(float %a, float -1.0)"])
def test_what_may_become_a_division_needs_the_denormals_that_it_restores(call):
    (op,) = ops(functions(kernel(f"call float @llvm.{call}", FLUSH))["k"])
    assert op == {"denormal_f32": "flush", "denormal_f16f64": "preserve", "rounding_f32": "nearest"}
