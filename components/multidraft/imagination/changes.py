"""Saying how the copy has come to differ from the workspace, as a diff for the operator."""

import difflib
import stat
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from multidraft.base.errors import Error
from multidraft.base.values import bounded
from multidraft.imagination.copying import walk
from multidraft.tools.links import Tree

DIFF_BYTES = 20_000
LARGEST_TEXT = 1_000_000


class FileState(NamedTuple):
    """Enough to tell that a file was touched. Of a folder, only the mode counts."""

    mode: int
    size: int = 0
    inode: int = 0
    changed_at: int = 0


class Change(NamedTuple):
    path: Path  # relative to the workspace
    before: FileState | None
    after: FileState | None

    @property
    def name(self) -> str:
        return str(self.path).encode(errors="backslashreplace").decode()

    @property
    def verb(self) -> str:
        if self.after is None:
            return "removed"
        return "changed" if self.before else "added"

    @property
    def states(self) -> list[FileState]:
        return [state for state in (self.before, self.after) if state]


class ChangeTracker:
    """Notes the state of the copy when it is made, and later says what has changed since.

    `respell` gives a text of the copy as it would be in the real workspace.
    """

    def __init__(
        self, original: Path, copy: Path, home: Path, respell: Callable[[str], str]
    ) -> None:
        self._original = Tree(original)
        self._copy = Tree(copy)
        self._home = home
        self._respell = respell
        self._before = self._snapshot()

    def diff(self) -> str:
        changes = self._changes()
        shown_by_content = {change.path.parent for change in changes}
        lines: list[str] = []
        for change in changes:
            lines += _mode_lines(change)
            if not all(stat.S_ISDIR(state.mode) for state in change.states):
                lines += self._content_lines(change)
            elif change.verb != "changed" and change.path not in shown_by_content:
                lines.append(f"{change.verb} {change.name}/")
        return str(bounded("\n".join(lines), DIFF_BYTES))

    def _snapshot(self) -> dict[Path, FileState]:
        states = {}
        for path, status in walk(self._copy, self._home):
            if stat.S_ISDIR(status.st_mode):
                state = FileState(status.st_mode)
            else:
                state = FileState(status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns)
            states[path.relative_to(self._copy.root)] = state
        return states

    def _changes(self) -> list[Change]:
        after = self._snapshot()
        paths = sorted({*self._before, *after})
        compared = [Change(path, self._before.get(path), after.get(path)) for path in paths]
        return [change for change in compared if change.before != change.after]

    def _content_lines(self, change: Change) -> list[str]:
        old = _small_text(self._original, change.path) if change.before else ""
        new = _small_text(self._copy, change.path)
        if old is None or new is None:
            return [f"{change.verb} {change.name} ({change.states[-1].size:,} bytes)"]
        if not (change.before or new):
            return [f"added {change.name} (0 bytes)"]
        lines = difflib.unified_diff(
            _lines(old),
            _lines(self._respell(new)),
            fromfile=f"a/{change.name}" if change.before else "/dev/null",
            tofile=f"b/{change.name}",
            lineterm="",
        )
        return list(lines)


def _mode_lines(change: Change) -> list[str]:
    _, before, after = change
    if before and after and before.mode != after.mode:
        modes = f"{stat.filemode(before.mode)} to {stat.filemode(after.mode)}"
        return [f"mode of {change.name}: {modes}"]
    return []


def _small_text(tree: Tree, path: Path) -> str | None:
    """None for what is not a small text, or is reached through a link."""
    try:
        with tree.open(tree.root / path) as file:
            data = file.read(LARGEST_TEXT + 1)
        text = data.decode()
    except (Error, OSError, UnicodeDecodeError):
        return None
    if len(data) > LARGEST_TEXT or "\0" in text:
        return None
    return text


def _lines(text: str) -> list[str]:
    *lines, unended = text.split("\n")
    if unended:
        lines.append(f"{unended}\n\\ No newline at end of file")
    return lines
