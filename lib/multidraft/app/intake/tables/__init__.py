"""Tables as people save them: CSV, TSV, JSON Lines, a JSON list or a workbook.

A bad row spoils no other. It is a Line that says what is wrong.
"""

import sys
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path, PurePath

from multidraft.app.intake.tables.delimited import delimited_table
from multidraft.app.intake.tables.header import Sought
from multidraft.app.intake.tables.json_rows import json_table
from multidraft.app.intake.tables.table import Line, Table, column
from multidraft.base.errors import InputError
from multidraft.base.text import read_bytes
from multidraft.documents.file_types import plain_text, type_of
from multidraft.formats import media

__all__ = ["JSON_SUFFIXES", "STANDARD_INPUT", "Line", "Table", "column", "read_table", "table_in"]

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
    data = sys.stdin.buffer.read() if path == STANDARD_INPUT else read_bytes(path)
    return table_in(data, path, wanted, known, fix, language)


def table_in(
    data: bytes,
    path: PurePath,
    wanted: str | None,
    known: Set[str],
    fix: str,
    language: str | None,
) -> Table:
    """As `read_table`, of a file whose content is at hand."""
    sought = Sought(wanted and column(wanted), {column(name) for name in known}, fix)
    file_type = type_of(data).media
    if file_type == media.WORKBOOK:
        return _workbook_table(data, path, sought)
    if file_type in media.FILES - media.MARKED_UP:
        raise InputError(f"{path} is one document. Name its folder, or use `ask --file`.")
    text = plain_text(data, str(path), language)
    suffix = path.suffix.lower()
    if not text.strip():
        return Table([], {})
    if _is_json(suffix, text):
        return json_table(text)
    with _naming(path):
        return delimited_table(text, sought, "\t" if suffix == ".tsv" else ",")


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
