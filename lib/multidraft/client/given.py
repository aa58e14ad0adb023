"""What a program hands in: inputs, and examples with their answers."""

from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any

from multidraft.app.inputs import Input, input_of_file, make_input
from multidraft.app.intake.item import Item
from multidraft.app.submitter import checked_row_id
from multidraft.base.errors import InputError, choices
from multidraft.base.home import StrPath
from multidraft.client.shape import Shape
from multidraft.formats.answers import coerce, misfit
from multidraft.formats.records import content_hash
from multidraft.topology import Topology

File = StrPath | bytes | bytearray | memoryview
EXAMPLE_KEYS = ("text", "file", "name", "id", "expected")


def input_of(text: str, file: File | None, name: str | None, topology: Topology) -> Input:
    """`name` is that of a file which is given as bytes."""
    if isinstance(file, bytes | bytearray | memoryview):
        return input_of_file(bytes(file), PurePath(str(name or "file")), topology, text)
    try:
        path = Path(file) if file else None
    except TypeError:
        raise InputError(f"the file is a {type(file).__name__}. Give a path, or bytes.") from None
    return make_input(text, path, topology)


def examples_in(
    examples: Iterable[Mapping[str, Any]], shape: Shape, topology: Topology
) -> list[Item]:
    """Raises InputError for the first that cannot be taught. No file is kept in memory."""
    items: dict[str, Item] = {}
    for number, example in enumerate(examples, 1):
        try:
            item = _example(example, f"example {number}", shape, topology)
            if items.setdefault(item.id, item).expected != item.expected:
                raise InputError(f"{items[item.id].place} is the same, with another answer.")
        except InputError as error:
            raise InputError(f"example {number}: {error}") from None
    return list(items.values())


def _example(example: Mapping[str, Any], place: str, shape: Shape, topology: Topology) -> Item:
    if not isinstance(example, Mapping) or example.get("expected") is None:
        raise InputError('write it as {"text": ..., "expected": ...}, or with "file".')
    if unknown := [str(key) for key in example if key not in EXAMPLE_KEYS]:
        raise InputError(f'it has the key "{unknown[0]}". {choices(unknown[0], EXAMPLE_KEYS)}')

    def load() -> Input:
        name = example.get("name") or example.get("id")
        return input_of(example.get("text", ""), example.get("file"), name, topology)

    given = load()
    expected = shape.answer_of(example["expected"], topology.task)
    schema = topology.task.schema or {}
    conventions = topology.task.conventions
    if unsaid := [name for name in shape.left_out(topology.task) if name not in expected]:
        # To pass over it would teach that the input has no value for it.
        raise InputError(f'its answer has no "{unsaid[0]}". Give a dict with all of the fields.')
    if problem := misfit(coerce(expected, schema, conventions), schema, conventions):
        raise InputError(f"the answer does not fit the task: {problem}. Correct it.")
    row_id = example.get("id", content_hash(given.text, given.data)[:16])
    return Item(checked_row_id(row_id), place, load, expected=expected)
