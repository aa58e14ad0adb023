"""The operator's side of the console, in Chromium."""

import os
import re
import signal

import pytest
from playwright.sync_api import expect

from tests.browser import PHONE, button, fits_the_screen, go_to
from tests.command_line import run
from tests.plans import appending, lines, plan, step, sums, tool
from tests.serving import Served
from tests.world import until

pytestmark = pytest.mark.slow

BIG = 1234567890123456789


@pytest.fixture(scope="module")
def served(module_world):
    module_world.topology(
        tool("mine:append", simulate="copy"),
        tool("mine:give", name="pay"),
        tool("mine:append", name="barred", policy="deny"),
        tool("mine:append_and_hang", name="hangs", policy="allow", read_back="mine:has_line"),
        "[[imagination]]",
    )
    return Served(module_world)


@pytest.fixture
def mind(module_world, served):
    (module_world.path / "out.txt").unlink(missing_ok=True)
    with module_world.open() as opened:
        yield opened
        for question in opened.questions():
            opened.cancel(question.request)


@pytest.fixture
def questions(served, visit):
    page = visit(served.operator_link, PHONE)
    go_to(page, "Questions")
    return page


def asking(name, schema):
    return step(name, ask=f"What is {name}?", reply=schema)


def open_request(page, request):
    page.evaluate("request => { location.hash = '#/requests/' + request }", request)


def test_one_approval_shows_each_call_of_a_set(module_world, mind, questions):
    mind.run(plan(appending("a", "${item}", for_each=["<b>x</b>", "y"])))
    expect(questions.get_by_text("All 2 calls")).to_be_visible()
    expect(questions.locator(".calls li")).to_have_text([re.compile("<b>x</b>"), re.compile("y")])
    button(questions, "Approve").click()
    until(lambda: sorted(lines(module_world)) == ["<b>x</b>", "y"])


def test_an_approval_with_its_diff_which_a_viewer_can_only_see(module_world, served, mind, visit):
    request = mind.run(plan(sums("s", "6 * 7"), appending("a", "<b>${s}</b>"))).request
    page = visit(served.read_only_link, PHONE)
    go_to(page, "Questions")
    expect(page.locator(".question code").last).to_have_text('"<b>42</b>"')
    expect(page.locator(".diff .added")).to_have_text("+<b>42</b>")
    assert button(page, "Approve").count() == 0
    assert fits_the_screen(page)

    token = run("user", "add", "olga", "--role", "operator").stdout.strip()
    page.goto(f"{served.url}/#token={token}")
    go_to(page, "Questions")
    page.get_by_role("link", name=request).click()
    button(page, "Approve").click()
    expect(page.locator(".step .badge")).to_have_text(["done", "done"])
    expect(page.locator(".response")).to_have_text(re.compile(r"Approved by olga, .*\d"))
    assert lines(module_world) == ["<b>42</b>"]


def test_a_double_click_approves_one_call_and_the_next_stays_where_it_was(
    module_world, mind, questions
):
    for name in "ab":
        mind.run(plan(appending(name)))
    expect(button(questions, "Approve")).to_have_count(2)
    second = questions.locator(".question").last
    place = second.evaluate("card => card.offsetTop")
    button(questions, "Approve").first.dblclick(delay=100)
    until(lambda: lines(module_world))
    expect(questions.locator("nav .count").first).to_have_text("1")
    assert second.evaluate("card => card.offsetTop") == place
    assert [question.args for question in mind.questions()] == [{"line": "b"}]


def test_a_button_that_has_just_moved_takes_no_click(mind, questions):
    mind.run(plan(appending("a")))
    expect(button(questions, "Approve")).to_be_enabled()
    took_it = button(questions, "Approve").evaluate(
        """button => {
            let calls = 0;
            const fetchAsUsual = fetch;
            window.fetch = () => calls++;
            button.closest("article").style.marginTop = "100px";
            button.click();
            window.fetch = fetchAsUsual;
            return calls > 0;
        }"""
    )
    assert not took_it


def test_a_long_number_is_shown_and_sent_exactly(mind, questions):
    mind.run(plan(step("p", "pay", {"value": BIG})))
    expect(questions.locator(".question code").last).to_have_text(str(BIG))
    request = mind.run(plan(asking("n", {"type": "integer"}))).request
    questions.get_by_label("answer").fill(str(BIG))
    button(questions, "Reply").click()
    expect(questions.get_by_text(f"Recorded: {BIG}")).to_be_visible()
    assert mind.result(request, wait_for_operator=True).answer == BIG


def test_a_form_keeps_its_text_and_arguments_their_place_while_new_questions_come(mind, questions):
    mind.run(plan(appending("long", "line\n" * 200)))
    fields = {"name": {"type": "string"}, "size": {"enum": ["small", "large"]}}
    schema = {"type": "object", "properties": fields, "required": ["name", "size"]}
    request = mind.run(plan(asking("it", schema))).request
    questions.get_by_label("name").fill("Elm")
    arguments = questions.locator(".question pre").first
    arguments.evaluate("box => box.scrollTo(0, 500)")

    mind.run(plan(asking("which", {"enum": ["a very long option " * 10, "x" * 200]})))
    expect(questions.locator(".question")).to_have_count(3)
    assert arguments.evaluate("box => box.scrollTop") == 500
    expect(questions.get_by_label("name")).to_be_focused()
    assert fits_the_screen(questions)

    button(questions, "Reply").click()
    expect(questions.get_by_text("size is empty")).to_be_visible()
    questions.keyboard.type("lar\n\n")
    assert mind.result(request, 30, wait_for_operator=True).answer == {
        "name": "Elm",
        "size": "large",
    }


def test_all_of_ten_parallel_steps_can_be_reached_on_a_phone(mind, questions):
    open_request(questions, mind.run(plan(*(sums(f"s{n}", "1 + 1") for n in range(10)))).request)
    steps = questions.locator(".step")
    expect(steps).to_have_count(10)
    assert fits_the_screen(questions)
    for end in (steps.last, steps.first):
        end.scroll_into_view_if_needed()
        expect(end).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize("name", ["append", "barred"])
def test_a_refused_step_shows_the_values_that_were_refused(mind, questions, name):
    result = mind.run(plan(appending("a", "${path}", tool=name), inputs={"path": "q3.txt"}))
    for question in result.questions:
        mind.respond(question.id, "no")
    mind.result(result.request)
    open_request(questions, result.request)
    expect(questions.locator(".step").last).to_contain_text("line: q3.txt")


def test_a_restart_is_shown_with_its_cause_and_a_read_back_as_such(module_world, mind, questions):
    request = mind.submit_plan(plan(appending("a", tool="hangs")))
    module_world.reached("append")
    os.kill(module_world.pid("action_1"), signal.SIGKILL)
    assert mind.result(request).state == "done"

    go_to(questions, "Components")
    expect(questions.locator(".callout")).to_contain_text(
        re.compile(r"action_1 was restarted 1 time, last at .*signal 9")
    )
    assert "restarted: action_1: 1 time" in run("status").stdout
    open_request(questions, request)
    calls = questions.locator(".timeline li", has_text="hangs")
    expect(calls).to_have_text([re.compile("^run hangs"), re.compile("^read back with hangs")])
