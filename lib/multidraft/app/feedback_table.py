"""Many right answers at once, from a table with `id` and `expected`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from multidraft.app import feedback
from multidraft.app.intake import exported, tables
from multidraft.app.intake.answers import EXPECTED, AnswerColumns
from multidraft.app.jobs import jobs_at_hand
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.act_tables import EVAL
from multidraft.app.rows.feedback_tables import overruled_keys
from multidraft.base.errors import InputError
from multidraft.base.values import as_text, preview
from multidraft.formats.answers import Leaf, leaves_of
from multidraft.formats.schemas import Schema, fields_of
from multidraft.story.story import Story
from multidraft.topology import Topology

ID = "id"
REQUEST = "request"
VIA = "feedback"


@dataclass
class TableOutcome:
    recorded: int = 0
    unanswered: int = 0
    as_exported: int = 0
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # on answers that were recorded


def give_table(store: RequestStore, path: Path) -> TableOutcome:
    """A bad row spoils no other. Raises InputError for a table of which no row can be taken."""
    table = tables.read_table(path, known={ID, REQUEST, EXPECTED}, language=_language(store))
    table = exported.as_written(table)
    if not table.lines:
        raise InputError(f"{path} has no rows. Give it some, each with `id` and `expected`.")
    outcome = TableOutcome()
    labels: dict[str, tuple[feedback.Label, int]] = {}  # by request, each with its line
    contested = set()
    for line in table.lines:
        try:
            story = _story_of(store, line)
            topology = feedback.deciding_topology(store, story)
            schema = topology.task.schema
            answer = _answer_in(table, line, schema)
            if answer is None:
                outcome.unanswered += 1
                continue
            answer = _with_clear_figures(store, story, topology, answer, table)
            label = feedback.label_for(store, story, answer, VIA)
            if _is_as_exported(line, label, schema):
                outcome.as_exported += 1
                continue
            if exported.is_export(table) and exported.is_reviewed(line, schema):
                _refuse_if_overruled(store, label)
            earlier, number = labels.setdefault(label.story.id, (label, line.number))
            if earlier.feedback.key != label.feedback.key:
                contested.add(label.story.id)
                raise InputError(f"line {number} gives this row another answer. Remove one.")
        except InputError as error:
            outcome.problems.append(f"line {line.number}: {error}")
    sound = [label for request, (label, _) in labels.items() if request not in contested]
    if not sound and not outcome.as_exported:
        raise InputError(f"{path}: {_why_none_was_taken(outcome.problems)}")
    for label in sound:
        _, number = labels[label.story.id]
        outcome.warnings += [f"line {number}: {warning}" for warning in _warnings_on(store, label)]
    feedback.record_labels(store, sound)
    outcome.recorded = len(sound)
    return outcome


def _warnings_on(store: RequestStore, label: feedback.Label) -> Iterator[str]:
    """Call this before it is recorded. The table may be older than the row's last correction."""
    story, given = label
    earlier = feedback.feedback_in_force(store, story)
    if earlier and earlier.via != EVAL and earlier.key not in (None, given.key):
        yield f"it replaces the answer that a person gave before: {preview(earlier.answer, 200)}"
    if given.key != story.decision.winning_key:
        for objection in feedback.objections_to(store, story, given):
            yield f"it breaks the check {objection}"


def _why_none_was_taken(problems: list[str]) -> str:
    if not problems:
        return "no row has `expected`. Fill some in."
    first, *others = problems
    return f"{first} {len(others)} more of its rows cannot be taken either." if others else first


def _language(store: RequestStore) -> str | None:
    """That of the home's jobs, if they have only one."""
    languages = {job.topology.task.conventions.language for job in jobs_at_hand(store, None)}
    return languages.pop() if len(languages) == 1 else None


def _answer_in(table: tables.Table, line: tables.Line, schema: Schema | None) -> Any:
    columns = exported.whole_answer_column(table, line, schema)
    columns = columns or AnswerColumns.of(table, schema, taken=(ID, REQUEST))
    missing = [name for name in fields_of(schema or {}) if name not in columns.fields]
    if columns.fields and missing and not columns.whole:
        raise InputError(f'the field "{missing[0]}" has no column. Add "expected.{missing[0]}".')
    return columns.answer_in(line)


def _with_clear_figures(
    store: RequestStore, story: Story, topology: Topology, answer: Any, table: tables.Table
) -> Any:
    """In a person's own table a figure may be copied from the document, as a voice's may be."""
    schema = topology.task.schema

    def is_on_record(leaf: Leaf) -> bool:
        return leaf in feedback.values_on_record(store, story, schema)

    def is_a_persons(leaf: Leaf) -> bool:
        earlier = feedback.feedback_in_force(store, story)
        return earlier is not None and leaf in leaves_of(earlier.answer, schema)

    if not exported.is_export(table):
        return answer if table.is_json else exported.with_own_decimals(answer, schema, is_a_persons)
    answer = exported.with_own_decimals(answer, schema, is_on_record)
    exported.require_clear_figures(answer, schema, feedback.source_for(story, topology))
    return answer


def _refuse_if_overruled(store: RequestStore, label: feedback.Label) -> None:
    """An old export must not undo what was corrected since."""
    if label.feedback.key in overruled_keys(store.rows().tables.select, label.story.id):
        raise InputError(
            "later feedback has replaced this answer. Export again, or to go back to it, "
            'clear its "status".'
        )


def _is_as_exported(line: tables.Line, label: feedback.Label, schema: Schema | None) -> bool:
    """An export that is fed back has the job's own answers in it, which nobody need have seen."""
    is_edited = label.feedback.key != label.story.decision.winning_key
    return exported.is_unseen(line, schema) and not is_edited


def _story_of(store: RequestStore, line: tables.Line) -> Story:
    """A mistyped id such as 1042 must not be taken for the start of some request's."""
    if line.problem:
        raise InputError(line.problem)
    for column in (REQUEST, ID):
        cell = line.cells.get(column)
        reference = "" if cell is None else as_text(cell).strip()
        if reference:
            story = store.find(reference, unique=True)
            if reference not in (story.id, story.submitted.row):
                raise InputError(f'there is no row "{reference}". Correct the id.')
            return story
    raise InputError("it has no `id`. Give it the id of a row.")
