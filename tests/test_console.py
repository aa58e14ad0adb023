"""The console, in Chromium, at the width of a phone."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.plans import appending, lines, plan, sums, tool
from tests.serving import Served
from tests.world import drafter, need

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>"
VOICES = f"""
def shop(percept, context, total):
    return dict(shop={MARKUP!r}, total=total)

def silent(percept, context):
    return None
"""

pytestmark = pytest.mark.slow
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    installed = [path for path in map(shutil.which, BROWSERS) if path]
    need(installed, "Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=installed[0], args=["--no-proxy-server"]
        )
        yield browser
        browser.close()


@pytest.fixture
def page(world, browser):
    """A page on which a script's error, a dialog or a call to another host fails the test."""
    troubles = []

    def note_if_foreign(request):
        if not request.url.startswith("http://127.0.0.1:"):
            troubles.append(request.url)

    page = browser.new_page(viewport={"width": 380, "height": 800})
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog.message))
    page.on("request", note_if_foreign)
    yield page
    page.close()
    assert troubles == []


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def follow_link(page, name):
    page.get_by_role("link", name=name).press("Enter")


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def test_a_review_by_keyboard_with_markup_shown_as_text(world, page):
    world.mine(VOICES)
    world.topology(
        drafter("mine:shop", total=7), drafter("mine:shop", total=8), drafter("mine:silent")
    )
    served = Served(world)
    served.ask(f"first {MARKUP}")
    served.ask("second")

    page.goto(served.operator_link)
    expect(page.locator(".diagram .node")).to_have_count(5)
    assert "token" not in page.url
    assert fits_the_screen(page)

    follow_link(page, "Review")
    follow_link(page, "Start with the first")
    expect(page.locator(".source")).to_have_text(f"first {MARKUP}")
    expect(page.locator(".draft dd").first).to_have_text(MARKUP)
    expect(page.locator("mark")).to_have_text(["8"])
    expect(page.locator(".draft h3 .badge")).to_have_text(["won", "lost", "abstained"])
    assert page.locator("main img, main script").count() == 0
    assert fits_the_screen(page)
    page.get_by_role("button", name="Pick this one").press("Enter")

    expect(page.locator(".source")).to_have_text("second")
    page.get_by_text("Correct it").press("Enter")
    enter(page.get_by_label("total"), "9")
    expect(page.get_by_text("Nothing needs review.")).to_be_visible()
    assert [row.record.answer for row in world.rows("input", "feedback")] == [
        {"shop": MARKUP, "total": 8},
        {"shop": MARKUP, "total": 9},
    ]

    follow_link(page, "Voices")
    expect(page.get_by_text("50% of 2")).to_be_visible()

    follow_link(page, "Requests")
    expect(page.locator("tbody tr")).to_have_count(2)
    enter(page.get_by_role("searchbox"), "second")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert fits_the_screen(page)


def test_an_approval_with_its_diff_which_an_auditor_can_only_see(world, page):
    world.topology(tool("mine:append", simulate="copy"), "[[imagination]]")
    served = Served(world)
    page.goto(served.url)
    enter(page.get_by_label("Token"), "wrong")
    expect(page.get_by_role("status")).to_have_text("That token is not right.")

    page.goto(served.read_only_link)
    page.get_by_role("link", name="Questions").click()
    with world.open() as mind:
        request = mind.run(plan(sums("s", "6 * 7"), appending("a", "<b>${s}</b>"))).request
    expect(page.locator(".question code").last).to_have_text('"<b>42</b>"')
    expect(page.locator(".diff .added")).to_have_text("+<b>42</b>")
    assert page.get_by_role("button", name="Approve").count() == 0
    assert fits_the_screen(page)

    page.goto(served.operator_link)
    page.get_by_role("link", name="Questions").click()
    page.get_by_role("link", name=request).click()
    expect(page.locator(".step .badge")).to_have_text(["done", "blocked"])
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".step .badge")).to_have_text(["done", "done"])
    assert lines(world) == ["<b>42</b>"]
