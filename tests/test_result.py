"""A request's public result."""

from multidraft.formats import records as r
from multidraft.story.result import result_of
from tests.stories import StoryWriter


def answered(verdict=None):
    writer = StoryWriter()
    writer.open_round("a")
    writer.decide(writer.draft("a", 4))
    writer.write("action.1", r.Replied("done", 4, verdict=verdict))
    return result_of(writer.story)


def test_a_result_says_which_keys_it_has():
    result = answered()
    assert "answer" in result
    assert "x" not in result
    assert list(result) == list(result.to_dict())


def test_a_draft_has_the_keys_of_its_json():
    (draft,) = answered().drafts
    assert "from" in draft
    assert "source" not in draft


def test_a_result_gives_the_verdict_on_record():
    result = answered(r.Verdict(False, "the outcome is unconfirmed, below agreed"))
    assert result.accepted is False
    assert result.shortfall == "the outcome is unconfirmed, below agreed"


def test_a_draft_that_came_after_the_decision_is_late():
    writer = StoryWriter()
    writer.open_round("a", "b")
    writer.decide(writer.draft("a", 4))
    writer.draft("b", 5)
    first, second = result_of(writer.story).drafts
    assert (first.state, first.lost_because) == ("drafted", None)
    assert (second.state, second.lost_because) == ("late", "it came after the decision")
