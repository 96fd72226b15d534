"""Drives the viewer in a real browser. Any script error or breach of the page's policy fails the test."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from service.viewer import render_html
from tests.viewer.modules import explained

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if not path:
        pytest.skip("the viewer's tests need Chromium: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        yield page
        assert faults == []


@pytest.fixture
def show(page, tmp_path):
    """Plans a module and opens its page from a file, offline. Returns the plan."""

    def show(module, address="", title="module"):
        module, plan = explained(module)
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        path.write_text(render_html(module, plan, title), encoding="utf-8")
        page.context.set_offline(True)
        page.goto(f"{path.as_uri()}#{address}")
        page.wait_for_selector("main.overview, main[aria-busy=false]")
        return plan

    return show
