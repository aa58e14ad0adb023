"""A batch's input: a file of records or a folder of documents, read once or watched."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from multidraft.app.inputs import file_name, make_input
from multidraft.app.intake.folders import list_documents
from multidraft.app.intake.item import Item
from multidraft.app.intake.placing import Place
from multidraft.app.intake.records import Columns, read_records
from multidraft.app.intake.spool import Spool
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.values import digest
from multidraft.topology import Topology

SETTLED_AFTER = 1.0  # seconds without a change, before a watched file counts as whole


class Stamp(NamedTuple):
    """What changes when a file does."""

    size: int
    modified: float


class Source:
    def __init__(
        self, path: Path, topology: Topology, home: Home, columns: Columns, output: Path | None
    ) -> None:
        """The home and the batch's `output` are never read, even if they are inside `path`."""
        real_path = path.resolve()
        if real_path.is_relative_to(home.path):
            raise InputError(f"{path} is inside the home. Keep inputs in another folder.")
        if output and real_path == output.resolve():
            raise InputError(f"{path} is both the input and the output. Name another with -o.")
        self.path = path
        self.origin = file_name(real_path)
        self.inode = str(path.stat().st_ino) if path.exists() else None
        self._rows: Spool[Item] = Spool(self._document)  # all that it had at the last look
        self.warnings: list[str] = []  # about what was left out at the last look
        self.topology = topology
        self._columns = columns
        self._ignored = {home.path, output.resolve()} if output else {home.path}
        self._stamps: dict[str, Stamp] = {}
        self._stamp_when_read: Stamp | None = None
        self._versions_seen: dict[str, object] = {}
        self.listing = ""  # changes when `new_items` finds other ids, or another order

    @property
    def place(self) -> Place:
        return Place(self.origin, self.inode)

    def is_gone(self, row_id: str) -> bool:
        return not self._rows.has(row_id)

    def ids(self) -> Iterator[str]:
        """In their order, at the last look."""
        return self._rows.ids()

    def item(self, row_id: str) -> Item | None:
        return self._rows.get(row_id)

    def items(self) -> Sequence[Item]:
        """All of its rows."""
        if self.path.is_dir():
            self._rows = self._list_folder()
        else:
            self._rows = read_records(self.path, self.topology, self._columns)
        return self._rows

    def require_items(self) -> Sequence[Item]:
        """All of its rows, or InputError if it has none."""
        items = self.items()
        if not items:
            problem = f"{self.path} has no rows. Put some in it, or name another input."
            raise InputError(" ".join([problem, *self.warnings]))
        return items

    def new_items(self) -> list[Item]:
        """What is new or changed since the last call, leaving out what is still being written."""
        earlier_rows = self._rows
        items = self._whole_documents() if self.path.is_dir() else self._records_if_changed()
        if self._rows is not earlier_rows:
            self.listing = digest(list(self.ids()))
        new = [item for item in items if self._versions_seen.get(item.id) != item.version]
        self._versions_seen |= {item.id: item.version for item in new}
        return new

    def modified(self, item: Item) -> float:
        """When the file that holds a row was last written."""
        file = self.path / item.id if self.path.is_dir() else self.path
        return _stamp(file).modified or time.time()

    def _records_if_changed(self) -> Sequence[Item]:
        stamp = _stamp(self.path)
        if not self._settled({"": stamp}) or stamp == self._stamp_when_read:
            return []
        self._stamp_when_read = stamp
        return self.items()

    def _whole_documents(self) -> Sequence[Item]:
        items = {item.id: item for item in self.items()}
        stamps = {name: item.version for name, item in items.items()}
        return [items[name] for name in self._settled(cast(dict[str, Stamp], stamps))]

    def _settled(self, stamps: dict[str, Stamp]) -> list[str]:
        """The files that are as they were at the last look, and have been so for a while."""
        earlier = self._stamps
        self._stamps = stamps
        now = time.time()
        return [
            name
            for name, stamp in stamps.items()
            if earlier.get(name) == stamp and abs(now - stamp.modified) > SETTLED_AFTER
        ]

    def _list_folder(self) -> Spool[Item]:
        self.warnings = []
        rows = Spool(self._document)
        for file in list_documents(self.path, self._ignored, self.warnings.append):
            rows.add(file_name(file.relative_to(self.path)), str(file))
        return rows

    def _document(self, row_id: str, path: str) -> Item:
        file = Path(path)
        load = partial(make_input, "", file, self.topology)
        return Item(row_id, row_id, load, version=_stamp(file))


def _stamp(file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError:
        return Stamp(0, 0.0)  # reading it will say why
    return Stamp(status.st_size, status.st_mtime)
