"""Copying the workspace. No link is followed, so nothing from outside it gets into the copy."""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from multidraft.base.errors import Error
from multidraft.tools.links import Tree, follow_links
from multidraft.tools.workspace import Workspace


class Found(NamedTuple):
    path: Path
    status: os.stat_result


def walk(tree: Tree, home: Path, folder: Path | None = None) -> Iterator[Found]:
    """All that is in the tree but a home, each folder ahead of its content."""
    for path in tree.children(folder or tree.root):
        if path == home or path.name == ".multidraft":
            continue
        status = tree.status(path)
        yield Found(path, status)
        if stat.S_ISDIR(status.st_mode):
            yield from walk(tree, home, path)


def copy_workspace(workspace: Workspace, copy: Path, most_bytes: int) -> None:
    """Leaves out the home. A link that led into the workspace leads into the copy."""
    tree = Tree(workspace.root)
    contents = _contents_within(tree, workspace.home, most_bytes)
    copy.mkdir()
    for path, status in contents:
        if path.is_relative_to(copy.parent):  # the workspace holds the folder for temporary files
            continue
        target = copy / path.relative_to(workspace.root)
        if stat.S_ISDIR(status.st_mode):
            target.mkdir()
        elif stat.S_ISREG(status.st_mode):
            _copy_file(tree, Found(path, status), target)
        elif stat.S_ISLNK(status.st_mode):
            target.symlink_to(_target_in_copy(path, workspace.root))


def _contents_within(tree: Tree, home: Path, most_bytes: int) -> list[Found]:
    contents = []
    size = 0
    for found in walk(tree, home):
        contents.append(found)
        size += found.status.st_size
        if size > most_bytes:
            raise Error(
                f"the workspace is over {most_bytes:,} bytes. Raise [[imagination]] copy_bytes"
            )
    return contents


def _copy_file(tree: Tree, found: Found, target: Path) -> None:
    with tree.open(found.path) as source, target.open("xb") as sink:
        shutil.copyfileobj(source, sink)
    os.utime(target, ns=(found.status.st_atime_ns, found.status.st_mtime_ns))
    target.chmod(stat.S_IMODE(found.status.st_mode))


def _target_in_copy(link: Path, root: Path) -> str:
    try:
        real = follow_links(link)
    except OSError:
        return link.name  # it leads nowhere, and nor does a link to itself
    if real.is_relative_to(root):
        return os.path.relpath(real, link.parent)
    return str(real)
