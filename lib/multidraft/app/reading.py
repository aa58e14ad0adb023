"""What Perception reads from a file, and the values that are found in that. Nothing is stored."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from multidraft.app.inputs import Input, make_input
from multidraft.base.errors import InputError
from multidraft.documents.options import ReadOptions, options_of_reader
from multidraft.documents.reading import read_file
from multidraft.formats.document import Document, Page
from multidraft.formats.values import Found, Source, as_json_number
from multidraft.formats.values.found import Value
from multidraft.topology import Reader, Topology

PAGE_READERS = ("document", "excerpt")  # the built-in readers that have options for pages


@dataclass(frozen=True)
class FileReading:
    by: str
    source: Source

    @property
    def values(self) -> list[Found]:
        """The dates, amounts and identifiers, in the order in which they are printed."""
        source = self.source
        found = [*source.dates, *source.amounts, *source.identifiers]
        return sorted(found, key=lambda value: value.start)

    def to_dict(self) -> dict[str, Any]:
        return {
            "by": self.by,
            "text": self.source.text,
            "pages": [_page(page) for page in self.source.document.pages],
            "values": [self._value(found) for found in self.values],
        }

    def _value(self, found: Found) -> dict[str, Any]:
        readings = [_plain(value) for value in found.readings]
        if found.kind == "identifier":  # whose value is only for comparing
            readings = [found.text]
        return {
            "kind": found.kind,
            "printed": found.printed.strip(),
            "value": None if found.is_ambiguous else readings[0],
            "readings": readings,
            "start": found.start,
            **msgspec.to_builtins(self.source.place(found)),
        }


def read(file: Path, topology: Topology) -> tuple[Input, list[FileReading]]:
    """One reading for each unlike way in which the topology reads pages with no model."""
    if file.is_dir():
        raise InputError(f"{file} is a folder. Name one file in it.")
    readers = [reader for reader in topology.perception if reader.reader in PAGE_READERS]
    readers = readers or [Reader(id="document", reader="document")]
    given = make_input("", file, msgspec.structs.replace(topology, perception=tuple(readers)))
    conventions = topology.task.conventions
    if given.data is None:
        return given, [FileReading(readers[0].name, Source(Document(given.text), conventions))]
    names: dict[ReadOptions, str] = {}
    for reader in readers:
        names.setdefault(options_of_reader(reader.options, topology.folder), reader.name)
    readings = []
    for options, name in names.items():
        document = read_file(given.data, str(file), given.media or "", options)
        readings.append(FileReading(name, Source(document, conventions)))
    return given, readings


def _plain(value: Value) -> object:
    return as_json_number(value) if isinstance(value, Decimal) else str(value)


def _page(page: Page) -> dict[str, Any]:
    lines = [
        {
            "text": line.text,
            "words": [{"text": one.text, "box": one.box, "score": one.score} for one in line.words],
        }
        for line in page.lines
    ]
    return {
        "number": page.number,
        "read_by": page.read_by,
        "part": page.part,
        "size": page.size,
        "turned": page.turned,
        "lines": lines,
    }
