"""Copying the workspace, and saying how the copy has come to differ."""

import difflib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from multidraft.errors import Error
from multidraft.tools.workspace import Workspace
from multidraft.values import bounded

DIFF_BYTES = 20_000
LARGEST_TEXT = 1_000_000
Marks = dict[Path, tuple[int, int, int, int]]


def _walk(root: Path, skipped: Path | None = None) -> Iterator[tuple[Path, os.stat_result]]:
    for entry in sorted(root.iterdir()):
        if entry != skipped and entry.name != ".multidraft":
            yield entry, (status := entry.lstat())
            if stat.S_ISDIR(status.st_mode):
                yield from _walk(entry, skipped)


def copy_workspace(space: Workspace, copy: Path, most: int) -> None:
    """Without the home. A link that led into the workspace leads into the copy."""
    entries, size = [], 0
    for path, status in _walk(space.root, space.home):
        if not path.is_relative_to(copy.parent):
            entries.append((path, status))
        if (size := size + status.st_size) > most:
            raise Error(f"the workspace is over {most:,} bytes. Raise [[imagination]] copy_bytes")
    copy.mkdir()
    for path, status in entries:
        target = copy / path.relative_to(space.root)
        if stat.S_ISDIR(status.st_mode):
            target.mkdir()
        elif stat.S_ISREG(status.st_mode):
            shutil.copy2(path, target)
        elif stat.S_ISLNK(status.st_mode):
            real = Path(os.path.realpath(path))
            inside = real.is_relative_to(space.root)
            target.symlink_to(os.path.relpath(real, path.parent) if inside else real)


def marks(root: Path, home: Path) -> Marks:
    return {
        path.relative_to(root): (status.st_ino, status.st_ctime_ns, status.st_size, status.st_mode)
        for path, status in _walk(root, home)
        if not stat.S_ISDIR(status.st_mode)
    }


def _lines(path: Path) -> list[str] | None:
    """None for what is not a small text."""
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > LARGEST_TEXT:
            return None
        text = path.read_bytes().decode()
    except (OSError, UnicodeDecodeError):
        return None
    return None if "\0" in text else [line.removesuffix("\n") for line in text.splitlines(True)]


def diff(original: Path, copy: Path, before: Marks, after: Marks) -> str:
    parts = []
    for path in sorted(p for p in {*before, *after} if before.get(p) != after.get(p)):
        name = str(path).encode(errors="backslashreplace").decode()
        change = "removed" if path not in after else "changed" if path in before else "added"
        old = _lines(original / path) if path in before else []
        new = _lines(copy / path) if path in after else None
        if old is None or new is None:
            parts.append(f"{change} {name} ({(after.get(path) or before[path])[2]:,} bytes)")
        else:
            source = f"a/{name}" if path in before else "/dev/null"
            lines = list(difflib.unified_diff(old, new, source, f"b/{name}", lineterm=""))
            parts += lines or ([f"added {name} (0 bytes)"] if change == "added" else [])
    return str(bounded("\n".join(parts), DIFF_BYTES))
