"""The drawn function: its marks, its layout, folding, and getting around in it."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.viewer.modules import (
    across_calls,
    block,
    diamonds,
    example,
    function,
    hoisted,
    kernel,
    module,
    op,
    tangled,
)


def boxes(page):
    return page.locator(".card").evaluate_all("cards => cards.map((card) => card.getBoundingClientRect())")


def box_of(page, name):
    return page.locator(f".card[data-block='{name}']").bounding_box()


def press(page, key):
    """Presses a key that changes the address, and waits until the new screen is drawn."""
    page.evaluate("void (window.moved = new Promise((done) => addEventListener('hashchange', done)))")
    page.keyboard.press(key)
    page.evaluate("moved.then(() => {})")
    page.wait_for_selector("main[aria-busy=false]")


def test_marks_and_the_switch_between_before_and_after(show, page):
    show(hoisted(), "fn=k")
    expect(page.locator(".card.block .head .chip")).to_have_text(["≈nearest", "↑up", "≠conflict"])
    expect(page.locator("[data-block=loop] .badge")).to_have_text("must")
    expect(page.locator(".card.prologue")).to_contain_text("WRITE up")
    expect(page.locator(".wire.hot title")).to_have_text("loop to loop: runs 7.5")
    page.get_by_role("button", name="Before").click()
    expect(page.locator(".card.block .head .chip")).to_have_text(["*free", "≠conflict", "≠conflict"])
    expect(page.locator(".card .write")).to_have_count(0)
    page.keyboard.press("1")
    expect(page.locator(".card.block .head .chip")).to_have_text(["*free"] * 3)
    expect(page.locator(".legend")).to_contain_text("flush")


def test_after_the_plan_ops_stand_in_their_new_order(show, page):
    ops = [op(value, f"op{n}") | {"after": []} for n, value in enumerate(["up", "down", "up"])]
    plan = show(module(kernel(block("entry", ops, reorder=True))), "fn=k")
    (order,) = plan["functions"][0]["orders"]
    expect(page.locator(".card .op .text")).to_have_text([f"op{n}" for n in order["ops"]])
    page.keyboard.press("b")
    expect(page.locator(".card .op .text")).to_have_text(["op0", "op1", "op2"])


def test_what_follows_a_loop_lies_below_it(show, page):
    blocks = [
        block("head", [], ["after", "body"]),
        block("body", [], ["latch"]),
        block("latch", [], ["head"]),
    ]
    show(module(kernel(*blocks, block("after"))), "fn=k")
    assert box_of(page, "after")["y"] > box_of(page, "latch")["y"] > box_of(page, "head")["y"]


@pytest.mark.parametrize("seed", range(4))
def test_any_control_flow_is_laid_out_and_every_conflict_has_a_story(show, page, seed):
    show(tangled(seed), "fn=k&view=before")
    page.keyboard.press("0")
    assert page.locator(".card.block").count() == 7
    for a, b in combinations(boxes(page), 2):
        assert (
            a["right"] <= b["left"]
            or b["right"] <= a["left"]
            or a["bottom"] <= b["top"]
            or b["bottom"] <= a["top"]
        )
    conflicts = page.locator(".facts section", has_text="Conflicts before").locator("a").count()
    assert conflicts
    for _ in range(conflicts):
        press(page, "c")
        assert len(set(page.locator(".demand .chip").all_text_contents())) >= 2


def test_a_link_restores_the_field_the_view_and_the_selection(show, page):
    show(example("intervals.ptx"), "fn=weighted_sum")
    for key in "nnb":
        press(page, key)
    story = page.locator(".selection").inner_text()
    assert "Why this" in story
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator(".selection")).to_have_text(story, use_inner_text=True)
    expect(other.locator(".toolbar [aria-pressed=true]")).to_contain_text(["rounding_f32", "Before"])


def test_calls_link_to_callees_and_back(show, page):
    show(across_calls(), "fn=k")
    page.locator(".card a", has_text="outer").click()
    page.locator("[data-block=top] .head").click()
    expect(page.locator(".selection h2")).to_contain_text("top")
    page.keyboard.press("g")
    expect(page.locator("nav .name")).to_have_text("inner")
    page.locator("section", has_text="Called by").locator("a").click()
    expect(page.locator("nav .name")).to_have_text("outer")


def test_a_declaration_has_no_graph(show, page):
    show(module(kernel(block("entry", [{"call": "log"}])), function("log")), "fn=k")
    page.locator(".card a").click()
    expect(page.locator(".facts")).to_contain_text("A declaration")
    for key in "npcjJ0eu":
        page.keyboard.press(key)
    expect(page.locator(".card")).to_have_count(0)


def test_a_stale_link_falls_back(show, page):
    show(hoisted(), "fn=k&write=99&block=gone&field=nothing&in=nobody")
    expect(page.locator(".card.block")).to_have_count(3)
    show(hoisted(), "fn=gone")
    expect(page.locator(".overview")).to_be_visible()


def test_pan_and_zoom(show, page):
    show(hoisted(), "fn=k")
    start = box_of(page, "loop")
    page.mouse.move(start["x"] + 20, start["y"] + 10)
    page.mouse.down()
    page.mouse.move(start["x"] + 120, start["y"] + 60, steps=3)
    page.mouse.up()
    assert box_of(page, "loop") == start | {"x": start["x"] + 100, "y": start["y"] + 50}
    assert "block=" not in page.url, "a drag is no click"
    page.keyboard.press("+")
    assert box_of(page, "loop")["width"] == pytest.approx(start["width"] * 1.25)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("0")
    assert box_of(page, "loop") == start


def test_the_theme_follows_the_system_and_the_switch(show, page):
    page.emulate_media(color_scheme="dark")
    show(hoisted(), "fn=k")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 25)")
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 248)")


def test_quiet_regions_of_a_large_function_fold(show, page):
    show(diamonds(2000, conflicts={1200}), "fn=k")
    page.keyboard.press("0")
    folds = page.locator(".card.fold b.text").all_text_contents()
    assert page.locator(".card").count() < 10
    assert (
        page.locator(".card.block").count() + sum(int(t.split()[0].replace(",", "")) for t in folds) == 6001
    )
    expect(page.locator("[data-block=left1200] .line.write")).to_have_count(2)
    page.locator(".card.fold").first.click()
    expect(page.locator("[data-block=fork1]")).to_be_attached()


def test_search_reaches_into_a_fold_and_a_click_moves_nothing(show, page):
    show(diamonds(300, conflicts={10}), "fn=k")
    page.keyboard.press("/")
    page.keyboard.type("right250\n")
    expect(page.locator(".card.selected")).to_be_in_viewport()
    page.get_by_role("searchbox").fill("10")
    page.keyboard.press("Enter")
    expect(page.locator(".card .line.selected")).to_contain_text("add.rp.f32")
    before = box_of(page, "left10")
    page.locator("[data-block=left10] .line.write").first.click()
    expect(page.locator(".card .line.write.selected")).to_be_visible()
    assert box_of(page, "left10") == before


def test_unfolded_only_the_cards_near_the_screen_are_drawn(show, page):
    show(diamonds(500, conflicts={499}), "fn=k&unfold=all")
    expect(page.locator("[data-block=left499]")).to_be_in_viewport()
    assert page.locator(".card.fold").count() == 0
    assert page.locator(".card").count() < 50


def test_a_huge_switch(show, page):
    cases = [block(f"case{n}", [op("up" if n % 50 else "down")], ["end"]) for n in range(1500)]
    switch = block("entry", [op("up")], [case["id"] for case in cases], uniform=True)
    show(module(kernel(switch, *cases, block("end"))), "fn=k&write=0")
    expect(page.locator(".card .line.write.selected")).to_be_in_viewport()
