"""stats and replay, and the report that `eval` prints."""

from pathlib import Path
from typing import Any

import click
import msgspec

from multidraft.app.evaluation.replay import Ending, ReplayReport, replay
from multidraft.app.evaluation.stats import voice_stats
from multidraft.app.request_store import RequestStore
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import options, show
from multidraft.runtime.selection import choose_topology, model_override
from multidraft.story.job_identity import load_job

BAR_WIDTH = 40
_STATS_COLUMNS = {  # each heading, with its key in `--json`
    "JOB": "job",
    "VOICE": "voice",
    "BY": "by",
    "DRAFTS": "drafts",
    "REJECTED": "rejected",
    "LABELLED": "labelled",
    "HITS": "hit_rate",
    "WEIGHT": "weight",
    "NEW ANSWER": "changed_answer",
    "NEW OUTCOME": "changed_outcome",
    "CALLS": "model_calls",
    "TOKENS": "tokens",
    "SECONDS": "model_seconds",
}
_ROWS_SET_APART = {
    "unlabelled": "Not scored, for want of a label",
    "unreadable": "Not scored, since unreadable",
    "resumed": "Decided in an earlier run",
}


@click.command("stats")
@options.as_json
@options.job
@options.home
def stats_command(as_json: bool, topology_file: Path | None, home: Home) -> None:
    """Show each voice's hit rate, its cost, and how often it changed the result."""
    with RequestStore.existing(home) as store:
        voices = voice_stats(store, options.job_of(topology_file, store))
    if as_json:
        show.json_out(voices)
        return
    show.print_table(list(_STATS_COLUMNS), [_stats_line(voice) for voice in voices])
    show.say("NEW ANSWER, NEW OUTCOME: decisions that would differ so without the voice.")


def _stats_line(voice: dict[str, Any]) -> list[object]:
    cells = voice | {"by": ",".join(voice["by"]), "hit_rate": _percent(voice["hit_rate"])}
    return [cells[key] for key in _STATS_COLUMNS.values()]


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
    topology = load_job(home, topology_file) if topology_file else choose_topology(home, None, None)
    with RequestStore.existing(home) as store:
        report = replay(store, topology.with_model(model_override(model)), job)
    for name, requests in report.missing.items():
        show.say(f"{name} lacks a stored draft in {requests} requests, so has no say.", "warning")
    if as_json:
        show.json_out(_replay_json(report))
    else:
        _print_replay(report)


def _replay_json(report: ReplayReport) -> dict[str, Any]:
    return {
        "version": 1,
        "requests": report.requests,
        "changes": msgspec.to_builtins(report.changes),
        "before": report.before.report(),
        "after": report.after.report(),
    }


def _print_replay(report: ReplayReport) -> None:
    lines = [
        (change.id or change.request, _in_words(change.before), _in_words(change.after))
        for change in report.changes
    ]
    if lines:
        show.print_table(("ID", "WAS", "WOULD BE"), lines)
    show.out(f"{len(lines)} of {report.requests} requests would change.")
    before = report.before.report()
    if before["rows"]:
        show.out(f"Before: {_score_in_words(before)}")
        show.out(f"After: {_score_in_words(report.after.report())}")


def _in_words(ending: Ending) -> str:
    if ending.outcome is None:
        return "failed"
    return f"{ending.outcome}: {preview(ending.answer, 60)}"


def _score_in_words(report: dict[str, Any]) -> str:
    accepted = report["accepted"]
    return (
        f"{report['right']} of {report['rows']} labelled are right; "
        f"{accepted['count']} are accepted, {accepted['right']} of them right."
    )


def report_text(report: dict[str, Any], with_curve: bool) -> str:
    """What `eval --json` prints, for the screen."""
    parts = [_accuracy_table(report), _outcome_table(report)]
    if with_curve:
        parts.append(_curve_table(report["curve"]))
    if "review" in report:
        parts.append(_review_in_words(report["review"]))
    return "\n\n".join([*parts, _notes(report)])


def _curve_table(curve: list[dict[str, Any]]) -> str:
    lines = [
        (point["labels"], point["rows"], _percent(point["accuracy"]), _bar(point["accuracy"]))
        for point in curve
    ]
    return show.table(("LABELS", "ROWS TRIED", "RIGHT", "LEARNING CURVE"), lines)


def _bar(share: float | None) -> str:
    return "#" * round(BAR_WIDTH * (share or 0))


def _review_in_words(review: dict[str, Any]) -> str:
    seen = f"The reviewer saw {review['seen']} rows, {review['checks']} of them as random checks."
    if not review["unseen"]:
        return f"{seen} None went unseen."
    return (
        f"{seen} {review['unseen']} went unseen ({_percent(review['unseen_share'])}), "
        f"and {review['wrong_unseen']} of those are wrong ({_percent(review['error'])})."
    )


def _accuracy_table(report: dict[str, Any]) -> str:
    ways = {"the decision": report}
    for name, voice in report["voices"].items():
        ways[f"{', '.join(voice['by'])} alone ({name})"] = voice
    ways["plain majority"] = report["majority"]
    ways["any draft (the ceiling)"] = report["ceiling"]
    lines = [(name, f"{way['right']:g}", _percent(way["accuracy"])) for name, way in ways.items()]
    return show.table((f"OF {report['rows']} ROWS", "RIGHT", "ACCURACY"), lines)


def _outcome_table(report: dict[str, Any]) -> str:
    groups = {**report["outcomes"], "accepted": report["accepted"]}
    lines = [
        (name, group["count"], _percent(group["share"]), _percent(group["precision"]))
        for name, group in groups.items()
    ]
    return show.table(("OUTCOME", "ROWS", "SHARE", "PRECISION"), lines)


def _notes(report: dict[str, Any]) -> str:
    usage = report["usage"]
    notes = [
        f"{show.counted(usage.get('model_calls', 0), 'model call')}, "
        f"{usage.get('prompt_tokens', 0)} prompt and "
        f"{usage.get('output_tokens', 0)} output tokens, {usage['model_seconds']:g} s of model "
        f"time, {report['seconds']:g} s in this run."
    ]
    calibration = report["calibration"]
    if calibration["rows"]:
        error = calibration["error"]
        notes.append(f"Calibration error {error:.3f}, on {calibration['rows']} with a confidence.")
    for key, words in _ROWS_SET_APART.items():
        if report[key]:
            notes.append(f"{words}: {show.counted(report[key], 'row')}.")
    return "\n".join(notes)


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"
