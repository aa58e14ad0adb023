"""Tables as people save them: CSV, TSV, JSON Lines, a JSON list or a workbook.

A bad row spoils no other. It is a Line that says what is wrong.
"""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager
from itertools import chain, repeat
from pathlib import Path, PurePath
from typing import BinaryIO

from multidraft.app.intake.tables.delimited import delimited_table
from multidraft.app.intake.tables.header import Sought
from multidraft.app.intake.tables.json_rows import json_table
from multidraft.app.intake.tables.table import AnyTable, Line, OpenTable, Table, column
from multidraft.base.errors import InputError
from multidraft.base.text import BLOCK_BYTES
from multidraft.documents.file_types import plain_lines, type_of
from multidraft.formats import media

__all__ = [
    "JSON_SUFFIXES",
    "STANDARD_INPUT",
    "AnyTable",
    "Line",
    "Table",
    "column",
    "open_table",
    "read_table",
    "table_in",
]

STANDARD_INPUT = Path("-")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def read_table(
    path: Path,
    wanted: str | None = None,
    known: Set[str] = frozenset(),
    fix: str = "Rename the column.",
    language: str | None = None,
) -> Table:
    """The rows of a file, or of standard input for "-".

    A header must have the column `wanted`; if it has not, the error ends with `fix`. Columns that
    are `known` help to tell it from a title. JSON has no header, so none of this applies to it.
    `language` is the task's, which tells some code pages apart.
    """
    with open_table(path, wanted, known, fix, language) as table:
        return table.whole()


@contextmanager
def open_table(
    path: Path, wanted: str | None, known: Set[str], fix: str, language: str | None
) -> Iterator[OpenTable]:
    """As `read_table`. Only a workbook, or one JSON list, is held in memory."""
    try:
        with ExitStack() as stack:
            file = (
                sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
            )
            if path == STANDARD_INPUT or not file.seekable():
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(file, copy)
                copy.seek(0)
                file = copy
            yield _table_from(file, path, _sought(wanted, known, fix), language)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def table_in(
    data: bytes,
    path: PurePath,
    wanted: str | None,
    known: Set[str],
    fix: str,
    language: str | None,
) -> Table:
    """As `read_table`, of a file whose content is at hand."""
    return _table_from(io.BytesIO(data), path, _sought(wanted, known, fix), language).whole()


def _sought(wanted: str | None, known: Set[str], fix: str) -> Sought:
    return Sought(wanted and column(wanted), {column(name) for name in known}, fix)


def _table_from(file: BinaryIO, path: PurePath, sought: Sought, language: str | None) -> OpenTable:
    file_type = type_of(file.read(BLOCK_BYTES))
    file.seek(0)
    if file_type.media == media.WORKBOOK:
        table = _workbook_table(file.read(), path, sought)
        return OpenTable(iter(table.lines), table.names)
    if file_type.media in media.FILES - media.MARKED_UP:
        raise InputError(f"{path} is one document. Name its folder, or use `ask --file`.")
    rest = plain_lines(file, file_type, str(path), language)
    blank_lines = 0
    for first in rest:
        if first.strip():
            break
        blank_lines += 1
    else:
        return OpenTable(iter([]), {})
    lines = chain(repeat("\n", blank_lines), [first], rest)
    suffix = path.suffix.lower()
    if _is_json(suffix, first):
        return json_table(lines)
    with _naming(path):
        return delimited_table(lines, sought, "\t" if suffix == ".tsv" else ",")


def _workbook_table(data: bytes, path: PurePath, sought: Sought) -> Table:
    # openpyxl is slow to import.
    from multidraft.app.intake.tables.sheets import sheet_table
    from multidraft.documents.workbook import read_sheets

    sheets = read_sheets(data, str(path), as_shown=False)
    with _naming(path):
        return sheet_table(sheets, sought)


def _is_json(suffix: str, text: str) -> bool:
    if suffix in (".csv", ".tsv"):
        return False
    return suffix in JSON_SUFFIXES or text.lstrip().startswith(("{", "["))


@contextmanager
def _naming(path: PurePath) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
