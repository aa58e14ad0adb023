"""Reviewing through the console's routes, with no browser and no process."""

import io
import json
import time

import pytest
from PIL import Image

from tests import files
from tests.clerks import Clerk, error_in
from tests.command_line import run, run_json
from tests.intake import exported, parse_table, write_rows
from tests.learning import batch
from tests.pages import FakeEngine, seen
from tests.serving import gateway_in_process
from tests.world import drafter, until

pytestmark = pytest.mark.usefixtures("processes")

VOICES = """
def reads(percept, context, total=None):
    shop, date, *_, printed = percept.text.split()
    return dict(shop=shop, date=date, total=total or printed)
"""
JOB = """
[[perception]]
reader = "document"

[task.schema]
type = "object"
required = ["shop", "date", "total"]
properties.shop = { type = "string", format = "name" }
properties.date = { type = "string", format = "date" }
properties.total = { type = "number", format = "money" }

[[check]]
use = "in_source"
fields = ["total"]
"""
BILL = "Alder 2025-03-14 paid 90.00 total 88.60"
ANSWER = {"shop": "Alder", "date": "2025-03-14", "total": 88.6}


@pytest.fixture
def http(world, processes):
    """The voices dispute the total: one reads the last word, and the other always says 90."""
    world.mine(VOICES)
    world.topology(JOB, drafter("mine:reads"), drafter("mine:reads", total=90))
    with gateway_in_process(world) as client:
        yield client


@pytest.fixture
def ann(http):
    return Clerk(http, "ann")


@pytest.fixture
def ben(http):
    return Clerk(http, "ben")


@pytest.fixture
def bills(http):
    run("batch", write_rows(a=BILL, b=f"{BILL} 88.60", c=f"{BILL}  88.60"))


@pytest.fixture
def drafted(processes, world):
    """Has whatever was uploaded drafted."""

    def draft():
        processes.attach(world.home, None, None)
        for _ in processes.changes():
            if "unfinished" not in {status for (status,) in exported("status")}:
                return

    return draft


def totals():
    return [(status, answer and answer["total"]) for status, answer in exported("status", "answer")]


@pytest.mark.usefixtures("bills")
class TestARow:
    def test_it_says_why_it_is_here_and_offers_the_rivals_of_a_doubtful_field(self, ann):
        row = ann.next()
        assert (row["id"], row["why"], row["check_whole"]) == ("a", "disputed", False)
        assert {name: note["doubt"] for name, note in row["notes"].items()} == {
            "shop": None,
            "date": None,
            "total": "the voices disagree",
        }
        assert [rival["value"] for rival in row["notes"]["total"]["rivals"]] == [88.6, 90]

    def test_its_values_are_marked_where_they_are_printed(self, ann):
        marks = ann.page(ann.next()["number"])["marks"]
        printed = {mark["path"]: BILL[mark["start"] : mark["end"]] for mark in marks}
        assert printed == {"shop": "Alder", "date": "2025-03-14", "total": "88.60"}

    def test_it_is_right_after_a_correction_keeps_the_correction(self, ann, ben):
        ann.save(ann.open("a"), ANSWER | {"total": "90"})
        ben.save(ben.open("a"))
        assert totals()[0] == ("corrected", 90)

    def test_right_through_the_api_does_not_erase_a_correction(self, ann, ben):
        row = ann.open("a")
        ann.save(row, ANSWER | {"total": "90"})
        response = ben.post(f"/api/requests/{row['request']}/feedback", right=True)
        assert response.status_code == 409
        assert totals()[0] == ("corrected", 90)

    @pytest.mark.parametrize(
        ("change", "cause"),
        [
            ({"date": "banana"}, 'date "banana" is not a date'),
            ({"shop": " "}, "shop is empty"),
            ({"total": "lots"}, 'total "lots" is not a number'),
        ],
    )
    def test_a_correction_that_breaks_the_schema_is_refused(self, ann, change, cause):
        response = ann.save(ann.next(), ANSWER | change)
        assert response.json()["error"]["param"] == next(iter(change))
        assert error_in(response)[1].startswith(cause)
        assert totals()[0] == ("to review", 88.6)

    def test_an_empty_name_is_refused_on_the_command_line_too(self):
        assert "shop is empty" in run("feedback", "a", "--set", "shop=", code=2).stderr

    def test_a_correction_that_breaks_a_check_is_saved_once_its_warning_is_read(self, ann):
        row = ann.next()
        warnings = ann.save(row, ANSWER | {"total": "38.60"}).json()["warnings"]
        assert [warning.partition(":")[0] for warning in warnings] == ["in_source"]
        assert totals()[0] == ("to review", 88.6)
        ann.save(row, ANSWER | {"total": "38.60"}, despite=warnings)
        assert totals()[0] == ("corrected", 38.6)

    def test_the_command_line_and_the_api_warn_of_a_broken_check(self, ann):
        assert "breaks the check in_source" in run("feedback", "a", "--set", "total=1").stderr
        path = f"/api/requests/{ann.open('b')['request']}/feedback"
        assert len(ann.post(path, answer=ANSWER | {"total": 1}).json()["warnings"]) == 1

    def test_a_skipped_row_is_passed_over_for_that_person_alone(self, ann, ben):
        ann.skipped.append(ann.next()["number"])
        assert ann.next()["id"] == "b"
        assert ben.next()["id"] == "a"

    def test_the_queue_says_when_only_skipped_rows_are_left_and_when_none_is(self, ann):
        ann.skipped.append(ann.next()["number"])
        while row := ann.next():
            ann.save(row)
        assert ann.offer()["state"] == "skipped"
        ann.skipped.clear()
        ann.save(ann.next())
        assert ann.offer()["state"] == "done"

    def test_an_undone_row_waits_again_and_counts_for_no_voice(self, ann):
        ann.save(ann.next(), ANSWER | {"total": "90"})
        assert [voice["labelled"] for voice in run_json("stats")] == [1, 1]
        ann.act(ann.open("a"), "undo")
        assert totals()[0] == ("to review", 88.6)
        assert [voice["labelled"] for voice in run_json("stats")] == [0, 0]
        run("audit")

    def test_an_undo_brings_back_the_feedback_before(self, ann, ben):
        ann.save(ann.open("a"), ANSWER | {"total": "90"})
        ben.act(ben.open("a"), "dismiss")
        ben.act(ben.open("a"), "undo")
        assert totals()[0] == ("corrected", 90)

    def test_nobody_undoes_the_act_of_another(self, ann, ben):
        ann.save(ann.open("a"))
        assert error_in(ben.act(ben.open("a"), "undo"))[1].startswith("ann reviewed a")

    def test_an_undo_outlasts_pruning_and_a_rebuilt_index(self, world, ann):
        ann.save(ann.open("a"), ANSWER | {"total": "90"})
        ann.act(ann.open("a"), "undo")
        run("prune", "--older-than", "0s")
        (world.home.path / "projections" / "rows.db").unlink()
        assert totals()[0] == ("to review", 88.6)

    def test_search_finds_a_corrected_value_and_lists_show_it(self, ann):
        row = ann.open("b")
        corrected = ANSWER | {"shop": "Ålder Tools", "total": "77.70"}
        ann.save(row, corrected, despite=ann.save(row, corrected).json()["warnings"])
        (line,) = ann.rows(search="åLDER tools 77.70")
        assert (line["id"], line["answer"]["shop"]) == ("b", "Ålder Tools")
        (summary,) = ann.get("/api/requests", search="tools").json()["requests"]
        assert summary["answer"]["shop"] == "Ålder Tools"

    def test_search_covers_values_and_not_how_they_are_stored(self, ann):
        ann.save(ann.open("b"), ANSWER | {"shop": 'The "A\\B" Shop'})
        for search, ids in (('"a\\b"', ["b"]), ('"', ["b"]), ("{", []), ("null", [])):
            assert [line["id"] for line in ann.rows(search=search)] == ids
            listed = ann.get("/api/requests", search=search).json()["requests"]
            assert [summary["id"] for summary in listed] == ids

    def test_a_download_has_the_rows_that_the_filters_leave(self, ann):
        ann.save(ann.open("b"))
        ann.act(ann.open("c"), "dismiss")
        for query in ({"status": "confirmed"}, {"settled": True}):
            table = parse_table(ann.get("/pages/download", form="csv", **query).text)
            assert [line["id"] for line in table] == ["b"]


@pytest.mark.usefixtures("bills")
class TestSeveralPeople:
    def test_they_get_different_rows(self, ann, ben):
        assert [ann.next()["id"], ben.next()["id"], ann.next()["id"]] == ["a", "b", "a"]

    def test_one_is_told_that_the_others_have_the_rest(self, ann, ben):
        ann.save(ann.next())
        ann.save(ann.next())
        ann.next()
        assert ben.offer()["state"] == "with others"

    def test_a_row_that_was_left_open_is_given_out_again(self, ann, ben, monkeypatch):
        ann.next()
        monkeypatch.setattr("multidraft.app.reviewing.claims.time", _AnHourLater)
        assert ben.next()["id"] == "a"

    def test_one_who_opens_the_row_of_another_is_told(self, ann, ben):
        claimed = ben.post("/pages/review/claim", seat="ben", row=ann.next()["number"])
        assert claimed.json()["open_by"] == "ann"

    @pytest.mark.parametrize("act", ["save", "dismiss"])
    def test_nobody_overwrites_another_unawares(self, ann, ben, act):
        on_bens_screen = ben.open("a")
        ann.save(ann.open("a"), ANSWER | {"total": "90"})
        status, message = error_in(ben.act(on_bens_screen, act, filled=ANSWER))
        assert status == 409
        assert message.startswith("a was corrected by ann since you opened it")
        assert totals()[0] == ("corrected", 90)

    def test_a_row_whose_input_was_replaced_takes_no_answer_for_the_old_one(self, ann):
        on_screen = ann.open("a")
        run("batch", write_rows(a=BILL.replace("Alder", "Birch")))
        assert ann.save(on_screen).status_code == 409

    def test_the_terminal_passes_over_a_row_that_is_open_in_the_console(self, ann):
        ann.next()
        run("review", input="1\nq\n")
        assert [status for status, _ in totals()] == ["to review", "confirmed", "to review"]


class _AnHourLater:
    @staticmethod
    def time():
        return time.time() + 3600


class TestUploads:
    def test_a_file_becomes_a_row_under_the_name_of_who_gave_it(self, ann, drafted):
        assert ann.upload("march/a.txt", BILL).json()["state"] == "added"
        drafted()
        assert exported("id", "origin", "answer") == [("march/a.txt", "uploads", ANSWER)]
        assert [(act["user"], act["act"]) for act in run_json("history", "march/a.txt")] == [
            ("ann", "added")
        ]

    def test_the_same_file_again_adds_nothing_and_another_replaces_nothing(self, ann):
        outcomes = [ann.upload("a.txt", text).json() for text in (BILL, "other", BILL, "other")]
        assert [(one["name"], one["state"]) for one in outcomes] == [
            ("a.txt", "added"),
            ("a (2).txt", "added"),
            ("a.txt", "known"),
            ("a (2).txt", "known"),
        ]

    def test_clutter_is_ignored_and_a_name_leads_nowhere(self, ann):
        assert ann.upload("folder/.DS_Store", "x").json()["state"] == "ignored"
        assert ann.upload("/../../a.txt", BILL).json()["name"] == "a.txt"
        assert ann.upload("/", BILL).status_code == 400

    def test_the_lines_of_a_table_become_rows_with_their_other_columns(self, ann):
        table = f"Customer;Message\r\nElm;{BILL}\r\nOak;\r\n".encode("utf-16")
        assert "Say which column" in error_in(ann.upload("t.csv", table))[1]
        assert ann.upload("t.csv", table, text_column="message").json()["rows"] == 1
        assert exported("status", "columns") == [
            ("unfinished", {"Customer": "Elm"}),
            ("unreadable", {"Customer": "Oak"}),
        ]

    def test_a_file_over_the_limit_is_refused_and_can_still_become_a_row(self, ann):
        assert ann.upload("big.pdf", b"x" * 20_000_001).status_code == 413
        assert "is over 20,000,000 bytes" in ann.upload("big.pdf", b"", too_large=True).text
        assert ann.next()["why"] == "unreadable"

    @pytest.mark.parametrize("content", [b"", b"%PDF-1.7 cut off"], ids=["not taken", "not read"])
    class TestAFileThatFailed:
        @pytest.fixture
        def row(self, ann, drafted, content):
            ann.upload("bad.pdf", content)
            drafted()
            return ann.next()

        def test_it_says_why(self, row):
            assert row["error"].startswith("bad.pdf ")

        def test_it_can_be_typed_in(self, ann, row):
            ann.save(row, ANSWER | {"total": "88.60"})
            ann.upload("other.pdf", b"")
            assert exported("status", "answer", "reviewed_by")[0] == ("corrected", ANSWER, "ann")

        def test_a_date_that_is_typed_in_is_downloaded_like_any_other(self, ann, row):
            ann.save(row, ANSWER | {"date": "3 Mar 2025"})
            (line,) = parse_table(ann.get("/pages/download", form="csv").text)
            assert line["date"] == "2025-03-03"

        def test_it_can_be_dismissed_and_that_undone(self, ann, row):
            ann.act(row, "dismiss")
            assert exported("status", "answer") == [("dismissed", None)]
            assert ann.offer()["state"] == "done"
            ann.act(ann.open("bad.pdf"), "undo")
            assert ann.next()["id"] == "bad.pdf"


def test_what_was_typed_in_for_a_bad_file_stays_when_the_file_is_thrown_away(world, ann):
    bad = world.write("inbox/bad.txt", "")
    world.write("inbox/good.txt", BILL)
    run("batch", "inbox", code=1)
    ann.save(ann.open("bad.txt"), ANSWER)
    bad.unlink()
    run("batch", "inbox")
    assert exported("id", "status")[-1] == ("bad.txt", "corrected")


class TestPages:
    def sheet(self, clerk, what, index=0):
        request = clerk.next()["request"]
        return clerk.get(f"/pages/requests/{request}/sheets/{index}/{what}")

    def test_a_scan_that_was_misread_is_shown_itself(self, ann, drafted, monkeypatch):
        FakeEngine(monkeypatch).page = seen(BILL.replace("88.60", "38.60"))
        scan = files.image(BILL)
        ann.upload("scan.png", scan)
        drafted()
        assert ann.next()["answer"]["total"] == 38.6
        shown = Image.open(io.BytesIO(self.sheet(ann, "picture").content))
        assert (shown.format, shown.size) == ("JPEG", Image.open(io.BytesIO(scan)).size)

    def test_a_scan_with_no_text_is_shown_to_be_typed_in(self, ann, drafted, monkeypatch):
        FakeEngine(monkeypatch).page = seen()
        ann.upload("handwritten.png", files.image("scribble"))
        drafted()
        assert self.sheet(ann, "picture").headers["content-type"] == "image/jpeg"

    def test_a_page_has_its_words_boxed_and_is_found_by_them(self, ann, drafted):
        ann.upload("bill.pdf", files.pdf(BILL))
        drafted()
        text = self.sheet(ann, "words").json()
        assert [word["text"] for word in text["words"] if word["box"]] == BILL.split()
        assert [value["text"] for value in text["values"]] == ["2025-03-14", "90.00", "88.60"]
        assert [line["id"] for line in ann.rows(search="paid")] == ["bill.pdf"]

    def test_a_file_is_served_to_be_saved_and_never_as_a_page(self, ann, drafted):
        page = f"<html><script>alert(1)</script><p>{BILL}</p></html>"
        ann.upload('a"\r\n.html', page)
        drafted()
        response = ann.get(f"/pages/requests/{ann.next()['request']}/file")
        assert response.text == page
        assert response.headers["content-type"] == "application/octet-stream"
        assert response.headers["content-disposition"] == (
            "attachment; filename*=UTF-8''a%22%0D%0A.html"
        )
        assert self.sheet(ann, "picture").status_code == 404


class TestAnAudit:
    @pytest.fixture
    def http(self, world, processes):
        world.topology(drafter("mine:echo"), drafter("mine:echo", tag=2), "[accept]\nmax_error=0.2")
        batch([{"id": f"r{number}", "text": f"row {number}"} for number in range(60)])
        with gateway_in_process(world) as client:
            yield client

    def finish(self, *clerks):
        """They all have a row open before any of them saves."""
        while rows := [(clerk, row) for clerk in clerks if (row := clerk.next())]:
            for clerk, row in rows:
                assert clerk.save(row, checked_whole=True).status_code == 200
        return run_json("report")["audits"]

    def test_opening_the_console_begins_none(self, ann):
        ann.get("/pages/session")
        ann.get("/pages/overview")
        assert run_json("report")["audits"] == []

    def test_its_row_is_checked_whole(self, ann):
        row = ann.next()
        assert (row["why"], row["check_whole"]) == ("audit", True)
        assert ann.save(row).json()["error"]["code"] == "check_whole"

    def test_two_people_make_no_more_checks_than_it_needs(self, ann, ben):
        needed = next(rate for rate in run_json("report")["rates"] if rate["max_error"] == 0.2)
        (audit,) = self.finish(ann, ben)
        assert (audit["state"], audit["checked"]) == ("certified", needed["fewest_checks"])
        overview = ann.get("/pages/overview").json()
        assert overview["standing"]["accepted_on"] == {"audit": 60 - audit["checked"]}
        assert overview["report"]["value"]["checks_needed"] == 0

    def test_a_dismissed_check_counts_as_wrong(self, ann):
        ann.act(ann.next(), "dismiss")
        assert [audit["wrong"] for audit in self.finish(ann)] == [1]

    def test_a_check_that_a_certificate_rests_on_cannot_be_undone(self, ann):
        self.finish(ann)
        checked = ann.page(ann.rows(status="confirmed")[0]["number"])["row"]
        assert "an audit's result rests on" in error_in(ann.act(checked, "undo"))[1]


class TestTheOverview:
    def test_it_says_which_voice_is_mostly_wrong(self, ann):
        run("batch", write_rows(**{f"r{number}": f"{BILL} {number}.50" for number in range(10)}))
        for number in range(10):
            run("feedback", f"r{number}", json.dumps(ANSWER | {"total": number + 0.5}))
        voices = until(lambda: ann.get("/pages/overview").json()["voices"]["value"])["voices"]
        worths = {voice["hit_rate"]: voice["worth"] for voice in voices}
        assert worths == {1: "earns it", 0: "mostly wrong"}

    def test_its_curve_has_a_point_for_each_version(self, world):
        run("init", "--labels", "red,blue", "--no-model")
        rows = [
            {"id": f"r{number}", "text": f"like the {thing}, {number}", "expected": colour}
            for number, (thing, colour) in enumerate([("rose", "red"), ("sky", "blue")] * 6)
        ]
        for count in (6, 12):
            world.write("known.jsonl", "\n".join(map(json.dumps, rows[:count])))
            run("teach", "known.jsonl")
        with gateway_in_process(world) as client:
            curve = client.get("/pages/overview").json()["standing"]["curve"]
        assert [point["examples"] for point in curve] == [6, 12]
        assert all(point["methods"] for point in curve)


def test_an_undone_label_is_unlearned(world):
    run("init", "--labels", "red,blue", "--no-model")
    batch([{"id": "a", "text": "like a rose"}, {"id": "b", "text": "like the sky"}])
    run("feedback", "a", "red")
    run("feedback", "b", "blue")
    run("feedback", "b", "--undo")
    assert json.loads(run("review", "--next", 5, "--json").stdout)[0]["id"] == "b"
    assert run_json("report")["learning"]["examples"] == 1


def test_while_the_index_catches_up_a_page_says_so_and_questions_are_shown(ann, monkeypatch):
    monkeypatch.setattr("multidraft.gateway.guards.INDEX_PATIENCE", -1)
    assert ann.get("/pages/rows").json()["error"]["code"] == "indexing"
    assert ann.get("/pages/questions").json() == []
