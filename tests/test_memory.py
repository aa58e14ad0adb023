"""Short Term, Episodic Memory and Representation: what drafts get from them, and what not."""

import json
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from multidraft import InputError
from tests.fake_ollama import Reply, said
from tests.plans import GIVE, appending, lines, plan, step, sums, tool, write
from tests.world import drafter, until

REPORTS = """
def turns(percept, context):
    return [each.text for each in context.conversation]

def recalls(percept, context):
    return [[e.text, e.answer] for e in context.recall()] if "?" in percept.text else "guess"
"""


def test_a_conversation_carries_on_and_does_not_leak(world, ollama):
    ollama.script = lambda call: {"expression": "42*2" if "42" in str(call["format"]) else "none"}
    world.topology(drafter("arithmetic"), drafter("compute"), "[[short_term]]")
    done = world.run("chat", "mine", input="What is 6 times 7?\n\nand double that?\n")
    assert done.stdout == "42\n84\n"
    assert "Q: What is 6 times 7?\nA: 42\n\nNow: and double that?" in said(ollama.calls[-1])
    with world.open() as mind:
        for other in ("yours", None):
            assert mind.ask("and double that?", conversation=other).state == "failed"
        (_, second) = mind.ask("and double that?", conversation="mine").drafts
        assert len(second.recalled[0].items) == 2


def test_turns_are_held_to_the_budget_corrected_and_forgotten(world):
    world.mine(REPORTS)
    world.topology(drafter("mine:turns"), "[[short_term]]\ntokens = 40")
    with world.open() as mind:
        first, second, third, last = (mind.ask(text, conversation="c") for text in "abcd")
        assert (second.answer, third.answer, last.answer) == (["a"], ["a", "b"], ["a", "b", "c"])
        world.run("feedback", third.request, "--wrong")
        assert mind.ask("e" * 200, conversation="c").answer == ["a", "b", "d"]
        (recall,) = mind.ask("f", conversation="c").drafts[0].recalled
        assert (recall.items, recall.note) == ((), "the last turn is over the budget of 40 tokens")
        assert (
            "6 turns of c. It stays in the log" in world.run("forget", "--conversation", "c").stderr
        )
        assert mind.ask("g", conversation="c").answer == []
        assert mind.explain(first.request).state == "done"


def test_a_confirmed_turn_stays_in_its_conversation(world, ollama):
    ollama.play("nobody")
    faculties = '[[short_term]]\n[[episodic]]\n[[representation]]\n[[check]]\nuse = "consistent"'
    world.topology(drafter("direct"), drafter("precedent"), faculties)
    with world.open() as mind:
        mind.feedback(mind.ask("what is my name?", conversation="alice").request, "Alice")
        for other in ("bob", None):
            result = mind.ask("what is my name?", conversation=other)
            assert result.answer == "nobody"
        assert "Alice" not in str(ollama.calls) and mind.facts() == []
        mind.feedback(result.request, "Root")  # said outside any conversation, it binds no turn
        assert mind.ask("what is my name?", conversation="bob").answer == "nobody"
    assert "private" in world.run("recall", "Alice").stdout


def test_a_retried_turn_takes_the_place_of_the_first(world):
    world.mine(REPORTS)
    world.topology(drafter("mine:turns"), "[[short_term]]")
    with world.open() as mind:
        _, second, _ = (mind.ask(text, conversation="c") for text in "abc")
        again = mind.result(mind.retry(mind.result(mind.retry(second.request)).request))
        last = mind.ask("d", conversation="c")
        assert (again.answer, last.answer) == (["a"], ["a", "b", "c"])
        assert last.drafts[0].recalled[0].items[1] == again.request
        world.run("prune", "--older-than", "0s")
    for file in (world.home.path / "memory").iterdir():
        file.unlink()
    with world.open() as mind:
        assert mind.ask("e", conversation="c").answer == []


def test_a_later_ruling_on_the_same_text_withdraws_what_was_confirmed(world):
    world.topology(drafter("precedent"), "[[episodic]]\n[[representation]]")
    with world.open() as mind:
        mind.feedback(first := mind.ask("Café Müller?").request, "kiwi")
        second = mind.ask("café  müller?")
        assert second.answer == "kiwi"
        world.run("feedback", second.request, "--wrong")
        third = mind.ask("Café Müller?")
        assert third.state == "failed"
        assert [(each.value, each.standing) for each in mind.facts()] == [("kiwi", False)]
        assert [each.confirmed for each in mind.recall("cafe muller")] == [False] * 3
        mind.feedback(third.request, "lime")
        mind.feedback(first, "plum")
        assert [each.answer for each in mind.recall("cafe", confirmed=True)] == ["plum"]
        with pytest.raises(InputError, match="1 or more"):
            mind.recall("cafe", -1)


def test_only_confirmed_episodes_are_taught_and_with_their_corrections(world):
    world.mine(REPORTS)
    world.topology(
        drafter("mine:recalls"),
        drafter("mine:recalls", tier=0),
        "[[episodic]]\n[decide]\nquorum = 1",
    )
    with world.open() as mind:
        texts = ("red apple pie", "red apple tart", "red apple juice", "blue whale song")
        pie, tart, juice, whale = (mind.ask(text) for text in texts)
        assert (pie.outcome, mind.ask("red apple pie?").answer) == ("agreed", [])
        for result, right in ((pie, "sweet"), (whale, "long"), (juice, "wet")):
            mind.feedback(result.request, right)
        world.run("feedback", juice.request, "--wrong")
        result = mind.ask("a red apple tart?")
        assert result.answer == [["red apple pie", "sweet"]]
        assert result.drafts[0].recalled[0].items == (pie.request,)
        found = world.json("recall", "tart", "-n", "9")
        assert (found[0]["request"], found[0]["confirmed"]) == (tart.request, False)
        assert "stays in the log" in world.run("forget", pie.request).stderr
        assert mind.ask("a red apple tart?").answer == []
        assert pie.request not in [each.request for each in mind.recall("red apple pie")]


def test_recalled_episodes_follow_the_tasks_examples(world, ollama):
    task = '[[task.examples]]\ntext = "own"\nanswer = "example"'
    world.topology(task, drafter("direct"), "[[episodic]]")
    with world.open() as mind:
        mind.feedback(mind.ask("the capital of Peru").request, "Lima")
        mind.ask("the capital of Chile")
    shown = [message["content"] for message in ollama.calls[1]["messages"]]
    assert shown == ["own", "example", "the capital of Peru", "Lima", "the capital of Chile"]


def test_embeddings_find_what_shares_no_word_and_a_rebuild_needs_no_model(world, ollama):
    ollama.models["embedder:latest"] = ["embedding"]
    ollama.embed = lambda text: [1.0, 0.1] if "car" in text or "auto" in text else [0.0, 1.0]
    world.mine(REPORTS)
    world.topology(drafter("mine:recalls"), '[[episodic]]\nembeddings = "embedder"')
    with world.open() as mind:
        for text in ("my car", "an egg"):
            mind.feedback(mind.ask(text).request, "known")
        until(lambda: len(world.rows("episodic.", "embedded")) == 2)
        assert mind.ask("automobile?").answer == [["my car", "known"]]
        until(lambda: len(world.rows("episodic.", "embedded")) == 3)
    drop_tables(world)
    ollama.embedded.clear()
    assert world.json("recall", "auto", "--confirmed")[0]["text"] == "my car"
    assert ollama.embedded == ["auto"]
    ollama.stop()
    done = world.run("ask", "my car?")
    assert "my car" in done.stdout and "searched by words alone" in done.stderr


def test_no_text_keeps_the_others_from_being_embedded_or_outlives_a_prune(world, ollama):
    def embed(text):
        if "poison" in text:
            return Reply(status=500, error="unsupported value: NaN")
        too_long = Reply(status=400, error="the input length exceeds the context length")
        return too_long if len(text) > 600 else [1.0, 0.0]

    ollama.models["embedder:latest"], ollama.embed = ["embedding"], embed
    world.mine(REPORTS)
    world.topology(drafter("mine:recalls"))
    with world.open() as mind:  # these are episodes before there is an embedding model
        older = [mind.ask(text).request for text in ("secret", "漢" * 3000, "poison")]
    world.topology(drafter("mine:recalls"), '[[episodic]]\nembeddings = "embedder"')
    with world.open() as mind:
        until(lambda: len(world.rows("episodic.", "embedded")) == 2)
        assert [len(text) for text in ollama.embedded] == [6, 2000, 1000, 500, 6]
        newer = mind.ask("secret too").request
        until(lambda: len(world.rows("episodic.", "embedded")) == 3)
    assert {row.request for row in world.rows("episodic.", "embedded")} == {*older[:2], newer}
    assert ollama.embedded[5:] == ["secret too"]  # once, for the query and the episode
    world.run("recall", "secret three")
    world.run("prune", "--older-than", "0s")
    assert "secret" not in world.run("log", "--json").stdout


RECEIPT = "{}\nTill 3\n{}\nSubtotal {}\nTo pay {}\nCash 50.00\n"


def test_precedent_follows_a_confirmed_layout(world):
    fields = 'shop = { type = "string" }, day = { format = "date" }, total = { type = "number" }'
    task = f'[task.schema]\nrequired = ["shop", "day", "total"]\nproperties = {{ {fields} }}'
    world.topology(task, drafter("precedent"), "[[episodic]]")
    with world.open() as mind:
        first = mind.ask(RECEIPT.format("Mill Road Bakery", "2024-02-03", "7.00", "7.70"))
        mind.feedback(
            first.request, {"shop": "Mill Road Bakery", "day": "2024-02-03", "total": 7.7}
        )
        again = mind.ask(RECEIPT.format("MILL ROAD BAKERY", "2024-05-06", "20.00", "22.00"))
        other = mind.ask(RECEIPT.format("Quay Tools", "2024-05-06", "20.00", "22.00"))
    assert again.answer == {"shop": "Mill Road Bakery", "day": "2024-05-06", "total": 22}
    assert "do not show where the shop is" in other.error


def test_a_proved_plan_is_proposed_again_and_passes_the_gate_again(world, ollama):
    world.mine("def proves(answer, request):\n    return 'proved' in request.text or None")
    check = '[[check]]\nuse = "mine:proves"\nproves = true'
    world.topology(drafter("precedent"), tool("mine:append"), "[[episodic]]", check)
    with world.open() as mind:
        for objective in ("a proved job", "a mere job"):
            result = mind.run(plan(appending("a"), objective=objective))
            mind.respond(result.request, "yes")
            mind.result(result.request)
        assert [q.args for q in mind.ask("A proved  job").questions] == [{"line": "a"}]
        assert mind.ask("a mere job").state == "failed"


def test_what_came_from_a_document_stays_untrusted_in_memory(world):
    world.mine(
        "def acts(percept, context):\n    return plan(percept, context) if context.recall() else 1"
    )
    write(world, appending("a"))
    world.topology(drafter("mine:acts"), tool("mine:append", policy="allow"), "[[episodic]]")
    with world.open() as mind:
        mind.feedback(mind.ask(file=world.write("note.txt", "the same words")).request, 2)
        assert (
            mind.ask("the same words").questions[0].message
            == "it derives from what episodic_1 recalled"
        )


@pytest.mark.parametrize("frozen", [False, True])
def test_with_a_faculty_down_drafting_goes_on_and_says_so(world, frozen):
    world.topology(drafter("direct"), "[[episodic]]")
    with world.open() as mind:
        until(lambda: all(each["state"] == "idle" for each in mind.status()))
        os.kill(world.pid("episodic_1"), signal.SIGSTOP) if frozen else world.run(
            "quit", "episodic_1"
        )
        done = world.run("ask", "q")
        os.kill(world.pid("episodic_1"), signal.SIGCONT) if frozen else None
    why = "did not answer within 5 s" if frozen else "is down"
    assert (done.stdout, f"warning: episodic_1 {why}; drafted without it" in done.stderr) == (
        "4\n",
        True,
    )


OBSERVING = GIVE + 'facts = { "${args.value.name}.port" = "${result.port}" }'


def test_facts_have_sources_and_conflicting_ones_both_stay(world, ollama):
    ollama.play({"shop": "Mill Bakery", "phone": "123"})
    world.topology(
        '[task]\nschema = { type = "object" }',
        drafter("direct"),
        OBSERVING,
        '[[representation]]\nsubject = "shop"',
    )
    for port in ("70", "80"):
        world.run("tell", "web.port", port)
    with world.open() as mind:
        mind.run(plan(step("a", "give", {"value": {"name": "Web", "port": 81}})))
        result = mind.ask("Which port has the web server?")
        assert mind.facts("phone") == []
        mind.feedback(result.request, {"shop": "Mill Bakery", "phone": "456"})
        found = [
            (f["name"], f["value"], f["standing"], f["support"][0]["source"])
            for f in world.json("facts")
        ]
        assert found == [
            ("Mill Bakery.phone", "456", True, f"the confirmed answer of request {result.request}"),
            ("Web.port", 81, True, "the tool give"),
            ("web.port", 80, True, "the user"),
            ("web.port", 70, False, "the user"),
        ]
        assert "Known:\n- Web.port: 81\n- web.port: 80\n" in said(ollama.calls[0])
        mind.forget(result.request)
        world.run("forget", "--fact", "WEB port")
        assert mind.facts() == []


def test_preconditions_rest_on_what_is_known(world):
    world.topology(OBSERVING, tool("mine:append", policy="allow"), "[[representation]]")
    guarded = plan(appending("a", requires={"known.web.port": {"const": 80}}))
    with world.open() as mind:
        assert "Nothing is known of web.port" in mind.run(guarded).error
        mind.tell("web.port", 80)
        assert (mind.run(guarded).state, lines(world)) == ("done", ["a"])
        mind.run(plan(step("a", "give", {"value": {"name": "web", "port": 81}})))
        assert "facts that conflict: web.port = 81 (from the tool give)" in mind.run(guarded).error
        world.run("quit", "representation_1")
        assert "cannot be checked: representation_1 is down" in mind.run(guarded).error
    assert lines(world) == ["a"]


def test_a_draft_that_contradicts_what_is_known_is_flagged(world):
    voices = [
        drafter("mine:say", value=value, tag=tag) for tag, value in enumerate(["81", 81, "80"])
    ]
    world.topology(*voices, '[[representation]]\n[[check]]\nuse = "consistent"\nfact = "port"')
    with world.open() as mind:
        assert mind.ask("q").answer == "81"
        mind.tell("port", 80)
        result = mind.ask("q")
    assert result.answer == "80"
    assert (
        result.drafts[0].lost_because
        == "rejected by consistent: 81 contradicts port = 80 (from the user)"
    )


def tables(world):
    found = {}
    for file in sorted((world.home.path / "memory").glob("*.db")):
        with closing(sqlite3.connect(file)) as db:
            for (name,) in db.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table'"
            ).fetchall():
                if not name.startswith("search_") and name != "cursors":
                    rowid = "rowid, " * (name == "search")
                    found[file.name, name] = sorted(
                        db.execute(f"SELECT {rowid}* FROM {name}"), key=repr
                    )
    return found


def drop_tables(world):
    for file, name in tables(world):
        with closing(sqlite3.connect(world.home.path / "memory" / file)) as db:
            db.execute(f"DROP TABLE {name}") if name != "shape" else None


def test_dropping_the_tables_and_restarting_rebuilds_the_same_state(world):
    world.topology(
        drafter("mine:echo"), OBSERVING, "[[short_term]]\n[[episodic]]\n[[representation]]"
    )

    def settle(mind):
        until(
            lambda: all(
                s["state"] == "idle" and not any(c["lag"] for c in s["cursors"].values())
                for s in mind.status()
            )
        )

    with world.open() as mind:
        results = [mind.ask(f"question {n} of all") for n in range(6)]
        results += [mind.ask(f"turn {n}", conversation=f"c{n % 2}") for n in range(5)]
        mind.result(mind.retry(results[-1].request))
        mind.forget(results[-2].request)
        world.run("feedback", results[4].request, "--wrong")
        for n, result in enumerate(results[:4] * 2):
            mind.feedback(result.request, f"answer {n}")
        mind.forget(results[0].request)
        mind.tell("web.port", 1)
        world.run("forget", "--fact", "web.port")
        mind.run(plan(step("a", "give", {"value": {"name": "web", "port": 81}}), sums("b", "1")))
        settle(mind)
    before = tables(world)
    assert [
        len(rows) for (_, name), rows in before.items() if name in ("episodes", "said", "turns")
    ] == [11, 4, 5]
    drop_tables(world)
    with world.open() as mind:
        settle(mind)
    assert tables(world) == before
    for file in (world.home.path / "memory").glob("*.db"):
        file.write_text("damaged" * 999)
    with world.open() as mind:
        settle(mind)
    assert tables(world) == before


def test_asking_for_a_memory_that_the_topology_lacks(world):
    world.topology(drafter("mine:say"))
    with world.open() as mind:
        with pytest.raises(InputError, match=r"Add the table \[\[short_term\]\]"):
            mind.ask("q", conversation="c")
        assert json.dumps(mind.ask("q").to_dict()["drafts"][0]["recalled"]) == "[]"
    assert "Add the table [[episodic]]" in world.error("recall", "q")
    assert "Add the table [[representation]]" in world.error("tell", "a", "1")
