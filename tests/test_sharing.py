"""Perception instances that share a pile out."""

from collections import Counter

import pytest

from multidraft import InputError
from multidraft.topology import load
from tests.pipeline import Pipeline
from tests.world import drafter

SHARING = "[[perception]]\n[[perception]]\nshares_with = 1\n"


def test_each_input_is_read_by_one_of_them_and_by_any_other_reader(world):
    world.topology(SHARING, "[[perception]]", drafter("mine:echo", sources=[1]))
    with Pipeline(world) as pipeline:
        requests = [pipeline.submit(f"q{number}") for number in range(4)]
        results = list(map(pipeline.result, requests))
    assert [[draft.answer for draft in result.drafts] for result in results] == [
        [f"q{number}"] for number in range(4)
    ]
    readers = Counter(percept.by for result in results for percept in result.percepts)
    assert readers == {"perception_1": 2, "perception_2": 2, "perception_3": 4}


@pytest.mark.slow
def test_one_that_has_been_stopped_gets_no_share(world):
    world.topology(SHARING, drafter("mine:echo"))
    with world.open() as mind:
        world.run("quit", "perception_1")
        assert [percept.by for percept in mind.ask("q").percepts] == ["perception_2"]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('shares_with = "9"', 'cannot share with "9"'),
        ('shares_with = "2"', 'cannot share with "2"'),
        ('shares_with = "1"\nreader = "document"', "reads in another way"),
    ],
)
def test_they_must_read_alike(world, second, cause):
    file = world.topology(f"[[perception]]\n[[perception]]\n{second}", drafter("mine:echo"))
    with pytest.raises(InputError, match=cause):
        load(file)
