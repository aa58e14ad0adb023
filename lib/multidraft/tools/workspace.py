"""The one folder that path arguments may lead into."""

import json
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from multidraft.base.errors import InputError
from multidraft.tools.links import Tree, follow_links

_CODE_SUFFIXES = (".py", ".pyc", ".so", ".toml")


@dataclass(frozen=True)
class WorkspaceEntry:
    """A file or a folder in a listing. For a link, `real` and `status` are its target's."""

    path: Path
    real: Path
    status: os.stat_result

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)


@dataclass(frozen=True)
class Workspace:
    """Checks where a path leads, and opens what it has checked.

    `open`, `replace`, `entry` and `entries` take a path that `confine` gave, as a tool's `Path`
    arguments are. They follow no link, so a link that appears after the check leads nowhere.
    """

    root: Path  # none of these paths has a link left in it
    home: Path
    folder: Path  # the topology's
    protected: tuple[Path, ...] = ()  # the programs and recipes that the topology names

    @classmethod
    def current(cls) -> "Workspace":
        """The workspace of the call that this process was started for."""
        root, home, folder, *protected = map(Path, json.loads(os.environ["MULTIDRAFT_CONFINEMENT"]))
        return cls(root, home, folder, tuple(protected))

    def environment(self) -> dict[str, str]:
        paths = [str(path) for path in (self.root, self.home, self.folder, *self.protected)]
        return {"MULTIDRAFT_WORKSPACE": str(self.root), "MULTIDRAFT_CONFINEMENT": json.dumps(paths)}

    def confine(self, given: str | Path, writing: bool = False) -> Path:
        """Where a path leads once every link is followed. Raises InputError if no tool may go."""
        real = self.destination(given)
        self._refuse_if_closed(real, given, writing)
        spelled = self.root / given
        if writing and real != self.root and spelled.name != "..":
            # A program that moves or removes a link acts where the link is, not where it leads.
            self._refuse_if_closed(self.destination(spelled.parent) / spelled.name, given, writing)
        return real

    def destination(self, given: str | Path) -> Path:
        """Where a path leads, inside or not. Raises InputError if that cannot be told."""
        if "\0" in str(given):
            raise InputError("a path cannot hold a NUL character")
        try:
            return follow_links(self.root / given)
        except OSError as error:
            raise InputError(f'"{given}" cannot be followed: {error.strerror}') from None
        except UnicodeEncodeError as error:
            cause = f"{str(given)!a} cannot be a file's name in {error.encoding}"
            raise InputError(f"{cause}. Rename it, or set PYTHONUTF8=1") from None

    def refuse_if_moved(self, destinations: Mapping[str, str]) -> None:
        """Raises InputError unless each path leads where it led when the gate saw it."""
        for given, checked in destinations.items():
            if self.destination(given) != Path(checked):
                raise InputError(f'"{given}" no longer leads where it did when it was allowed')

    def name(self, path: Path) -> str:
        """A path inside the workspace, as a result shows it."""
        return str(path.relative_to(self.root)).encode(errors="backslashreplace").decode()

    def open(self, path: Path) -> BinaryIO:
        """Opens a file for reading."""
        self._refuse_if_closed(path, path, writing=False)
        return Tree(self.root).open(path)

    def replace(self, path: Path, content: bytes) -> None:
        """Writes a file whole, making its folders."""
        self._refuse_if_closed(path, path, writing=True)
        Tree(self.root).replace(path, content)

    def copy(self, source: Path, target: Path) -> None:
        """Copies a file, making the folders. Raises FileExistsError if the target is taken."""
        self._refuse_if_closed(source, source, writing=False)
        self._refuse_if_closed(target, target, writing=True)
        Tree(self.root).copy(source, target)

    def move(self, source: Path, target: Path) -> None:
        """Moves a file, making the folders. Raises FileExistsError if the target is taken."""
        self._refuse_if_closed(source, source, writing=True)
        self._refuse_if_closed(target, target, writing=True)
        Tree(self.root).move(source, target)

    def entry(self, path: Path) -> WorkspaceEntry:
        self._refuse_if_closed(path, path, writing=False)
        return WorkspaceEntry(path, path, Tree(self.root).status(path))

    def entries(self, folder: Path, recursive: bool = False) -> Iterator[WorkspaceEntry]:
        """What is in a folder, by name. No link is entered, nor listed if it leads out."""
        self._refuse_if_closed(folder, folder, writing=False)
        tree = Tree(self.root)
        for path in tree.children(folder):
            try:
                real = self.confine(path)
                entry = WorkspaceEntry(path, real, tree.status(real))
            except (InputError, OSError):
                continue
            yield entry
            if recursive and entry.is_folder and real == path and path.name != ".git":
                with suppress(PermissionError):
                    yield from self.entries(path, recursive)

    def _refuse_if_closed(self, real: Path, given: str | Path, writing: bool) -> None:
        if not real.is_relative_to(self.root):
            raise InputError(f'"{given}" leads out of the workspace')
        if self._is_in_a_home(real):
            raise InputError(f'"{given}" leads into the home, which no tool may touch')
        if writing and self._is_topology_code(real):
            raise InputError(f'"{given}" could change the topology or its code, which no tool may')

    def _is_in_a_home(self, real: Path) -> bool:
        # By lower case, since macOS opens .MULTIDRAFT as the same folder.
        if _lower(real).is_relative_to(_lower(self.home)):
            return True
        return ".multidraft" in _lower(real.relative_to(self.root)).parts

    def _is_topology_code(self, real: Path) -> bool:
        """Whether a tool could widen its own permissions by writing this file."""
        if any(real.is_relative_to(path) for path in self.protected):
            return True
        if not self.folder.is_relative_to(self.root) or real.suffix.lower() not in _CODE_SUFFIXES:
            return False
        parent = real.parent
        if parent == self.folder:
            return True
        if parent.parent != self.folder:
            return False
        is_package = real.stem == "__init__" or (parent / "__init__.py").exists()
        return is_package or parent.name == "__pycache__"


def _lower(path: Path) -> Path:
    return Path(str(path).lower())
