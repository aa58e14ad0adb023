"""A plan that was approved or proved is drafted again for a like request, with no model."""

import pytest

from multidraft.reason_plan.strategies.analogy import applied, changes_between
from multidraft.topology import Task
from tests.plans import appending, lines, plan, step, tool
from tests.tool_user import calling
from tests.world import drafter


def again(old, args, new):
    changes = changes_between(old, new, Task().conventions)
    return None if changes is None else applied(changes, args)


@pytest.mark.parametrize(
    ("old", "args", "new", "wanted"),
    [
        (
            "Move a.txt to done",
            ["in/a.txt", "done/"],
            "Please move b.md to Old.",
            ["in/b.md", "Old/"],
        ),
        ("Move a to b", ["a", "b"], "Move b to a", ["b", "a"]),
        ("Move log.txt to log", ["log.txt", "log/"], "Move log.txt to x", ["log.txt", "x/"]),
        ("Copy the PDFs", ["*.pdf"], "Copy the JPGs", ["*.jpg"]),
        ("Copy in/*.pdf", ["in", "*.pdf"], "Copy out/*.md", ["out", "*.md"]),
        ("Add 10% to 1,200", [0.1, 1200], "Add 2.5% to 80", [0.025, 80]),
        ("Add 12 and 120", ["12+120"], "Add 7 and 12", ["7+12"]),
        ("Take 12 percent of 50", ["12%*50"], "Take 20 percent of 1,500", ["20%*1500"]),
        ('Say "hi there"', ["hi there"], 'Say "${a}, you"', ["$${a}, you"]),
        ("Fly to New York", ["New York"], "Fly to Lima", ["Lima"]),
        ("Book 4 May 2021", ["2021-05-04"], "Book June 9, 2022", ["2022-06-09"]),
        ("File by date", ["${item.names.date}/"], "File by shop", ["${item.names.shop}/"]),
        ("Move a to x", ["a", "${a}", "x"], "Move b to x", ["b", "${a}", "x"]),
    ],
)
def test_new_values_take_the_places_of_the_old(old, args, new, wanted):
    assert again(old, args, new) == wanted


@pytest.mark.parametrize(
    ("old", "args", "new"),
    [
        ("Copy a.txt to done", ["a.txt", "done/"], "Move a.txt to done"),
        ("Move a.txt to done", ["a.txt", "done/"], "Do not move a.txt to done"),
        ("Move a.txt to done", ["a.txt", "done/"], "Move a.txt to done and delete b.txt"),
        ("Move a.txt to done", ["a.txt", "done/"], "Move a.txt from done"),
        ("Wait 3 days, 3 times", [3, 3], "Wait 2 days, 5 times"),
        ("Wait 3 days", [3], "Wait some days"),
        ("Take 10 percent of 100", ["100*10/100"], "Take 10 percent of 70"),
        ("Add 10% to it", [0.1], "Add 10 to it"),
        ("Pay 20 to Alice", [20, "Alice"], "Pay 35 to Bob Tomorrow"),
        ("Pay 20 to Alice", [20, "Alice"], "Pay 35 to Bob And Carol"),
        ("Quote Apple", ["AAPL"], "Quote Microsoft"),
        ("Copy a.txt to copy", ["a.txt", "copy/"], "Move a.txt to copy"),
    ],
)
def test_a_request_that_differs_in_more_than_values_is_not_like_it(old, args, new):
    assert again(old, args, new) is None


@pytest.fixture(scope="module")
def world(module_world):
    """`react` drafts only where `precedent` has nothing."""
    drafters = [drafter("precedent"), drafter("react", tier=1)]
    tools = [tool("mine:append"), tool("mine:append", name="log_it", policy="allow")]
    tools += [tool("file_list"), tool("file_move")]
    module_world.topology(
        *drafters, *tools, tool("file_read"), "[[episodic]]\n[decide]\nquorum = 1"
    )
    with module_world.open():
        yield module_world


@pytest.fixture
def mind(world, module_ollama):
    module_ollama.script = calling(answer="no idea")
    with world.open() as mind:
        yield mind
    (world.path / "out.txt").unlink(missing_ok=True)


def replying(mind, waiting, reply):
    mind.respond(waiting.request, reply)
    return mind.result(waiting.request)


def test_an_approved_plan_is_drafted_with_new_values_and_no_model_and_asks_again(
    world, mind, module_ollama
):
    module_ollama.script = calling(("append", {"line": "milk"}))
    replying(mind, mind.ask('Append the line "milk"'), "yes")
    waiting = mind.ask('Append the line "two eggs"')
    assert waiting.questions[0].args == {"line": "two eggs"}
    assert lines(world) == ["milk"]
    result = replying(mind, waiting, "yes")
    assert (result.usage.model_calls, lines(world)) == (0, ["milk", "two eggs"])


def test_a_bare_name_is_not_looked_for_where_the_last_one_was(world, mind):
    for path in ("docs/p.txt", "docs/q.txt", "other/z.txt"):
        world.write(path, "")
    moving = step("a", "file_move", {"path": "docs/p.txt", "to": "done/"})
    replying(mind, mind.run(plan(moving, objective="Shelve p.txt in done")), "yes")
    assert mind.ask("Shelve z.txt in done").answer == "no idea"
    assert mind.ask("Shelve q.txt in done").questions[0].args["path"] == "docs/q.txt"


def test_a_plan_that_merely_ran_is_not_learned(mind):
    mind.run(plan(appending("a", "tea", tool="log_it"), objective="Log tea"))
    assert mind.ask("Log jam").answer == "no idea"


def test_a_learned_plan_that_is_refused_is_not_drafted_again(mind):
    replying(mind, mind.run(plan(appending("a", "tea"), objective="Jot tea")), "yes")
    replying(mind, mind.ask("Jot jam"), "no")
    assert mind.ask("Jot oil").answer == "no idea"


def test_a_plan_whose_answer_is_marked_wrong_is_unlearned(world, mind):
    done = replying(mind, mind.run(plan(appending("a", "tea"), objective="Enter tea")), "yes")
    world.run("feedback", done.request, "--wrong")
    assert mind.ask("Enter jam").answer == "no idea"


def test_a_value_that_was_read_back_then_is_not_written_again(world, mind, module_ollama):
    world.write("code.txt", "4711")
    module_ollama.script = calling(
        ("file_read", {"path": "code.txt"}), ("append", {"line": "4711"})
    )
    replying(mind, mind.ask("Read code.txt and append it"), "yes")
    module_ollama.script = lambda call: {"answer": "no idea"}
    assert mind.ask("Read code.txt and append it").questions == []
