"""A request's drafts and outcome, in words: as they arrive for `ask`, and whole for `explain`."""

import re
from collections.abc import Iterator

import click

from multidraft.base.values import as_text, preview
from multidraft.cli import show, steps
from multidraft.formats.records import Decided, Finding, Slot
from multidraft.story.plan_view import calls_by
from multidraft.story.result import Draft, Result, result_of
from multidraft.story.story import Story


def draft_label(draft: Draft) -> str:
    extras = [f"sample {draft.sample + 1}"] * bool(draft.sample)
    extras += [f"redraft {draft.attempt}"] * bool(draft.attempt)
    return f"{draft.by} ({', '.join([draft.voice.partition('#')[0].partition('@')[0], *extras])})"


def decision_summary(result: Result) -> str:
    sure = "" if result.confidence is None else f" Confidence {result.confidence:.2f}."
    return f"{result.reason}.{sure}"


label = draft_label
standing = decision_summary


class Arrivals:
    """Prints each draft once, as soon as it has an answer or has ended without one."""

    def __init__(self) -> None:
        self._shown: set[tuple[object, ...]] = set()

    def __call__(self, story: Story) -> None:
        result = result_of(story)
        for draft in result.drafts:
            place = (draft.round, draft.by, draft.source, draft.sample, draft.attempt)
            waiting = draft.state == "drafted" and draft.id not in story.rounds[draft.round].judged
            quiet = draft.state == "skipped" or draft.voice == "written"
            if place in self._shown or quiet or (waiting and not story.finished):
                continue
            self._shown.add(place)
            source = f" on {draft.source}" if len(story.round.readers) > 1 else ""
            show.say(f"  {draft_label(draft)}{source}: {_gist(draft)}")


def _gist(draft: Draft) -> str:
    if draft.state not in ("drafted", "late"):
        return draft.state + (f": {preview(draft.error, 60)}" if draft.error else "")
    refusals = [f"{check.name}: {check.reason}" for check in draft.checks if check.passed is False]
    note = f"rejected by {refusals[0]}" if refusals else draft.working
    gist = draft.answer
    if draft.plan:
        made = (
            step.get("tool") or step.get("delegate") or "a question"
            for step in draft.plan.get("steps", ())
        )
        came_to = "" if gist is None or isinstance(gist, dict) else f", giving {as_text(gist)}"
        gist = f"a plan ({', '.join(made)}){came_to}"
    return preview(gist, 100) + (f"   [{preview(note, 70)}]" if note else "")


def _check_lines(checks: tuple[Finding, ...]) -> Iterator[str]:
    for check in checks:
        said = {True: "proved" if check.proves else "passed", False: "rejected", None: "abstained"}
        reason = f": {check.reason}" if check.reason else ""
        yield show.field("check", f"{check.name} {said[check.passed]}{reason}")


def _draft_lines(draft: Draft, result: Result, decision: Decided) -> Iterator[str]:
    ballots = decision.ballots
    agreeing = {b.draft for b in ballots if b.key == decision.winning_key and not b.rejected}
    verdict = "lost" if draft.state == "drafted" and draft.lost_because else draft.state
    if draft.id and draft.id == decision.winner:
        verdict = "won"
    elif verdict == "lost" and draft.id in agreeing:
        verdict = "agreed"
    later = f"  (round {draft.round})" * (draft.round > 1)
    yield f"{draft.id or '(no row)'}  {draft_label(draft)}  {verdict}{later}"
    place = (draft.round, draft.source)
    percept = next((p for p in result.percepts if (p.round, p.by) == place and p.text), None)
    if percept:
        yield show.field("percept", f"{percept.id} by {percept.by}: {preview(percept.text, 70)}")
    for name, value in (("prompt", draft.prompt), ("working", draft.working)):
        if value is not None:
            yield show.field(name, value)
    for step in (draft.plan or {}).get("steps", ()):
        does = step.get("tool") or step.get("delegate") or step.get("ask")
        yield show.field("step", f"{step['id']}: {does} {preview(step.get('args', ''), 200)}")
    if draft.kind == "answer" or draft.answer is not None:
        yield show.field("answer", draft.answer)
    for each in draft.recalled:
        said = [*each.items, *filter(None, [each.note])]
        yield show.field("recalled", f"{each.by}: {'; '.join(said) or 'nothing'}")
    yield from steps.prediction_lines(draft.predicted)
    yield from _check_lines(draft.checks)
    weight = f", weight {draft.weight:.2f}" if draft.weight else ""
    yield show.field("voice", draft.voice + weight)
    if draft.recipe:
        yield show.field("recipe", f"{draft.recipe}, since {draft.recipe_reason}")
    if why := decision.reason if verdict == "won" else draft.lost_because:
        yield show.field("why", why)


def _call_lines(story: Story, draft: Draft) -> Iterator[str]:
    slot = Slot(draft.by, draft.source, draft.sample, draft.attempt)
    for call in calls_by(story.step_history, slot):
        if call.round == draft.round:
            told = preview(call.error or call.result, 100)
            yield show.field("called", f"{call.tool} {preview(call.args, 100)} -> {told}")


def support_lines(result: Result) -> list[str]:
    """For each field of the answer, how many voices gave the same value."""
    return [
        f"{name}: {each.voices} of {each.of} voices"
        + (f"; others gave {', '.join(preview(o, 40) for o in each.others)}" if each.others else "")
        for name, each in result.support.items()
    ]


def explain(story: Story) -> None:
    result = result_of(story)
    state = show.coloured(result.state) + (
        f", {show.coloured(result.outcome)}" if result.outcome else ""
    )
    click.echo(f"request {result.request}  {state}")
    lines = [
        show.field("at", f"{show.when(story.submission.at)}, by the topology {story.submitted.job}")
    ]
    if name := story.submitted.row or story.submitted.name:
        lines.append(show.field("row" if story.submitted.row else "file", name))
    if story.submitted.retry_of:
        lines.append(show.field("retry", f"of request {story.submitted.retry_of}"))
    instead = "pruned, with its drafts and calls" if story.pruned else story.submitted.media
    lines.append(show.field("input", story.submitted.text or f"({instead})"))
    if result.state == "done":
        lines += [show.field("answer", result.answer), show.field("why", decision_summary(result))]
    elif result.reason and (story.finished or not result.plan):
        lines.append(show.field("why", result.reason))
    if result.plan:
        lines += _check_lines(result.checks)
    if result.support:
        lines.append(show.field("support", "\n".join(support_lines(result))))
    if story.feedback:
        told = story.feedback.record
        lines.append(show.field("feedback", told.answer if told.key else "the answer is wrong"))
    usage = result.usage
    tokens = f"{usage.prompt_tokens} prompt and {usage.output_tokens} output tokens"
    lines += [show.field("usage", f"{show.counted(usage.model_calls, 'model call')}, {tokens}"), ""]
    if result.plan:
        lines += [*steps.plan_lines(result.plan), ""]
    for question in result.questions:
        lines += [*steps.question_lines(question), ""]
    for reading in result.percepts:
        lines.append(f"{reading.id or '(no row)'}  {reading.by}  {reading.state}")
        if reading.error or reading.text not in (None, story.submitted.text):
            lines.append(
                show.field("why" if reading.error else "text", reading.error or reading.text)
            )
    for draft in result.drafts:
        decision = story.rounds[draft.round].decision or Decided("")
        if draft.voice != "written" or draft.predicted:
            lines += ["", *_draft_lines(draft, result, decision), *_call_lines(story, draft)]
    show.out(re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).rstrip())
