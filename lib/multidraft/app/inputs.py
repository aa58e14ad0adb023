"""What a user gives, as an input or as an answer, checked before anything is stored."""

import json
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from multidraft.base.errors import InputError
from multidraft.base.text import read_bytes
from multidraft.base.values import storable
from multidraft.documents.file_types import plain_text, type_of
from multidraft.formats import media
from multidraft.formats.schemas import Schema, resolve, types_of
from multidraft.topology import Topology
from multidraft.topology.extensions import installed_traits

_BOOLEANS = {"true": True, "false": False}
_NOT_JSON = object()


@dataclass(frozen=True)
class Input:
    """A request's input. Only a file that is left to Perception has `media` and `data`."""

    text: str
    name: str | None = None
    media: str | None = None
    data: bytes | None = None


def file_name(path: PurePath | str) -> str:
    """A name that can be stored, whatever bytes the file system allows in it."""
    return str(path).encode(errors="backslashreplace").decode()


def make_input(text: str, file: Path | None, topology: Topology) -> Input:
    """Text, a file, or both. With both, the text is the question about the file."""
    if file is None:
        _require_text(text)
        return _checked(Input(text), topology)
    return input_of_file(read_bytes(file, topology.limits.file_bytes), file, topology, text)


def input_of_file(content: bytes, file: PurePath, topology: Topology, question: str = "") -> Input:
    """A file whose content is at hand. `file` only names it."""
    _require_text(question)
    most = topology.limits.file_bytes
    if len(content) > most:
        raise InputError(f"{file} is over {most:,} bytes. Split it, or raise [limits] file_bytes.")
    return _checked(_with_file(question, content, file, topology), topology)


def _require_text(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"the input is a {type(text).__name__}. Give it as text.")


def _checked(given: Input, topology: Topology) -> Input:
    limits = topology.limits
    size = len(storable(given.text, "the input").encode())
    if not given.text.strip() and given.data is None:
        raise InputError("the input is empty. Give some text, or a file with --file.")
    if size > limits.input_bytes:
        raise InputError(
            f"the input is {size:,} bytes, over the limit of {limits.input_bytes:,}. "
            "Split it, or raise [limits] input_bytes."
        )
    return given


def _with_file(question: str, content: bytes, file: PurePath, topology: Topology) -> Input:
    name = file_name(file.name)
    file_type = type_of(content, name).media
    if _is_left_to_perception(file_type, topology):
        return Input(question, name, file_type, content)
    material = plain_text(content, str(file), topology.task.conventions.language).strip()
    if not material:
        raise InputError(f"{file} is empty. Give a file with some text in it.")
    if question.strip():
        return Input(f"{material}\n\n{question}", name)
    return Input(material, name)


def _is_left_to_perception(file_type: str, topology: Topology) -> bool:
    """To a job with no reader of files, mail, HTML and XML are text like any other."""
    if file_type not in media.MARKED_UP:
        return file_type in media.FILES
    readers = topology.perception
    return any(installed_traits("reader", instance.reader).reads_markup for instance in readers)


def read_answer(text: str, schema: Schema | None) -> Any:
    """An answer as a person typed it: JSON if it is that, unless the schema wants text."""
    schema = schema or {}
    if text in schema.get("enum", ()):
        return text
    types = types_of(resolve(schema, schema))
    value = _parsed(text)
    if value is _NOT_JSON:
        return _BOOLEANS.get(text.lower(), text) if "boolean" in types else text
    if isinstance(value, str) or (value is None and "null" in types):
        return value
    wants_text = types - {"null"} == {"string"}
    return text if wants_text else value


def read_setting(text: str) -> Any:
    """JSON if it reads back just as it was typed, so 007 and 1.10 stay text."""
    value = _parsed(text)
    if value is _NOT_JSON or value is None:
        return text
    if isinstance(value, list | dict | str) or json.dumps(value) == text:
        return value
    return text


def _parsed(text: str) -> Any:
    """The JSON value in `text`, or _NOT_JSON if there is none that can be stored."""
    try:
        return storable(json.loads(text))
    except (ValueError, RecursionError, InputError):
        return _NOT_JSON
