"""What a click on a write, a conflict or an instruction explains."""

import re

from playwright.sync_api import expect

from formats import ptx
from service.samples import PTX
from tests.viewer.modules import across_calls, block, example, function, hoisted, kernel, module, op

DIVERGENCE = "Only because of divergence"


def card(page, name):
    return page.locator(f".card[data-block='{name}']")


def test_a_prologue_shows_both_requirements_and_the_path(show, page):
    show(hoisted(), "fn=k")
    page.locator(".card.prologue").click()
    expect(page.locator(".selection h2")).to_have_text("Why this prologue?")
    expect(page.locator(".demand pre")).to_have_text(["line 3mul.rn.f32 a, b, c", "line 7add.rp.f32 s, s, a"])
    expect(card(page, "entry").locator(".clash")).to_contain_text("mul.rn.f32")
    expect(card(page, "loop").locator(".need")).to_contain_text("add.rp.f32")
    expect(page.locator(".wire.on-path")).to_have_count(2)
    expect(page.locator(".selection")).not_to_contain_text(DIVERGENCE)


def test_a_conflict_names_the_origin_of_each_value(show, page):
    show(hoisted(), "fn=k&view=before")
    card(page, "done").click()
    expect(page.locator(".selection h2")).to_have_text("Conflict in done")
    assert sorted(page.locator(".demand.clash .number").all_text_contents()) == ["line 3", "line 7"]
    page.keyboard.press("b")
    expect(page.locator(".selection")).to_contain_text("A prologue sets")
    expect(page.locator(".selection")).to_contain_text("The kernel starts in")


def test_a_clash_inside_one_block(show, page):
    show(module(kernel(block("entry", [op("up", "first"), op("down", "second")]))), "fn=k&view=before")
    page.keyboard.press("c")
    expect(page.locator(".demand pre")).to_have_text(["first", "second"])


def test_a_path_across_calls_can_be_followed_and_keeps_the_selection(show, page):
    plan = show(across_calls())
    (holder,) = [each["name"] for each in plan["functions"] if each["writes"]]
    page.locator(".functions a").first.click()
    page.locator(".card .line.write").click()
    expect(page.locator(".demand .number")).to_have_text(["line 20", "line 5"])
    expect(page.locator(".step a")).to_have_text([re.compile(name) for name in ("entry", "top", "body")])
    for place, role, text in ("need", "need", "mul.rz.f32"), ("clash", "clash", "add.rm.f32"):
        page.locator(f".demand.{place} a.place").click()
        expect(page.locator(f".card .{role}")).to_contain_text(text)
        expect(page.locator(".selection h2")).to_have_text("Why this write?")
    assert holder in page.url


def test_an_unmet_requirement_is_traced_out_through_the_callers(show, page):
    show(across_calls(), "fn=inner&view=before")
    page.locator(".card .unmet").click()
    expect(page.locator(".demand.clash")).to_contain_text("add.rm.f32")
    expect(page.locator(".step")).to_have_text(["k \u203a entry", "call outer \u203a top", "call body"])


def test_an_opaque_call_is_named_as_the_cause(show, page):
    ops = [{"call": "log", "note": "line 4: call log"}, op("up")]
    show(module(kernel(block("entry", ops)), function("log")), "fn=k&write=0")
    expect(page.locator(".demand.clash")).to_contain_text("unknown")
    expect(page.locator(".demand.clash .number")).to_have_text("line 4")


def test_a_write_for_divergence_says_so(show, page):
    show(example("divergence.json"), "fn=quantise")
    page.locator(".card .line.write", has_text="wave").click()
    expect(page.locator(".selection")).to_contain_text(DIVERGENCE)
    expect(page.locator(".wire.wave")).to_have_count(1)
    page.locator(".card .line.write", has_text="zero").click()
    expect(page.locator(".demand.need")).to_contain_text("mul.rz.f32")
    expect(page.locator(".selection")).not_to_contain_text(DIVERGENCE)


def test_a_conflict_from_divergence_says_so_and_shows_the_other_side(show, page):
    show(example("divergence.json"), "fn=quantise&view=before&block=in_range")
    expect(page.locator(".selection")).to_contain_text(DIVERGENCE)
    expect(page.locator(".demand.clash")).to_contain_text("mul.rz.f32")
    expect(page.locator(".step.wave")).to_have_text("wave step to in_range")
    card(page, "store").click()
    expect(page.locator(".selection h2")).to_have_text("Conflict in store")
    expect(page.locator(".selection")).not_to_contain_text(DIVERGENCE)


def test_a_uniform_branch_leaks_nothing(show, page):
    show(example("divergence.json") | {"options": {"uniform": True}}, "fn=quantise&view=before")
    expect(card(page, "too_large").locator(".unmet")).to_have_count(1)
    expect(card(page, "in_range").locator(".unmet")).to_have_count(0)
    expect(page.locator(".card .diamond")).to_have_count(0)


def test_a_maybe_block_lists_the_kernels_that_decide_it(show, page):
    helper = function("helper", block("body", [op("up")]))
    kernels = [kernel(block("entry", [{"call": "helper"}]), name=name) for name in ("one", "two")]
    show(module(*kernels, helper), "fn=helper&block=body")
    expect(card(page, "body").locator(".badge")).to_have_text("maybe")
    expect(page.locator(".selection .name")).to_have_text(["one", "two"])


def test_a_clash_with_the_previous_pass_of_a_loop_marks_the_back_edge(show, page):
    loop = block("loop", [op("up", "first"), op("down", "last")], ["loop", "done"])
    show(module(kernel(block("entry", [], ["loop"]), loop, block("done"))), "fn=k")
    page.locator(".card .line.write", has_text="up").click()
    expect(page.locator(".demand pre")).to_have_text(["last", "first"])
    expect(page.locator(".wire.back.on-path")).to_have_count(1)


def test_the_steps_of_one_instruction_are_told_apart(show, page):
    text = PTX.replace("mul.rm.f32 %f3, %f1, %f1", "div.rp.f32 %f3, %f1, %f2")
    show(ptx.Source(text).module, "fn=width&write=0")
    expect(page.locator(".demand")).to_contain_text(["step 1 of the 2", "step 2 of the 2"])
