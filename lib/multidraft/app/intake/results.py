"""Where a batch's results go. A file from an earlier run stays until a whole pass replaces it."""

import json
from pathlib import Path
from typing import Protocol, TextIO

from multidraft.app.intake.handled import Handled
from multidraft.app.intake.sources import Source
from multidraft.app.intake.spool import Spool
from multidraft.app.request_store import RequestStore
from multidraft.app.rows import export
from multidraft.app.rows.output_file import OutputFile
from multidraft.app.rows.row import Demands


class Results(Protocol):
    def add(self, handled: Handled) -> None: ...

    def end_pass(self) -> None:
        """Every row that the input had has been added."""

    def close(self) -> None:
        """The batch is over, perhaps in the middle of a pass."""


class PrintedLines:
    """A line of JSON for each row, on a stream. With no stream, results go nowhere."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream

    def add(self, handled: Handled) -> None:
        if self._stream:
            self._stream.write(_json_line(handled))
            self._stream.flush()

    def end_pass(self) -> None:
        pass

    def close(self) -> None:
        pass


class LinesFile:
    """A line of JSON for each row, in a file."""

    def __init__(self, path: Path) -> None:
        self._file = OutputFile(path)
        if not path.exists():  # nothing can be lost, so the lines may be read as they come
            self._file.publish()

    def add(self, handled: Handled) -> None:
        self._file.stream.write(_json_line(handled).encode())
        self._file.stream.flush()

    def end_pass(self) -> None:
        self._file.publish()

    def close(self) -> None:
        self._file.close()


class TableFile:
    """The export's table, for just the rows of this batch that the input has, in its order."""

    def __init__(self, path: Path, store: RequestStore, source: Source, demands: Demands) -> None:
        self._path = path
        self._store = store
        self._source = source
        self._demands = demands
        self._row_ids = Spool(str)

    def add(self, handled: Handled) -> None:
        self._row_ids.add(handled.item.id)

    def end_pass(self) -> None:
        topology = self._source.topology
        names = filter(self._row_ids.has, self._source.ids())
        rows = self._store.rows().named(topology.name, self._source.origin, names, self._demands)
        export.save(rows, [topology.task], self._path, "csv")

    def close(self) -> None:
        if self._row_ids and not self._path.exists():  # some rows are better than none
            self.end_pass()


def _json_line(handled: Handled) -> str:
    return json.dumps(handled.to_dict(), check_circular=False) + "\n"
