"""Memory with real processes: what reaches prompts, strategies, checks and the gate."""

import pytest

from tests.command_line import run
from tests.fake_ollama import said
from tests.plans import GIVE, appending, lines, plan, step, tool, write
from tests.world import drafter

OBSERVING = GIVE + 'facts = { "${args.value.name}.port" = "${result.port}" }'


def observe_port(mind, name, port):
    mind.run(plan(step("a", "give", {"value": {"name": name, "port": port}})))


def needing_port(name, port):
    """A plan that appends the name to out.txt, if that is known to have the port."""
    return plan(appending("a", name, requires={f"known.{name}.port": {"const": port}}))


@pytest.fixture(scope="module")
def mind(module_world):
    """One topology for several tests. Each keeps to words of its own."""
    module_world.topology(
        '[[task.examples]]\ntext = "own"\nanswer = "example"',
        drafter("direct"),
        drafter("precedent"),
        OBSERVING,
        tool("mine:append", policy="allow"),
        "[[short_term]]\n[[episodic]]\n[[representation]]",
        '[[check]]\nuse = "consistent"',
    )
    with module_world.open() as opened:
        yield opened


def test_recalled_episodes_follow_the_tasks_examples(mind, module_ollama):
    mind.feedback(mind.ask("capital of Peru").request, "Lima")
    mind.ask("capital of Chile")
    shown = [message["content"] for message in module_ollama.calls[-1]["messages"]]
    assert shown == ["own", "example", "capital of Peru", "Lima", "capital of Chile"]


def test_standing_facts_from_users_and_tools_are_in_the_prompt(mind, module_ollama):
    mind.tell("web.port", 80)
    observe_port(mind, "Web", 81)
    mind.ask("Which port has the web server?")
    assert "Known:\n- Web.port: 81\n- web.port: 80\n" in said(module_ollama.calls[-1])


def test_a_confirmed_turn_stays_in_its_conversation(mind, module_ollama):
    mind.feedback(mind.ask("what is my name?", conversation="alice").request, "Alice")
    for conversation in ("bob", None):
        assert mind.ask("what is my name?", conversation=conversation).answer == "4"
    assert "Alice" not in str(module_ollama.calls)


def test_an_answer_confirmed_outside_a_conversation_binds_no_later_turn(mind):
    mind.feedback(mind.ask("who am I?").request, "Root")
    mind.ask("hello", conversation="carol")
    assert mind.ask("who am I?", conversation="carol").answer == "4"


def test_a_confirmed_answer_is_given_again_until_it_is_marked_wrong(mind):
    mind.feedback(mind.ask("Café Müller?").request, "kiwi")
    again = mind.ask("café  müller?")
    assert again.answer == "kiwi"
    run("feedback", again.request, "--wrong")
    assert mind.ask("Café Müller?").answer == "4"


def test_a_retry_of_a_turn_takes_its_place(mind):
    first = mind.ask("alpha", conversation="retried")
    retry = mind.result(mind.retry(first.request))
    last = mind.ask("beta", conversation="retried")
    turns = [recall.items for recall in last.drafts[0].recalled if recall.by == "short_term_1"]
    assert turns == [(retry.request,)]


def test_a_precondition_holds_once_its_fact_is_known(mind, module_world):
    assert "Nothing is known of mail.port" in mind.run(needing_port("mail", 25)).error
    mind.tell("mail.port", 25)
    assert mind.run(needing_port("mail", 25)).state == "done"
    assert lines(module_world) == ["mail"]


def test_a_precondition_fails_on_facts_that_conflict(mind, module_world):
    mind.tell("shell.port", 22)
    observe_port(mind, "shell", 23)
    error = mind.run(needing_port("shell", 22)).error
    assert "facts that conflict: shell.port = 23 (from the tool give)" in error
    assert "shell" not in lines(module_world)


# Each of these needs a topology of its own.


def test_a_chat_carries_on_from_its_last_answer(world, ollama):
    ollama.script = lambda call: {"expression": "42*2" if "42" in str(call["format"]) else "none"}
    world.topology(drafter("arithmetic"), drafter("compute"), "[[short_term]]")
    done = run("chat", "mine", input="What is 6 times 7?\n\nand double that?\n")
    assert done.stdout == "42\n84\n"
    assert "Q: What is 6 times 7?\nA: 42\n\nNow: and double that?" in said(ollama.calls[-1])


def test_with_a_faculty_down_drafting_goes_on_with_a_warning_but_a_precondition_fails(world):
    world.topology(drafter("direct"), tool("mine:append", policy="allow"), "[[representation]]")
    with world.open() as mind:
        mind.tell("web.port", 80)
        run("quit", "representation_1")
        asked = run("ask", "q")
        guarded = mind.run(needing_port("web", 80))
    assert asked.stdout == "4\n"
    assert "warning: representation_1 is down; drafted without it" in asked.stderr
    assert "cannot be checked: representation_1 is down" in guarded.error
    assert lines(world) == []


def receipt(shop, day, subtotal, total):
    return f"{shop}\nTill 3\n{day}\nSubtotal {subtotal}\nTo pay {total}\nCash 50.00\n"


def test_precedent_follows_a_confirmed_layout(world):
    task = """
        [task.schema]
        required = ["shop", "day", "total"]
        properties.shop = { type = "string" }
        properties.day = { format = "date" }
        properties.total = { type = "number" }
    """
    world.topology(task, drafter("precedent"), "[[episodic]]")
    with world.open() as mind:
        first = mind.ask(receipt("Mill Road Bakery", "2024-02-03", "7.00", "7.70"))
        right = {"shop": "Mill Road Bakery", "day": "2024-02-03", "total": 7.7}
        mind.feedback(first.request, right)
        same_shop = mind.ask(receipt("MILL ROAD BAKERY", "2024-05-06", "20.00", "22.00"))
        other_shop = mind.ask(receipt("Quay Tools", "2024-05-06", "20.00", "22.00"))
    assert same_shop.answer == {"shop": "Mill Road Bakery", "day": "2024-05-06", "total": 22}
    assert "do not show where the shop is" in other_shop.error


def test_a_proved_plan_is_proposed_again_and_passes_the_gate_again(world):
    world.mine("def proves(answer, request):\n    return 'proved' in request.text or None")
    check = '[[check]]\nuse = "mine:proves"\nproves = true'
    append = tool("mine:append", policy="allow")  # a recalled tool's output makes it ask
    world.topology(drafter("precedent"), append, "[[episodic]]", check)
    with world.open() as mind:
        for objective in ("a proved job", "a mere job"):
            mind.run(plan(appending("a"), objective=objective))
        [question] = mind.ask("A proved  job").questions
        assert question.args == {"line": "a"}
        assert mind.ask("a mere job").state == "failed"


def test_the_gate_asks_about_a_plan_that_recalled_a_document(world):
    world.mine(
        "def acts(percept, context):\n    return plan(percept, context) if context.recall() else 1"
    )
    write(world, appending("a"))
    world.topology(drafter("mine:acts"), tool("mine:append", policy="allow"), "[[episodic]]")
    with world.open() as mind:
        document = world.write("note.txt", "the same words")
        mind.feedback(mind.ask(file=document).request, 2)
        [question] = mind.ask("the same words").questions
    assert question.message == "it derives from what episodic_1 recalled"


def test_a_draft_that_contradicts_a_named_fact_is_rejected(world):
    world.topology(
        drafter("mine:say", value="81"),
        drafter("mine:say", value="80"),
        '[[representation]]\n[[check]]\nuse = "consistent"\nfact = "port"',
    )
    with world.open() as mind:
        assert mind.ask("q").answer == "81"
        mind.tell("port", 80)
        result = mind.ask("q")
    assert result.answer == "80"
    reason = "rejected by consistent: 81 contradicts port = 80 (from the user)"
    assert result.drafts[0].lost_because == reason
