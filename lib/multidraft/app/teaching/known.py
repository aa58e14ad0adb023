"""Rows whose answers are known: a sheet that has both, or inputs beside a table of answers."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from multidraft.app.intake import exported, tables
from multidraft.app.intake.answers import EXPECTED, AnswerColumns
from multidraft.app.intake.item import Item
from multidraft.app.intake.records import Columns, items_of
from multidraft.app.intake.sources import Source
from multidraft.app.teaching.columns import (
    TEXT,
    NamedColumns,
    answer_columns,
    named_column,
    text_column,
)
from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.formats.answers import coerce, misfit
from multidraft.formats.document import Document
from multidraft.formats.schemas import fields_of
from multidraft.formats.values import source_of
from multidraft.topology import Topology
from multidraft.topology.fields import answer_fields

UNSEEN_ADVICE = 'To teach one, clear its "status". For edits to an export, use `feedback --from`.'


@dataclass
class Known:
    """An input's rows, sorted by whether they can be taught."""

    inputs: list[Item] = field(default_factory=list)  # all of them
    items: list[Item] = field(default_factory=list)  # each with an answer that fits the task
    problems: list[str] = field(default_factory=list)  # one for each answer that is left out
    notes: list[str] = field(default_factory=list)  # on how the columns were taken
    unanswered: int = 0
    unseen: int = 0  # rows of an export that nobody has confirmed


def read_known(
    source: Source, expected: Path | None, topology: Topology, named: NamedColumns
) -> Known:
    """Starts nothing. Raises InputError if no row can be taught."""
    reader = _Reader(topology, named)
    if expected:
        reader.read_apart(source, expected)
    elif source.path.is_dir():
        raise InputError(
            f"{source.path} is a folder, so it has no answers. "
            "Name a table of `id` and answers with --expected."
        )
    else:
        reader.read_sheet(source.path)
    known = reader.known
    if not known.items:
        cause = known.problems[0] if known.problems else "No row has an answer. Fill some in."
        if known.unseen:
            cause = f"It is an export, and nobody has confirmed its answers. {UNSEEN_ADVICE}"
        raise InputError(f"{expected or source.path} has nothing to teach. {cause}")
    return known


class _Reader:
    def __init__(self, topology: Topology, named: NamedColumns) -> None:
        self._topology = topology
        self._task = topology.task
        self._named = named
        self._answers_are_an_export = False
        self.known = Known()

    def read_sheet(self, path: Path) -> None:
        table = self._table(path)
        with _naming(path):
            answers = self._answer_columns(table, [])
            self._take_inputs(table, answers.columns)
        for item, line in zip(self.known.inputs, table.lines, strict=True):
            self._take(item, line, answers, item.place)

    def read_apart(self, source: Source, expected: Path) -> None:
        if source.path.is_dir():
            self.known.inputs = list(source.require_items())
        else:
            inputs = self._table(source.path)
            with _naming(source.path):
                self._take_inputs(inputs, [])
        table = self._table(expected)
        with _naming(expected):
            id_column = named_column(self._named.id, table, "--id-column")
            answers = self._answer_columns(table, [id_column])
        finder = _ItemFinder(self.known.inputs, source.path)
        lines_by_id = defaultdict(list)
        for line in table.lines:
            try:
                lines_by_id[finder.find(line, id_column).id].append(line)
            except InputError as error:
                self.known.problems.append(f"{expected.name}, line {line.number}: {error}")
        for item in self.known.inputs:
            self._take_one_of(item, lines_by_id[item.id], answers, expected.name)

    def _table(self, path: Path) -> tables.Table:
        hints = {*self._named.hints, *self._field_names}
        table = tables.read_table(path, known=hints, language=self._task.conventions.language)
        if not table.lines:
            raise InputError(f"{path} has no rows. Put some in it, or name another file.")
        if not table.names:
            first = table.lines[0]
            raise InputError(f"{path}, line {first.number}: {first.problem or 'it is empty.'}")
        return exported.as_written(table)

    @property
    def _field_names(self) -> list[str]:
        return list(fields_of(self._task.schema or {}))

    def _answer_columns(self, table: tables.Table, taken: list[str]) -> AnswerColumns:
        self._answers_are_an_export = exported.is_export(table)
        named = self._named
        if not named.expected and exported.has_only_nested_answers(table):
            named = replace(named, expected=exported.ANSWER)
        answers = answer_columns(table, self._task.schema, named, taken)
        if answers.whole:
            if answers.whole != tables.column(self._named.expected or EXPECTED):
                self.known.notes.append(f'The answers are in "{table.names[answers.whole]}".')
            return answers
        for wanted in answer_fields(self._task):
            if wanted.name not in answers.fields:
                # To pass over it would teach that no input has a value for it.
                raise InputError(
                    f'it has no column for the field "{wanted.name}". '
                    f'Add "expected.{wanted.name}", empty only where an input has no such value.'
                )
        return answers

    def _take_inputs(self, table: tables.Table, taken: list[str]) -> None:
        column = text_column(table, self._named, taken)
        if not self._named.text and column != TEXT:
            self.known.notes.append(f'The inputs are in "{table.names[column]}".')
        columns = Columns(column, self._named.id)
        self.known.inputs = items_of(table, self._topology, columns)

    def _take_one_of(
        self, item: Item, lines: list[tables.Line], answers: AnswerColumns, file: str
    ) -> None:
        if not lines:
            self.known.unanswered += 1
            return
        first = lines[0]
        for other in lines[1:]:
            if any(first.cells.get(name) != other.cells.get(name) for name in answers.columns):
                self.known.problems.append(
                    f"{file}, lines {first.number} and {other.number}: "
                    f"they give {item.id} two answers. Remove one."
                )
                return
        self._take(item, first, answers, f"{file}, line {first.number}")

    def _take(self, item: Item, line: tables.Line, answers: AnswerColumns, place: str) -> None:
        if self._answers_are_an_export and exported.is_unseen(line, self._task.schema):
            self.known.unseen += 1
            return
        try:
            answer = self._fitting_answer(line, answers)
        except InputError as error:
            self.known.problems.append(f"{place}: {error}")
            return
        if answer is None:
            self.known.unanswered += 1
        else:
            self.known.items.append(replace(item, expected=answer))

    def _fitting_answer(self, line: tables.Line, answers: AnswerColumns) -> Any:
        if line.problem:
            raise InputError(line.problem)
        answer = answers.answer_in(line)
        if answer is None:
            return None
        schema = self._task.schema or {}
        conventions = self._task.conventions
        if self._answers_are_an_export:
            source = source_of(Document(as_text(line.cells.get(TEXT) or "")), conventions)
            is_reviewed = exported.is_reviewed(line, schema)
            answer = exported.with_own_decimals(answer, schema, lambda _leaf: is_reviewed)
            exported.require_clear_figures(answer, schema, source)
        if problem := misfit(coerce(answer, schema, conventions), schema, conventions):
            raise InputError(f"the answer does not fit the task: {problem}. Correct it.")
        return answer


class _ItemFinder:
    """People name a file by its path in the folder, by its name alone, or without its suffix."""

    def __init__(self, items: list[Item], source: Path) -> None:
        self._source = source
        self._exactly = {item.id: item for item in items}
        self._loosely: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            for spelling in self._spellings(item.id):
                self._loosely[spelling].append(item)

    def find(self, line: tables.Line, id_column: str) -> Item:
        if line.problem:
            raise InputError(line.problem)
        cell = line.cells.get(id_column)
        given = "" if cell is None else as_text(cell).strip()
        if not given:
            raise InputError("it has no id. Give it one.")
        if given in self._exactly:
            return self._exactly[given]
        found = self._loosely.get(_folded(given), [])
        if not found:
            raise InputError(f'{self._source} has no "{given}". Correct the id.')
        if len(found) > 1:
            raise InputError(f'"{given}" may be {found[0].id} or {found[1].id}. Write which.')
        return found[0]

    def _spellings(self, row_id: str) -> set[str]:
        if not self._source.is_dir():
            return {_folded(row_id)}
        paths = {row_id, posixpath.basename(row_id), f"{self._source.resolve().name}/{row_id}"}
        stems = {posixpath.splitext(path)[0] for path in paths}
        return {_folded(spelling) for spelling in paths | stems}


def _folded(name: str) -> str:
    """macOS decomposes accents in file names, and Windows has other slashes and ignores case."""
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").removeprefix("./")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
