"""Staying with a request that is under way: its open questions, and cancelling it."""

from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.story.plan_view import Question
from multidraft.story.result import questions_of, state_of
from multidraft.story.story import Story


class NewQuestions:
    """Picks out the open questions of a growing story, each of them once."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def of(self, story: Story) -> list[Question]:
        new = [question for question in questions_of(story) if question.id not in self._seen]
        self._seen.update(question.id for question in new)
        return new


def is_still_open(store: RequestStore, question: Question) -> bool:
    """Whether the log, as it is now, waits for a reply to this question."""
    open_now = questions_of(store.find(question.request))
    return question.id in {other.id for other in open_now}


def add_closed_questions(store: RequestStore, story: Story) -> None:
    """Bring the story up to date with whatever has closed its questions since it was read."""
    for row in store.log.about([story.id], [r.Responded, r.Lapsed, r.Cancelled]):
        story.add(row)


def cancel(store: RequestStore, reference: str) -> str:
    """Cancel a request, and return its id. One that has ended in another way is an InputError."""
    request = store.find(reference).id
    if not store.cancel(request):
        state = state_of(store.find(request))
        if state != "cancelled":
            raise InputError(
                f"request {request} is already {state}, so there is nothing to cancel."
            )
    return request
