"""Writing the file that a user names, so that an earlier one is lost only to a whole new one."""

import os
from pathlib import Path
from typing import BinaryIO, Self


class OutputFile:
    """What is written to `stream` goes to a hidden draft until `publish`, and to the file after.

    A draft that is closed unpublished is deleted.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._draft: Path | None = None
        if path.exists() and not path.is_file():  # such as /dev/stdout
            self.stream: BinaryIO = path.open("wb")
            return
        mode = path.stat().st_mode if path.exists() else 0o666
        self._draft = self._path.with_name(f".{self._path.name[:50]}.{os.getpid()}")
        descriptor = os.open(self._draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode)
        self.stream = os.fdopen(descriptor, "wb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def publish(self) -> None:
        self.stream.flush()
        if self._draft:
            self._draft.replace(self._path)
            self._draft = None

    def close(self) -> None:
        try:
            self.stream.close()
        finally:
            if self._draft:
                self._draft.unlink(missing_ok=True)
