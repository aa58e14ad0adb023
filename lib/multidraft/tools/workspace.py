"""The one folder that path arguments may lead into."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from multidraft.base.errors import InputError

_OWN_FILES = (".py", ".pyc", ".so", ".toml")


@dataclass(frozen=True)
class Workspace:
    root: Path  # none of these has a link left in it
    home: Path
    folder: Path  # the topology's
    own: tuple[Path, ...] = ()  # the programs and recipes that it names

    @classmethod
    def current(cls) -> "Workspace":
        """In a tool's process."""
        root, home, folder, *own = map(Path, json.loads(os.environ["MULTIDRAFT_CONFINEMENT"]))
        return cls(root, home, folder, tuple(own))

    def environment(self) -> dict[str, str]:
        paths = [str(path) for path in (self.root, self.home, self.folder, *self.own)]
        return {"MULTIDRAFT_WORKSPACE": paths[0], "MULTIDRAFT_CONFINEMENT": json.dumps(paths)}

    def hides(self, real: Path) -> bool:
        # By lower case, since macOS opens .MULTIDRAFT as the same folder.
        if not real.is_relative_to(self.root) or _lower(real).is_relative_to(_lower(self.home)):
            return True
        return ".multidraft" in _lower(real.relative_to(self.root)).parts

    def confine(self, given: str | Path, writing: bool = False) -> Path:
        """Where a path leads once every link is followed. Raises InputError if that is outside."""
        if "\0" in str(given):
            raise InputError("a path cannot hold a NUL character")
        real = Path(os.path.realpath(self.root / given))
        if not real.is_relative_to(self.root):
            raise InputError(f'"{given}" leads out of the workspace')
        if self.hides(real):
            raise InputError(f'"{given}" leads into the home, which no tool may touch')
        if writing and self._is_own(real):
            raise InputError(f'"{given}" could change the topology or its code, which no tool may')
        return real

    def _is_own(self, real: Path) -> bool:
        """A file with which a tool could widen its own permissions."""
        if any(real.is_relative_to(each) for each in self.own):
            return True
        if not self.folder.is_relative_to(self.root) or real.suffix.lower() not in _OWN_FILES:
            return False
        place = real.parent
        in_package = place.name == "__pycache__" or real.stem == "__init__"
        return place == self.folder or (
            place.parent == self.folder and (in_package or (place / "__init__.py").exists())
        )

    def name(self, real: Path) -> str:
        return str(real.relative_to(self.root)).encode(errors="backslashreplace").decode()


def _lower(path: Path) -> Path:
    return Path(str(path).lower())
