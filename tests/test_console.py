"""The console, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.plans import appending, lines, plan, sums, tool
from tests.serving import Served
from tests.world import drafter, need

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>"
pytestmark = pytest.mark.slow
expect.set_options(timeout=20_000)


@pytest.fixture
def page(world):
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    need(program, "Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        page, troubles = browser.new_page(viewport={"width": 380, "height": 800}), []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: troubles.append(dialog.message))
        page.on(
            "request",
            lambda sent: sent.url.startswith("http://127.0.0.1:") or troubles.append(sent.url),
        )
        yield page
        browser.close()
    assert troubles == []


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_review_by_keyboard_with_markup_shown_as_text(world, page):
    world.mine(f"def shop(percept, context, total):\n    return dict(shop={MARKUP!r}, total=total)")
    world.topology(drafter("mine:shop", total=7), drafter("mine:shop", total=8))
    served = Served(world)
    for text in (f"first {MARKUP}", "second"):
        served.ask(text)
    page.goto(served.links[0])
    expect(page.locator(".diagram .node")).to_have_count(4)
    assert "token" not in page.url and fits(page)
    for name in ("Review", "Start with the first"):
        page.get_by_role("link", name=name).press("Enter")
    expect(page.locator(".source")).to_have_text(f"first {MARKUP}")
    expect(page.locator(".draft dd").first).to_have_text(MARKUP)
    expect(page.locator("mark")).to_have_text(["8"])
    assert (page.locator("main img, main script").count(), fits(page)) == (0, True)
    page.get_by_role("button", name="Pick this one").press("Enter")
    expect(page.locator(".source")).to_have_text("second")
    page.get_by_text("Correct it").press("Enter")
    page.get_by_label("total").fill("9")
    page.get_by_label("total").press("Enter")
    expect(page.get_by_text("Nothing needs review.")).to_be_visible()
    assert [row.record.answer for row in world.rows("input", "feedback")] == [
        {"shop": MARKUP, "total": 8},
        {"shop": MARKUP, "total": 9},
    ]
    page.get_by_role("link", name="Voices").click()
    expect(page.get_by_text("50% of 2")).to_be_visible()
    page.get_by_role("link", name="Requests").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_role("searchbox").fill("second")
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert fits(page)


def test_an_approval_with_its_diff_which_an_auditor_can_only_see(world, page):
    world.topology(tool("mine:append", simulate="copy"), "[[imagination]]")
    served = Served(world)
    page.goto(served.url)
    page.get_by_label("Token").fill("wrong")
    page.get_by_label("Token").press("Enter")
    expect(page.get_by_role("status")).to_have_text("That token is not right.")
    page.goto(served.links[1])
    page.get_by_role("link", name="Questions").click()
    with world.open() as mind:
        request = mind.run(plan(sums("s", "6 * 7"), appending("a", "<b>${s}</b>"))).request
        expect(page.locator(".question code").last).to_have_text('"<b>42</b>"')
        expect(page.locator(".diff .added")).to_have_text("+<b>42</b>")
        assert (page.get_by_role("button", name="Approve").count(), fits(page)) == (0, True)
        page.goto(served.links[0])
        page.get_by_role("link", name="Questions").click()
        page.get_by_role("link", name=request).click()
        expect(page.locator(".step .badge")).to_have_text(["done", "blocked"])
        page.get_by_role("button", name="Approve").click()
        expect(page.locator(".step .badge")).to_have_text(["done", "done"])
    assert lines(world) == ["<b>42</b>"]
