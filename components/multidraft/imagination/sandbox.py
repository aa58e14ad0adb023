"""Bubblewrap, where it runs: the real files are read-only in it, and there is no network."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from multidraft.tools.workspace import Workspace

_READ_ONLY_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev")
_ISOLATION = ("--unshare-net", "--unshare-ipc", "--die-with-parent")
_OWN_PROCESSES = ("--unshare-pid", "--proc", "/proc")  # a container may refuse a new /proc


@dataclass(frozen=True)
class Sandbox:
    start: tuple[str, ...]  # of its command line

    def around(
        self, command: list[str], workspace: Workspace, copy: Path, original: Path
    ) -> list[str]:
        """The copy takes the workspace's place, and the real files are at `original`.

        Only the folder that holds the copy can be written. The home is hidden.
        """
        options: list[str | Path] = ["--bind", copy, workspace.root]
        options += ["--bind", copy.parent, copy.parent]
        options += ["--ro-bind", workspace.root, original]
        options += ["--tmpfs", workspace.home]
        if workspace.home.is_relative_to(workspace.root):
            options += ["--tmpfs", original / workspace.home.relative_to(workspace.root)]
        options += ["--cap-drop", "ALL", "--chdir", workspace.root]
        return [*self.start, *map(str, options), *command]


def find_sandbox() -> Sandbox | None:
    """The tightest that works here."""
    program = shutil.which("bwrap")
    if program is None:
        return None
    loosest = (program, *_READ_ONLY_SYSTEM, *_ISOLATION)
    for start in ((*loosest, *_OWN_PROCESSES), loosest):
        if subprocess.run([*start, "true"], capture_output=True, timeout=20).returncode == 0:
            return Sandbox(start)
    return None
