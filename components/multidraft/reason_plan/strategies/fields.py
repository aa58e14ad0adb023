"""What the strategies that extract values share: the text to look in, and a user's patterns."""

from collections.abc import Iterator, Sequence
from typing import Any

from multidraft import InputError, Percept
from multidraft.base.errors import choices
from multidraft.formats.document import Document
from multidraft.formats.patterns import Pattern
from multidraft.formats.values import Source, source_of
from multidraft.topology import Task
from multidraft.topology.fields import WHOLE, innermost_fields, item_fields

Patterns = str | list[str] | dict[str, Any]  # a table may hold tables, for a nested field


def source_for(percept: Percept, task: Task) -> Source:
    """The values in the percept's own text, which may be only a part of its document."""
    document = percept.document
    if document is None or document.text != percept.text:
        document = Document(percept.text)
    return source_of(document, task.conventions)


def patterns_by_field(patterns: Patterns, name: str = WHOLE) -> dict[str, list[str]]:
    """Patterns in their longest form. A topology may leave out the table, the lists or both."""
    if isinstance(patterns, str):
        return {name: [patterns]}
    if isinstance(patterns, list) and all(isinstance(pattern, str) for pattern in patterns):
        return {name: patterns}
    if not isinstance(patterns, dict):
        raise InputError(f'the patterns for "{name}" are not text. Give one, or a list of them.')
    table: dict[str, list[str]] = {}
    for field, given in patterns.items():
        table |= patterns_by_field(given, field if name == WHOLE else f"{name}.{field}")
    return table


def check_patterns(task: Task, patterns: Patterns, other_names: Sequence[str] = ()) -> None:
    """Raises InputError for a bad pattern, or for a name that is no field of the answer."""
    table = patterns_by_field(patterns)
    known = list(field_names(task)) if task.schema else list(table)
    unknown = [name for name in (*table, *other_names) if name not in known]
    if unknown:
        raise InputError(f'the answer has no field "{unknown[0]}". {choices(unknown[0], known)}')
    for field_patterns in table.values():
        for pattern in field_patterns:
            Pattern(pattern)


def field_names(task: Task) -> Iterator[str]:
    """Each name that patterns can be given for, those of a list's items too."""
    for field in innermost_fields(task):
        yield field.name
        for inner in item_fields(field, task):
            yield f"{field.name}.{inner.name}"
