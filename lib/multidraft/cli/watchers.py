"""What a command shows while it waits. A watcher is called with the story each time it grows."""

import select
import sys
from collections.abc import Callable

from multidraft.app import following, questions
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError
from multidraft.base.values import preview
from multidraft.cli import narrate, show, steps
from multidraft.story.plan_view import Question, plan_view
from multidraft.story.result import result_of
from multidraft.story.round_view import Draft
from multidraft.story.story import Story

Watcher = Callable[[Story], None]
KEYBOARD_POLL_SECONDS = 0.25


class DraftPrinter:
    """Prints each draft once, as soon as it has been judged or has ended without an answer."""

    def __init__(self) -> None:
        self._shown: set[tuple[object, ...]] = set()

    def __call__(self, story: Story) -> None:
        for draft in result_of(story).drafts:
            key = (draft.round, draft.by, draft.source, draft.sample, draft.attempt)
            if key in self._shown or not _is_ready_to_show(draft, story):
                continue
            self._shown.add(key)
            label = narrate.draft_label(draft)
            if len(story.round.readers) > 1:
                label += f" on {draft.source}"
            show.say(f"  {label}: {narrate.draft_gist(draft)}")


def _is_ready_to_show(draft: Draft, story: Story) -> bool:
    if draft.state == "skipped" or narrate.is_written_plan(draft, story):
        return False
    if draft.state != "drafted" or story.finished:
        return True
    return draft.id in story.rounds[draft.round].judged


class StepPrinter:
    """Prints each step of the chosen plan once it has ended."""

    def __init__(self) -> None:
        self._shown: set[tuple[str, int]] = set()

    def __call__(self, story: Story) -> None:
        plan_state = story.plan_state()
        views = plan_view(plan_state).steps
        for plan_step, step in zip(plan_state.history, views, strict=True):
            ending = plan_state.ending(plan_step)
            key = (step.id, step.round)
            if ending is None or key in self._shown:
                continue
            self._shown.add(key)
            detail = preview(step.reason or step.result, 100)
            show.say(f"  step {step.id} ({preview(step.goal, 50)}) {ending.state}: {detail}")


class QuestionPrinter:
    """Prints each question once, for a command that waits while someone else replies."""

    def __init__(self) -> None:
        self._new_questions = following.NewQuestions()

    def __call__(self, story: Story) -> None:
        for question in self._new_questions.of(story):
            show.say(steps.question_text(question))


class Prompter:
    """Puts each question to the person at the terminal, once."""

    def __init__(self, store: RequestStore) -> None:
        self._store = store
        self._new_questions = following.NewQuestions()

    def __call__(self, story: Story) -> None:
        for question in self._new_questions.of(story):
            self._ask(question)
            # However the prompt ended, the story must not go on saying that it waits.
            following.add_closed_questions(self._store, story)

    def _ask(self, question: Question) -> None:
        show.say(f"\n{steps.question_text(question)}")
        while typed := self._read_reply(question):
            try:
                questions.respond(self._store, question.id, typed, "terminal", from_keyboard=True)
            except questions.QuestionClosed as error:
                show.say(str(error), "warning")
            except InputError as error:
                show.say(str(error))
                continue
            return

    def _read_reply(self, question: Question) -> str | None:
        """The line that is typed, or None if the question is settled first."""
        show.prompt("Your reply (Enter leaves it open): ")
        while not _has_typed_a_line():
            if not following.is_still_open(self._store, question):
                show.say("\nThe question was settled elsewhere.")
                return None
        return sys.stdin.readline().strip()


def _has_typed_a_line() -> bool:
    readable, _, _ = select.select([sys.stdin], [], [], KEYBOARD_POLL_SECONDS)
    return bool(readable)
