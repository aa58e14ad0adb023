"""A step over a list: one approval for the set, rules 13 and 14 for each item, and one repair."""

import pytest

from multidraft import InputError, Plan
from multidraft.app.audit.invariants import breaches
from multidraft.cli.steps import question_text
from multidraft.story.plan_state import PlanState
from tests.pipeline import Pipeline, run_once
from tests.plans import GIVE, appending, gate, lines, plan, step, sums, tool, write
from tests.tool_user import arguments_offered, calling
from tests.world import drafter, until

FIND = step("find", "file_list", {"path": "inbox"})
MOVE = step("move", "file_move", {"path": "${item}", "to": "done/"}, for_each="${find.files}")
MOVES = tuple({"path": f"inbox/{name}.txt", "to": "done/"} for name in "abc")


def files(world, folder):
    return sorted(path.name for path in (world.path / folder).glob("*"))


def states(result):
    return {step.id: step.state for step in result.plan.steps}


def broken_rules(world, result):
    rows = [row for row in world.rows("") if row.request == result.request]
    return [flag.message for flag in breaches(result.request, rows)]


@pytest.fixture
def inbox(world):
    for name in "abc":
        world.write(f"inbox/{name}.txt", name)
    world.topology(tool("file_list"), tool("file_move"))
    return world


def test_one_approval_shows_every_call_and_covers_them_all(inbox):
    with Pipeline(inbox) as pipeline:
        waiting = pipeline.run(plan(FIND, MOVE))
        (question,) = waiting.questions
        assert (question.calls, files(inbox, "done")) == (MOVES, [])
        assert all(call["path"] in question_text(question) for call in MOVES)
        result = pipeline.respond(waiting, "yes")
    assert result.answer == [{"path": f"done/{name}.txt"} for name in "abc"]
    assert files(inbox, "inbox") == []
    assert len(inbox.rows("action.", "question")) == 1
    assert broken_rules(inbox, result) == []


def test_a_refusal_runs_none_of_them(inbox):
    with Pipeline(inbox) as pipeline:
        result = pipeline.respond(pipeline.run(plan(FIND, MOVE)), "no")
    assert "the operator refused it" in result.error
    assert len(files(inbox, "inbox")) == 3


def test_a_file_that_comes_after_the_question_is_not_moved(inbox):
    with Pipeline(inbox) as pipeline:
        waiting = pipeline.run(plan(FIND, MOVE))
        inbox.write("inbox/late.txt", "")
        pipeline.respond(waiting, "yes")
    assert files(inbox, "inbox") == ["late.txt"]


def test_an_approval_does_not_hold_once_a_path_leads_elsewhere(inbox):
    with Pipeline(inbox) as pipeline:
        waiting = pipeline.run(plan(FIND, MOVE))
        (inbox.path / "elsewhere").mkdir()
        (inbox.path / "done").symlink_to("elsewhere")
        again = pipeline.respond(waiting, "yes")
    assert again.questions[0].id != waiting.questions[0].id
    assert files(inbox, "elsewhere") == []


def test_items_from_a_tool_are_untrusted_even_where_the_policy_allows(inbox):
    inbox.topology(tool("file_list"), tool("file_move", policy="allow"))
    (question,) = run_once(inbox, plan(FIND, MOVE)).questions
    assert question.message == "it derives from the output of file_list in step find"


def test_a_written_list_needs_no_approval_where_the_policy_allows(world):
    world.topology(tool("mine:append", policy="allow"))
    each = appending("a", "${item.n}!", for_each=[{"n": 1}, {"n": "$${x}"}])
    assert run_once(world, plan(each)).answer == ["ok", "ok"]
    assert sorted(lines(world)) == ["${x}!", "1!"]
    assert gate(world) == [("append", "allow")] * 2


def test_each_item_is_held_to_the_steps_conditions(world):
    world.topology(GIVE)
    each = sums("a", "${item} * 2", for_each=[1, 5, 9], requires={"item": {"minimum": 2}})
    result = run_once(world, plan(each | {"expect": {"maximum": 10}}))
    assert states(result) == {"a/1": "failed", "a/2": "done", "a/3": "failed", "a": "pending"}


def test_an_item_with_bad_arguments_is_left_out_of_the_approval_and_fails_alone(inbox):
    each = MOVE | {"for_each": ["inbox/a.txt", "../outside.txt"]}
    with Pipeline(inbox) as pipeline:
        waiting = pipeline.run(plan(each))
        assert waiting.questions[0].calls == MOVES[:1]
        assert "1 of its 2 items" in waiting.questions[0].message
        result = pipeline.respond(waiting, "yes")
    assert "leads out of the workspace" in result.error
    assert files(inbox, "done") == ["a.txt"]


def test_an_empty_list_is_done_with_no_question(inbox):
    assert run_once(inbox, plan(MOVE | {"for_each": []})).answer == []


def test_more_items_than_the_budget_has_steps_cause_no_effect(inbox):
    inbox.topology(tool("file_list"), tool("file_move"), "[budget]\nsteps = 3")
    result = run_once(inbox, plan(FIND, MOVE))
    assert "it has 3 items, and the request's budget has 2 steps left" in result.error


def test_a_result_that_is_no_list_fails_the_step(inbox):
    result = run_once(inbox, plan(FIND, MOVE | {"for_each": "${find}"}))
    assert "${find} is none. Use one of: ${find.bytes}, ${find.files}" in result.error
    unknown = [step("find", "give", {"value": 7}), MOVE | {"for_each": "${find}"}]
    inbox.topology(GIVE, tool("file_move"))
    assert "for_each needs a list, and ${find} is 7" in run_once(inbox, plan(*unknown)).error


def test_a_set_that_would_give_many_files_one_name_moves_none(inbox):
    result = run_once(inbox, plan(FIND, MOVE | {"args": {"path": "${item}", "to": "v1.2"}}))
    assert '3 files would be named "v1.2"' in result.error


def test_two_files_of_one_name_are_not_moved_to_one_folder(inbox):
    inbox.write("other/a.txt", "")
    result = run_once(inbox, plan(MOVE | {"for_each": ["inbox/a.txt", "other/a.txt"]}))
    assert '2 files would be named "done/a.txt"' in result.error


def test_a_set_that_failed_as_a_whole_is_not_mended_by_one_call(inbox, ollama):
    inbox.topology(drafter("planner"), tool("file_list"), tool("file_move"))
    ollama.script = calling(("file_move", MOVES[0]))
    paths = [call["path"] for call in MOVES]
    moving = MOVE | {"for_each": paths, "args": {"path": "${item}", "to": "done"}}
    result = run_once(inbox, plan(moving, objective="Move a.txt, b.txt and c.txt to done"))
    assert (result.state, result.questions) == ("failed", [])
    assert '3 files would be named "done"' in result.error


def test_text_in_place_of_a_list_is_refused():
    with pytest.raises(InputError, match='"for_each" is no list'):
        Plan.from_dict(plan(MOVE | {"for_each": "find.files"}))


def test_imagination_predicts_what_the_whole_set_does(inbox):
    inbox.topology(tool("file_list"), tool("file_move"), "[[imagination]]")
    (question,) = run_once(inbox, plan(FIND, MOVE)).questions
    assert all(f"done/{name}.txt" in question.predicted.diff for name in "abc")


def test_plans_agree_if_their_sets_make_the_same_calls(inbox):
    write(inbox, FIND, MOVE)
    write(inbox, MOVE | {"for_each": [call["path"] for call in MOVES]}, file="listed.json")
    write(inbox, MOVE | {"for_each": ["inbox/a.txt"]}, file="fewer.json")
    drafters = [drafter("mine:plan", file=f"{name}.json") for name in ("plan", "listed", "fewer")]
    inbox.topology(*drafters, tool("file_list"), tool("file_move"))
    with Pipeline(inbox) as pipeline:
        pipeline.ask("q")
    (decision,) = inbox.rows("action.", "decided")
    same, listed, fewer = (ballot.key for ballot in decision.record.ballots)
    assert same == listed != fewer


@pytest.mark.slow
def test_a_kill_in_the_middle_of_a_set_repeats_no_item_and_asks_no_more(world):
    hanging = tool("mine:append_and_hang", read_back="mine:has_line")
    world.topology(hanging, "[limits]\nconcurrent_steps = 1")
    each = appending("a", "${item}", tool="append_and_hang", for_each=["x", "y", "z"])
    with world.open() as mind:
        waiting = mind.run(plan(each, answer="all"))
        mind.respond(waiting.request, "yes")
        until((world.path / "append.reached").exists)
        world.kill_everything()
    with world.open() as mind:
        result = mind.result(waiting.request, timeout=60)
    assert (result.answer, lines(world)) == ("all", ["x", "y", "z"])
    assert len(world.rows("action.", "question")) == 1


# Siblings that fail alike


def moving(name):
    return step(name, "file_move", {"path": f"inbox/{name}.txt", "to": "done"})


@pytest.mark.parametrize(
    "steps",
    [[moving(name) for name in "abc"], [FIND, MOVE | {"args": {"path": "${item}", "to": "x/y/"}}]],
    ids=["three steps", "three items"],
)
@pytest.mark.parametrize("strategy", ["planner", "react"])
def test_siblings_that_fail_alike_get_one_repair_and_one_approval(inbox, ollama, steps, strategy):
    move = tool("file_move", policy="allow", when_untrusted="allow", when_repeated="allow")
    inbox.topology(drafter(strategy), tool("file_list"), move)
    inbox.write("x", "a file, where a folder is needed")
    ollama.script = calling(("file_move", MOVES[0]))
    result = run_once(inbox, plan(*steps, objective="Move the files in inbox to done"))
    assert (result.error, files(inbox, "done")) == (None, ["a.txt", "b.txt", "c.txt"])
    assert len(inbox.rows("action.", "opened")) == 2
    assert arguments_offered(ollama.calls[1])["path"] == {"enum": ["inbox/a.txt"]}
    assert result.answer in ({"path": "done/c.txt"}, [{"path": f"done/{n}.txt"} for n in "abc"])
    assert broken_rules(inbox, result) == []


def test_a_sibling_that_a_repair_leaves_out_is_not_dropped(world):
    write(world, sums("fix", "1 + 1"), file="round-2-plan.json")
    world.topology(drafter("mine:plan"), tool("file_read"))
    reads = [step(name, "file_read", {"path": f"{name}.txt"}) for name in "ab"]
    result = run_once(world, plan(*reads))
    assert states(result) == {"a": "revised", "fix": "done", "b": "failed"}
    assert result.state == "failed"


def test_siblings_that_fail_in_other_ways_are_not_taken_for_alike(world):
    world.write("folder.txt/x", "")
    world.topology(drafter("mine:plan"), tool("file_read"))
    reads = [step(name, "file_read", {"path": f"{name}.txt"}) for name in ("a", "folder", "b")]
    run_once(world, plan(*reads))
    observations = [row.record.observation for row in world.rows("action.", "opened")[1:]]
    assert [(seen.step, seen.alike) for seen in observations] == [("a", ("b",)), ("folder", ())]


def test_the_work_of_finding_the_next_step_grows_with_a_chain_and_no_faster(world, monkeypatch):
    looks = []
    ending = PlanState.ending
    monkeypatch.setattr(PlanState, "ending", lambda *both: looks.append(1) or ending(*both))
    world.topology(GIVE)

    def looks_for(length):
        looks.clear()
        chain = [sums(f"s{n}", f"${{s{n - 1}}} + 1" if n else "1") for n in range(length)]
        assert run_once(world, plan(*chain)).answer == length
        return len(looks)

    assert looks_for(60) < 4.5 * looks_for(15)
