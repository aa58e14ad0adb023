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

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
COLOURS = {
    **dict.fromkeys(("verified", "agreed", "done", "won", "idle", "ok"), "green"),
    **dict.fromkeys(("unconfirmed", "disputed", "starting", "stopping"), "yellow"),
    **dict.fromkeys(
        ("warning", "paused", "waiting", "blocked", "unknown", "revised", "ask"), "yellow"
    ),
    **dict.fromkeys(("failed", "dead", "unresponsive", "problem", "deny", "flag"), "red"),
    **dict.fromkeys(("working", "running"), "cyan"),
}


def harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def coloured(word: str) -> str:
    return click.style(word, fg=COLOURS.get(word.strip().lower()))


def say(line: str, label: str | None = None) -> None:
    """A line on standard error, where all but answers go."""
    # By name, since a progress bar stands in for it while it shows.
    click.echo((f"{coloured(label)}: " if label else "") + harmless(line), sys.stderr)


def out(line: str = "") -> None:
    click.echo(harmless(line))


def field(name: str, value: object, most: int = 1500, margin: int = 2) -> str:
    text = as_text(value)
    text = text if len(text) <= most else f"{text[:most]}… ({len(text):,} characters; see --json)"
    return f"{' ' * margin}{name:<8} " + textwrap.indent(text, " " * (margin + 9)).lstrip()


def answer(value: Any, indent: int | None = None) -> None:
    """Whole and unchanged into a pipe or a file."""
    text = json.dumps(value, ensure_ascii=False, indent=indent) if indent else as_text(value)
    print(harmless(text) if sys.stdout.isatty() else text, flush=True)


def json_out(value: Any) -> None:
    print(json.dumps(value), flush=True)


def counted(count: float, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def when(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Plain columns, one line a row, so that grep and cut work on it."""
    cells = [[harmless("-" if cell is None else str(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(header, *cells, strict=True)]

    def line(row: Sequence[str]) -> str:
        padded = (
            (coloured(cell) if cell.lower() in COLOURS else cell) + " " * (width - _width(cell))
            for cell, width in zip(row, widths, strict=True)
        )
        return "  ".join(padded).rstrip()

    return "\n".join([click.style(line(header), bold=True), *map(line, cells)])
