"""A taught row is read, is not drafted, and is in no pile."""

import pytest

from multidraft.app import feedback
from multidraft.app.audit.invariants import breaches
from multidraft.app.rows.review import review_queue
from multidraft.formats import records as r
from multidraft.memory.episode import has_settled_answer, is_confirmed
from tests.intake import TWO_VOICES, exported, open_store
from tests.pipeline import Pipeline


def read_as_taught(world):
    given = r.Submitted("two and two", "job", taught=True, batch=True, row="a", origin="past.csv")
    with Pipeline(world) as pipeline, open_store() as store:
        store.submit({"taught": given})
        return pipeline.result("taught")


@pytest.fixture
def taught(world):
    world.topology(TWO_VOICES)
    return read_as_taught(world)


def test_a_taught_row_is_read_and_has_no_drafts(taught):
    assert (taught.state, taught.answer, taught.drafts) == ("done", None, [])
    assert [reading.text for reading in taught.percepts] == ["two and two"]
    with open_store() as store:
        assert list(breaches(taught.request, store.log.about([taught.request]))) == []


def test_a_taught_row_is_remembered_only_once_it_has_its_answer(taught):
    with open_store() as store:
        story = store.find(taught.request)
        assert not has_settled_answer(story)
        feedback.give_answer(store, story, 4, "teach")
        assert is_confirmed(story)


def test_a_taught_row_is_neither_reviewed_nor_exported(taught):
    with open_store() as store:
        assert review_queue(store, None).count == 0
        feedback.give_answer(store, store.find(taught.request), 4, "teach")
        assert store.rows().counts(None) == {"taught": 1}
    assert exported() == []


def test_a_taught_row_that_cannot_be_read_fails_with_the_cause(world):
    world.mine("def torn(request, context):\n    raise ValueError('it is torn')\n")
    world.topology('[[perception]]\nid = "1"\nreader = "mine:torn"\n', TWO_VOICES)
    result = read_as_taught(world)
    assert (result.state, result.error) == ("failed", "ValueError: it is torn")
