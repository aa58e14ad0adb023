"""The built-in file tools. Each path has been confined to the workspace before it gets here."""

import fnmatch
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from multidraft.base.errors import Error, InputError
from multidraft.base.text import decode, replace_file
from multidraft.tools.workspace import Workspace

LARGEST = 20_000_000
Line = Annotated[int, Meta(ge=1)]


def _text(path: Path, name: str) -> str:
    if not stat.S_ISREG(path.stat().st_mode):
        raise Error(f"{name} is not a file")
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
        data = file.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise Error(f"{name} is over {LARGEST:,} bytes")
    return decode(data, name)


def _entries(folder: Path, deep: bool) -> Iterator[Path]:
    """What is inside, in order. A link that leads out is left out, and no link is entered."""
    space = Workspace.current()
    for entry in sorted(folder.iterdir()):
        if not space.hides(Path(os.path.realpath(entry))) and entry.exists():
            yield entry
            if deep and entry.is_dir() and not entry.is_symlink() and entry.name != ".git":
                with suppress(PermissionError):
                    yield from _entries(entry, deep)


def file_read(path: Path, *, start: Line = 1, lines: Line | None = None) -> str:
    """Read a text file."""
    name = Workspace.current().name(path)
    every = _text(path, name).splitlines(keepends=True)
    text = "".join(every[start - 1 :][:lines])
    if len(text.encode()) > (most := int(os.environ["MULTIDRAFT_OUTPUT_BYTES"])):
        raise Error(f"{name} is over {most:,} bytes. Read a part of it, with start and lines.")
    return text


def file_list(
    path: Path = Path(), *, pattern: str = "*", recursive: bool = False, larger_than: int = -1
) -> dict[str, Any]:
    """List the files and folders in a folder."""
    space, sizes, folders = Workspace.current(), {}, []
    for entry in _entries(path, recursive):
        if not fnmatch.fnmatch(entry.name, pattern):
            continue
        if entry.is_dir():
            folders.append(space.name(entry))
        elif (size := entry.stat().st_size) > larger_than:
            sizes[space.name(entry)] = size
    return {"files": list(sizes), "folders": folders, "bytes": list(sizes.values())}


def file_search(
    text: str, path: Path = Path(), *, pattern: str = "*", regex: bool = False, most: Line = 50
) -> list[dict[str, Any]]:
    """Find the lines of files that contain a text."""
    space = Workspace.current()
    try:
        wanted = re.compile(text if regex else re.escape(text), re.IGNORECASE)
    except re.error as error:
        raise Error(f'"{text}" is not a regular expression: {error}') from None

    def hits() -> Iterator[dict[str, Any]]:
        for entry in [path] if path.is_file() else _entries(path, deep=True):
            if not (entry.is_file() and fnmatch.fnmatch(entry.name, pattern)):
                continue
            with suppress(Error, InputError, PermissionError):  # too large, not text, or closed
                content = _text(space.confine(entry), entry.name)
                for number, line in enumerate(content.split("\n"), 1):
                    if wanted.search(line):
                        yield {"path": space.name(entry), "line": number, "text": line[:300]}

    return list(islice(hits(), most))


def file_write(path: Path, content: str) -> dict[str, Any]:
    """Write a text file, replacing what was in it."""
    name = Workspace.current().name(path)
    if path.exists() and not path.is_file():
        raise Error(f"{name} is not a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o666
    replace_file(path, content.encode(), mode, sync=True)
    return {"path": name, "bytes": len(content.encode())}
