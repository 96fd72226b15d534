import pytest
from playwright.sync_api import expect

from tests.viewer.modules import block, hostile, kernel, module, op


def two_kernels():
    once = [op("up", "line 1: add.rp.f32 a, a, a"), op("down", "line 2: add.rm.f32 a, a, a")]
    often = [op("zero", "line 8: @p fma.rz.f32 a, a, a, a"), op("nearest", "line 9: mul.f32 a, a, a")]
    return module(
        kernel(block("entry", once), name="cold"),
        kernel(
            block("entry", [], ["loop"]),
            block("loop", often, ["loop", "done"], weights=[9, 1]),
            block("done"),
            name="_ZN6render3hotILi4EEEvPf",
        ),
    )


def test_totals_and_rankings(show, page):
    show(two_kernels())
    expect(page.locator(".totals b")).to_have_text(["20", "3", "2 of 2", "Optimal"])
    expect(page.locator(".functions .name b")).to_have_text(["render::hot", "cold"])
    expect(page.locator(".functions a b.figure")).to_have_text(["19", "1"])
    culprits = page.locator(".culprits summary code").all_text_contents()
    assert [set(culprits[:2]), set(culprits[2:])] == [{"fma.rz.f32", "mul.f32"}, {"add.rp.f32", "add.rm.f32"}]


def test_a_write_of_both_pairs_counts_twice_as_in_the_plans_cost(show, page):
    ops = [
        {"denormal_f32": "flush", "rounding_f32": "up"},
        {"denormal_f32": "preserve", "rounding_f32": "down"},
    ]
    for target, count in ("gfx10", "2"), ("gfx9", "1"):
        show(module(kernel(block("entry", ops)), target=target))
        expect(page.locator(".functions a .figure")).to_have_text(["1", count, count])


def test_search_filters_and_enter_opens_the_first_match(show, page):
    show(two_kernels())
    page.keyboard.press("/")
    page.keyboard.type("COL")
    expect(page.locator(".functions .name b")).to_have_text(["cold"])
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_contain_text("add.rm.f32")
    page.go_back()
    expect(page.get_by_label("Search functions")).to_have_value("COL")


def test_an_instruction_leads_to_the_write_that_it_causes(show, page):
    show(two_kernels())
    culprit = page.locator(".culprits details", has=page.locator("summary", has_text="add.rm.f32"))
    culprit.locator("summary").click()
    culprit.locator("a").click()
    expect(page.locator(".demand.need")).to_contain_text("line 2add.rm.f32")


def test_a_module_with_no_functions(show, page):
    show(module())
    expect(page.locator(".totals b")).to_have_text(["0", "0", "0 of 0", "Optimal"])


@pytest.mark.parametrize(
    "text",
    ["</script><img src=x onerror=alert(1)>", "<!--<script>", "a&b=c#d%20+ $data \"'\\ é😀", "__proto__"],
)
def test_names_and_notes_stay_text_and_nothing_is_fetched(show, page, text):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(hostile(text), title=text)
    expect(page).to_have_title(f"{text} · modeplan")
    page.locator(".functions a", has_text="kernel").click()
    expect(page.locator(".card.block b.text").first).to_have_text(text)
    page.locator(".card .head").first.click()
    page.reload()
    expect(page.locator(".selection h2 code")).to_have_text(text)
    page.locator(".card .line.write").first.click()
    expect(page.locator(".demand.need pre")).to_have_text(text)
    assert page.locator("img").count() == 0
    assert {url.split("#")[0] for url in requests} == {page.url.split("#")[0]}
