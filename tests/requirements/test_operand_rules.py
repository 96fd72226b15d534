"""Each rule has cases at its limit, where no mode changes a result, and just past it, where one does."""

import itertools

import numpy as np
import pytest

from formats.ptx.operand_rules import RULES, rules_for
from formats.ptx.reaching import Reaching
from formats.ptx.requirements import parse, steps
from formats.ptx.value_analysis import Values
from tests.requirements import machine
from tests.requirements.programs import (
    BOUNDARIES,
    changes_result,
    every_denormal,
    last_sources,
    sites,
    tightened,
    writers_in,
)

# `x` is any word. A case is a program, and the rule is about its last instruction.
FLUSHED = "mul.ftz.f32 a, x, 0f3F800000; "
HALF = "cvt.f32.f16 a, x; "
UNIT = "cvt.sat.f32.f32 a, x; "

HOLDS = {
    "comparison with a normal number": [
        "setp.lt.f32 p, x, 0f00800000",
        "setp.geu.ftz.f32 p, 0f80800000, x",
        "setp.eq.f32 p, x, 0fFF800000",
    ],
    "no denormal source": [
        FLUSHED + "setp.gt.f32 p, a, 0f00000000",
        FLUSHED + "min.f32 d, a, 0f80000000",
        FLUSHED + "cvt.rmi.f32.f32 d, a",
        HALF + "abs.ftz.f32 d, a",
    ],
    "a sum absorbs denormals": ["add.f32 d, x, 0f0D000000", "sub.rn.ftz.f32 d, 0f8D000000, x"],
    "no denormal anywhere": [
        FLUSHED + "mul.rz.f32 d, a, 0f3F800001",
        HALF + "mul.f32 d, a, 0f0C800000",
    ],
    "scaling by a power of two": ["mul.rp.f32 d, x, 0fBF800000", UNIT + "mul.rz.f32 d, 0f7F000000, a"],
}

FAILS = {
    "denormal_f32": [
        "setp.lt.f32 p, x, 0f007FFFFF",
        "setp.eq.f32 p, x, 0f00000000",
        "max.f32 d, x, 0f007FFFFF",
        "add.f32 d, x, 0f0C800000",
        "add.rz.f32 d, x, 0f3F800000",
        "add.rp.ftz.f32 d, x, 0f3F800000",
        FLUSHED + "mul.f32 d, a, 0f3F000000",
        FLUSHED + "fma.rn.f32 b, a, 0f3F800001, 0f0D800002; abs.ftz.f32 d, b",
        FLUSHED + "sub.f32 d, a, 0f00800000",
        HALF + "mul.f32 d, a, 0f0C000000",
    ],
    "rounding_f32": [
        "mul.rp.f32 d, x, 0f3F000000",
        "mul.rz.f32 d, x, 0f40000000",
        "sub.f32 d, x, x",
    ],
}


def shows(text, need):
    """Whether some `x` gives the last instruction another result in some mode that meets `need`."""
    program = sites(text)
    return any(changes_result(program[-1].opcode, last_sources(program, x), need) for x in BOUNDARIES)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.title)
def test_a_rule_holds_up_to_its_limit(rule):
    for text in HOLDS[rule.title]:
        program = sites(text)
        opcode = parse(program[-1].opcode)
        assert rule in rules_for(opcode)
        values = Values(Reaching(writers_in(program)), False, depth=12)
        assert rule.holds(opcode, values.sources(program[-1])), text
        (need,) = tightened(text) or [{}]
        assert rule.field not in need, text
        assert not shows(text, need), text


@pytest.mark.parametrize(("field", "text"), [(field, text) for field in FAILS for text in FAILS[field]])
def test_past_the_limit_the_field_matters_and_stays(field, text):
    (need,) = steps(sites(text)[-1].opcode)
    assert shows(text, {other: value for other, value in need.items() if other != field})
    assert tightened(text)[0][field] == need[field]


@pytest.mark.parametrize("constant", [2.0**-101, -(2.0**-101), 1.0])
def test_a_sum_absorbs_every_denormal(constant):
    assert np.all(every_denormal() + np.float32(constant) == np.float32(constant))


@pytest.mark.parametrize("constant", [2.0**-126, -(2.0**-126)])
def test_every_denormal_lies_on_the_same_side_of_a_normal_number_as_zero(constant):
    for test in machine.TESTS.values():
        assert np.all(test(every_denormal(), np.float32(constant)) == test(0, constant))


@pytest.mark.parametrize("function", [np.sqrt, lambda x: 1 / np.sqrt(x), np.log2])
def test_roots_and_logarithms_of_normal_numbers_are_far_from_denormal(function):
    # Each is monotonic, so it comes nearest to zero at an end of the range or next to 1.
    extremes = np.array([2.0**-126, 1 - 2.0**-24, 1 + 2.0**-23, 2.0**128])
    assert np.abs(function(extremes)).min() >= 2.0**-64


@pytest.mark.parametrize(("name", "operation"), [("add", np.add), ("sub", np.subtract), ("mul", np.multiply)])
def test_the_model_agrees_with_this_processor(name, operation):
    pairs = np.array(list(itertools.product(BOUNDARIES[::3], BOUNDARIES[::5])), dtype=np.uint32)
    with np.errstate(all="ignore"):
        results = operation(*pairs.view(np.float32).T).tolist()
    mode = machine.Machine("preserve", "nearest")
    modelled = [machine.execute(f"{name}.f32", pair, mode) for pair in pairs.tolist()]
    assert modelled == list(map(machine.bits_of, results))


@pytest.mark.parametrize(
    "text",
    [
        "max.f32 d, 0f3F800000, 0f3F800000, x",
        "cvt.rn.bf16x2.f32 d, 0f3F800000, x",
        "fma.rn.f32 d, 0f3F800000, 0f3F800000, 0f3F800000",
        "add.f32 d, x, 1",
        "add.f32 d, x, 1.0e-40",
        "add.f64 d, x, 0d3FF0000000000000",
        FLUSHED + "sqrt.rn.f32 d, a",
        FLUSHED + "div.rn.f32 d, a, 0f3F800000",
    ],
)
def test_what_no_rule_describes_keeps_its_row(text):
    assert tightened(text) == steps(sites(text)[-1].opcode)
