"""Waiting for a request and printing how it ended: for ask, run, retry, respond and chat."""

import sys

from multidraft.app import results
from multidraft.app.session import Session
from multidraft.base.errors import Error
from multidraft.cli import exit_codes, narrate, options, show, steps
from multidraft.cli.watchers import DraftPrinter, Prompter, QuestionPrinter, StepPrinter, Watcher
from multidraft.story.result import Result, questions_of, result_of
from multidraft.story.story import Story


def leave_running(session: Session, request: str, as_json: bool) -> None:
    """Print the request's id, and let the topology go on without this command."""
    session.attachment.keep()
    if as_json:
        show.json_out(result_of(session.store.find(request)).to_dict())
    else:
        show.out(request)


def see_through(
    session: Session,
    request: str,
    *,
    as_json: bool,
    for_operator: bool,
    show_drafts: bool | None = None,
) -> None:
    """Wait for a request, print what came of it, and exit as docs/reference/cli.md says.

    Ctrl-C cancels.
    """
    try:
        story = wait(session, request, for_operator=for_operator, show_drafts=show_drafts)
    except KeyboardInterrupt:
        if session.store.cancel(request):
            show.say(f"cancelled request {request}")
        raise
    print_result(story, as_json)
    if not story.finished:
        sys.exit(exit_codes.WAITING)

    if shortfall := results.unmet_demand(session.store, story):
        show.say(shortfall, "not accepted")
        sys.exit(exit_codes.NOT_ACCEPTED)
    # A written plan has no rival to agree with, and its author has seen it already.
    if not as_json and story.submitted.plan is None:
        _say_verdict(session, story)


def wait(
    session: Session, request: str, *, for_operator: bool = False, show_drafts: bool | None = None
) -> Story:
    """Return the story once it has ended or waits. By default a terminal is shown the drafts."""
    if show_drafts is None:
        show_drafts = sys.stderr.isatty()
    watchers: list[Watcher] = []
    if show_drafts:
        watchers += [DraftPrinter(), StepPrinter()]
    if for_operator:
        watchers.append(QuestionPrinter())
    elif _can_prompt():
        watchers.append(Prompter(session.store))

    def call_watchers(story: Story) -> None:
        for watcher in watchers:
            watcher(story)

    # With nothing to show, the session wakes only for the rows that end a wait.
    on_change = call_watchers if watchers else None
    return session.wait(request, on_change=on_change, for_operator=for_operator)


def print_result(story: Story, as_json: bool = False) -> None:
    """Print the answer, or what the request waits for. One that failed raises Error."""
    result = result_of(story)
    if as_json:
        show.json_out(result.to_dict())
    if not story.finished:
        say_waiting(story)
        return
    if result.state != "done":
        raise Error(f"{result.error or 'it was cancelled'} (request {result.request})")
    if not as_json:
        _print_answer(result, is_plan=story.submitted.plan_only)
    for warning in results.warnings_of(result):
        show.say(warning, "warning")


def say_waiting(story: Story) -> None:
    """Show the open questions, unless a prompt has, and the command that replies."""
    questions = questions_of(story)
    if not _can_prompt():
        for question in questions:
            show.say(steps.question_text(question))
    question_id = questions[0].id if len(questions) == 1 else "ID"
    command = f"multidraft respond {question_id} VALUE{options.repeated()}"
    show.say(f"request {story.id} needs a reply: {command}", "waiting")


def _print_answer(result: Result, is_plan: bool) -> None:
    show.answer(result.answer, indent=2 if is_plan else None)
    show.say(f"{narrate.decision_summary(result)} Request {result.request}.", result.outcome)


def _say_verdict(session: Session, story: Story) -> None:
    if verdict := results.verdict_on(session.store, story):
        show.say(narrate.verdict_grounds(verdict), narrate.verdict_word(verdict))


def _can_prompt() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
