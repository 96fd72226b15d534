"""A module that breaks a rule gets one message, at its JSON path."""

import json

import pytest

import solver
from schemas.errors import InputError
from schemas.limits import MAX_BLOCKS, MAX_OPS
from schemas.module import Module
from schemas.parsing import parse_json
from tests.solver.support import (
    CLOBBER,
    NEAREST,
    UP,
    block,
    call,
    function,
    kernel,
    module_of,
    planned,
)

OTHERS = kernel(block("a"), name="other"), function("f", convention=UP)

# Each with the path from the block, and a part of the message.
BAD_BLOCKS = [
    (block("a"), ".id", "duplicate id 'a'"),
    (block("b", to="a z"), ".successors[1]", "no block 'z' in 'k'"),
    (block("b", to="a a", weights=[1]), ".weights", "1 weights for 2 successors"),
    (block("b", to="a", weights=[]), ".weights", "0 weights for 1 successors"),
    (block("b", weights=[1]), ".weights", "1 weights for 0 successors"),
    (block("b", to="a b", weights=[0, 0]), ".weights", "all zero"),
    (block("b", to="a", exit=True), ".exit", "has no successors"),
    (block("b", UP, requires=UP), ".requires", "not both"),
    (block("b", UP, {"after": [1]}), ".ops[1].after", "earlier ops only"),
    (block("b", UP, {"after": [0, 2]}, UP), ".ops[1].after", "earlier ops only"),
    (block("b", UP, {"after": [-1]}), ".ops[1].after", "earlier ops only"),
    ({"id": "b", "requires": {"after": [0]}}, ".requires.after", "earlier ops only"),
    (block("b", UP, call("f") | CLOBBER), ".ops[1].clobber", "not both"),
    (block("b", UP, call("g")), ".ops[1].call", "no function 'g'"),
    (block("b", call("")), ".ops[0].call", "no function ''"),
    ({"id": "b", "requires": call("g")}, ".requires.call", "no function 'g'"),
    (block("b", call("other")), ".ops[0].call", "'other' is a kernel"),
    (block("b", call("f") | NEAREST), ".ops[0]", "contradicts the convention of 'f'"),
]
BAD_FUNCTIONS = [
    (function("f"), ".name", "duplicate name 'f'"),
    (kernel(), ".blocks", "no entry block"),
    (function("g", blocks=[]), ".blocks", "no entry block"),
    (function("g", block("a"), initial=UP), ".initial", "only a kernel"),
    (kernel(block("a"), convention=UP), ".convention", "never called"),
    (function("g", block("a"), preserves_mode=True), ".preserves_mode", "only a declaration"),
]


def assert_refused(module, path, message):
    for run in (solver.validate, solver.plan, lambda module: solver.check(module, {"functions": []})):
        with pytest.raises(InputError) as caught:
            run(module)
        assert str(caught.value) == f"{path}: {caught.value.msg}"
        assert message in caught.value.msg


@pytest.mark.parametrize(("bad", "path", "message"), BAD_BLOCKS)
@pytest.mark.parametrize("entry_leads_to", [pytest.param("c", id="dead"), pytest.param("", id="reached")])
def test_a_bad_block(bad, path, message, entry_leads_to):
    body = kernel(block("a", to=entry_leads_to or f"{bad['id']} c"), block("c"), bad)
    assert_refused(module_of(*OTHERS, body), f"functions[2].blocks[2]{path}", message)


@pytest.mark.parametrize(("bad", "path", "message"), BAD_FUNCTIONS)
def test_a_bad_function(bad, path, message):
    assert_refused(module_of(*OTHERS, bad), f"functions[2]{path}", message)


def test_too_large_a_module():
    many_blocks = kernel(*[block("a")] * (MAX_BLOCKS + 1))
    assert_refused(module_of(many_blocks), "functions", "more than 1,000,000 blocks")
    many_ops = kernel(block("a", ops=[{}] * (MAX_OPS + 1)))
    assert_refused(module_of(many_ops), "functions", "more than 4,000,000 ops")


@pytest.mark.parametrize(
    ("module", "path"),
    [
        ({}, "functions"),
        (module_of({"name": "k"}), "functions[0].kind"),
        (module_of(kernel(block("a"), kind="device")), "functions[0].kind"),
        (module_of(kernel({"id": 1})), "functions[0].blocks[0].id"),
        (module_of(kernel(block("a", {"rounding": "up"}))), "functions[0].blocks[0].ops[0].rounding"),
        (module_of(kernel(block("a", {"denormal_f32": "up"}))), "functions[0].blocks[0].ops[0].denormal_f32"),
        (module_of(kernel(block("a", to="a a", weights=[1, -1]))), "functions[0].blocks[0].weights[1]"),
        (module_of(kernel(block("a", to="a", weights=[float("inf")]))), "functions[0].blocks[0].weights[0]"),
        (module_of(kernel(block("a", uniform="yes"))), "functions[0].blocks[0].uniform"),
        (module_of(objective="power"), "options.objective"),
        (module_of(target="gfx8"), "options.target"),
        (module_of(reorder_window=-1), "options.reorder_window"),
        (module_of(time_limit=-1), "options.time_limit"),
        (module_of(time_limit=601), "options.time_limit"),
    ],
)
def test_a_module_outside_its_schema(module, path):
    with pytest.raises(InputError) as caught:
        parse_json(Module, json.dumps(module))
    assert str(caught.value).startswith(f"{path}: ")


def test_null_means_absent():
    def nulls(keys):
        return dict.fromkeys(keys.split())

    op = nulls("denormal_f32 rounding_f32 call clobber after note")
    empty = nulls("ops requires successors weights uniform exit reorder")
    flags = nulls("blocks preserves_mode exported initial convention")
    blocks = empty | block("a", op, op | UP, op | call("f"), to="b"), empty | {"id": "b", "requires": op | UP}
    options = nulls("objective target initial uniform reorder_window time_limit explain")
    plain = module_of(kernel(block("a", {}, UP, call("f"), to="b"), block("b", UP)), function("f"))
    assert planned(module_of(flags | kernel(*blocks), flags | function("f"), **options)) == planned(plain)


def test_a_module_may_be_empty():
    nothing = {"functions": [], "cost": {"writes": 0, "prologues": 0, "executed": 0}, "optimal": True}
    assert planned({"functions": [], "options": None}) == planned(module_of(function("f"))) == nothing
