"""The built-in tools that move and copy a file. Neither ever replaces one.

A tool's docstring is its description, so changing one changes what the model is told.
"""

import hashlib
import os
from io import BufferedReader
from pathlib import Path
from typing import Annotated, TypedDict, cast

from multidraft.base.errors import Error
from multidraft.formats.extension_api import Answer
from multidraft.formats.paths import path_for
from multidraft.formats.traits import declare
from multidraft.tools.workspace import Workspace

# As text, since a Path would have lost a final "/", and would name a link's target.
Source = Annotated[str, path_for("file", "The file.")]
Destination = Annotated[str, path_for("destination", "A folder, or the new name.")]


class Placed(TypedDict):
    path: Annotated[str, path_for("file")]


@declare(effect="write", stays_in_workspace=True, read_back=f"{__name__}:was_moved")
def file_move(path: Source, to: Destination, *, workspace: Workspace) -> Placed:
    """Move or rename a file. Use it to file or sort documents into folders."""
    if (workspace.root / path).is_symlink():
        raise Error(f"{path} is a link. Move the file that it leads to.")
    source, target = _places(path, to, workspace)
    if source == target:
        raise Error(f"{path} is there already.")
    try:
        workspace.move(source, target)
    except FileExistsError:
        raise _taken(target, workspace) from None
    return {"path": workspace.name(target)}


def was_moved(path: Source, to: Destination, *, workspace: Workspace) -> Answer | bool | None:
    """With a file at both places, or at neither, it cannot tell."""
    source, target = _places(path, to, workspace)
    if os.path.lexists(source) == os.path.lexists(target):
        return None
    return os.path.lexists(target) and Answer({"path": workspace.name(target)})


@declare(effect="write", idempotent=True, stays_in_workspace=True)
def file_copy(path: Source, to: Destination, *, workspace: Workspace) -> Placed:
    """Copy a file, to make a duplicate or a backup."""
    source, target = _places(path, to, workspace)
    if source == target:
        raise Error(f"{path} cannot be copied onto itself. Give another folder or name.")
    try:
        workspace.copy(source, target)
    except FileExistsError:
        if _hash_of(source, workspace) != _hash_of(target, workspace):
            raise _taken(target, workspace) from None
    return {"path": workspace.name(target)}


def _places(path: str, to: str, workspace: Workspace) -> tuple[Path, Path]:
    source = workspace.confine(path, writing=True)
    target = workspace.confine(to, writing=True)
    if to.endswith("/") or target.is_dir():
        return source, target / Path(path).name
    if source.suffix and not target.suffix:  # `mv` would make the first of many files "done"
        raise Error(f'"{to}" may be a folder or a name. Write "{to}/" or "{to}{source.suffix}".')
    return source, target


def _hash_of(path: Path, workspace: Workspace) -> bytes:
    with workspace.open(path) as file:
        return hashlib.file_digest(cast(BufferedReader, file), "sha256").digest()


def _taken(target: Path, workspace: Workspace) -> Error:
    return Error(f"{workspace.name(target)} exists, and is not replaced. Give another name.")
