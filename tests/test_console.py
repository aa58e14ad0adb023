"""The review screen, in Chromium."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from tests import files
from tests.browser import MARKUP, PHONE, button, fits_the_screen, go_to, link_for, row_on
from tests.clerks import BILL_READER, BILLS
from tests.command_line import run
from tests.serving import Served
from tests.world import drafter, until

pytestmark = pytest.mark.slow

LINES = ("Alder Tools Ltd", "Tape 4.50", "Total 88.60")
SHORT_MARKUP = "<img src=x onerror=alert(1)>"  # with more, the file would be taken for HTML
folders = itertools.count(1)


@pytest.fixture(scope="module")
def served(module_world):
    """The voices dispute each total: one reads it, and the other says 90, which a check rejects."""
    module_world.mine(BILL_READER)
    module_world.topology(
        BILLS,
        '[[check]]\nuse = "mine:not_ninety"',
        drafter("mine:reads"),
        drafter("mine:reads", total=90),
    )
    return Served(module_world)


class Bills:
    """One test's rows. They are the only ones that wait."""

    def __init__(self, served):
        self._http = served.http
        self.folder = f"folder{next(folders)}"

    def add(self, **contents):
        for name, content in contents.items():
            self._http.post(f"/pages/uploads?name={self.folder}/{name}", content=content)
        until(lambda: "unfinished" not in self.statuses())
        return [f"{self.folder}/{name}" for name in contents]

    def rows(self):
        return self._http.get(f"/pages/rows?search={self.folder}/").json()["rows"][::-1]

    def statuses(self):
        return [row["status"] for row in self.rows()]

    def answer(self):
        return self.rows()[0]["answer"]


@pytest.fixture
def bills(served):
    made = Bills(served)
    yield made
    for row in made.rows():
        run("feedback", row["id"], "--dismiss")


@pytest.fixture
def review(served, visit):
    def begin(link=None, **options):
        page = visit(link or served.operator_link, **options)
        go_to(page, "Review")
        row_on(page)
        return page

    return begin


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def centre(box, across=0.5):
    return box["x"] + across * box["width"], box["y"] + box["height"] / 2


def test_the_page_is_shown_and_a_click_or_a_drag_on_it_fills_the_field(bills, review):
    bills.add(a=files.pdf(*LINES))
    page = review()
    total = page.get_by_label("total", exact=True)
    expect(total).to_be_focused()
    assert page.get_by_alt_text("Page 1").evaluate("picture => picture.naturalWidth") > 1000

    page.mouse.click(*centre(page.get_by_title("lines 1 amount").bounding_box()))
    expect(total).to_have_value("4.50")
    page.get_by_label("shop").focus()
    name = page.get_by_title("shop").bounding_box()
    page.mouse.move(*centre(name, 0.05))
    page.mouse.down()
    page.mouse.move(*centre(name, 0.6), steps=3)
    page.mouse.up()
    expect(page.get_by_label("shop")).to_have_value("Alder Tools")

    button(page, "Zoom in").click()
    assert page.get_by_title("shop").bounding_box()["height"] > 1.2 * name["height"]


def test_a_review_by_keyboard_with_skip_previous_and_undo(bills, review):
    first, second = bills.add(a="\n".join(LINES), b="\n".join(LINES).replace("Alder", "Birch"))
    page = review()
    press(page, "Alt+s")
    assert row_on(page, first) == second
    press(page, "Escape", "p")
    assert row_on(page, second) == first

    press(page, "ArrowDown")
    expect(page.get_by_label("total", exact=True)).to_have_value("90")
    button(page, "Add a line to lines").press("Enter")
    expect(page.get_by_label("lines 2 item")).to_be_focused()
    press(page, "Alt+w", "ArrowRight", "Shift+ArrowRight", "Enter", "Enter", "7", "Control+Enter")
    expect(page.get_by_text("Not saved yet.")).to_contain_text("not_ninety")
    button(page, "Save anyway").press("Enter")
    assert row_on(page, first) == second
    assert bills.answer() == {
        "shop": "Alder Tools Ltd",
        "total": 90,
        "lines": [{"item": "Tape", "amount": 4.5}, {"item": "Tools Ltd", "amount": 7}],
    }

    press(page, "Alt+u")
    assert row_on(page, second) == first
    expect(page.get_by_label("lines 2 item")).to_have_value("Tools Ltd")
    assert bills.statuses() == ["to review", "to review"]


def test_a_double_click_or_a_held_key_confirms_no_unseen_row(bills, review):
    names = bills.add(**{name: f"{name}\nTotal 5" for name in "abc"})
    page = review()
    place = centre(button(page, "It is right").bounding_box())
    page.mouse.click(*place)
    expect(page.get_by_role("heading", name=names[1])).to_be_visible()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert row_on(page) == names[1]

    button(page, "It is right").focus()
    page.keyboard.down("Enter")
    assert row_on(page, names[1]) == names[2]
    for _ in range(5):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    expect(page.get_by_label("total", exact=True)).to_be_focused()
    assert bills.statuses() == ["confirmed", "confirmed", "to review"]


def test_a_slip_of_the_hand_loses_no_line_and_dismisses_no_row(bills, review):
    bills.add(a="Elm\nTape 1\nInk 2\nGlue 3\nTotal 6")
    page = review()
    button(page, "Remove lines 1").dblclick(delay=100)
    expect(page.get_by_label("lines 1 item")).to_have_value("Ink")
    button(page, "Put back what was removed").click()
    expect(page.get_by_label("lines 1 item")).to_have_value("Tape")
    expect(page.get_by_label("lines 3 item")).to_have_value("Glue")

    page.locator("h1").click()
    page.keyboard.type("Max")
    press(page, "Control+Enter")
    expect(page.get_by_text("Nothing needs review.")).to_be_visible()
    assert bills.statuses() == ["confirmed"]


def test_what_was_typed_is_what_is_saved_and_a_bad_value_stays_to_be_mended(bills, review):
    (name,) = bills.add(a="\n".join(LINES))
    page = review()
    page.get_by_label("total", exact=True).fill("banana")
    expect(button(page, "It is right")).to_be_hidden()
    button(page, "Save").click()
    expect(page.get_by_text('total "banana" is not a number')).to_be_visible()
    page.get_by_label("total", exact=True).fill("1234567890123456789")
    button(page, "Save").click()
    assert row_on(page, name) is None
    assert bills.answer()["total"] == 1234567890123456789

    button(page, "Previous").click()
    assert row_on(page, "Review") == name
    expect(page.get_by_label("total", exact=True)).to_have_value("1234567890123456789")


def test_a_second_reviewer_is_shown_the_change_of_the_first_and_loses_nothing(
    served, bills, review, visit
):
    (name,) = bills.add(a="\n".join(LINES))
    ann = review(link_for(served, "ann"))
    ben = visit(link_for(served, "ben"))
    go_to(ben, "Rows")
    ben.get_by_role("link", name=name).click()
    expect(ben.get_by_text("ann has this row open too.")).to_be_visible()
    ben.get_by_label("shop").fill("Elm")

    ann.get_by_label("total", exact=True).fill("12")
    press(ann, "Control+Enter")
    expect(ben.locator(".conflict")).to_contain_text(re.compile("ann corrected it.*88.60 → 12"))
    press(ben, "Control+Enter")
    button(ben, "Keep mine on screen").click()
    expect(ben.get_by_label("shop")).to_have_value("Elm")
    assert (bills.answer()["shop"], bills.answer()["total"]) == ("Alder Tools Ltd", 12)


def test_every_screen_fits_a_phone_in_the_dark_and_shows_markup_as_text(bills, review):
    bills.add(**{f"{MARKUP}.txt": f"Shop {SHORT_MARKUP}\nTape 4.50\nTotal 5"})
    page = review(viewport=PHONE, color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 29)"
    expect(page.get_by_label("shop")).to_have_value(f"Shop {SHORT_MARKUP}")
    expect(button(page, "It is right")).to_be_in_viewport()
    assert fits_the_screen(page)
    page.get_by_role("link", name="Drafts and checks").press("Enter")
    expect(page.locator(".draft h3 .badge")).to_have_text(["won", "rejected"])
    assert fits_the_screen(page)
    for name in ("Overview", "Upload", "Rows", "Questions", "Requests", "History", "Components"):
        go_to(page, name)
        expect(page.locator("h1")).to_have_text(name)
        expect(page.get_by_text("Loading…")).to_be_hidden()
        assert page.locator("main img, main script").count() == 0
        assert fits_the_screen(page), name


def refused(route):
    route.abort()


def from_a_proxy(route):
    route.fulfill(status=502, content_type="text/html", body="<h1>Bad Gateway</h1>")


def hung(route):
    pass


@pytest.mark.parametrize("fault", [refused, from_a_proxy, hung])
def test_a_page_that_has_lost_its_server_says_so_and_recovers(bills, review, fault):
    (name,) = bills.add(a="\n".join(LINES))
    page = review()
    page.get_by_label("shop").fill("Elm")
    page.route("**/pages/**", fault)
    button(page, "Save").click()
    expect(page.get_by_text("No answer from the server since")).to_be_visible()
    expect(page.get_by_text("This may not have been saved.")).to_be_visible()

    page.route("**/pages/**", lambda route: route.continue_())
    expect(page.get_by_text("No answer from the server since")).to_be_hidden()
    button(page, "Save").click()
    assert row_on(page, name) is None
    assert bills.answer()["shop"] == "Elm"


def test_a_tab_says_when_another_logs_out_and_keeps_what_was_typed(served, bills, review):
    bills.add(a="\n".join(LINES))
    page = review()
    page.get_by_label("shop").fill("Elm")
    other = page.context.new_page()
    other.goto(served.url)
    button(other, "Log out").click()
    expect(page.get_by_text("You were logged out in another tab.")).to_be_visible()

    for token in ("wrong", served.token):
        page.get_by_label("Token").fill(token)
        press(page, "Enter")
        if token == "wrong":
            expect(page.get_by_text("That token is not right.")).to_be_visible()
    expect(page.get_by_label("shop")).to_have_value("Elm")
