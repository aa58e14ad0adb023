"""review, feedback and export."""

import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from multidraft.app.inputs import read_answer
from multidraft.app.intake import export
from multidraft.app.intake.answers import Answers, to_review
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, choices
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import options, show
from multidraft.cli.reviewing import review_one
from multidraft.formats import records as r
from multidraft.formats.schemas import fields_of
from multidraft.story.result import answer_of, result_of
from multidraft.story.story import Story

require = click.option(
    "--require", type=click.Choice(r.OUTCOMES), help="Accept no outcome that is weaker than this."
)
min_confidence = click.option(
    "--min-confidence", type=click.FloatRange(0, 1), help="Accept no confidence lower than this."
)


@click.command("review")
@click.option(
    "--spot-checks",
    type=click.FloatRange(0, 1),
    default=0.1,
    metavar="SHARE",
    help="The share of accepted answers to mix in. Default: 0.1.",
)
@require
@min_confidence
@options.job
@options.home
def review_command(
    spot_checks: float,
    require: r.Outcome | None,
    min_confidence: float | None,
    topology_file: Path | None,
    home: Home,
) -> None:
    """Go through the doubtful answers and some accepted ones: pick a draft, or correct it."""
    with RequestStore.existing(home) as store:
        job = options.job_of(topology_file, store)
        answers = Answers(store, require, min_confidence).current(job, pruned=False)
        queue = list(to_review(answers, spot_checks))
        saved = 0
        with suppress(click.Abort):  # q, Ctrl-C or the end of input; each choice is saved already
            for number, each in enumerate(queue, 1):
                why = "spot check" if each.status == "accepted" else each.outcome or each.state
                title = f"{number} of {len(queue)}: {each.id} ({why})"
                saved += review_one(store, store.find(each.request or ""), title)
    told = f"\n{saved} reviewed, {len(queue) - saved} left." if queue else "Nothing needs review."
    show.say(f"{told} Next: multidraft export -o answers.csv")


@click.command("feedback", context_settings={"ignore_unknown_options": True})
@click.argument("reference", metavar="ID")
@click.argument("answer", required=False)
@click.option("--right", is_flag=True, help="The answer that was given is right.")
@click.option("--wrong", is_flag=True, help="It is wrong, and the right one is not known.")
@click.option("--pick", metavar="DRAFT", help="This draft is right, such as candidate.2:7.")
@click.option("--set", "fields", metavar="FIELD=VALUE", multiple=True, help="Correct one field.")
@options.home
def feedback_command(
    reference: str,
    answer: str | None,
    right: bool,
    wrong: bool,
    pick: str | None,
    fields: tuple[str, ...],
    home: Home,
) -> None:
    """Record the right ANSWER to a request, as text or JSON. The latest feedback counts."""
    if answer and answer.startswith("--"):  # unknown options get here, so that -5 can
        raise InputError(f"there is no option {answer}. See `multidraft feedback --help`.")
    if sum([answer is not None, right, wrong, bool(pick), bool(fields)]) != 1:
        raise InputError("give one of ANSWER, --right, --wrong, --pick and --set.")
    with RequestStore.existing(home) as store:
        story = store.decided(store.find(reference, unique=True))
        result, schema = result_of(story), store.topology_of(story).task.schema
        value: Any = None
        if answer is not None:
            value = read_answer(answer, schema)
        elif fields:
            value = _with_fields(story, fields, fields_of(schema or {}))
        elif right or pick:
            value = answer_of(result, pick)
        told = store.feedback(story, value, "feedback", known=not wrong)
    show.say(f"Recorded for {story.id}: {preview(told.answer, 200) if told.key else 'wrong'}")


def _with_fields(story: Story, fields: tuple[str, ...], known: dict[str, Any]) -> dict[str, Any]:
    base = story.feedback.record.answer if story.feedback else None
    base = base or result_of(story).answer
    answer = dict(base) if isinstance(base, dict) else {}
    for field in fields:
        name, equals, text = field.partition("=")
        if not equals or name not in (known or answer):
            fix = choices(name, known or answer) if known or answer else "Give it whole, as ANSWER."
            raise InputError(
                f'--set takes FIELD=VALUE, for a field of the answer, not "{field}". {fix}'
            )
        answer[name] = read_answer(text, known.get(name))
    return answer


@click.command("export")
@options.output("Default: standard output.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "jsonl"]),
    help="Default: by the file's name, else CSV.",
)
@click.option("--delimiter", type=click.Choice([",", ";"]), default=",", help="For CSV.")
@click.option("--settled", is_flag=True, help="Only accepted, confirmed and corrected answers.")
@click.option("--iso-dates", is_flag=True, help="Write dates as YYYY-MM-DD.")
@require
@min_confidence
@options.job
@options.home
def export_command(
    output: Path | None,
    form: str | None,
    delimiter: str,
    settled: bool,
    iso_dates: bool,
    require: r.Outcome | None,
    min_confidence: float | None,
    topology_file: Path | None,
    home: Home,
) -> None:
    """Write the answers, with corrections applied, as CSV or JSON Lines."""
    suffix = options.checked_output(output, home).suffix.lower() if output else ""
    with RequestStore.existing(home) as store:
        job = options.job_of(topology_file, store)
        answers = Answers(store, require, min_confidence, iso_dates).current(job)
    inputs = {Path(each.origin) for each in answers if each.origin}
    if output and output.resolve() in inputs:
        raise InputError(f"{output} is a batch's input. Name another file with -o.")
    if output and not inputs.isdisjoint(output.resolve().parents):
        show.say(f"the next batch on that folder will take {output} for an input.", "warning")
    if settled:
        answers = [a for a in answers if a.status in ("accepted", "confirmed", "corrected")]
    if form == "jsonl" or (not form and suffix in (".jsonl", ".ndjson", ".json")):
        content = export.as_json_lines(answers).encode()
    else:
        text = export.as_csv(answers, delimiter)
        on_screen = not output and sys.stdout.isatty()
        text = show.harmless(text.replace("\r\n", "\n")) if on_screen else text
        content = export.csv_bytes(text) if output else text.encode()
    options.write_output(output, content) if output else sys.stdout.buffer.write(content)
    counts = Counter(each.status for each in answers)
    parts = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    if twice := sum(bool(each.duplicate_of) for each in answers):
        parts += f"; {twice} with the same content as an earlier row (see duplicate_of)"
    show.say(f"Exported {show.counted(len(answers), 'row')}: {parts or 'none'}.")
