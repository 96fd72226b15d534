"""Short ways to write modules, and the checks that every plan in these tests gets."""

import json
from copy import deepcopy
from math import inf

import pytest

import solver
from schemas.module import Module
from schemas.parsing import parse_json
from schemas.plan import Plan
from tests.solver.reference import FIELDS, Applied

NEAREST, UP, DOWN, ZERO = ({"rounding_f32": value} for value in ("nearest", "up", "down", "zero"))
FLUSH, PRESERVE = ({"denormal_f32": value} for value in ("flush", "preserve"))
CLOBBER = {"clobber": True}


def call(name):
    return {"call": name}


def block(name, *ops, to="", **keys):
    """`to` names the successors, separated by spaces."""
    return {"id": name, "ops": [*ops], "successors": to.split(), **keys}


def kernel(*blocks, name="k", **keys):
    return {"name": name, "kind": "kernel", "blocks": [*blocks], **keys}


def function(name, *blocks, **keys):
    """Without blocks, a declaration."""
    return {"name": name, "kind": "function", **({"blocks": [*blocks]} if blocks else {}), **keys}


def module_of(*functions, **options):
    return {"functions": [*functions], "options": options}


def with_options(module, **options):
    return module | {"options": module.get("options", {}) | options}


def plan_of(plan, name="k"):
    (found,) = [function for function in plan["functions"] if function["name"] == name]
    return found


def planned(module):
    """The solver's plan, once the reference has found it well formed, right in waves and rightly counted."""
    request = parse_json(Module, json.dumps(module))
    untouched = deepcopy(request)
    plan = solver.plan(request)
    assert request == untouched
    assert parse_json(Plan, json.dumps(plan)) == plan
    applied = Applied(module, plan)
    assert [*applied.plans] == [*applied.bodies]
    for name, own in applied.plans.items():
        if name in applied.kernels:
            assert sorted(own["initial"]) == sorted(FIELDS)
            assert applied.pinned(name).items() <= own["initial"].items()
        else:
            assert "initial" not in own
    assert not applied.faults()
    assert_cost(plan["cost"], applied)
    return plan


def assert_cost(cost, applied):
    counted = applied.cost()
    blocks = [block for body in applied.bodies.values() for block in body.blocks.values()]
    estimated = any(len(b.get("successors", ())) > 1 and "weights" not in b for b in blocks)
    if estimated or counted["executed"] == inf:
        assert 0 <= cost["executed"] < inf
        counted["executed"] = cost["executed"]
    assert cost == pytest.approx(counted, rel=1e-9)
