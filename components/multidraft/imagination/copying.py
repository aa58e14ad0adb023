"""Copying the workspace, and saying how the copy has come to differ."""

import difflib
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from multidraft.base.errors import Error
from multidraft.base.values import bounded
from multidraft.tools.workspace import Workspace

DIFF_BYTES = 20_000
LARGEST_TEXT = 1_000_000


class Mark(NamedTuple):
    mode: int
    size: int = 0
    inode: int = 0
    changed_at: int = 0


Marks = dict[Path, Mark]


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
        path.relative_to(root): Mark(status.st_mode)
        if stat.S_ISDIR(status.st_mode)
        else Mark(status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns)
        for path, status in _walk(root, home)
    }


def _text(path: Path) -> str | None:
    """None for what is not a small text."""
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > LARGEST_TEXT:
            return None
        text = path.read_bytes().decode()
    except (OSError, UnicodeDecodeError):
        return None
    return None if "\0" in text else text


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return whole + [f"{rest}\n\\ No newline at end of file"] * bool(rest)


def diff(
    original: Path, copy: Path, before: Marks, after: Marks, respelled: Callable[[str], str]
) -> str:
    """`respelled` gives a text of the copy as it would be in the real workspace."""
    parts: list[str] = []
    changed = sorted(p for p in {*before, *after} if before.get(p) != after.get(p))
    implied = {path.parent for path in changed}
    for path in changed:
        name = str(path).encode(errors="backslashreplace").decode()
        was, now = before.get(path), after.get(path)
        change = "removed" if not now else "changed" if was else "added"
        if was and now and was.mode != now.mode:
            parts.append(f"mode of {name}: {stat.filemode(was.mode)} to {stat.filemode(now.mode)}")
        if all(stat.S_ISDIR(each.mode) for each in (was, now) if each):
            parts += [f"{change} {name}/"] * (change != "changed" and path not in implied)
            continue
        old, new = _text(original / path) if was else "", _text(copy / path)
        if old is None or new is None:
            parts.append(f"{change} {name} ({(now or before[path]).size:,} bytes)")
        else:
            names = (f"a/{name}" if was else "/dev/null", f"b/{name}")
            lines = difflib.unified_diff(_lines(old), _lines(respelled(new)), *names, lineterm="")
            parts += [*lines] or [f"added {name} (0 bytes)"] * (not was)
    return str(bounded("\n".join(parts), DIFF_BYTES))
