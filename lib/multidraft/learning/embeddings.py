"""The vectors of a job's texts, so that the model embeds each text once."""

import sqlite3
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from multidraft.base.errors import StorageError
from multidraft.base.home import Home
from multidraft.base.values import digest
from multidraft.log.write_lock import write_lock
from multidraft.story.projection import projection_file
from multidraft.topology.models import canonical_model

LOCK_TIMEOUT = 600.0  # whoever holds it may be waiting for the model to load
Embed = Callable[[str], Sequence[float]]


class Embeddings:
    """A cache that the processes of a home share. It holds no text, and may be deleted."""

    def __init__(self, home: Home, model: str) -> None:
        self._path = projection_file(home, f"embeddings-{digest(canonical_model(model), 8)}")

    def of(self, text: str, embed: Embed) -> Sequence[float]:
        with self._opened() as db:
            vector = _stored(db, text)
            if vector is None:
                vector = array("f", embed(text))
                db.execute("INSERT INTO vectors VALUES (?, ?)", (_key(text), vector.tobytes()))
            return vector

    def at_hand(self, texts: Sequence[str]) -> list[Sequence[float] | None]:
        """None for each text that has not been embedded yet."""
        with self._opened() as db:
            return [_stored(db, text) for text in texts]

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """Under a lock, since the voices of a round all ask for the same text at once."""
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        with write_lock(self._path.with_suffix(".lock"), LOCK_TIMEOUT):
            db = sqlite3.connect(self._path, isolation_level=None)
            try:
                db.execute("PRAGMA synchronous = OFF")
                db.execute("CREATE TABLE IF NOT EXISTS vectors (text PRIMARY KEY, vector)")
                yield db
            except sqlite3.Error as error:
                raise StorageError(f"cannot use {self._path}: {error}. Delete it.") from None
            finally:
                db.close()


def _key(text: str) -> str:
    return digest(text, 32)


def _stored(db: sqlite3.Connection, text: str) -> "array[float] | None":
    found = db.execute("SELECT vector FROM vectors WHERE text = ?", [_key(text)]).fetchone()
    return array("f", found[0]) if found else None
