"""The built-in file tools. They are written as a user's would be: see docs/reference/tools.md.

A tool's docstring is its description, so changing one changes what the model is told.
"""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TypedDict

from msgspec import Meta

from multidraft.base.errors import Error
from multidraft.base.text import decode
from multidraft.formats.paths import NAMES, fits, path_for
from multidraft.formats.traits import declare
from multidraft.tools.workspace import Workspace, WorkspaceEntry

LARGEST_FILE = 20_000_000
LONGEST_HIT = 300
Positive = Annotated[int, Meta(ge=1)]
FileName = Annotated[str, path_for("file")]


class Listing(TypedDict):
    files: list[FileName]
    folders: list[Annotated[str, path_for("folder")]]
    bytes: list[int]


class Hit(TypedDict):
    path: FileName
    line: int
    text: str


@declare(effect="read", stays_in_workspace=True)
def file_read(
    path: Annotated[Path, path_for("file")],
    *,
    start: Positive = 1,
    lines: Positive | None = None,
    workspace: Workspace,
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
    path: Annotated[Path, path_for("folder")] = Path(),
    *,
    pattern: Annotated[str, NAMES] = "*",
    recursive: bool = False,
    larger_than: Annotated[int, Meta(description="In bytes.")] = -1,
    any_case: bool = False,
    workspace: Workspace,
) -> Listing:
    """List the names of the files and folders in a folder, or of those larger than a size."""
    sizes = {}
    folders = []
    for entry in workspace.entries(path, recursive):
        if not fits(entry.path.name, pattern, any_case):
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
    pattern: Annotated[str, NAMES] = "*",
    regex: bool = False,
    most: Positive = 50,
    first_only: bool = False,
    workspace: Workspace,
) -> list[Hit]:
    """Find the lines of files that contain or mention a text."""
    from multidraft.formats.patterns import Pattern  # slow to import, and each call is a process

    wanted = Pattern(text if regex else re.escape(text), ignore_case=True)

    def hits() -> Iterator[Hit]:
        for file in _files_at(workspace, path, pattern):
            for number, line in enumerate(_searchable_lines(workspace, file), 1):
                if wanted.search(line):
                    name = workspace.name(file.path)
                    yield {"path": name, "line": number, "text": line[:LONGEST_HIT]}
                    if first_only:
                        break

    return list(islice(hits(), most))


@declare(effect="write", idempotent=True, stays_in_workspace=True)
def file_write(
    path: Annotated[Path, path_for("new file")], content: str, *, workspace: Workspace
) -> dict[str, Any]:
    """Write or save a text file, replacing what was in it."""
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
