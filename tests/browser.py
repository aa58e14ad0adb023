"""Chromium, and pages on which any trouble fails the test."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.command_line import run
from tests.world import need

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PHONE = {"width": 380, "height": 800}
DESK = {"width": 1280, "height": 800}
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    installed = [path for path in map(shutil.which, BROWSERS) if path]
    need(installed, "Chromium is not installed")
    with sync_playwright() as playwright:
        arguments = ["--no-proxy-server", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=installed[0], args=arguments)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a link in a browser of its own. A script's error, a dialog or a foreign call fails."""
    troubles = []
    contexts = []

    def note_if_foreign(request):
        if not request.url.removeprefix("blob:").startswith("http://127.0.0.1:"):
            troubles.append(request.url)

    def open_link(link, viewport=DESK, **options):
        contexts.append(browser.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: troubles.append(dialog.message))
        page.on("request", note_if_foreign)
        page.goto(link)
        return page

    yield open_link
    for context in contexts:
        context.close()
    assert troubles == []


def go_to(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def link_for(served, name):
    return f"{served.url}/#token={run('user', 'add', name, '--role', 'reviewer').stdout.strip()}"


def row_on(page, other_than=None):
    """The name of the row on screen, once it takes acts. None when the queue has none."""
    if other_than:
        expect(page.get_by_role("heading", name=other_than, exact=True)).to_be_hidden()
    ready = page.locator(".actions .primary[aria-disabled=false]")
    ready.or_(page.get_by_text("Nothing needs review.")).or_(
        page.get_by_text("Other people have the rows")
    ).wait_for()
    return page.locator("h1").inner_text() if ready.count() else None
