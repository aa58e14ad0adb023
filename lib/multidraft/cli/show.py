"""Terminal output. What a model or a user wrote is shown as text, never as control codes."""

import json
import re
import sys
import textwrap
import time
import unicodedata
from collections.abc import Sequence
from typing import Any

import click

from multidraft.base.values import as_text

# All control codes but tab and newline, and the marks that reverse the direction of text.
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
COLOURS = {
    **dict.fromkeys(("verified", "agreed", "accepted", "done", "won", "idle", "ok"), "green"),
    **dict.fromkeys(("unconfirmed", "disputed", "not accepted", "warning", "restarted"), "yellow"),
    **dict.fromkeys(("starting", "stopping", "paused", "waiting"), "yellow"),
    **dict.fromkeys(("blocked", "unknown", "revised", "ask"), "yellow"),
    **dict.fromkeys(("failed", "dead", "unresponsive", "problem", "deny", "flag"), "red"),
    **dict.fromkeys(("working", "running"), "cyan"),
}
FIELD_NAME_WIDTH = 8


def harmless(text: str) -> str:
    r"""The text with its control codes spelt out, such as \x1b."""
    return _CONTROL_CODES.sub(lambda code: ascii(code[0]).strip("'"), text)


def coloured(word: str) -> str:
    """A state or an outcome, in its colour."""
    return click.style(word, fg=COLOURS.get(word.strip().lower()))


def say(line: str, label: str | None = None) -> None:
    """Print a line on standard error, where all but answers go."""
    line = harmless(line)
    if label:
        line = f"{coloured(label)}: {line}"
    # Not `err=True`: a progress bar stands in for sys.stderr while it shows.
    click.echo(line, sys.stderr)


def out(line: str = "") -> None:
    """Print a line on standard output."""
    click.echo(harmless(line))


def prompt(text: str) -> None:
    """Print a prompt on standard error, and leave the cursor behind it."""
    click.echo(harmless(text), err=True, nl=False)


def answer(value: Any, indent: int | None = None) -> None:
    """Print an answer. Into a pipe or a file it goes whole and unchanged."""
    text = json.dumps(value, ensure_ascii=False, indent=indent) if indent else as_text(value)
    if sys.stdout.isatty():
        text = harmless(text)
    print(text, flush=True)


def json_out(value: Any) -> None:
    """Print a value as one line of JSON."""
    print(json.dumps(value), flush=True)


def field(name: str, value: object, most: int | None = 1500, margin: int = 2) -> str:
    """A name with its value beside it, cut after `most` characters. Later lines are aligned."""
    text = as_text(value)
    if most is not None and len(text) > most:
        text = f"{text[:most]}… ({len(text):,} characters; see --json)"
    aligned = textwrap.indent(text, " " * (margin + FIELD_NAME_WIDTH + 1)).lstrip()
    return f"{' ' * margin}{name:<{FIELD_NAME_WIDTH}} {aligned}"


def counted(count: float, noun: str) -> str:
    """Such as "1 row" or "2 rows"."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def when(at: float) -> str:
    """A moment in local time."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def draft_state(state: str) -> str:
    """The screen's word for a draft's or a percept's state. There, only a check "passed"."""
    return "abstained" if state == "passed" else state


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    click.echo(table(header, rows))


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Plain columns, one line a row, so that grep and cut work on it. None is shown as "-"."""
    body = [[_cell_text(value) for value in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(header, *body, strict=True)]
    lines = [click.style(_table_line(header, widths), bold=True)]
    lines += [_table_line(cells, widths) for cells in body]
    return "\n".join(lines)


def _cell_text(value: object) -> str:
    return "-" if value is None else harmless(str(value))


def _table_line(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = []
    for cell, width in zip(cells, widths, strict=True):
        shown = coloured(cell) if cell.lower() in COLOURS else cell
        padded.append(shown + " " * (width - _width(cell)))
    return "  ".join(padded).rstrip()


def _width(text: str) -> int:
    """How many of a terminal's columns the text takes."""
    wide = [character for character in text if unicodedata.east_asian_width(character) in "WF"]
    return len(text) + len(wide)
