"""Saying what the right answer is: the one path for feedback, whichever way it comes in.

`via` names that way, such as "review" or "gateway". Each function returns what it recorded, and
raises InputError if the request is not decided or the answer cannot be taken.
"""

from typing import Any

from multidraft.app.request_store import RequestStore
from multidraft.formats import records as r
from multidraft.story.result import answer_of, result_of
from multidraft.story.story import Story


def give_answer(store: RequestStore, story: Story, answer: Any, via: str) -> r.Feedback:
    """Record that `answer` is the right one."""
    return store.feedback(story, answer, via)


def confirm_draft(store: RequestStore, story: Story, draft: str | None, via: str) -> r.Feedback:
    """Record that the named draft is right; or with no name, the answer that was given."""
    return give_answer(store, story, answer_of(result_of(store.decided(story)), draft), via)


def mark_wrong(store: RequestStore, story: Story, via: str) -> r.Feedback:
    """Record that the answer that was given is wrong, and that the right one is not known."""
    return store.feedback(story, None, via, known=False)


def feedback_in_force(store: RequestStore, story: Story) -> r.Feedback | None:
    """The feedback that holds for a request. It may have been given on another of its row's."""
    return story.feedback.record if story.feedback else None
