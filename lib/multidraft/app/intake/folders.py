"""Which files in a folder are documents."""

import os
from collections.abc import Callable, Iterator, Set
from pathlib import Path
from typing import NoReturn

from multidraft.base.errors import InputError

CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")
HIDDEN_PREFIXES = (".", "~$")
# What browsers and copying programs add to a name until the file is whole.
PARTIAL_SUFFIXES = (
    ".crdownload",
    ".download",
    ".filepart",
    ".opdownload",
    ".part",
    ".partial",
    ".tmp",
)


def list_documents(root: Path, ignored: Set[Path], warn: Callable[[str], None]) -> Iterator[Path]:
    """The files in `root` and below it, in order. `ignored` has real paths to keep out of.

    A linked folder is read like any other, unless that would give the same files twice.
    """
    trees = [_real(root)]  # the folders that are being read, each with all that is below it
    for folder, subfolders, names in os.walk(root, onerror=_refuse_folder, followlinks=True):
        entered = []
        for path in _wanted(folder, subfolders, ignored):
            if path.is_symlink():
                target = _real(path)
                if _overlaps(target, trees):
                    warn(f"{path} is not followed: it leads to {target}, which would repeat files.")
                    continue
                trees.append(target)
            entered.append(path.name)
        subfolders[:] = entered
        yield from filter(_is_document, _wanted(folder, names, ignored))


def _wanted(folder: str, names: list[str], ignored: Set[Path]) -> Iterator[Path]:
    paths = (Path(folder, name) for name in sorted(names) if not is_clutter(name))
    return (path for path in paths if not _is_within(_real(path), ignored))


def is_clutter(name: str) -> bool:
    name = name.lower()
    return name in CLUTTER or name.startswith(HIDDEN_PREFIXES) or name.endswith(PARTIAL_SUFFIXES)


def _is_document(path: Path) -> bool:
    try:
        size = path.stat().st_size
    except OSError:
        return True  # such as a broken link. It becomes a row that says why it cannot be read
    # Firefox keeps an empty file under the final name while it downloads.
    is_placeholder = size == 0 and os.path.exists(f"{path}.part")
    return path.is_file() and not is_placeholder


def _is_within(path: Path, folders: Set[Path]) -> bool:
    return not folders.isdisjoint([path, *path.parents])


def _overlaps(folder: Path, trees: list[Path]) -> bool:
    return any(folder.is_relative_to(tree) or tree.is_relative_to(folder) for tree in trees)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a link that leads to itself


def _refuse_folder(error: OSError) -> NoReturn:
    raise InputError(f"cannot read {error.filename}: {error.strerror}. Check its rights.")
