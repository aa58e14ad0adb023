"""The built-in file tools. They are written as a user's would be: see docs/tools.md.

A tool's docstring is its description, so changing one changes what the model is told.
"""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from multidraft.base.errors import Error
from multidraft.base.text import decode
from multidraft.formats.traits import declare
from multidraft.tools.workspace import Workspace, WorkspaceEntry

LARGEST_FILE = 20_000_000
LONGEST_HIT = 300
Positive = Annotated[int, Meta(ge=1)]


@declare(effect="read", stays_in_workspace=True)
def file_read(
    path: Path, *, start: Positive = 1, lines: Positive | None = None, workspace: Workspace
) -> str:
    """Read a text file."""
    every_line = _read_text(workspace, path).splitlines(keepends=True)
    text = "".join(every_line[start - 1 :][:lines])
    limit = int(os.environ["MULTIDRAFT_OUTPUT_BYTES"])
    if len(text.encode()) > limit:
        name = workspace.name(path)
        raise Error(f"{name} is over {limit:,} bytes. Read a part of it, with start and lines.")
    return text


@declare(effect="read", stays_in_workspace=True)
def file_list(
    path: Path = Path(),
    *,
    pattern: str = "*",
    recursive: bool = False,
    larger_than: int = -1,
    workspace: Workspace,
) -> dict[str, Any]:
    """List the files and folders in a folder."""
    sizes = {}
    folders = []
    for entry in workspace.entries(path, recursive):
        if not fnmatch(entry.path.name, pattern):
            continue
        if entry.is_folder:
            folders.append(workspace.name(entry.path))
        elif entry.status.st_size > larger_than:
            sizes[workspace.name(entry.path)] = entry.status.st_size
    return {"files": list(sizes), "folders": folders, "bytes": list(sizes.values())}


@declare(effect="read", stays_in_workspace=True)
def file_search(
    text: str,
    path: Path = Path(),
    *,
    pattern: str = "*",
    regex: bool = False,
    most: Positive = 50,
    workspace: Workspace,
) -> list[dict[str, Any]]:
    """Find the lines of files that contain a text."""
    from multidraft.formats.patterns import Pattern  # slow to import, and each call is a process

    wanted = Pattern(text if regex else re.escape(text), ignore_case=True)

    def hits() -> Iterator[dict[str, Any]]:
        for file in _files_at(workspace, path, pattern):
            for number, line in enumerate(_searchable_lines(workspace, file), 1):
                if wanted.search(line):
                    name = workspace.name(file.path)
                    yield {"path": name, "line": number, "text": line[:LONGEST_HIT]}

    return list(islice(hits(), most))


@declare(effect="write", idempotent=True, stays_in_workspace=True)
def file_write(path: Path, content: str, *, workspace: Workspace) -> dict[str, Any]:
    """Write a text file, replacing what was in it."""
    data = content.encode()
    workspace.replace(path, data)
    return {"path": workspace.name(path), "bytes": len(data)}


def _read_text(workspace: Workspace, path: Path) -> str:
    with workspace.open(path) as file:
        data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise Error(f"{workspace.name(path)} is over {LARGEST_FILE:,} bytes")
    return decode(data, workspace.name(path))


def _files_at(workspace: Workspace, path: Path, pattern: str) -> Iterator[WorkspaceEntry]:
    """The file itself, or those anywhere under the folder, whose names fit the pattern."""
    start = workspace.entry(path)
    for entry in [start] if start.is_file else workspace.entries(path, recursive=True):
        if entry.is_file and fnmatch(entry.path.name, pattern):
            yield entry


def _searchable_lines(workspace: Workspace, file: WorkspaceEntry) -> list[str]:
    try:
        return _read_text(workspace, file.real).split("\n")
    except (Error, OSError):  # too large, not text, closed to us, or gone
        return []
