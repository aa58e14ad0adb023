"""Reading files as people save them, and writing one whole."""

import codecs
import os
import re
from contextlib import suppress
from pathlib import Path

from multidraft.base.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    start = data[:2000]
    # UTF-16 with no mark shows as a zero beside most characters.
    for zeros, encoding in ((start[1::2], "utf-16-le"), (start[0::2], "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2:
            return encoding
    return None


def _by_line(data: bytes) -> str:
    """Rows that were added in another program may be Windows-1252 among UTF-8."""
    lines = []
    for line in data.splitlines(keepends=True):
        try:
            lines.append(line.decode())
        except UnicodeDecodeError:
            lines.append(line.decode("cp1252"))
    return "".join(lines)


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or Windows-1252, with any line ends, as text with plain newlines."""
    encoding = _wide_encoding(data)
    with suppress(UnicodeDecodeError):
        text = data.decode(encoding) if encoding else _by_line(data.removeprefix(codecs.BOM_UTF8))
        # Fixed-width exports pad with NUL. Beside other control codes, it marks a binary file.
        if "\0" not in text or not re.search(r"[\x01-\x08\x0e-\x19]", text):
            return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")


def read_bytes(path: Path, most: int | None = None) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(-1 if most is None else most + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if most is not None and len(data) > most:
        raise InputError(f"{path} is over {most:,} bytes. Split it, or raise [limits] file_bytes.")
    return data


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def replace_file(path: Path, content: bytes, mode: int = 0o600, sync: bool = False) -> None:
    """Readers see the old content or the new, never a part."""
    draft = path.with_name(f".{path.name[:50]}.{os.getpid()}")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
        if sync:
            sync_path(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def sync_path(path: Path | str) -> None:
    fd = os.open(path, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)
