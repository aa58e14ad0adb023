"""The built-in checks. Their keyword arguments are the keys of a [[check]] table."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from multidraft.base.errors import InputError, Unanswered, choices
from multidraft.base.process import ProcessGroup
from multidraft.base.tokens import without_secrets
from multidraft.base.values import as_text, preview
from multidraft.checks import relations
from multidraft.deciding.claims import claims_in, in_words, same_key
from multidraft.formats import spans
from multidraft.formats.extension_api import Reject, Request
from multidraft.formats.schemas import Schema, check_schema, resolve, violation
from multidraft.formats.traits import declare
from multidraft.formats.typed_values import day, letters_and_digits, number, plain_text
from multidraft.tools.commands import program
from multidraft.topology import Topology

Verdict = bool | Reject | None


def _leaves(value: Any, schema: Any, root: Schema, path: str) -> Iterator[tuple[str, Any, Schema]]:
    schema = resolve(schema, root)
    if isinstance(value, dict):
        for name, item in value.items():
            inner = schema.get("properties", {}).get(name)
            yield from _leaves(item, inner, root, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, schema.get("items"), root, path)
    elif value is not None and not isinstance(value, bool):
        yield path, value, schema


def _values(
    answer: Any, topology: Topology, fields: Sequence[str]
) -> Iterator[tuple[str, Any, Schema]]:
    """The texts and numbers in an answer, or in the named fields of it."""
    root = topology.task.schema or {}
    for path, value, schema in _leaves(answer, root, root, ""):
        if not fields or any(f"{path}.".startswith(f"{field}.") for field in fields):
            yield path or "the answer", value, schema


def _known_fields(
    topology: Topology, field: str | None = None, fields: tuple[str, ...] = (), **_: Any
) -> None:
    known = (topology.task.schema or {}).get("properties")
    for name in [*fields, field] if field else fields:
        if known and name.partition(".")[0] not in known:
            raise InputError(f'the task\'s schema has no field "{name}". {choices(name, known)}')


@declare(can_prove=False, validate=lambda schema: check_schema(schema, "its schema"))
def schema(answer: Any, request: Request, *, schema: dict[str, Any]) -> Verdict:
    """The answer fits a JSON Schema, beside the task's own."""
    problem = violation(answer, schema)
    return Reject(problem) if problem else True


def _appears(value: Any, part: Schema, text: str, day_first: bool | None) -> bool:
    form = part.get("format")
    if form == "date" and (wanted := day(value, day_first)):
        days = (day(found[0], day_first) or "" for found in spans.dates(text))
        if any(each == wanted or wanted in each.split(" or ") for each in days):
            return True
    size = number(value, money=True) if form == "money" or not isinstance(value, str) else None
    if size is not None:
        written = (*spans.numbers(text), *spans.amounts(text))
        return any(number(spans.signed(found)) == size for found in written)
    if form == "name":
        return letters_and_digits(str(value)) in letters_and_digits(text) and bool(
            letters_and_digits(str(value))
        )
    words = plain_text(str(value))
    # Whole words and numbers only: 12 is not in 120. Scripts without spaces have no such edge.
    edged = rf"(?<![0-9a-z]){re.escape(words)}(?![0-9a-z])"
    return bool(words and re.search(edged, plain_text(text)))


@declare(validate=_known_fields)
def in_source(
    answer: Any,
    request: Request,
    *,
    topology: Topology,
    field: str | None = None,
    fields: tuple[str, ...] = (),
) -> Verdict:
    """Each value is written in the input. Dates and numbers may be written another way."""
    values = list(_values(answer, topology, [*fields, field] if field else fields))
    for path, value, part in values:
        if not _appears(value, part, request.text, topology.task.day_first):
            return Reject(f'{path} "{preview(value)}" is not in the source')
    return True if values else None


def _valid_pattern(pattern: str, **rest: Any) -> None:
    spans.compiled(pattern)
    _known_fields(**rest)


@declare(can_prove=False, validate=_valid_pattern)
def pattern(
    answer: Any, request: Request, *, topology: Topology, pattern: str, field: str | None = None
) -> Verdict:
    """The whole of each value matches a regular expression."""
    values = list(_values(answer, topology, [field] if field else []))
    for path, value, _ in values:
        if not re.fullmatch(pattern, as_text(value)):
            return Reject(f'{path} "{preview(value)}" does not match {pattern}')
    return True if values else None


def _valid_relation(topology: Topology, holds: str, **_: Any) -> None:
    _known_fields(topology, fields=tuple(sorted(relations.fields_in(holds) - {"answer"})))


@declare(validate=_valid_relation)
def relation(
    answer: Any, request: Request, *, topology: Topology, holds: str, tolerance: float = 0.005
) -> Verdict:
    """A comparison between fields holds, such as `net + tax == total`."""
    held = relations.holds(holds, answer, topology.task, tolerance)
    return Reject(f"{holds} does not hold for {preview(answer, 200)}") if held is False else held


def _has_representation(topology: Topology, **rest: Any) -> None:
    if not topology.representation:
        raise InputError("it needs something to know. Add a [[representation]] table.")
    _known_fields(topology, **rest)


@declare(validate=_has_representation)
def consistent(
    answer: Any,
    request: Request,
    *,
    topology: Topology,
    fact: str | None = None,
    field: str | None = None,
) -> Verdict:
    """The answer contradicts nothing that Representation knows."""
    claimed = claims_in(
        answer, None if request.is_turn else request.text, topology.representation[0]
    )
    if fact:
        claimed = {fact: answer.get(field) if field and isinstance(answer, dict) else answer}
    elif isinstance(answer, dict):
        claimed |= {name: value for name, value in answer.items() if value is not None}
    try:
        known = request.known(*claimed) if claimed else []
    except Unanswered:
        return None
    for name, value in claimed.items():
        facts = [each for each in known if each.name == name]
        if facts and all(same_key(each.value) != same_key(value) for each in facts):
            return Reject(f"{preview(value)} contradicts {'; '.join(map(in_words, facts))}")
    return True if known else None


def _runnable(topology: Topology, command: list[str], **_: Any) -> None:
    program(command, topology.folder)


@declare(validate=_runnable)
def command(
    answer: Any,
    request: Request,
    *,
    topology: Topology,
    command: Annotated[list[str], Meta(min_length=1)],
    timeout: Annotated[float, Meta(gt=0)] = 30,
    in_workspace: bool = False,
) -> Verdict:
    """A program exits with 0. It runs without a shell, and reads the answer on standard input."""
    with tempfile.TemporaryDirectory(prefix="multidraft-check-") as scratch:
        given, source, said = (Path(scratch, name) for name in ("answer", "source", "output"))
        given.write_text(as_text(answer), encoding="utf-8")
        source.write_text(request.text, encoding="utf-8")
        env = without_secrets() | {
            "MULTIDRAFT_ANSWER": str(given),
            "MULTIDRAFT_SOURCE": str(source),
        }
        env["MULTIDRAFT_WORKSPACE"] = str(request.workspace or topology.folder)
        # Where the two are one folder, a check in Imagination must see the copy.
        folder = request.workspace if in_workspace or topology.workspace == "." else None
        folder, command = (
            folder or Path(topology.folder),
            [program(command, topology.folder), *command[1:]],
        )
        with given.open("rb") as stdin, said.open("w+b") as output:
            group = ProcessGroup(
                command, stdin=stdin, stdout=output, stderr=output, cwd=folder, env=env
            )
            try:
                code = group.process.wait(timeout)
            except subprocess.TimeoutExpired:
                return Reject(f"{Path(command[0]).name} did not finish within {timeout:g} s")
            finally:
                group.kill()
            is_cut = output.seek(max(0, said.stat().st_size - 400))
            last = output.read().decode(errors="replace").strip()
            last = f"… {last.split(maxsplit=1)[-1]}" if is_cut and last else last
    return (
        Reject(f"{Path(command[0]).name} exited with {code}{f': {last}' if last else ''}")
        if code
        else True
    )
