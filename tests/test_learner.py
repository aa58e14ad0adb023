"""What the Learner learns from, what it forgets, and what it survives."""

import itertools
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from multidraft.app import learner_watch
from tests.command_line import refusal, run, run_json
from tests.intake import exported
from tests.learning import INVOICE, TOPICS, batch, give_answers, invoices, messages, teach, write

LABELS = ",".join(TOPICS)
pytestmark = pytest.mark.usefixtures("processes")


@pytest.fixture
def sorting(processes):
    run("init", "--labels", LABELS, "--no-model")


def examples_learned(world):
    return [row.record.examples for row in world.rows("learner.")]


def answers_of(results):
    return [result["answer"] for result in results.values()]


def labels_of(rows):
    return [row["expected"] for row in rows]


def test_with_no_labels_every_row_waits_for_a_person_and_none_fails(sorting):
    done = run("batch", write("rows.jsonl", messages(3)))
    assert done.stderr == "3 rows: 3 to review. Next: multidraft review\n"


def test_taught_rows_are_learned_and_not_exported(sorting):
    teach(messages(30))
    rows = messages(6, seed=1)
    assert answers_of(batch(rows)) == labels_of(rows)
    assert exported("id", "status") == [(row["id"], "accepted") for row in rows]


def test_a_draft_names_its_version_and_a_new_version_is_the_same_voice(sorting, world):
    teach(messages(9))
    batch(messages(1, seed=1))
    teach(messages(12))
    batch(messages(1, seed=2), "more.jsonl")
    versions = [row.record.name for row in world.rows("learner.")]
    drafts = [row.record for row in world.rows("candidate.classify", "draft")]
    assert [drafts[0].learned, drafts[-1].learned] == versions
    assert len({draft.voice for draft in drafts}) == 1


def test_the_jobs_own_accepted_answers_teach_nothing(sorting, world):
    teach(messages(30))
    batch(messages(9, seed=1))
    run_json("review", "--next", 5)
    assert examples_learned(world) == [30]


def test_waiting_rows_are_drafted_again_once_with_what_was_learned(sorting, world):
    rows = messages(40)
    batch(rows)
    give_answers(rows[:30], rows)
    for _ in range(2):
        assert run_json("review", "--next", 5, "--spot-checks", 0) == []
    assert exported("status", "answer")[30:] == [("accepted", row["expected"]) for row in rows[30:]]
    assert len(world.rows("input", "submitted")) == 40 + 10


def test_a_forgotten_row_is_unlearned(sorting, world):
    odd = {"id": "odd", "text": "zebra quartz", "expected": "login"}
    teach([*messages(9), odd])
    assert run("ask", "quartz zebra").stdout == "login\n"
    run("forget", "odd")
    run_json("review", "--next", 1)
    assert examples_learned(world) == [10, 9]
    neighbours = run_json("ask", "zebra zebra quartz")["drafts"][1]
    assert neighbours["state"] == "passed"


def test_what_was_learned_is_rebuilt_from_a_pruned_log(sorting, processes, world):
    teach(messages(30))
    run("prune", "--older-than", "0s")
    processes.stop()
    for derived in world.home.path.iterdir():
        if derived.is_dir() and derived.name != "run":
            shutil.rmtree(derived)
    processes.restart()
    rows = messages(3, seed=1)
    assert answers_of(batch(rows)) == labels_of(rows)
    assert examples_learned(world) == [30]
    run("audit")


def test_labels_that_came_while_the_learner_was_down_are_learned(sorting, processes):
    rows = messages(20)
    batch(rows)
    processes.stop()
    give_answers(rows[:18], rows)
    processes.restart()
    run_json("review", "--next", 5)
    assert exported("answer")[18:] == [(row["expected"],) for row in rows[18:]]


def test_ten_right_of_ten_cannot_show_a_confidence_of_98_percent(sorting):
    teach(messages(30))
    checked = messages(10, seed=1)
    batch(checked)
    give_answers(checked, checked)
    result = run_json("ask", "refund the payment", "--min-confidence", 0.98, code=3)
    assert (result["answer"], result["accepted"]) == ("billing", False)
    assert result["confidence"] <= 0.937 < result["score"]  # what 40 of 40 show


def test_each_field_has_a_score():
    run("init", "--fields", INVOICE, "--no-model")
    teach(invoices(12))
    (result,) = batch(invoices(1, seed=1)).values()
    scores = {name: support["score"] for name, support in result["support"].items()}
    assert list(scores) == ["supplier", "number", "date", "due", "total"]
    assert min(scores.values()) > 0.9


def test_the_model_carries_a_job_with_no_labels_and_is_spared_later(ollama):
    run("init", "--labels", LABELS)
    ollama.script = lambda call: {"answer": "login"}
    first = batch(messages(3, seed=1))
    assert answers_of(first) == ["login"] * 3
    teach(messages(30))
    rows = messages(6, seed=2)
    assert answers_of(batch(rows, "more.jsonl")) == labels_of(rows)
    assert len(ollama.calls) == 3


def test_embeddings_tell_what_the_words_do_not(ollama):
    ollama.models["minilm-l6:latest"] = ["embedding"]
    meanings = {"billing": ["cost", *TOPICS["billing"]], **{k: TOPICS[k] for k in list(TOPICS)[1:]}}
    ollama.embed = lambda text: [
        0.1 + sum(word in text for word in words) for words in meanings.values()
    ]
    run("init", "--labels", LABELS)
    teach(messages(12))
    assert run("ask", "cost").stdout == "billing\n"
    assert len(ollama.embedded) == 13


def test_replay_finds_no_change_in_a_job_that_learns(sorting):
    teach(messages(9))
    batch([*messages(5, seed=1), {"id": "mixed", "text": "refund parcel password"}])
    assert run_json("replay")["changes"] == []


def test_eval_learns_as_it_goes_and_draws_the_curve(sorting):
    report = run_json("eval", write("rows.jsonl", messages(40)))
    assert [(point["labels"], point["rows"]) for point in report["curve"]] == [
        (0, 10),
        (10, 10),
        (20, 20),
    ]
    assert report["curve"][0]["accuracy"] <= 0.6
    assert report["curve"][2]["accuracy"] == 1


def test_a_forgotten_row_can_be_taught_again(sorting, world):
    teach(messages(9))
    run("forget", "m0-0")
    run_json("review", "--next", 1)
    teach(messages(9))
    assert examples_learned(world) == [9, 8, 9]


def test_a_label_that_was_added_since_a_row_was_decided_can_be_given(sorting, processes, world):
    batch(messages(1))
    processes.stop()
    topology = world.path / "multidraft.toml"
    topology.write_text(topology.read_text().replace('"login"', '"login", "other"'))
    run("feedback", "m0-0", "other")
    assert exported("answer") == [("other",)]


@pytest.mark.parametrize(
    ("form", "header"), [("csv", "answer"), ("csv", "expected"), ("jsonl", "answer")]
)
def test_of_an_edited_export_only_the_changed_row_is_recorded(sorting, world, form, header):
    teach(messages(30))
    rows = messages(3, seed=1)
    batch(rows)
    right = rows[0]["expected"]
    other = next(label for label in TOPICS if label != right)
    edited = run("export", "--format", form).stdout.replace(f'"{right}"', f'"{other}"', 1)
    edited = edited.replace('"answer"', f'"{header}"').replace('"accepted"', '"Accepted"')
    world.write(f"edited.{form}", edited)
    run("feedback", "--from", f"edited.{form}")
    assert exported("status") == [("corrected",), ("accepted",), ("accepted",)]


def test_an_export_teaches_only_what_a_person_has_seen(sorting):
    teach(messages(30))
    rows = messages(3, seed=1)
    batch(rows)
    run("export", "-o", "unseen.csv")
    assert "nobody has confirmed" in refusal("teach", "unseen.csv")
    give_answers(rows[:1], rows)
    run("export", "-o", "one-seen.csv")
    said = run("teach", "one-seen.csv").stderr
    assert "passed over 2 exported rows" in said
    assert "Taught 1 row" in said


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_an_export_of_fields_teaches_in_either_form(form):
    run("init", "--fields", INVOICE, "--no-model")
    rows = invoices(3)
    batch(rows)
    give_answers(rows[:2], rows)
    run("export", "-o", f"out.{form}")
    assert "Taught 2 rows" in run("teach", f"out.{form}").stderr


def test_teach_stops_waiting_for_a_learner_that_is_started_again_and_again(sorting, monkeypatch):
    pids = itertools.count(1)

    def a_new_process(_home, _name):
        return [SimpleNamespace(pid=next(pids), error=None)]

    monkeypatch.setattr(learner_watch.LearnerWatch, "is_learned", lambda _watch: False)
    monkeypatch.setattr(learner_watch.Peers, "alive", lambda _peers, _name: True)
    monkeypatch.setattr(learner_watch, "status", SimpleNamespace(collect=a_new_process))
    done = run("teach", write("known.jsonl", messages(9)), code=1)
    assert "learner_1 keeps dying" in done.stderr


def test_an_exports_guard_against_formulas_is_not_taken_for_an_edit(world):
    run("init", "--labels", "+plus, -minus", "--no-model")
    labels = {"good fine": "+plus", "bad poor": "-minus"}
    teach([{"text": f"{text} {n}", "expected": labels[text]} for text in labels for n in range(5)])
    batch([{"id": "a", "text": "good fine"}])
    run("export", "-o", "out.csv")
    assert "Recorded 0 answers; 1 left as exported" in run("feedback", "--from", "out.csv").stderr


def test_a_sheet_is_read_in_the_code_page_of_the_locale(world):
    run("init", "--labels", LABELS, "--no-model", "--locale", "pl_PL")
    Path("rows.csv").write_bytes("text\nŚląska Książka\n".encode("cp1250"))
    run("batch", "rows.csv")
    assert exported("text") == [("Śląska Książka",)]


@pytest.mark.parametrize(
    ("status", "printed", "total"),
    [
        ("confirmed", "3.1420", 3.142),
        ("corrected", "3.142", 3.142),
        ("confirmed", "12,50", 3.142),
        ("", "3.1420", 3.142),
    ],
)
def test_a_taught_exports_three_decimals_are_no_thousands(world, status, printed, total):
    run("init", "--fields", "total:money", "--no-model", "--locale", "de_DE")
    Path("out.csv").write_text(f'id,status,total,outcome,text\na,{status},3.142,,"Summe {printed}"')
    run("teach", "out.csv")
    (label,) = world.rows("input", "feedback")
    assert label.record.answer == {"total": total}


@pytest.mark.parametrize("printed", ["12,50", "3.142"])
def test_such_a_figure_is_not_taught_if_it_may_have_been_typed(world, printed):
    run("init", "--fields", "total:money", "--no-model", "--locale", "de_DE")
    Path("out.csv").write_text(f'id,status,total,outcome,text\na,,3.142,,"Summe {printed}"')
    assert "can be read in two ways" in run("teach", "out.csv", code=2).stderr
