"""Finding where a path leads, and opening that very place with no link followed on the way."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from multidraft.base.errors import Error

MOST_LINKS = 40  # as many as Linux follows in one path


def follow_links(path: Path) -> Path:
    """Where an absolute path leads. Its end need not exist. Raises OSError if that is not known.

    `os.path.realpath` will not do. At a link to itself, or a name that it cannot look at, it gives
    up in silence and leaves the later links in the path.
    """
    real = Path(path.anchor)
    remaining = list(path.parts)
    followed = 0
    while remaining:
        name = remaining.pop(0)
        if name == "..":
            real = real.parent
            continue
        target = _link_target(real / name)
        if target is None:
            real /= name
            continue
        followed += 1
        if followed > MOST_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))
        remaining = [*target.parts, *remaining]
    return real


def _link_target(path: Path) -> Path | None:
    try:
        return path.readlink()
    except OSError as error:
        if error.errno in (errno.EINVAL, errno.ENOENT, errno.ENOTDIR):
            return None
        raise


@dataclass(frozen=True)
class Tree:
    """The files under one folder, reached a name at a time and never through a link.

    Each method takes a path under `root` that `follow_links` gave. If a part of it has become a
    link since then, the method raises OSError.
    """

    root: Path

    def status(self, path: Path) -> os.stat_result:
        """Of a link, this is the link's own."""
        if path == self.root:
            return path.stat()
        with _errors_naming(path), self._folder(path.parent) as folder:
            return os.lstat(path.name, dir_fd=folder)

    def children(self, path: Path) -> list[Path]:
        with _errors_naming(path), self._folder(path) as folder:
            return [path / name for name in sorted(os.listdir(folder))]

    def open(self, path: Path) -> BinaryIO:
        """Opens a regular file for reading."""
        if path == self.root:
            raise _not_a_file(path)
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with _errors_naming(path), self._folder(path.parent) as folder:
            descriptor = os.open(path.name, flags, dir_fd=folder)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise _not_a_file(path)
        return open(descriptor, "rb")

    def replace(self, path: Path, content: bytes) -> None:
        """Writes a file whole and syncs it, making its folders. No reader sees a part of it."""
        mode = self._mode_to_keep(path)
        draft = f".{path.name[:50]}.{secrets.token_hex(4)}"
        with _errors_naming(path), self._folder(path.parent, create=True) as folder:
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder)
            try:
                with open(descriptor, "wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(descriptor)
                os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
                os.fsync(folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)

    def _mode_to_keep(self, path: Path) -> int:
        try:
            mode = self.status(path).st_mode
        except FileNotFoundError:
            return 0o666
        if not stat.S_ISREG(mode):
            raise _not_a_file(path)
        return stat.S_IMODE(mode)

    @contextmanager
    def _folder(self, path: Path, create: bool = False) -> Iterator[int]:
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        folder = os.open(self.root, flags)
        try:
            for name in path.relative_to(self.root).parts:
                if name == "..":
                    raise Error(f'{path} has ".." in it. Follow its links first.')
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=folder)
                outer = folder
                folder = os.open(name, flags, dir_fd=outer)
                os.close(outer)
            yield folder
        finally:
            os.close(folder)


def _not_a_file(path: Path) -> Error:
    return Error(f"{path} is not a file")


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """The system names only the part of the path that it was given."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
