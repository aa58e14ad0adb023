"""One request on the review screen: the source beside the drafts, and the reviewer's choice."""

import sys
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from multidraft.app.inputs import read_answer
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.cli import narrate, show
from multidraft.formats.schemas import Schema, definitions, fields_of, violation
from multidraft.formats.typed_values import coerce
from multidraft.story.result import Draft, Result, result_of
from multidraft.story.story import Story

SHOWN = 4000  # characters of the source, until all of it is asked for
Option = list[Draft]  # drafts that gave the same answer


def _options(story: Story, result: Result) -> list[Option]:
    """The winner first, and rejected answers last."""
    same: dict[str, Option] = {}
    for draft in sorted(result.drafts, key=lambda d: (d.id != result.winner, not d.weight)):
        if (judged := story.round.judged.get(draft.id or "")) and judged.key:
            same.setdefault(judged.key, []).append(draft)
    return list(same.values())


def _drafts_text(options: list[Option], result: Result) -> Text:
    text = Text()
    for number, drafts in enumerate(options, 1):
        first = drafts[0]
        text.append(f"[{number}] ", "bold")
        text.append(
            show.harmless(", ".join(dict.fromkeys(map(narrate.label, drafts)))) + "\n", "dim"
        )
        fields = first.answer if isinstance(first.answer, dict) else {"": first.answer}
        for name, value in fields.items():
            differs = name in result.support and bool(result.support[name].others)
            line = f"  {'*' if differs else ' '} {name}{': ' * bool(name)}{as_text(value)}\n"
            text.append(show.harmless(line), "yellow" if differs else "")
        for check in first.checks:
            if check.passed is False:
                text.append(show.harmless(f"    rejected by {check.name}: {check.reason}\n"), "red")
    return text.append(show.harmless(f"\n{narrate.standing(result)}"), "dim")


def _display(story: Story, options: list[Option], result: Result, title: str, whole: bool) -> None:
    source = story.source_text() or f"({story.submitted.media}, of which no text was read)"
    if len(source) > SHOWN and not whole:
        source = f"{source[: SHOWN // 2]}\n[... a shows all ...]\n{source[-SHOWN // 2 :]}"
    marked = Text(show.harmless(source))
    for drafts in options:
        answer = drafts[0].answer
        values = answer.values() if isinstance(answer, dict) else [answer]
        marked.highlight_words([as_text(v) for v in values if as_text(v)], "bold cyan")
    table = Table(title=Text(show.harmless(title)), title_justify="left", expand=True)
    for header in ("Source", "Drafts"):
        table.add_column(header, ratio=1, overflow="fold")
    table.add_row(marked, _drafts_text(options, result))
    Console(stderr=True).print("", table)


def _prompt(words: str, default: str = "") -> str:
    shown = f"{words} [{default}]" if default else words
    click.echo(f"{show.harmless(shown)}: ", err=True, nl=False)
    try:
        line = sys.stdin.readline()
    except KeyboardInterrupt:
        line = ""
    if not line:
        raise click.Abort
    return line.strip()


def _typed(start: Any, schema: Schema | None) -> Any:
    """The answer as the reviewer types it. Enter keeps what is there."""
    fields = fields_of(schema or {}) or {
        name: {} for name in (start if isinstance(start, dict) else ())
    }
    if not fields:
        text = _prompt("answer", "" if start is None else as_text(start))
        return read_answer(text, schema) if text else start
    answer = {k: v for k, v in start.items() if k in fields} if isinstance(start, dict) else {}
    for name, part in fields.items():
        while text := _prompt(name, as_text(answer.get(name, ""))):
            value = coerce(read_answer(text, part), part)
            if not (problem := violation(value, part | definitions(schema or {}))):
                answer[name] = value
                break
            show.say(problem.removeprefix("$: "), "warning")
    return answer


def review_one(store: RequestStore, story: Story, title: str) -> bool:
    """True if feedback was recorded. Raises click.Abort when the reviewer leaves."""
    result, schema = result_of(story), store.topology_of(story).task.schema
    options = _options(story, result)
    answers = {str(number): drafts[0].answer for number, drafts in enumerate(options, 1)}
    _display(story, options, result, title, whole=False)
    picks = f"{' or '.join(answers)} to take that draft, " if answers else ""
    while True:
        choice = _prompt(f"{picks}e to correct, w for wrong, s to skip, q to quit").lower()
        try:
            if choice in answers:
                store.feedback(story, answers[choice], "review")
            elif choice == "e" or (choice[:1] == "e" and choice[1:].strip() in answers):
                typed = _typed(answers.get(choice[1:].strip() or "1"), schema)
                if typed is None:
                    continue
                store.feedback(story, typed, "review")
            elif choice == "w":
                store.feedback(story, None, "review", known=False)
            elif choice == "q":
                raise click.Abort
            elif choice == "a":
                _display(story, options, result, title, whole=True)
                continue
            elif choice != "s":
                raise InputError(f'"{choice}" is not one of the choices.')
        except InputError as error:
            show.say(str(error), "warning")
            continue
        return choice != "s"
