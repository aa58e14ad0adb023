"""A job with `[accept] max_error`, from its batch to its export."""

from collections import Counter

import pytest

from multidraft.app.bounding.pile import Pile
from tests.command_line import refusal, run, run_json
from tests.intake import exported, open_store
from tests.learning import TOPICS, batch, give_answers, messages, review_to_the_end, teach, write
from tests.world import drafter

pytestmark = pytest.mark.usefixtures("processes")


def bounded(world, max_error=0.2):
    """Both voices answer with the row's text, so they are wrong together if the label differs."""
    voices = drafter("mine:echo") + drafter("mine:echo", tag=2)
    world.topology(voices, f"[accept]\nmax_error = {max_error}" if max_error else "")


def pile(count, wrong_every=None, name="r"):
    rows = [
        {"id": f"{name}{n}", "text": f"{name} {n}", "expected": f"{name} {n}"} for n in range(count)
    ]
    for row in rows[::wrong_every] if wrong_every else ():
        row["expected"] = "another"
    return rows


def statuses(prefix=""):
    return Counter(status for row, status in exported("id", "status") if row.startswith(prefix))


@pytest.fixture
def audited(world, processes):
    bounded(world)
    rows = pile(80)
    batch(rows)
    return review_to_the_end(rows)


def test_agreement_accepts_nothing_before_an_audit(world):
    bounded(world)
    (result,) = batch(pile(1)).values()
    assert (result["outcome"], result["accepted"]) == ("agreed", False)
    assert "no audit has yet shown" in result["shortfall"]


def test_an_audit_accepts_the_rows_that_are_left_and_says_on_what(audited):
    checks = len(audited)
    assert {item["why"] for item in audited} == {"audit"}
    assert statuses() == {"confirmed": checks, "accepted": 80 - checks}
    report = run_json("report")
    (audit,) = report["audits"]
    assert (audit["state"], audit["checked"], audit["wrong"]) == ("certified", checks, 0)
    assert audit["most_wrong"] <= 0.2 * audit["unseen"]
    assert (report["accepted"]["audit"], report["checks_needed"]) == (80 - checks, 0)
    grounds = {row[1:] for row in exported("status", "grounds", "audit") if row[0] == "accepted"}
    assert grounds == {("audit", audit["id"])}
    run("audit")


def test_asking_again_draws_no_other_rows(world):
    bounded(world)
    batch(pile(80))
    assert run_json("review", "--next", 5) == run_json("review", "--next", 5)
    assert len(world.rows("input", "drawn")) == 1


def test_an_audit_is_read_again_only_when_another_client_has_written(world):
    bounded(world)
    rows = pile(80)
    batch(rows)
    drawn = {item["id"] for item in run_json("review", "--next", 5)}
    report = run_json("report")
    with open_store() as store:

        def frozen():
            return Pile(store.rows(), report["job"]).frozen(report["audits"][0]["id"])

        assert frozen() is frozen()
        assert (len(frozen().chosen), len(frozen().unseen)) == (0, 75)
        give_answers([row for row in rows if row["id"] not in drawn][:2], rows)
        assert (len(frozen().chosen), len(frozen().unseen)) == (2, 73)


def test_rows_that_a_person_chose_certify_nothing(world):
    bounded(world)
    rows = pile(80)
    batch(rows)
    give_answers(rows[:60], rows)
    assert statuses() == {"confirmed": 60, "to review": 20}


def test_voices_that_are_often_wrong_together_get_nothing_accepted(world):
    bounded(world)
    rows = pile(60, wrong_every=2)
    batch(rows)
    assert len(review_to_the_end(rows)) == 60
    assert statuses() == {"confirmed": 30, "corrected": 30}


@pytest.mark.parametrize(
    ("rows", "what_could_be"), [(12, "too few for any audit"), (150, "With max_error = 0.")]
)
def test_a_pile_that_is_too_small_says_so_and_what_could_be_shown(world, rows, what_could_be):
    bounded(world, 0.01)
    batch(pile(rows))
    warning = run("review", "--next", 1).stderr
    assert "no audit is likely to show an error of at most 1%" in warning
    assert what_could_be in warning


def test_changing_a_label_that_the_audit_rested_on_withdraws_its_rows(audited):
    give_answers(audited[:4], [item | {"expected": "another"} for item in audited])
    assert "accepted" not in statuses()
    assert run_json("report")["audits"][0]["state"] == "withdrawn"


def test_a_tighter_bound_withdraws_what_a_looser_one_accepted(audited, processes, world):
    processes.stop()
    bounded(world, 0.01)
    assert "accepted" not in statuses()


def test_a_new_bound_withdraws_what_agreement_alone_accepted(processes, world):
    bounded(world, None)
    batch(pile(3))
    assert statuses() == {"accepted": 3}
    processes.stop()
    bounded(world)
    assert statuses() == {"to review": 3}


def test_later_rows_are_carried_over_marked_and_spot_checked(audited):
    later = pile(60, name="later")
    results = batch(later, "later.jsonl")
    checks = review_to_the_end(later)
    assert {item["why"] for item in checks} == {"spot check"}
    grounds = Counter(result["grounds"] for result in results.values())
    assert grounds == {"spot check": len(checks), "carried": 60 - len(checks)}
    assert run_json("report")["accepted"]["carried"] == 60 - len(checks)


def test_wrong_spot_checks_withdraw_the_carried_rows_and_stop_the_carrying(audited):
    later = pile(60, wrong_every=1, name="later")
    batch(later, "later.jsonl")
    give_answers(run_json("review", "--next", 20), later)
    assert "accepted" not in statuses("later")
    assert statuses("r")["accepted"] == 80 - len(audited)
    (result,) = batch(pile(1, name="last"), "last.jsonl").values()
    assert (result["accepted"], result["grounds"]) == (False, None)
    assert "not carried over any more" in run("report").stdout


def test_a_skipped_check_is_not_asked_again_and_the_review_ends(world):
    bounded(world)
    batch(pile(30))
    screen = run("review", input="s\n" * 30).stderr
    assert "0 reviewed; 30 skipped." in screen
    assert statuses() == {"to review": 30}


def test_the_screen_ends_when_nothing_more_is_needed(world):
    bounded(world)
    batch(pile(80))
    screen = run("review", input="1\n" * 80).stderr
    assert f"{statuses()['confirmed']} reviewed. Nothing more is needed." in screen
    assert statuses()["accepted"] > 50


def test_a_job_with_no_labels_is_taught_first_and_then_audited():
    run("init", "--labels", ",".join(TOPICS), "--no-model", "--max-error", 0.15)
    rows = messages(120)
    assert "120 queued" in run("batch", write("rows.jsonl", rows), "--no-wait").stderr
    whys = [item["why"] for item in review_to_the_end(rows, at_a_time=15)]
    assert whys[0] == "no answer"
    assert whys[-1] == "audit"
    assert statuses()["accepted"] == 120 - len(whys) > 50
    assert exported("answer") == [(row["expected"],) for row in rows]


def test_eval_plays_the_reviewer(world):
    bounded(world)
    review = run_json("eval", write("rows.jsonl", pile(80)), "--review")["review"]
    assert review["seen"] == review["checks"] == statuses()["confirmed"]
    assert (review["unseen"], review["wrong_unseen"]) == (statuses()["accepted"], 0)


def test_a_bad_row_of_feedback_spoils_no_other(world):
    bounded(world)
    batch(pile(2))
    world.write("labels.csv", "ID;Expected\nr0;yes\nnobody;no\nr1;\n")
    messages = run("feedback", "--from", "labels.csv", code=1).stderr
    assert 'line 3: there is no request "nobody"' in messages
    assert "Recorded 1 answer; 1 failed; 1 had none." in messages
    assert exported("status") == [("corrected",), ("to review",)]


def test_feedback_of_which_no_row_is_sound_says_how_many_are_bad(world):
    bounded(world)
    batch(pile(1))
    world.write("labels.csv", "id,expected\nx,yes\ny,no\nz,no\n")
    message = refusal("feedback", "--from", "labels.csv")
    assert 'line 2: there is no request "x"' in message
    assert "2 more of its rows cannot be taken" in message


def test_feedback_with_two_answers_for_one_row_takes_neither(world):
    bounded(world)
    batch(pile(1))
    world.write("labels.csv", "id,expected\nr0,yes\nr0,no\nr0,no\n")
    assert "another answer" in refusal("feedback", "--from", "labels.csv")


def test_prune_spares_the_rows_that_a_person_may_be_asked_about(audited):
    later = pile(60, name="later")
    batch(later, "later.jsonl")
    checks = run_json("review", "--next", 20)
    run("prune", "--older-than", "0s")
    assert run_json("review", "--next", 20) == checks != []


def test_pruned_rows_are_withdrawn_on_drift_too_and_a_batch_reads_them_again(audited):
    later = pile(60, wrong_every=1, name="later")
    batch(later, "later.jsonl")
    run("prune", "--older-than", "0s")
    review_to_the_end(later)
    assert "accepted" not in statuses("later")
    assert "are pruned and cannot be shown" in run("review", "--next", 5).stderr
    batch(later, "later.jsonl")
    review_to_the_end(later)
    assert statuses("later") == {"corrected": 60}
    run("audit")


def test_a_tighter_bound_withdraws_pruned_rows(audited, processes, world):
    run("prune", "--older-than", "0s")
    processes.stop()
    bounded(world, 0.01)
    assert "accepted" not in statuses()


def test_errors_that_a_person_finds_among_carried_rows_stop_the_carrying(audited):
    later = pile(30, wrong_every=1, name="later")
    results = batch(later, "later.jsonl").values()
    carried = [result for result in results if result["grounds"] == "carried"]
    give_answers(carried[:8], later)
    assert "accepted" not in statuses("later")


def test_an_export_that_is_fed_back_confirms_no_untouched_row(world):
    run("init", "--fields", "id:id, total:money", "--no-model")
    rows = [
        {
            "id": n,
            "text": f"No. A-{n}\nTotal {n}.50",
            "expected": {"id": f"A-{n}", "total": n + 0.5},
        }
        for n in range(10, 20)
    ]
    teach(rows[:8])
    batch(rows[8:])
    world.write("edited.csv", run("export").stdout.replace("18.5,", "81.5,", 1))
    assert "Recorded 1 answer; 1 left as exported" in run("feedback", "--from", "edited.csv").stderr
    assert exported("answer")[0] == ({"id": "A-18", "total": 81.5},)
    assert exported("status")[1] != ("confirmed",)
    world.write("bare.csv", "id,total\n19,1.00\n")
    assert 'Add "expected.id"' in refusal("feedback", "--from", "bare.csv")


def test_a_large_outdated_pile_is_tried_by_a_sample_and_audited_whole(world, monkeypatch):
    monkeypatch.setattr("multidraft.app.reviewing.prospects.LARGE_PILE", 50)
    monkeypatch.setattr("multidraft.app.reviewing.prospects.SAMPLE", 20)
    run("init", "--labels", ",".join(TOPICS), "--no-model", "--max-error", "0.2")
    rows = messages(150)
    batch(rows)  # with nothing learned, so that every row is outdated by what is taught next
    teach(messages(30, seed=1))
    seen = review_to_the_end(rows)
    (audit,) = run_json("report")["audits"]
    assert audit["rows"] > 100
    assert statuses() == {"confirmed": len(seen), "accepted": 150 - len(seen)}


def test_a_job_that_does_not_learn_waits_for_its_queued_rows_too(world):
    world.topology(drafter("mine:echo"))
    run("batch", write("rows.jsonl", messages(2)), "--no-wait")
    assert "Unfinished: 2 rows" in run("review").stderr
    assert {item["id"] for item in run_json("review", "--next", 5)} == {"m0-0", "m0-1"}
