"""A plan whose form is wrong gets one violation that says how."""

import pytest

import solver
from tests.solver.reference import DEFAULTS, DENORMAL, ROUNDING
from tests.solver.support import NEAREST, UP, block, function, kernel, module_of, with_options

DENORMALS, ROUNDINGS = ({field: DEFAULTS[field] for field in pair} for pair in (DENORMAL, ROUNDING))
FREE = {"after": []}
MODULE = module_of(
    kernel(
        block("a", FREE, {"after": [0]}, FREE, FREE, {}, FREE, to="b c", reorder=True),
        block("b", FREE, FREE, to="c"),
        block("c"),
        block("dead", UP, to="c"),
        initial=NEAREST,
    ),
    function("f", block("a")),
    function("declared"),
    reorder_window=2,
)


def plan(*others, **keys):
    return {"functions": [{"name": "k", "initial": DEFAULTS, **keys}, *others]}


def order(*ops, block="a"):
    return {"block": block, "ops": [*ops]}


def write(block="b", before=0, values=DEFAULTS):
    return {"block": block, "before": before, "set": values}


def prologue(block, *sources, values=DEFAULTS):
    return {"block": block, "from": [*sources], "set": values}


MALFORMED = {
    "unknown function": (plan({"name": "g"}), "g", None, "no such function"),
    "two plans": (plan({"name": "f"}, {"name": "f"}), "f", None, "two plans"),
    "declaration": (plan({"name": "declared", "writes": [write()]}), "declared", None, "no code to change"),
    "kernel left out": ({"functions": []}, "k", None, "all four fields"),
    "half a start": (plan(initial=ROUNDINGS), "k", None, "all four fields"),
    "null in a start": (plan(initial=DEFAULTS | {"denormal_f32": None}), "k", None, "all four fields"),
    "pinned start": (plan(initial=DEFAULTS | UP), "k", None, "rounding_f32 is pinned to nearest"),
    "start of a function": (plan({"name": "f", "initial": DEFAULTS}), "f", None, "only a kernel"),
    "write in no block": (plan(writes=[write("z")]), "k", None, "block 'z'"),
    "write past the end": (plan(writes=[write(before=3)]), "k", "b", "before op 3, in a block of 2"),
    "write before the start": (plan(writes=[write(before=-1)]), "k", "b", "before op -1"),
    "empty write": (plan(writes=[write(values={})]), "k", "b", "both fields"),
    "half a pair": (plan(writes=[write(values=NEAREST)]), "k", "b", "both fields"),
    "three fields": (plan(writes=[write(values=DENORMALS | NEAREST)]), "k", "b", "both fields"),
    "half a prologue": (plan(prologues=[prologue("c", "a", values=NEAREST)]), "k", "c", "both fields"),
    "prologue of no block": (plan(prologues=[prologue("z", "a")]), "k", None, "block 'z'"),
    "prologue from no block": (plan(prologues=[prologue("c", "z")]), "k", None, "block 'z'"),
    "prologue from nowhere": (plan(prologues=[prologue("c")]), "k", "c", "at least one edge"),
    "prologue on no edge": (plan(prologues=[prologue("b", "c")]), "k", "b", "from 'c', which has no edge"),
    "prologue of dead code": (plan(prologues=[prologue("dead", "a")]), "k", "dead", "has no edge"),
    "edge taken twice": (
        plan(prologues=[prologue("c", "a", "b"), prologue("c", "b")]),
        "k",
        "c",
        "two prologues",
    ),
    "order of no block": (plan(orders=[order(block="z")]), "k", None, "block 'z'"),
    "order not allowed": (plan(orders=[order(1, 0, block="b")]), "k", "b", "does not allow reordering"),
    "two orders": (plan(orders=[order(*range(6))] * 2), "k", "a", "two orders"),
    "op left out": (plan(orders=[order(0, 1, 2, 3, 4)]), "k", "a", "6 ops once"),
    "op twice": (plan(orders=[order(0, 1, 2, 2, 4, 5)]), "k", "a", "6 ops once"),
    "negative op": (plan(orders=[order(0, 1, 2, 3, 4, -1)]), "k", "a", "6 ops once"),
    "broken dependence": (plan(orders=[order(1, 0, 2, 3, 4, 5)]), "k", "a", "op 1 must come after op 0"),
    "beyond the window": (plan(orders=[order(3, 0, 1, 2, 4, 5)]), "k", "a", "op 3 moves further"),
    "fixed op moved": (plan(orders=[order(0, 1, 2, 4, 3, 5)]), "k", "a", "op 4 has no `after`"),
    "fixed op crossed": (plan(orders=[order(0, 1, 2, 5, 4, 3)]), "k", "a", "op 4 has no `after`"),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_plan_is_refused(name):
    wrong, function_name, block_id, message = MALFORMED[name]
    verdict = solver.check(MODULE, wrong)
    (violation,) = verdict.pop("violations")
    assert verdict == {"valid": False}
    assert (violation["function"], violation.get("block")) == (function_name, block_id)
    assert message in violation["msg"]


def test_a_write_on_gfx9_names_all_four_fields():
    one_pair = plan(writes=[write(values=ROUNDINGS)])
    assert solver.check(MODULE, one_pair)["valid"]
    (violation,) = solver.check(with_options(MODULE, target="gfx9"), one_pair)["violations"]
    assert "all four fields" in violation["msg"]


@pytest.mark.parametrize(
    ("right", "writes", "prologues"),
    [
        pytest.param(plan(), 0, 0, id="function left out"),
        pytest.param(plan({"name": "declared"}, orders=None, writes=None, prologues=None), 0, 0, id="nulls"),
        pytest.param(plan(orders=[order(2, 3, 0, 1, 4, 5)]), 0, 0, id="as far as the window"),
        pytest.param(plan(writes=[write(before=2)]), 2, 0, id="before the terminator"),
        pytest.param(plan(writes=[write("dead")], prologues=[prologue("c", "dead")]), 0, 0, id="dead code"),
        pytest.param(plan(prologues=[prologue("c", "a", "a", "dead")]), 2, 1, id="a source twice"),
        pytest.param(plan(prologues=[prologue("c", "a"), prologue("c", "b")]), 4, 2, id="two ways in"),
    ],
)
def test_a_plan_at_the_edge_of_the_rules_is_accepted(right, writes, prologues):
    cost = solver.check(MODULE, right)["cost"]
    assert (cost["writes"], cost["prologues"]) == (writes, prologues)
