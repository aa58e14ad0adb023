"""The commands `feedback` and `export`."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from multidraft.app import feedback
from multidraft.app.bounding.settling import settle
from multidraft.app.feedback_table import VIA, give_table
from multidraft.app.history import row_named
from multidraft.app.jobs import jobs_at_hand, settle_verdicts
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing import rulings
from multidraft.app.rows import export
from multidraft.app.rows.row import Demands
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import delivery, exit_codes, options, show
from multidraft.formats import records as r


@click.command("feedback", context_settings={"ignore_unknown_options": True})
@click.argument("reference", metavar="ID", required=False)
@click.argument("answer", required=False)
@click.option("--right", is_flag=True, help="The answer that was given is right.")
@click.option("--wrong", is_flag=True, help="It is wrong, and the right one is not known.")
@click.option("--dismiss", is_flag=True, help="The row has no right answer, and leaves the job.")
@click.option("--undo", is_flag=True, help="Take back your feedback on the row.")
@click.option("--pick", metavar="DRAFT", help="This draft is right, such as candidate.2:7.")
@click.option("--set", "fields", metavar="FIELD=VALUE", multiple=True, help="Correct one field.")
@click.option(
    "--from", "table", type=Path, metavar="FILE", help="Many answers: rows of `id` and `expected`."
)
@options.by
@options.home
def feedback_command(
    reference: str | None,
    answer: str | None,
    right: bool,
    wrong: bool,
    dismiss: bool,
    undo: bool,
    pick: str | None,
    fields: tuple[str, ...],
    table: Path | None,
    by: str | None,
    home: Home,
) -> None:
    """Record the right ANSWER to a request, as text or JSON. The latest feedback counts."""
    free = reference if table else answer  # unknown options get here, so that -5 can
    if free and free.startswith("--"):
        raise InputError(f"there is no option {free}. See `multidraft feedback --help`.")
    forms_given = [answer is not None, right, wrong, bool(pick), bool(fields), dismiss, undo]
    if table and (reference is not None or any(forms_given)):
        raise InputError("--from has the ids and the answers. Give nothing else with it.")
    if table:
        _give_table(home, table, by)
        return
    if reference is None:
        raise InputError("give the ID of a row or a request, or a table with --from.")
    if forms_given.count(True) != 1:
        raise InputError(
            "give one of ANSWER, --right, --wrong, --pick, --set, --dismiss and --undo."
        )
    with RequestStore.existing(home, by) as store:
        if dismiss or undo:
            _dismiss_or_undo(store, reference, dismiss)
            return
        story = store.find(reference, unique=True)
        if answer is not None:
            recorded = feedback.give_typed_answer(store, story, answer, VIA)
        elif fields:
            recorded = feedback.correct_fields(store, story, _parse_fields(fields), VIA)
        elif wrong:
            recorded = feedback.mark_wrong(store, story, VIA)
        else:
            recorded = feedback.confirm_draft(store, story, pick, VIA)
        for objection in feedback.objections_to(store, story, recorded):
            show.say(f"it breaks the check {objection}", "warning")
        delivery.remind(store)
    shown = preview(recorded.answer, 200) if recorded.key else "wrong"
    show.say(f"Recorded for {story.id}: {shown}")


def _dismiss_or_undo(store: RequestStore, reference: str, dismiss: bool) -> None:
    now = rulings.row_now(store, row_named(store, reference))
    if dismiss:
        rulings.rule(store, now.seen, r.Feedback(VIA, dismissed=True))
    else:
        rulings.undo(store, now.seen, VIA)
    settle(store, now.job)
    show.say(f"{now.row.id} is now {rulings.row_now(store, now.id).row.status}.")
    delivery.remind(store)


def _give_table(home: Home, table: Path, by: str | None) -> None:
    with RequestStore.existing(home, by) as store:
        outcome = give_table(store, table)
        delivery.remind(store)
    for problem in outcome.problems:
        show.say(problem, "failed")
    for warning in outcome.warnings:
        show.say(warning, "warning")
    parts = [f"Recorded {show.counted(outcome.recorded, 'answer')}"]
    if outcome.problems:
        parts.append(f"{len(outcome.problems)} failed")
    if outcome.unanswered:
        parts.append(f"{outcome.unanswered} had none")
    if outcome.as_exported:
        parts.append(f'{outcome.as_exported} left as exported: to confirm one, clear its "status"')
    show.say(f"{'; '.join(parts)}.")
    sys.exit(exit_codes.PROBLEM_FOUND if outcome.problems else exit_codes.SUCCESS)


def _parse_fields(fields: tuple[str, ...]) -> dict[str, str]:
    typed = {}
    for field in fields:
        name, equals, text = field.partition("=")
        if not equals:
            raise InputError(f'--set takes FIELD=VALUE, not "{field}". Write it like total=4.')
        typed[name] = text
    return typed


@click.command("export")
@options.output("Default: standard output.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "jsonl", "xlsx"]),
    help="Default: by the file's name, else CSV.",
)
@click.option("--delimiter", type=click.Choice([",", ";"]), default=",", help="For CSV.")
@click.option("--settled", is_flag=True, help="Only accepted, confirmed and corrected answers.")
@click.option("--iso-dates", is_flag=True, help="Write dates as YYYY-MM-DD.")
@options.accept_no_weaker
@options.accept_no_less_confident
@options.job
@options.home
def export_command(
    output: Path | None,
    form: export.Format | None,
    delimiter: str,
    settled: bool,
    iso_dates: bool,
    require: r.Outcome | None,
    min_confidence: float | None,
    topology_file: Path | None,
    home: Home,
) -> None:
    """Write the answers, with corrections applied, as CSV, JSON Lines or a workbook."""
    form = form or (export.format_of(output) if output else "csv")
    if output:
        options.checked_output(output, home, may_be_xlsx=form == "xlsx")
    elif form == "xlsx":
        raise InputError("a workbook is a file. Name it with -o.")
    with RequestStore.existing(home) as store:
        job = options.job_of(topology_file, store)
        jobs = jobs_at_hand(store, topology_file)
        settle_verdicts(store, jobs)
        tasks = [one.topology.task for one in jobs]
        demands = Demands(require, min_confidence)
        rows = export.Export(store, job, demands, settled, iso_dates or form == "xlsx")
        if output:
            if warning := rows.check_destination(output):
                show.say(warning, "warning")
            export.save(rows, tasks, output, form, delimiter)
        elif form == "jsonl":
            _print_lines(export.json_lines(rows))
        else:
            _print_lines(export.csv_lines(rows, tasks, delimiter))
    show.say(_export_summary(rows))


def _print_lines(lines: Iterable[str]) -> None:
    """As UTF-8, whatever the locale. Only a terminal is spared the control codes."""
    if sys.stdout.isatty():
        lines = (show.harmless(line.replace("\r\n", "\n")) for line in lines)
    sys.stdout.buffer.writelines(line.encode() for line in lines)
    sys.stdout.buffer.flush()


def _export_summary(rows: export.Export) -> str:
    parts = ", ".join(f"{count} {status}" for status, count in sorted(rows.statuses.items()))
    if rows.duplicates:
        parts += f"; {rows.duplicates} with the same content as an earlier row (see duplicate_of)"
    return f"Exported {show.counted(rows.statuses.total(), 'row')}: {parts or 'none'}."
