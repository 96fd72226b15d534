"""The viewer's own propagation, against the solver's explanation and the plan itself."""

import pytest

import solver
from schemas.mode import FIELDS
from service.viewer import render_html
from service.viewer.culprits import label
from service.viewer.flow import find_flows, setting, then
from service.viewer.listing import Listing
from solver.modes import encode
from tests.viewer.modules import explained, hoisted, tangled


@pytest.mark.parametrize("seed", range(30))
def test_after_the_plan_a_block_has_one_value_exactly_where_the_solver_says(seed):
    functions = Listing(*explained(tangled(seed))).functions
    for function, flow in zip(functions, find_flows(functions, planned=True), strict=True):
        for block, effect in zip(function.blocks, flow.nodes, strict=False):
            if not (state := then(flow.entry, effect)):
                continue
            for field in FIELDS:
                values = ("flush", "preserve") if "denormal" in field else ("nearest", "up", "down", "zero")
                held = [value for value in values if then(state, setting(encode({field: value}))) == state]
                assert (held or ["conflict"]) == [block.explanation[field]["entry"]]


@pytest.mark.parametrize("seed", range(10))
def test_the_writes_add_up_to_the_plans_cost(seed):
    module, plan = explained(tangled(seed))
    sites = [site for function in Listing(module, plan).functions for site in function.sites]
    assert sum(site.writes for site in sites) == plan["cost"]["writes"]
    assert sum(site.executed for site in sites) == pytest.approx(plan["cost"]["executed"])


@pytest.mark.parametrize(
    "note, expected",
    [
        ("line 12: add.rz.f32 %f1, %f2, %f3;", "add.rz.f32"),
        ("line 12: @!%p1 fma.rm.f32 a, b, c, d", "fma.rm.f32"),
        ("line 3: %sum = fadd float %a, %b", "fadd"),
        ("line 3: %r = tail call float @llvm.sqrt.f32(float %a)", "llvm.sqrt.f32"),
        ("my own words", "my own words"),
    ],
)
def test_instructions_are_grouped_by_opcode(note, expected):
    assert label({"kind": "need", "function": "k", "block": "b", "note": note}) == expected


def test_a_plan_without_explanations_is_refused():
    with pytest.raises(ValueError, match="explain option"):
        render_html(hoisted(), solver.plan(hoisted()), "module")
