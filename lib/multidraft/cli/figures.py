"""stats and replay, and the report that `eval` prints."""

from pathlib import Path
from typing import Any

import click

from multidraft.app.evaluation.replay import Replay, change
from multidraft.app.evaluation.scoring import Scores
from multidraft.app.evaluation.stats import voice_stats
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, choices
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import options, show
from multidraft.runtime.running import choose, model_override
from multidraft.topology import load


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def report_text(report: dict[str, Any]) -> str:
    ways = {"the decision": report}
    for voice, own in report["voices"].items():
        ways[f"{', '.join(own['by'])} alone ({voice})"] = own
    ways |= {"plain majority": report["majority"], "any draft (the ceiling)": report["ceiling"]}
    rights = [(way, f"{own['right']:g}", _percent(own["accuracy"])) for way, own in ways.items()]
    groups = {**report["outcomes"], "accepted (agreed or verified)": report["accepted"]}
    outcomes = [
        (name, own["count"], _percent(own["share"]), _percent(own["precision"]))
        for name, own in groups.items()
    ]
    usage, sure = report["usage"], report["calibration"]
    notes = [
        f"{show.counted(usage.get('model_calls', 0), 'model call')}, "
        f"{usage.get('prompt_tokens', 0)} prompt and "
        f"{usage.get('output_tokens', 0)} output tokens, {usage['model_seconds']:g} s of model "
        f"time, {report['seconds']:g} s in this run."
    ]
    if sure["rows"]:
        notes.append(f"Calibration error {sure['error']:.3f}, on {sure['rows']} with a confidence.")
    for key, words in (
        ("unlabelled", "Not scored, for want of a label"),
        ("unreadable", "Not scored, since unreadable"),
        ("resumed", "Decided in an earlier run"),
    ):
        notes += [f"{words}: {show.counted(report[key], 'row')}."] * bool(report[key])
    tables = (
        show.table((f"OF {report['rows']} ROWS", "RIGHT", "ACCURACY"), rights),
        show.table(("OUTCOME", "ROWS", "SHARE", "PRECISION"), outcomes),
    )
    return "\n\n".join([*tables, "\n".join(notes)])


@click.command("stats")
@options.as_json
@options.job
@options.home
def stats_command(as_json: bool, topology_file: Path | None, home: Home) -> None:
    """Show each voice's hit rate, its cost, and how often it changed the result."""
    with RequestStore.existing(home) as store:
        voices = voice_stats(store, options.job_of(topology_file, store))
    if as_json:
        return show.json_out(voices)
    header = ("JOB", "VOICE", "BY", "DRAFTS", "REJECTED", "LABELLED", "HITS", "WEIGHT")
    header_rest = ("NEW ANSWER", "NEW OUTCOME", "CALLS", "TOKENS", "SECONDS")
    first = ("drafts", "rejected", "labelled")
    rest = ("weight", "changed_answer", "changed_outcome", "model_calls", "tokens", "model_seconds")
    rows = [
        [
            *(own["job"], own["voice"], ",".join(own["by"])),
            *(own[key] for key in first),
            _percent(own["hit_rate"]),
            *(own[key] for key in rest),
        ]
        for own in voices
    ]
    click.echo(show.table((*header, *header_rest), rows))
    return show.say("NEW ANSWER, NEW OUTCOME: decisions that would differ so without the voice.")


@click.command("replay")
@click.option("--job", metavar="NAME", help="Whose requests. Default: the topology's, else all.")
@options.as_json
@options.topology
@options.model
@options.home
def replay_command(
    job: str | None, as_json: bool, topology_file: Path | None, model: str | None, home: Home
) -> None:
    """Judge the stored drafts under a topology, and list what would change.

    It calls no model and writes nothing. The topology's checks do run.
    """
    topology = load(topology_file) if topology_file else choose(home, None, None)
    changes: list[dict[str, Any]] = []
    before, after = Scores(), Scores()
    with RequestStore.existing(home) as store:
        if job and job not in store.jobs():
            raise InputError(f'the log has no job "{job}". {choices(job, store.jobs())}')
        replay = Replay(store, topology.with_model(model_override(model)))
        for was, anew in replay.run(
            job or (topology.name if topology.name in store.jobs() else None)
        ):
            for scored, story in ((before, was), (after, anew)):
                scored.add(story, story.feedback.record.key if story.feedback else None)
            changes += filter(None, [change(was, anew)])
    scores = {"before": before.report(), "after": after.report()}
    count = scores["before"]["rows"] + scores["before"]["unlabelled"]
    for name, requests in replay.missing.items():
        show.say(f"{name} lacks a stored draft in {requests} requests, so has no say.", "warning")
    if as_json:
        return show.json_out({"version": 1, "requests": count, "changes": changes, **scores})

    def side(own: dict[str, Any]) -> str:
        return f"{own['outcome']}: {preview(own['answer'], 60)}" if own["outcome"] else "failed"

    rows = [
        (each["id"] or each["request"], side(each["before"]), side(each["after"]))
        for each in changes
    ]
    if rows:
        click.echo(show.table(("ID", "WAS", "WOULD BE"), rows))
    click.echo(f"{len(changes)} of {count} requests would change.")
    for name, report in scores.items() if scores["before"]["rows"] else ():
        accepted = report["accepted"]
        click.echo(
            f"{name.capitalize()}: {report['right']} of {report['rows']} labelled are right; "
            f"{accepted['count']} are accepted, {accepted['right']} of them right."
        )
    return None
