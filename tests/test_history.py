"""Named people, and the record of what each has done (rule 24)."""

import getpass

import pytest

from tests.command_line import refusal, restore_recorded_log, run, run_json
from tests.intake import RECEIPT, TWO_VOICES, job_in_process, receipt, write_rows
from tests.serving import bearer, gateway_in_process


@pytest.fixture
def job(world, monkeypatch):
    made = job_in_process(world, monkeypatch)
    world.topology(RECEIPT, TWO_VOICES)
    made.drafts_for = lambda text: [receipt(2), receipt(20)]
    run("batch", write_rows(a="first", b="second"), "--by", "cy")


def acts(*arguments):
    return [(act["user"], act["act"], act["row"]) for act in run_json("history", *arguments)]


@pytest.mark.usefixtures("job")
class TestHistory:
    def test_it_says_who_changed_what_from_what_to_what(self):
        run("feedback", "a", "--set", "total=3", "--by", "ann")
        run("feedback", "a", "--set", "shop=Inn", "--by", "ben")
        assert [(act["user"], act["changes"]) for act in run_json("history")] == [
            ("ann", [{"field": "total", "before": 2, "after": 3}]),
            ("ben", [{"field": "shop", "before": "Café", "after": "Inn"}]),
        ]
        assert run("history").stdout.splitlines()[-1] == '    shop: "Café" -> "Inn"'

    def test_a_later_act_hides_no_earlier_one(self):
        run("feedback", "a", "--set", "total=3", "--by", "ann")
        run("feedback", "a", "--undo", "--by", "ann")
        run("feedback", "a", "--right", "--by", "ben")
        assert [(act["act"], act["undone"]) for act in run_json("history", "a")] == [
            ("added", False),
            ("corrected", True),
            ("undid", False),
            ("confirmed", False),
        ]

    def test_the_name_is_the_login_name_unless_one_is_given(self):
        run("feedback", "a", "--wrong")
        run("review", "--by", " Zoë ", input="d\n")
        assert acts() == [(getpass.getuser(), "marked wrong", "a"), ("Zoë", "dismissed", "b")]

    def test_it_can_be_narrowed_to_a_row_a_person_or_an_age(self):
        run("feedback", "a", "--right", "--by", "ann")
        run("feedback", "b", "--right", "--by", "ben")
        assert acts("b") == [("cy", "added", "b"), ("ben", "confirmed", "b")]
        assert acts("--by", "ANN") == [("ann", "confirmed", "a")]
        assert len(acts("--since", "1h")) == 2
        assert acts("--since", "0s") == []

    def test_feedback_keeps_its_name_through_pruning(self):
        run("feedback", "a", "--set", "total=3", "--by", "ann")
        before = run_json("history")
        run("prune", "--older-than", "0s")
        assert run_json("history") == before

    @pytest.mark.parametrize("name", [" ", "two\nlines", "x" * 101])
    def test_a_name_that_is_none_is_refused(self, name):
        assert "a person's name is one line" in refusal("feedback", "a", "--right", "--by", name)


def test_an_approval_is_on_record_with_its_call(world, tmp_path_factory):
    requests = restore_recorded_log(world, tmp_path_factory)
    run("cancel", requests["waiting"], "--by", "ann")
    _, approval = run_json("history", requests["approved"])
    assert (approval["act"], approval["about"]) == ("approved", 'append {"line": "a"}')
    assert approval["user"] == getpass.getuser()
    assert acts(requests["waiting"])[-1] == ("ann", "cancelled", None)


@pytest.mark.usefixtures("job")
class TestUsers:
    def add(self, name, role="viewer"):
        return run("user", "add", name, "--role", role).stdout.strip()

    def test_a_token_is_stored_only_as_its_hash(self, world):
        token = self.add("ann")
        stored = [file.read_bytes() for file in world.home.path.rglob("*") if file.is_file()]
        assert not any(token.encode() in content for content in stored)
        assert token not in run("log", "input").stdout

    def test_a_login_holds_from_the_moment_it_is_added_until_it_is_removed(self, world):
        with gateway_in_process(world) as http:
            headers = bearer(self.add("ann"))
            assert http.get("/pages/session", headers=headers).json()["user"] == "ann"
            run("user", "remove", "Ann")
            assert http.get("/pages/session", headers=headers).status_code == 401
        assert [act for _, act, _ in acts()] == ["added user", "removed user"]

    def test_the_list_has_names_and_roles(self):
        self.add("ann", "operator")
        self.add("ben")
        assert [(user["name"], user["role"]) for user in run_json("user", "list")] == [
            ("ann", "operator"),
            ("ben", "viewer"),
        ]

    @pytest.mark.parametrize("name", ["ANN", "Shared Token"])
    def test_nobody_can_pass_for_another(self, name):
        self.add("ann")
        run("user", "add", name, "--role", "operator", code=2)

    def test_an_unknown_name_is_refused_with_the_nearest(self):
        self.add("anne")
        assert 'Did you mean "anne"?' in refusal("user", "remove", "ann")
