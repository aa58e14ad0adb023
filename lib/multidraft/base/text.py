"""Reading files as people save them, and writing one whole."""

import fcntl
import io
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from multidraft.base.errors import InputError

BLOCK_BYTES = 2**20

# Windows' code pages, one for each script. A second for Latin letters, such as 1250, cannot be
# told from 1252 in a short text, and would have "São" read as "Săo".
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "gb18030", "big5", "cp932", "cp949"),
)
# So it takes the place of 1252 where the task's locale has one of these languages.
_OTHER_LATIN = {
    **dict.fromkeys(["bs", "cs", "hr", "hu", "pl", "ro", "sk", "sl", "sq"], "cp1250"),
    **dict.fromkeys(["az", "tr"], "cp1254"),
    **dict.fromkeys(["et", "lt", "lv"], "cp1257"),
}


class NotText(InputError):
    """The bytes are not text in any encoding that is read."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is not text in UTF-8 or a known code page. Save it as UTF-8.")


def decode(data: bytes, name: str, language: str | None = None) -> str:
    """In whichever of ENCODINGS it is, with any line ends, as text with plain newlines."""
    try:
        text = data.decode(_encoding_of(data, language))
    except (UnicodeDecodeError, LookupError):
        raise NotText(name) from None
    # Fixed-width exports pad with NUL.
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def decoded_lines(file: BinaryIO, name: str, language: str | None = None) -> Iterator[str]:
    """As `decode`, for a file of any size. Its first block that is not ASCII tells the encoding."""
    blocks = iter(lambda: file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES), b"")
    telling = next((block for block in blocks if not _is_plain(block)), b"")
    file.seek(0)
    try:
        for line in io.TextIOWrapper(file, _encoding_of(telling, language) or "none"):
            yield line.replace("\0", "")
    except (UnicodeError, LookupError):
        raise NotText(name) from None


def _is_plain(data: bytes) -> bool:
    return data.isascii() and b"\0" not in data


def _encoding_of(data: bytes, language: str | None) -> str:
    """Empty for what is not text."""
    if _is_plain(data):
        return "ascii"  # as most topologies are, which spares each process the library's 0.15 s
    import chardet

    latin = _OTHER_LATIN.get(language or "", "cp1252")
    encodings = [latin if encoding == "cp1252" else encoding for encoding in ENCODINGS]
    found = chardet.detect(data, max_bytes=len(data), include_encodings=encodings)
    return found["encoding"] or ""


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
                sync_descriptor(file.fileno())
        draft.replace(path)
        if sync:
            sync_path(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def sync_path(path: Path | str) -> None:
    fd = os.open(path, os.O_RDONLY)
    try:
        sync_descriptor(fd)
    finally:
        os.close(fd)


def sync_descriptor(fd: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache, and only F_FULLFSYNC empties that."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # as on a network share. `fsync` reports a real failure
            fcntl.fcntl(fd, full_sync)
            return
    os.fsync(fd)
