"""JSON values: making sure that one can be stored, naming one by its content, and its text."""

import hashlib
import json
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from multidraft.base.errors import InputError

MAX_DEPTH = 64
_sorted_json = json.JSONEncoder(sort_keys=True).encode
_plain_json = json.JSONEncoder(ensure_ascii=False).encode
_CUT_MARK = re.compile(r"\n\[cut: [0-9,]+ more bytes\]$")
# In other scripts, marks tell words apart.
_LATIN_ACCENTS = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")


def storable(value: object, path: str = "$", depth: int = 0) -> Any:
    """A plain copy of `value` that both msgpack and JSON give back unchanged, or InputError."""
    if depth > MAX_DEPTH:
        raise InputError(f"the value is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        try:
            return value.encode().decode()
        except UnicodeEncodeError:
            raise InputError(f"{path} is not valid Unicode text. Save it as UTF-8.") from None
    if isinstance(value, int):
        if not -(2**63) <= value < 2**64:
            raise InputError(f"{path} is an integer beyond 64 bits. Give it as text.")
        return int(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InputError(f"{path} is {value}, which JSON cannot hold. Give a finite number.")
        return float(value)
    if isinstance(value, list | tuple):
        return [storable(item, f"{path}[{index}]", depth + 1) for index, item in enumerate(value)]
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise InputError(f"{path} has a key that is not text. Use string keys.")
        return {
            storable(key, path): storable(item, f"{path}.{key}", depth + 1)
            for key, item in value.items()
        }
    raise InputError(
        f"{path} is a {type(value).__name__}, not JSON. Use text, numbers, lists and dicts."
    )


def digest(value: object, length: int = 16) -> str:
    """A short name for a JSON value, whatever the order of its keys."""
    return hashlib.sha256(_sorted_json(value).encode()).hexdigest()[:length]


def as_text(value: object) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else _plain_json(value)


def folded(text: str) -> str:
    """Text as it is searched: in one case, and with no accents on Latin letters."""
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", decomposed))


def preview(value: object, width: int = 80) -> str:
    """A value on one short line."""
    line = " ".join(as_text(value)[: width * 8].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def bounded(value: Any, most: int, more: int = 0) -> Any:
    """The value; or if it is over `most` bytes, the start of its text and a mark that says so.

    `more` counts the bytes that were cut from it before.
    """
    data = as_text(value).encode()
    cut = more + max(0, len(data) - most)
    if not cut:
        return value
    start = data[:most].decode(errors="ignore")
    return f"{start}\n[cut: {cut:,} more bytes]"


def is_cut(value: Any) -> bool:
    """Whether `bounded` has cut it."""
    return isinstance(value, str) and bool(_CUT_MARK.search(value[-60:]))


def within(value: Any, what: str, most: int = 1_000_000, fix: str = "Shorten it.") -> Any:
    """The value, or InputError if it is over `most` bytes."""
    size = len(as_text(value).encode())
    if size > most:
        raise InputError(f"{what} is {size:,} bytes, over the limit of {most:,}. {fix}")
    return value
