"""What a user gives, as an input or as an answer, checked before anything is stored."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from multidraft.base.errors import InputError
from multidraft.base.text import decode, read_bytes
from multidraft.base.values import storable
from multidraft.formats.schemas import Schema, resolve, types_of
from multidraft.topology.spec import Limits

_SIGNATURES = {
    b"%PDF-": "application/pdf",
    b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"II*\0": "image/tiff",
    b"MM\0*": "image/tiff",
}


@dataclass(frozen=True)
class Input:
    text: str
    name: str | None = None
    media: str | None = None
    data: bytes | None = None


def media_of(data: bytes) -> str | None:
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    return next((media for start, media in _SIGNATURES.items() if data.startswith(start)), None)


def file_name(path: Path | str) -> str:
    """A name that can be stored, whatever bytes the file system allows in it."""
    return str(path).encode(errors="backslashreplace").decode()


def make_input(text: str, file: Path | None, limits: Limits) -> Input:
    """With both, the file is the material and the text is the question about it."""
    if not isinstance(text, str):
        raise InputError(f"the input is a {type(text).__name__}. Give it as text.")
    name = media = data = None
    if file is not None:
        name, content = file_name(file.name), read_bytes(file, limits.file_bytes)
        if media := media_of(content):
            data = content
        elif not (material := decode(content, str(file)).strip()):
            raise InputError(f"{file} is empty. Give a file with some text in it.")
        else:
            text = f"{material}\n\n{text}" if text.strip() else material
    size = len(storable(text, "the input").encode())
    if not text.strip() and data is None:
        raise InputError("the input is empty. Give some text, or a file with --file.")
    if size > limits.input_bytes:
        raise InputError(
            f"the input is {size:,} bytes, over the limit of {limits.input_bytes:,}. "
            "Split it, or raise [limits] input_bytes."
        )
    return Input(text, name, media, data)


def read_answer(text: str, schema: Schema | None) -> Any:
    """A typed answer: JSON if it is that, unless the schema wants text."""
    kinds = types_of(resolve(schema, schema or {}))
    try:
        value = storable(json.loads(text))
    except (ValueError, RecursionError, InputError):
        value = (
            {"true": True, "false": False}.get(text.lower(), text) if "boolean" in kinds else text
        )
    wants_text = "string" in kinds and kinds <= {"string", "null"}
    if wants_text and not isinstance(value, str) and not (value is None and "null" in kinds):
        return text
    return text if text in (schema or {}).get("enum", ()) else value


def read_setting(text: str) -> Any:
    """JSON if it reads back just as it was typed, so 007 and 1.10 stay text."""
    try:
        value = storable(json.loads(text))
    except (ValueError, RecursionError, InputError):
        return text
    is_json = isinstance(value, list | dict | str) or json.dumps(value) == text != "null"
    return value if is_json else text
