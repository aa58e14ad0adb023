"""Keeping what a supervised process prints, in files of a bounded size.

The process writes to a pipe, and the supervisor copies that to the file. So the cap also holds
for what C code prints, and for the programs that the process starts.
"""

import os
import threading
from contextlib import suppress
from pathlib import Path

FILE_BYTES = 5_000_000  # a full NAME.txt replaces NAME.old.txt, so twice this is kept at most
CHUNK_BYTES = 65_536
TAIL_BYTES = 4000
DRAIN_PATIENCE = 1.0


class OutputFile:
    """One process's output over all its runs. Safe to share between threads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._mutex = threading.Lock()

    def append(self, chunk: bytes) -> None:
        """What cannot be written, as on a full disk, is dropped: printing must not block."""
        with self._mutex, suppress(OSError):
            if self._size() + len(chunk) > FILE_BYTES:
                self.path.replace(self.path.with_suffix(".old.txt"))
            with self.path.open("ab") as file:
                file.write(chunk)

    def _size(self) -> int:
        try:
            return self.path.stat().st_size
        except FileNotFoundError:
            return 0


class OutputPipe:
    """Copies one run's output to the file. Pass `write_fd` to the process, and then close it."""

    def __init__(self, file: OutputFile) -> None:
        self._file = file
        self._tail = b""
        self._read_fd, self.write_fd = os.pipe()
        file.append(b"")  # so that the file is there, and within its cap, from the start
        self._copier = threading.Thread(target=self._copy, name="output", daemon=True)
        self._copier.start()

    def _copy(self) -> None:
        while chunk := os.read(self._read_fd, CHUNK_BYTES):
            self._file.append(chunk)
            self._tail = (self._tail + chunk)[-TAIL_BYTES:]
        os.close(self._read_fd)

    def drain(self) -> None:
        """Wait for the last output, but not for a program that left the group with the pipe."""
        self._copier.join(DRAIN_PATIENCE)

    @property
    def last_line(self) -> str:
        lines = self._tail.decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else ""
