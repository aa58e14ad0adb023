"""Reading files as people save them, and writing one whole."""

import os
from pathlib import Path

from multidraft.base.errors import InputError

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


def decode(data: bytes, name: str, language: str | None = None) -> str:
    """In whichever of ENCODINGS it is, with any line ends, as text with plain newlines."""
    try:
        text = data.decode(_encoding_of(data, language))
    except (UnicodeDecodeError, LookupError):
        raise NotText(
            f"{name} is not text in UTF-8 or a known code page. Save it as UTF-8."
        ) from None
    # Fixed-width exports pad with NUL.
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def _encoding_of(data: bytes, language: str | None) -> str:
    """Empty for what is not text."""
    if data.isascii() and b"\0" not in data:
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
