"""Where a home keeps the weights of a job's versions. They are derived, like a projection."""

import shutil
import time
from collections.abc import Mapping
from contextlib import suppress

from multidraft.base.errors import StorageError
from multidraft.base.home import Home
from multidraft.base.text import replace_file
from multidraft.base.values import digest
from multidraft.story.projection import FOLDER

KEPT_SECONDS = 60.0  # after a version was replaced, for the rounds that were opened under it
_COMPLETE = "complete"  # a file that is written last


class WeightStore:
    def __init__(self, home: Home, job: str) -> None:
        self._folder = home.path / FOLDER / f"learned-{digest(job, 8)}"

    def has(self, version: str) -> bool:
        return (self._folder / version / _COMPLETE).exists()

    def get(self, version: str, voice: str) -> bytes | None:
        try:
            return (self._folder / version / digest(voice, 8)).read_bytes()
        except FileNotFoundError:
            return None

    def put(self, version: str, weights: Mapping[str, bytes]) -> None:
        """`weights` are by the name of a learned voice."""
        folder = self._folder / version
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for voice, data in weights.items():
                replace_file(folder / digest(voice, 8), data, sync=True)
            replace_file(folder / _COMPLETE, b"")
        except OSError as error:
            raise StorageError(f"cannot write to {folder}: {error.strerror}") from None

    def drop_replaced(self, newest: str) -> None:
        """Remove each version whose successor has been there for a while."""
        with suppress(FileNotFoundError):  # the folder may be deleted at any time
            written = {folder: folder.stat().st_mtime for folder in self._folder.iterdir()}
            settled = [at for at in written.values() if time.time() - at > KEPT_SECONDS]
            for folder, at in written.items():
                if folder.name != newest and at < max(settled, default=0):
                    shutil.rmtree(folder)
