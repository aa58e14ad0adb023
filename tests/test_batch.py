"""batch, eval, stats and replay, as a user runs them."""

import json
import signal

from tests.world import drafter, until

VOICES = (drafter("mine:say"), drafter("mine:echo"), drafter("mine:parity"))
PARITY = "def parity(percept, context): return 4 if int(percept.text) % 2 else percept.text"


def rows(world, *records, name="rows.jsonl"):
    return world.write(name, "".join(json.dumps(record) + "\n" for record in records))


def texts(world, **by_id):
    return rows(world, *({"id": key, "text": text} for key, text in by_id.items()))


def results(text):
    return [json.loads(line) for line in text.splitlines()]


def submitted(world):
    return [row.record.text for row in world.rows("input", "submitted")]


def test_a_batch_resumes_by_row_id_and_content(world):
    world.topology(drafter("mine:echo"))
    world.run("spawn", "--detach")
    first = results(world.run("batch", texts(world, a="1", b="2")).stdout)
    done = world.run("batch", texts(world, c="3", a="1", b="changed"), "-o", "out.jsonl")
    second = results((world.path / "out.jsonl").read_text())
    assert [(r["id"], r["answer"]) for r in second] == [("c", "3"), ("a", "1"), ("b", "changed")]
    assert second[1] == first[0] and "Finished before: 1" in done.stderr
    assert world.json("explain", "b")["answer"] == "changed"
    world.run("batch", texts(world, a="1", b="2"), "-o", "out.csv")
    assert '"b","to review","2"' in (world.path / "out.csv").read_text()
    assert submitted(world) == ["1", "2", "3", "changed", "2"]
    exported = results(world.run("export", "--format", "jsonl").stdout)
    assert [(r["id"], r["answer"]) for r in exported] == [("a", "1"), ("b", "2"), ("c", "3")]
    world.run("batch", "rows.jsonl", "--fresh")
    assert submitted(world)[5:] == ["1", "2"]


def test_a_batch_that_was_killed_goes_on_and_doubles_nothing(world):
    world.topology(drafter("mine:gated", on="row 80"))
    file = rows(world, *({"text": f"row {n}"} for n in range(200)))
    world.start("multidraft", "batch", file, "-o", "out.jsonl")
    world.reached()
    world.kill_everything()
    world.let_go()
    world.run("batch", file, "-o", "out.jsonl")
    assert [r["answer"] for r in results((world.path / "out.jsonl").read_text())] == [4] * 200
    assert submitted(world) == [f"row {n}" for n in range(200)]


def test_bad_and_failed_rows_are_reported_and_the_rest_go_on(world):
    world.mine("def picky(p, c): return 4 if p.text == 'ok' or os.path.exists('fixed') else 1 / 0")
    world.topology(drafter("mine:picky"))
    file = world.write("rows.jsonl", '{"text": "no"}\n{broken\n{"text": "ok"}\n')
    with world.open():
        done = world.run("batch", file, code=1)
        assert [r["state"] for r in results(done.stdout)] == ["failed", "failed", "done"]
        assert (
            "line 1: no draft survived" in done.stderr and "line 2: it is not JSON" in done.stderr
        )
        world.write("fixed", "")
        again = results(world.run("batch", file, "--retry-failed", code=1).stdout)
    assert [r["state"] for r in again] == ["done", "failed", "done"]
    assert submitted(world) == ["no", "ok", "no"]


def test_a_batch_pauses_while_the_model_is_out_of_reach(world, ollama):
    world.topology('model = "tiny"', drafter("direct"), drafter("mine:say"))
    ollama.stop()
    batch = world.start("multidraft", "batch", texts(world, **dict.fromkeys("abcdef", "q")))
    assert batch.stderr.readline().startswith("paused: Ollama does not answer")
    assert world.rows("action.", "reply") == []
    ollama.start()
    assert [r["outcome"] for r in results(batch.stdout.read())] == ["agreed"] * 6
    assert 'no model "nope"' in world.error("batch", "rows.jsonl", "--model", "nope", code=1)


def test_an_ask_goes_ahead_of_a_batch(world):
    world.topology(drafter("mine:gated"), "[limits]\nopen_rounds = 2")
    with world.open() as mind:
        batch = world.start("multidraft", "batch", texts(world, **dict.fromkeys("abcdef", "q")))
        world.reached()
        ticket = mind.submit("urgent")
        until(lambda: len(world.rows("action.", "opened")) == 3)
        world.let_go()
        assert batch.wait() == 0
    assert world.rows("candidate.")[2].request == ticket


def test_watching_takes_new_and_changed_files_once(world):
    world.topology(drafter("mine:echo"))
    world.write("in/a.txt", "first")
    batch = world.start("multidraft", "batch", "in", "--watch")
    for name, text in (("a.txt", "first"), ("b.txt", "second"), ("a.txt", "third")):
        if text != "first":
            world.write(f"in/{name}", text)
        result = json.loads(batch.stdout.readline())
        assert (result["id"], result["answer"]) == (name, text)
    batch.send_signal(signal.SIGINT)
    assert (batch.wait(), batch.stdout.read()) == (0, "")


def test_an_output_that_would_lose_data_is_refused_before_any_work(world):
    world.topology(drafter("mine:say"))
    file = texts(world, a="1")
    assert "both the input and the output" in world.error("batch", file, "-o", file)
    assert "inside the home" in world.error("batch", file, "-o", world.home.database)
    assert "cannot write" in world.error("batch", file, "-o", "nowhere/out.jsonl")
    assert 'has "expected"' in world.error("eval", file)
    assert not world.home.path.exists()


def labelled(world):
    """The echo is always right. The other two are wrong together on odd numbers."""
    world.mine(PARITY)
    world.topology(*VOICES, "[limits]\nopen_rounds = 1")
    return rows(world, *({"id": f"n{n}", "text": str(n), "expected": n} for n in range(11, 21)))


def test_eval_scores_the_decision_beside_each_voice_and_stats_agrees(world):
    file = labelled(world)
    report = world.json("eval", file, "-o", "out.jsonl")
    assert (report["rows"], report["right"], report["accuracy"]) == (10, 9, 0.9)
    assert [voice["right"] for voice in report["voices"].values()] == [0, 10, 5]
    assert (report["majority"]["right"], report["ceiling"]["right"]) == (5, 10)
    assert report["outcomes"]["agreed"] == {
        "count": 6,
        "right": 5,
        "share": 0.6,
        "precision": 0.8333,
    }
    assert len(results((world.path / "out.jsonl").read_text())) == 10
    decided = {row.request: row.at for row in world.rows("action.", "decided")}
    assert [row.at > decided[row.request] for row in world.rows("input", "feedback")] == [True] * 10
    again = world.run("eval", file).stdout
    assert "Decided in an earlier run: 10 rows" in again and "90.0%" in again
    assert len(world.rows("input")) == 20
    figures = [
        (v["hit_rate"], v["changed_answer"], v["changed_outcome"]) for v in world.json("stats")
    ]
    assert figures == [(0, 1, 0), (1, 5, 4), (0.5, 0, 6)]
    assert "100.0%" in world.run("stats").stdout


def test_eval_keeps_a_persons_correction_and_uses_no_label_of_the_wrong_type(world):
    world.topology("[task]\nschema = {type = 'number'}", drafter("mine:say"))
    file = world.write("rows.csv", "id,text,expected\na,q,4\nb,r,four\n")
    assert "line 3: its label is not used" in world.run("eval", file).stderr
    world.run("feedback", "a", "5")
    report = world.json("eval", file)
    assert (report["rows"], report["right"], report["unlabelled"]) == (1, 1, 1)
    assert [row.record.answer for row in world.rows("input", "feedback")] == [4, 5]


def test_no_reader_drafter_or_check_can_find_a_label(world):
    world.mine(
        """
        def peek(percept, context):
            stored = subprocess.run(["grep", "-rq", "SECRET", ".multidraft"]).returncode == 0
            return stored or "SECRET" in repr([percept, vars(context)])
        """
    )
    world.topology(drafter("mine:peek"))
    world.run("eval", rows(world, {"text": "q", "expected": "SECRET"}), "-o", "out.jsonl")
    assert results((world.path / "out.jsonl").read_text())[0]["answer"] is False


def test_replay_lists_what_would_change_and_touches_nothing(world, ollama):
    world.run("eval", labelled(world))
    before = world.rows("")
    same = world.json("replay", "-t", "multidraft.toml")
    assert (same["requests"], same["changes"], same["after"]) == (10, [], same["before"])
    checked = world.topology(*VOICES, '[[check]]\nuse = "in_source"', name="checked.toml")
    replayed = world.json("replay", "-t", checked)
    assert replayed["changes"][0]["before"] == {"state": "done", "outcome": "agreed", "answer": 4}
    assert replayed["changes"][0]["after"]["answer"] == "11"
    assert (len(replayed["changes"]), replayed["after"]["right"]) == (5, 10)
    other = world.write("other.toml", drafter("direct") + drafter("mine:say", id="renamed"))
    done = world.run("replay", "-t", other)
    assert "reason_plan_1 lacks a stored draft in 10 requests" in done.stderr
    assert "After: 0 of 10 labelled are right" in done.stdout
    assert (world.rows(""), ollama.calls, world.processes()) == (before, [], [])
