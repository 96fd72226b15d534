"""The viewer as `GET /` serves it, against a real server."""

import json

import pytest
from playwright.sync_api import expect

from service.samples import LLVM, PTX
from tests.service.support import Server
from tests.viewer.modules import hoisted


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--workers", 1) as server:
        yield server


@pytest.fixture(autouse=True)
def front_page(page, server):
    page.goto(server.url)


def send(page, event, text, file=None):
    """Drops or pastes text, or a file of that name which holds it."""
    script = """([event, text, file]) => {
      const data = new DataTransfer();
      file ? data.items.add(new File([text], file)) : data.setData("text/plain", text);
      const Event = event === "drop" ? DragEvent : ClipboardEvent;
      dispatchEvent(new Event(event, { dataTransfer: data, clipboardData: data }));
    }"""
    page.evaluate(script, [event, text, file])


def test_every_example_has_writes_and_a_link_to_one_works(page):
    for number in range(3):
        page.locator(".examples a").nth(number).click()
        page.locator(".functions a").first.click()
        page.locator(".card .line.write").first.click()
        expect(page.locator(".demand")).to_have_count(2)
        page.reload()
        expect(page.locator(".demand")).to_have_count(2)
        page.locator(".brand").click()


def test_a_dropped_file_can_be_saved_as_a_page_that_works_offline(page, tmp_path):
    send(page, "drop", "\ufeff" + PTX.replace("\n", "\r\n"), "width.PTX")
    expect(page.locator(".functions .name")).to_have_text("width")
    with page.expect_download() as download:
        page.get_by_text("Save page").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    page.context.set_offline(True)
    page.goto(f"{saved.as_uri()}#fn=width")
    expect(page.locator(".card .line.write")).to_have_count(1)
    expect(page.locator("nav a")).to_have_text("width.PTX")


@pytest.mark.parametrize("text, name", [(PTX, "width"), (LLVM, "upper"), (json.dumps(hoisted()), "k")])
def test_pasted_text_of_each_format(page, text, name):
    if text is LLVM:
        pytest.importorskip("llvmlite")
    send(page, "paste", text)
    expect(page.locator(".functions .name")).to_have_text(name)


def test_a_chosen_file_is_planned_with_the_chosen_options(page):
    page.get_by_label("Target").select_option("gfx9")
    file = {"name": "loop.json", "mimeType": "", "buffer": json.dumps(hoisted()).encode()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator(".totals")).to_contain_text("gfx9")


def test_an_error_names_its_place_and_the_text_is_kept(page):
    text = json.dumps(hoisted()).replace('"up"', '"upward"')
    page.get_by_label("Module text").fill(text)
    page.get_by_role("button", name="View").click()
    expect(page.get_by_role("alert")).to_contain_text("functions[0].blocks[1].ops[0].rounding_f32")
    expect(page.get_by_label("Module text")).to_have_value(text)
    send(page, "drop", "", "notes.txt")
    expect(page.get_by_role("alert")).to_contain_text("must end in .ptx, .ll or .json")
