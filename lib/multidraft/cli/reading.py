"""The command `read`."""

from pathlib import Path
from typing import Any

import click

from multidraft.app.processes import topology_for
from multidraft.app.reading import FileReading, read
from multidraft.base.home import Home
from multidraft.cli import options, show
from multidraft.formats.document import Page


@click.command("read")
@click.argument("file", type=Path)
@options.as_json
@options.topology
@options.home
def read_command(file: Path, as_json: bool, topology_file: Path | None, home: Home) -> None:
    """Print what Perception reads from FILE, and the values that it finds. Nothing is stored."""
    given, readings = read(file, topology_for(home, topology_file))
    if as_json:
        first, *others = (reading.to_dict() for reading in readings)
        about = {"version": 1, "name": given.name, "media": given.media or "text/plain"}
        show.json_out({**about, **first, "other_readings": others})
        return
    for reading in readings:
        if len(readings) > 1:
            show.out(f"== {reading.by}")
        _print(reading)


def _print(reading: FileReading) -> None:
    for page in reading.source.document.pages:
        show.out(f"-- {_heading(page)}\n{page.text}\n")
    values = reading.to_dict()["values"]
    if values:
        show.print_table(("KIND", "PRINTED", "MEANS", "PAGE", "OCR"), list(map(_line, values)))
    else:
        show.out("No date, amount or identifier was found.")
    for unread in (*reading.source.unread("date"), *reading.source.unread("money")):
        show.say(f'"{unread}" looks like a value, and could not be read.', "warning")


def _heading(page: Page) -> str:
    parts = [f"page {page.number}", page.part, f"read by {page.read_by}"]
    if page.turned:
        parts.append(f"turned by {page.turned}°")
    return ", ".join(filter(None, parts))


def _line(value: dict[str, Any]) -> list[object]:
    means = " or ".join(map(str, value["readings"]))
    score = None if value["score"] is None else f"{value['score']:.0%}"
    return [value["kind"], " ".join(value["printed"].split()), means, value["page"], score]
