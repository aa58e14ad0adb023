"""One request on the review screen: the source beside the drafts, and the reviewer's choice."""

import sys
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from multidraft.app import feedback
from multidraft.app.inputs import read_answer, read_field
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.alternatives import Alternative, alternatives_of
from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.cli import narrate, show
from multidraft.formats.schemas import Schema, fields_of
from multidraft.story.result import result_of
from multidraft.story.story import Story

VIA = "review"
SHOWN = 4000  # characters of the source, until all of it is asked for


def review_one(store: RequestStore, story: Story, title: str) -> bool:
    """True if feedback was recorded. Raises click.Abort when the reviewer leaves."""
    screen = _Screen(story, title)
    screen.display(whole_source=False)
    while True:
        choice = _prompt(screen.menu()).lower()
        if choice == "q":
            raise click.Abort
        if choice == "s":
            return False
        if choice == "a":
            screen.display(whole_source=True)
            continue
        try:
            if _record_choice(store, story, choice, screen.answers):
                return True
        except InputError as error:
            show.say(str(error), "warning")


def _record_choice(store: RequestStore, story: Story, choice: str, answers: dict[str, Any]) -> bool:
    """False if the reviewer began a correction and typed nothing."""
    if choice == "w":
        feedback.mark_wrong(store, story, VIA)
        return True
    if choice in answers:
        feedback.give_answer(store, story, answers[choice], VIA)
        return True
    number = choice.removeprefix("e").strip()
    if choice != "e" and number not in answers:
        raise InputError(f'"{choice}" is not one of the choices.')
    typed = _edit(answers.get(number or "1"), store.topology_of(story).task.schema)
    if typed is None:
        return False
    feedback.give_answer(store, story, typed, VIA)
    return True


class _Screen:
    def __init__(self, story: Story, title: str) -> None:
        self._story = story
        self._title = title
        self._result = result_of(story)
        alternatives = alternatives_of(story, self._result)
        self._numbered = {str(number): offer for number, offer in enumerate(alternatives, 1)}
        self.answers = {number: offer.answer for number, offer in self._numbered.items()}

    def menu(self) -> str:
        others = "e to correct, w for wrong, s to skip, q to quit"
        if not self.answers:
            return others
        return f"{' or '.join(self.answers)} to take that draft, {others}"

    def display(self, whole_source: bool) -> None:
        table = Table(title=Text(show.harmless(self._title)), title_justify="left", expand=True)
        table.add_column("Source", ratio=1, overflow="fold")
        table.add_column("Drafts", ratio=1, overflow="fold")
        table.add_row(self._source(whole_source), self._drafts())
        Console(stderr=True).print("", table)

    def _source(self, whole: bool) -> Text:
        """The input, with every value that a draft gave marked in it."""
        story = self._story
        source = story.source_text() or f"({story.submitted.media}, of which no text was read)"
        if len(source) > SHOWN and not whole:
            half = SHOWN // 2
            source = f"{source[:half]}\n[... a shows all ...]\n{source[-half:]}"
        marked = Text(show.harmless(source))
        for answer in self.answers.values():
            values = answer.values() if isinstance(answer, dict) else [answer]
            marked.highlight_words(filter(None, map(as_text, values)), "bold cyan")
        return marked

    def _drafts(self) -> Text:
        text = Text()
        for number, alternative in self._numbered.items():
            text.append(f"[{number}] ", "bold")
            text.append(self._alternative(alternative))
        return text.append(show.harmless(f"\n{narrate.decision_summary(self._result)}"), "dim")

    def _alternative(self, alternative: Alternative) -> Text:
        text = Text()
        labels = dict.fromkeys(map(narrate.draft_label, alternative.drafts))
        text.append(show.harmless(", ".join(labels) + "\n"), "dim")
        if isinstance(alternative.answer, dict):
            for name, value in alternative.answer.items():
                text.append(self._field(name, value))
        else:
            text.append(show.harmless(f"    {as_text(alternative.answer)}\n"))
        for check in alternative.drafts[0].checks:
            if check.passed is False:
                text.append(show.harmless(f"    rejected by {check.name}: {check.reason}\n"), "red")
        return text

    def _field(self, name: str, value: Any) -> Text:
        line = show.harmless(f"{name}: {as_text(value)}\n")
        support = self._result.support.get(name)
        if support and support.others:
            return Text(f"  * {line}", "yellow")
        return Text(f"    {line}")


def _edit(start: Any, schema: Schema | None) -> Any:
    """The answer as the reviewer types it. Enter keeps what is there."""
    start_fields = start if isinstance(start, dict) else {}
    names = list(fields_of(schema or {}) or start_fields)
    if not names:
        text = _prompt("answer", "" if start is None else as_text(start))
        return read_answer(text, schema) if text else start
    answer = {name: value for name, value in start_fields.items() if name in names}
    for name in names:
        _edit_field(answer, name, schema)
    return answer


def _edit_field(answer: dict[str, Any], name: str, schema: Schema | None) -> None:
    while text := _prompt(name, as_text(answer.get(name, ""))):
        try:
            answer[name] = read_field(text, name, schema)
        except InputError as error:
            show.say(str(error), "warning")
        else:
            return


def _prompt(words: str, default: str = "") -> str:
    shown = f"{words} [{default}]" if default else words
    show.prompt(f"{shown}: ")
    try:
        line = sys.stdin.readline()
    except KeyboardInterrupt:
        raise click.Abort from None
    if not line:
        raise click.Abort
    return line.strip()
