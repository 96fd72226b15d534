"""What `explain` says is true of the plan, and asking for it changes nothing else."""

import pytest

import solver
from solver.verify.trail_search import TrailSearch
from tests.solver.random_modules import random_module, with_reordering
from tests.solver.reference import FIELDS, Applied, ops_of
from tests.solver.replay import can_be_taken
from tests.solver.support import (
    CLOBBER,
    FLUSH,
    NEAREST,
    PRESERVE,
    UP,
    ZERO,
    block,
    call,
    function,
    kernel,
    module_of,
    plan_of,
    planned,
    varied_options,
    with_options,
)

FAMILIES = {
    "branches": (random_module, {"size": 9, "uniform": 0.5}),
    "calls": (random_module, {"size": 4, "kernels": 2, "functions": 3, "uniform": 0.5}),
    "reordered": (with_reordering, {"size": 4, "functions": 1, "uniform": 0.5}),
}


def explained(*functions, **options):
    return planned(module_of(*functions, explain=True, **options))


def assert_explained(module):
    plan = planned(with_options(module, explain=True))
    applied = Applied(module, plan)
    held = {field: applied.values(field) for field in FIELDS}
    executed = 0
    for own in plan["functions"]:
        name, body = own["name"], applied.bodies[own["name"]]
        assert own.pop("profile").keys() == own["explanation"].keys() <= body.cfg.keys()
        for block_id, records in own.pop("explanation").items():
            for field in FIELDS:
                for key, step in (("entry", 0), ("exit", len(body.steps[block_id]))):
                    (value, *others) = held[field][name, block_id, step] or [None]
                    assert records[field][key] == ("conflict" if others or not value else value)
                assert ("kernels" in records[field]) == (records[field]["partial"] == "maybe")
        for write in own["writes"] + own["prologues"]:
            executed += write.pop("executed")
            assert_cause(applied, name, write, write.pop("cause"))
    assert executed == pytest.approx(plan["cost"]["executed"])
    assert plan == solver.plan(module)
    return plan


def assert_cause(applied, name, write, cause):
    if cause is None:
        assert not applied.values(FIELDS[0])[name, write["block"], write.get("before", 0)]
        return
    need, clash, field, path = cause["need"], cause["clash"], cause["field"], cause["path"]
    assert need["value"] == write["set"][field] != clash.get("value")
    for demand in (need, clash):
        if demand["kind"] == "need":
            op = ops_of(applied.bodies[demand["function"]].blocks[demand["block"]])[demand["op"]]
            assert applied.needs(op)[field] == demand["value"]
    places = [(step["function"], step["block"]) for step in path]
    assert (name, write["block"]) in places
    assert need["kind"] == "convention" or places[-1] == (need["function"], need["block"])
    assert can_be_taken(applied, path)


@pytest.mark.parametrize("family", FAMILIES)
def test_random_modules(family):
    generate, arguments = FAMILIES[family]
    plans = [assert_explained(generate(seed, **arguments, **varied_options(seed))) for seed in range(50)]
    assert sum(plan["cost"]["writes"] for plan in plans) > len(plans)


def test_must_maybe_and_none():
    chain = block("a", to="b"), block("b", FLUSH, to="c"), block("c", FLUSH, to="d"), block("d", PRESERVE)
    explanation = plan_of(explained(kernel(*chain)))["explanation"]
    assert {name: records["denormal_f32"] for name, records in explanation.items()} == {
        "a": {"entry": "flush", "exit": "flush", "partial": "none"},
        "b": {"entry": "flush", "exit": "flush", "partial": "maybe", "kernels": ["k"]},
        "c": {"entry": "flush", "exit": "flush", "partial": "none"},
        "d": {"entry": "flush", "exit": "preserve", "partial": "must"},
    }


@pytest.mark.parametrize(
    ("before", "keys", "verdict"),
    [
        ([], {}, {"partial": "maybe", "kernels": ["k", "other"]}),
        ([UP], {}, {"partial": "maybe", "kernels": ["k"]}),
        ([], {"initial": UP}, {"partial": "maybe", "kernels": ["k"]}),
        ([], {"initial": ZERO}, {"partial": "must"}),
        ([ZERO], {}, {"partial": "must"}),
        ([CLOBBER], {}, {"partial": "must"}),
    ],
)
def test_the_kernels_that_decide_a_shared_callee(before, keys, verdict):
    other = kernel(block("a", *before, call("f")), name="other", **keys)
    plan = explained(other, kernel(block("a", call("f"))), function("f", block("a", UP)))
    record = plan_of(plan, "f")["explanation"]["a"]["rounding_f32"]
    assert {key: record[key] for key in record.keys() - {"entry", "exit"}} == verdict


@pytest.mark.parametrize(
    ("source", "clash"),
    [
        (
            kernel(block("a", ZERO | {"note": "line 7"}, UP)),
            {"kind": "need", "op": 0, "value": "zero", "note": "line 7"},
        ),
        (kernel(block("a", {}, UP), initial=ZERO), {"kind": "initial", "value": "zero"}),
        (kernel(block("a", CLOBBER, UP)), {"kind": "clobber", "op": 0}),
        (function("k", block("a", {}, UP)), {"kind": "entry"}),
        (
            function("k", block("a", {}, UP, exit=True), convention=ZERO),
            {"kind": "convention", "value": "zero"},
        ),
    ],
)
def test_each_kind_of_clash(source, clash):
    (write,) = plan_of(explained(source))["writes"]
    here = {"function": "k", "block": "a"}
    assert write["cause"] == {
        "field": "rounding_f32",
        "need": {"kind": "need", **here, "op": 1, "value": "up"},
        "clash": here | clash,
        "path": [here],
        "divergence": False,
    }


def test_a_write_that_only_a_wave_needs():
    arms = block("then", NEAREST), block("else", ZERO)
    writes = plan_of(explained(kernel(block("if", NEAREST, to="then else"), *arms)))["writes"]
    causes = {write["set"]["rounding_f32"]: write["cause"] for write in writes}
    assert (causes["zero"]["divergence"], causes["nearest"]["divergence"]) == (False, True)
    assert causes["nearest"]["path"][-1] == {"function": "k", "block": "then", "wave": True}


def loop_with_many_exits(size):
    modes = [NEAREST, UP, ZERO]
    blocks = [block(f"b{n}", modes[n % 3], to=f"b{(n + 1) % size} out") for n in range(size)]
    return [kernel(*blocks, block("out", UP))]


def calls_that_may_trap(size):
    trap = function("f", block("a", UP, to="trap ok"), block("trap", exit=True), block("ok"))
    blocks = []
    for n in range(size):
        blocks += [block(f"b{n}", [NEAREST, ZERO][n % 2], to=f"call{n} b{n + 1}")]
        blocks += [block(f"call{n}", call("f"), to=f"b{n + 1}")]
    return [kernel(*blocks, block(f"b{size}")), trap]


@pytest.mark.parametrize("functions_of", [loop_with_many_exits, calls_that_may_trap])
def test_finding_all_causes_looks_at_each_point_a_few_times(monkeypatch, functions_of):
    looks, steps_from = [], TrailSearch._steps_from

    def counted(search, state):
        looks[-1] += 1 + len(steps := steps_from(search, state))
        return steps

    monkeypatch.setattr(TrailSearch, "_steps_from", counted)
    for size in (60, 240):
        looks.append(0)
        assert solver.plan(module_of(*functions_of(size), explain=True))["cost"]["writes"] >= size
    assert 0 < looks[1] < 5 * looks[0]
