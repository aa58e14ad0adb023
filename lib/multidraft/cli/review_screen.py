"""One request on the review screen: the source beside the drafts, and the reviewer's choice."""

from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from multidraft.app.bounding.settling import settle
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing import rulings
from multidraft.app.rows.alternatives import Alternative, alternatives_of
from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.cli import narrate, show
from multidraft.cli.review_editing import Editor, fields_named, prompt
from multidraft.formats import records as r
from multidraft.story.result import result_of
from multidraft.story.story import Story
from multidraft.topology import Task, Topology

VIA = "review"
SHOWN = 4000  # characters of the source, until all of it is asked for


def review_one(store: RequestStore, topology: Topology, now: rulings.RowNow, title: str) -> bool:
    """True if the row has been ruled on. Raises click.Abort when the reviewer leaves."""
    story = store.find(now.row.request or "")
    screen = _Screen(story, title, store.topology_of(story).task)
    screen.display(whole_source=False)
    reviewer = _Reviewer(store, topology, now, story, screen.answers)
    while True:
        choice = prompt(screen.menu())
        if choice.lower() == "q":
            raise click.Abort
        if choice.lower() == "s":
            return False
        if choice.lower() == "a":
            screen.display(whole_source=True)
            continue
        try:
            reviewer.act(choice)
        except rulings.RowChanged as error:
            show.say(str(error), "warning")
            return False
        except InputError as error:
            show.say(str(error), "warning")
        else:
            settle(store, now.job)
            return True


class _Reviewer:
    """What was typed for an answer that is then refused is the start of the next try."""

    def __init__(
        self,
        store: RequestStore,
        topology: Topology,
        now: rulings.RowNow,
        story: Story,
        drafts: dict[str, Any],
    ) -> None:
        self._store = store
        self._seen = now.seen
        self._topology = topology
        self._drafts = drafts
        self._typed = drafts.get("1")
        self._form = rulings.form_for(self._topology, story, now.row.answer)
        self._editor = Editor(self._topology.task.conventions)

    def act(self, choice: str) -> None:
        key = choice[:1].lower()
        rest = choice[1:].strip()
        if choice in self._drafts:
            self._save(self._drafts[choice])
        elif key in ("w", "d") and not rest:
            rulings.rule(self._store, self._seen, r.Feedback(VIA, dismissed=key == "d"))
        elif key == "e" and (not rest or rest in self._drafts):
            self._typed = self._editor.edit(self._drafts.get(rest, self._typed), self._form)
            self._save(self._typed)
        elif key == "f":
            names = fields_named(rest, self._form)
            self._typed = self._editor.edit_fields(self._typed, self._form, names)
            self._save(self._typed)
        else:
            raise InputError(f'"{choice}" is not one of the choices.')

    def _save(self, answer: Any) -> None:
        proposal = rulings.propose(self._store, self._topology, self._seen, answer, VIA)
        rulings.rule(self._store, self._seen, proposal.feedback)
        for warning in proposal.warnings:
            show.say(f"saved, though {warning}", "warning")


class _Screen:
    def __init__(self, story: Story, title: str, task: Task) -> None:
        self._story = story
        self._title = title
        self._result = result_of(story)
        alternatives = alternatives_of(story, self._result, task)
        self._numbered = {str(number): offer for number, offer in enumerate(alternatives, 1)}
        self.answers = {number: offer.answer for number, offer in self._numbered.items()}

    def menu(self) -> str:
        others = (
            "e to correct, f FIELD for one field, w for wrong, d to dismiss, s to skip, q to quit"
        )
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
