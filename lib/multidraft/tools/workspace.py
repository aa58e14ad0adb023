"""The one folder that path arguments may lead into."""

import os
from dataclasses import dataclass
from pathlib import Path

from multidraft.errors import InputError

_OWN_FILES = (".py", ".pyc", ".so", ".toml")


@dataclass(frozen=True)
class Workspace:
    root: Path  # these three have no links left in them
    home: Path
    folder: Path  # the topology's

    @classmethod
    def current(cls) -> "Workspace":
        """In a tool's process."""
        return cls(*(Path(os.environ[name]) for name in cls(Path(), Path(), Path()).environment()))

    def environment(self) -> dict[str, str]:
        return {
            "MULTIDRAFT_WORKSPACE": str(self.root),
            "MULTIDRAFT_OWN_HOME": str(self.home),
            "MULTIDRAFT_FOLDER": str(self.folder),
        }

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
