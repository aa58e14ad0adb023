"""Staying with a request until it ends or waits, and reporting on it: for ask, run and respond."""

import select
import sys
from collections.abc import Callable

import click

from multidraft.app import operator as questions
from multidraft.app.session import Session
from multidraft.base.errors import Error, InputError
from multidraft.cli import narrate, options, show, steps
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.formats.records import Cancelled, Lapsed, Responded
from multidraft.story.lookup import find
from multidraft.story.plan_view import Question
from multidraft.story.result import questions_of, result_of
from multidraft.story.story import Story


class Prompter:
    """Puts each question to the person at the terminal, once."""

    def __init__(self, session: Session) -> None:
        self._log, self._put = session.log, set[str]()

    def __call__(self, story: Story) -> None:
        for question in questions_of(story):
            if question.id not in self._put:
                self._put.add(question.id)
                self._ask(story, question)
                # However the prompt ended, the story must not go on saying that it waits.
                for row in self._log.about([story.id], [Responded, Lapsed, Cancelled]):
                    story.add(row)

    def _ask(self, story: Story, question: Question) -> None:
        row = story.step_history.questions[question.id]
        show.say("\n".join(["", *steps.question_lines(question)]))
        while True:
            click.echo("Your reply (Enter leaves it open): ", err=True, nl=False)
            while not select.select([sys.stdin], [], [], 0.25)[0]:
                if question not in questions_of(find(self._log, story.id)):
                    show.say("\nThe question was settled elsewhere.")
                    return
            if not (typed := sys.stdin.readline().strip()):
                return
            try:
                reply = questions.read_reply(row.record, typed, typed=True)
            except InputError as error:
                show.say(str(error))
                continue
            try:
                questions.respond(self._log, row, reply, "terminal")
            except InputError as error:
                show.say(str(error), "warning")
            return


def follow(session: Session, request: str, live: bool | None, for_operator: bool) -> Story:
    watchers: list[Callable[[Story], None]] = []
    if sys.stderr.isatty() if live is None else live:
        watchers += [narrate.Arrivals(), steps.Steps()]
    if sys.stdin.isatty() and sys.stderr.isatty() and not for_operator:
        watchers.append(Prompter(session))
    elif for_operator:
        watchers.append(steps.Announcer())

    def on_change(story: Story) -> None:
        for watch in watchers:
            watch(story)

    return session.wait(request, None, on_change if watchers else None, for_operator)


def see_through(
    session: Session,
    request: str,
    as_json: bool,
    no_wait: bool,
    for_operator: bool,
    live: bool | None = None,
) -> None:
    """What `ask` and `run` do once they have submitted. It exits as the docs say."""
    if no_wait:
        session.attachment.keep()
        show.json_out(result_of(session.find(request)).to_dict()) if as_json else show.out(request)
        return
    try:
        story = follow(session, request, live, for_operator)
    except KeyboardInterrupt:
        if session.cancel(request):
            show.say(f"cancelled request {request}")
        raise
    report(story, as_json)
    given, result = story.submitted, result_of(story)
    bar = AcceptanceRule(
        given.require or "disputed", AcceptanceRule.of(session.topology, given).confidence
    )
    if shortfall := bar.shortfall(result.outcome, result.confidence):
        show.say(f"not accepted: {shortfall}")
        sys.exit(options.BELOW_THE_BAR)


def say_waiting(story: Story) -> None:
    prompted = sys.stdin.isatty() and sys.stderr.isatty()
    for question in () if prompted else questions_of(story):
        show.say("\n".join(steps.question_lines(question)))
    ids = open_[0].id if len(open_ := questions_of(story)) == 1 else "ID"
    command = f"multidraft respond {ids} VALUE{options.repeated()}"
    show.say(f"request {story.id} needs a reply: {command}", "waiting")


def _named(by: str, error: str | None) -> str | None:
    """An error about the instance itself needs its name. Others are said once for all."""
    return f"{by}: {error}" if error and error.startswith("it ") else error


def report(story: Story, as_json: bool) -> None:
    result = result_of(story)
    if as_json:
        show.json_out(result.to_dict())
    if not story.finished:
        say_waiting(story)
        sys.exit(options.WAITING)
    if result.state != "done":
        raise Error(f"{result.error or 'it was cancelled'} (request {result.request})")
    if not as_json:
        show.answer(result.answer, indent=2 if story.submitted.plan_only else None)
        show.say(f"{narrate.standing(result)} Request {result.request}.", result.outcome)
    errors = [_named(each.by, each.error) for each in result.percepts]
    errors += [_named(each.by, each.error) for each in result.drafts]
    errors += [each.note for draft in result.drafts for each in draft.recalled]
    errors += [draft.predicted.unknown.get("*") for draft in result.drafts if draft.predicted]
    for error in dict.fromkeys(filter(None, errors)):
        show.say(error, "warning")
