"""Short ways to write modules, and the checks that every plan in these tests gets."""

import json
from copy import deepcopy
from math import inf

import pytest

import solver
from schemas.module import Module
from schemas.parsing import parse_json
from schemas.plan import Plan
from tests.solver.reference import FIELDS, MEASURES, Applied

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
    assert plan["cost"] == pytest.approx(counted_cost(module, plan), rel=1e-9)
    return plan


def counted_cost(module, plan):
    applied = Applied(module, plan)
    blocks = [block for body in applied.bodies.values() for block in body.blocks.values()]
    estimated = any(len(block.get("successors", ())) > 1 and "weights" not in block for block in blocks)
    too_large_to_solve = any(len(body.cfg) > 30 for body in applied.bodies.values())
    if estimated or too_large_to_solve or applied.cost()["executed"] == inf:
        applied = Applied(module, plan, profiles_of(module))
    return applied.cost()


def profiles_of(module):
    plan = solver.plan(with_options(module, explain=True, time_limit=0, reorder_window=0))
    return {function["name"]: function["profile"] for function in plan["functions"]}


def first_measure(module, plan):
    return plan["cost"][MEASURES[module["options"].get("objective", "speed")][0]]


def at_most(value, bound):
    """But for the weight that breaks ties."""
    return value <= bound * (1 + 1e-9) + 1e-6


def varied_options(seed):
    """Four seeds in a row cover both objectives on both targets."""
    return {"objective": ("speed", "size")[seed % 2], "target": ("gfx10", "gfx9")[seed // 2 % 2]}


def in_planned_order(module, plan):
    """The module with its ops where the plan puts them, and no freedom to move."""
    functions = []
    for source in module["functions"]:
        if "blocks" in source:
            orders = {order["block"]: order["ops"] for order in plan_of(plan, source["name"])["orders"]}
            blocks = [
                b | {"ops": [b["ops"][op] | {"after": None} for op in orders[b["id"]]]}
                if b["id"] in orders
                else b
                for b in source["blocks"]
            ]
            source = source | {"blocks": blocks}
        functions.append(source)
    return with_options(module | {"functions": functions}, reorder_window=0)
