"""Bubblewrap, where it runs: the real files are read-only in it, and there is no network."""

import shutil
import subprocess
from pathlib import Path

from multidraft.tools.workspace import Workspace

_ALWAYS = (
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--unshare-net",
    "--unshare-ipc",
    "--die-with-parent",
)
_OWN_PROCESSES = ("--unshare-pid", "--proc", "/proc")  # a container may refuse a new /proc


def find() -> list[str] | None:
    """The start of the tightest command line that works here."""
    if program := shutil.which("bwrap"):
        for command in ([program, *_ALWAYS, *_OWN_PROCESSES], [program, *_ALWAYS]):
            if not subprocess.run([*command, "true"], capture_output=True, timeout=20).returncode:
                return command
    return None


def around(start: list[str], space: Workspace, scratch: Path) -> list[str]:
    """The copy takes the workspace's place, with the real one beside it. The home is hidden."""
    (scratch / "original").mkdir()
    mounts = ["--bind", scratch / "copy", space.root, "--bind", scratch, scratch]
    mounts += ["--ro-bind", space.root, scratch / "original", "--tmpfs", space.home]
    if space.home.is_relative_to(space.root):
        mounts += ["--tmpfs", scratch / "original" / space.home.relative_to(space.root)]
    return [*start, *map(str, mounts), "--cap-drop", "ALL", "--chdir", str(space.root)]
