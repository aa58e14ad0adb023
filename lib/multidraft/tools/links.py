"""Finding where a path leads, and opening that very place with no link followed on the way."""

import errno
import fcntl
import io
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from multidraft.base.errors import Error
from multidraft.base.text import sync_descriptor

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
        with (
            _errors_naming(path),
            self._folder(path.parent, create=True) as folder,
            _draft_in(folder, path, io.BytesIO(content), mode) as draft,
        ):
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
            sync_descriptor(folder)

    def copy(self, source: Path, target: Path) -> None:
        """Makes a new file, whole or not at all, with its folders and the source's time."""
        status = self.status(source)
        times = (status.st_atime_ns, status.st_mtime_ns)
        with (
            self.open(source) as content,
            _errors_naming(target),
            self._folder(target.parent, create=True) as folder,
            _draft_in(folder, target, content, stat.S_IMODE(status.st_mode)) as draft,
        ):
            os.utime(draft, ns=times, dir_fd=folder)
            _rename_unless_taken(folder, draft, folder, target.name)

    def move(self, source: Path, target: Path) -> None:
        """Gives a regular file a new place, making its folders."""
        if not stat.S_ISREG(self.status(source).st_mode):
            raise _not_a_file(source)
        with self._folder(source.parent) as old_folder:
            try:
                with _errors_naming(target), self._folder(target.parent, create=True) as folder:
                    _rename_unless_taken(old_folder, source.name, folder, target.name)
            except OSError as error:
                if error.errno != errno.EXDEV:  # a folder on another file system
                    raise
                self.copy(source, target)
                os.unlink(source.name, dir_fd=old_folder)
            sync_descriptor(old_folder)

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


@contextmanager
def _draft_in(folder: int, path: Path, content: BinaryIO, mode: int) -> Iterator[str]:
    """The name of a hidden file with this content, synced. It is removed unless it is renamed."""
    draft = f".{path.name[:50]}.{secrets.token_hex(4)}"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder)
    try:
        with open(descriptor, "wb") as file:
            shutil.copyfileobj(content, file)
            file.flush()
            sync_descriptor(descriptor)
        yield draft
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=folder)


def _rename_unless_taken(old_folder: int, old_name: str, folder: int, name: str) -> None:
    """Calls that run side by side may want one name, so the folder is locked until it is closed."""
    fcntl.flock(folder, fcntl.LOCK_EX)
    with suppress(FileNotFoundError):
        os.lstat(name, dir_fd=folder)
        raise OSError(errno.EEXIST, os.strerror(errno.EEXIST))
    os.rename(old_name, name, src_dir_fd=old_folder, dst_dir_fd=folder)
    sync_descriptor(folder)


def _not_a_file(path: Path) -> Error:
    return Error(f"{path} is not a file")


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """The system names only the part of the path that it was given."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
