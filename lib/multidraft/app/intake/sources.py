"""A batch's rows, from a file of records or from a folder of documents."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from multidraft.app.inputs import Input, file_name, make_input, media_of, read_answer
from multidraft.app.intake import tables
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.text import decode, read_bytes
from multidraft.base.values import as_text, digest, storable
from multidraft.formats.schemas import fields_of
from multidraft.topology import Topology

SETTLED_AFTER = 1.0  # seconds without a change, before a watched file counts as whole
CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")


@dataclass(frozen=True)
class Item:
    """One row. `load` raises InputError for a bad one, and reads a file only when it is due."""

    id: str
    place: str
    load: Callable[[], Input]
    version: object = None  # changes when the row does
    expected: Any = None
    note: str | None = None


def _refuse(problem: str) -> Input:
    raise InputError(problem)


def _stamp(path: Path) -> tuple[int, float]:
    try:
        status = path.stat()
    except OSError:
        return 0, 0.0  # reading it will say why
    return status.st_size, status.st_mtime


class Source:
    def __init__(
        self,
        path: Path,
        topology: Topology,
        home: Home,
        text_column: str = "text",
        id_column: str = "id",
        ignore: Collection[Path] = (),
    ) -> None:
        self.path, self._topology = path, topology
        self._text, self._id = tables.column(text_column), tables.column(id_column)
        self._ignored = {home.path, *(each.resolve() for each in ignore)}
        self.origin = file_name(path.resolve())
        if path.resolve().is_relative_to(home.path):
            raise InputError(f"{path} is inside the home. Keep inputs in another folder.")
        if path.resolve() in self._ignored:
            raise InputError(f"{path} is both the input and the output. Name another with -o.")
        self._stamps: dict[Path, tuple[int, float]] = {}
        self._read_at: tuple[int, float] | None = None
        self._seen: dict[str, object] = {}
        self.ids: set[str] = set()  # of all the rows that it had at the last look

    def items(self) -> list[Item]:
        items = list(map(self._document, self._files())) if self.path.is_dir() else self._records()
        self.ids = {item.id for item in items}
        return items

    def fresh(self) -> list[Item]:
        """What is new or changed since the last call, leaving out what is still being written."""
        before, is_folder = self._stamps, self.path.is_dir()
        self._stamps = {
            path: _stamp(path) for path in (self._files() if is_folder else [self.path])
        }
        whole = [
            path
            for path, stamp in self._stamps.items()
            if before.get(path) == stamp and abs(time.time() - stamp[1]) > SETTLED_AFTER
        ]
        items = []
        if is_folder:
            items = [self._document(path) for path in whole]
            self.ids = {self._name(path) for path in self._stamps}
        elif whole and self._read_at != self._stamps[self.path]:
            self._read_at = self._stamps[self.path]
            items = self.items()
        items = [item for item in items if self._seen.get(item.id) != item.version]
        self._seen |= {item.id: item.version for item in items}
        return items

    def _files(self) -> Iterator[Path]:
        def wanted(path: Path) -> bool:
            hidden = path.name.startswith((".", "~$")) or path.name.lower() in CLUTTER
            real = Path(os.path.realpath(path))
            return not hidden and self._ignored.isdisjoint([real, *real.parents])

        def unreadable(error: OSError) -> None:
            raise InputError(f"cannot read {error.filename}: {error.strerror}. Check its rights.")

        for folder, inner, names in os.walk(self.path, onerror=unreadable):
            inner[:] = sorted(name for name in inner if wanted(Path(folder, name)))
            paths = (Path(folder, name) for name in sorted(names))
            yield from (p for p in paths if wanted(p) and (p.is_file() or not p.exists()))

    def _name(self, path: Path) -> str:
        return file_name(path.relative_to(self.path))

    def _document(self, path: Path) -> Item:
        name = self._name(path)
        return Item(name, name, partial(make_input, "", path, self._topology.limits), _stamp(path))

    def _records(self) -> list[Item]:
        data = sys.stdin.buffer.read() if str(self.path) == "-" else read_bytes(self.path)
        if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise InputError(f"{self.path} is a workbook or an archive. Save the sheet as CSV.")
        if media_of(data):
            raise InputError(f"{self.path} is one document. Name its folder, or use `ask --file`.")
        text, suffix = decode(data, str(self.path)), self.path.suffix.lower()
        is_json = suffix in (".jsonl", ".ndjson", ".json") or (
            suffix not in (".csv", ".tsv") and text.lstrip().startswith(("{", "["))
        )
        known = {self._text, self._id, "expected"}
        lines = tables.json_lines(text) if is_json else tables.csv_lines(text, self._text, known)
        uses: Counter[str] = Counter()
        try:
            return [self._record(line, uses, is_json) for line in lines] if text.strip() else []
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None

    def _record(self, line: tables.Line, uses: Counter[str], typed: bool) -> Item:
        text, given = line.cells.get(self._text), line.cells.get(self._id)
        named = "" if given is None else file_name(as_text(given).strip())
        place, expected = f"line {line.number}", None
        # With no id, a row is known by its content, so that adding a row moves no other.
        row = named or (digest(text, 8) if isinstance(text, str) else place)
        uses[row] += 1
        note = None
        if uses[row] > 1:
            row = f"{row}#{uses[row]}"
            note = f'an earlier row has its id, so it is "{row}".' if named else None
        try:
            if line.problem or text is None or not as_text(text).strip():
                raise InputError(line.problem or f'it has no "{self._text}". Give it some.')
            expected = storable(self._expected(line.cells, typed), "expected")
        except InputError as error:
            return Item(row, place, partial(_refuse, str(error)), str(error))
        load = partial(make_input, as_text(text), None, self._topology.limits)
        return Item(row, place, load, digest(text), expected, note)

    def _expected(self, cells: dict[str, Any], typed: bool) -> Any:
        """The column `expected`, or one column for each field, such as `expected.total`."""
        if typed:
            return cells.get("expected")
        schema = self._topology.task.schema
        if cell := cells.get("expected", "").strip():
            return read_answer(cell, schema)
        fields = {
            name: read_answer(cell, part)
            for name, part in fields_of(schema or {}).items()
            if (cell := cells.get(tables.column(f"expected.{name}"), "").strip())
        }
        return fields or None
