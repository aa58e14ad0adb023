"""What `explain` prints: a request, its plan, its percepts and its drafts."""

import re
from collections.abc import Iterator, Sequence

import click
import msgspec

from multidraft.app.log_rows import Provenance, RowView
from multidraft.base.values import preview
from multidraft.cli import narrate, show, steps
from multidraft.formats import records as r
from multidraft.story.plan_view import calls_by
from multidraft.story.result import Result, result_of
from multidraft.story.round_view import Draft, Reading, Support
from multidraft.story.story import Story

NO_ROW = "(no row)"
ROW_FIELD_MARGIN = 6


def print_explanation(story: Story, verdict: r.Verdict | None, feedback: r.Feedback | None) -> None:
    result = result_of(story)
    heading = f"request {result.request}  {show.coloured(result.state)}"
    if result.outcome:
        heading += f", {show.coloured(result.outcome)}"
    click.echo(heading)

    overview = [*_input_lines(story), *_ending_lines(story, result, verdict)]
    if feedback:
        correction = feedback.answer if feedback.key else "the answer is wrong"
        overview.append(show.field("feedback", "dismissed" if feedback.dismissed else correction))
    overview.append(_usage_line(result))

    text = "\n\n".join(["\n".join(overview), *_detail_paragraphs(story, result)])
    show.out(re.sub(r"\n{3,}", "\n\n", text).rstrip())


def _detail_paragraphs(story: Story, result: Result) -> Iterator[str]:
    if result.plan:
        yield "\n".join(steps.plan_lines(result.plan))
    for question in result.questions:
        yield steps.question_text(question)
    yield "\n".join(_percept_lines(result.percepts, story.submitted.text))
    for draft in result.drafts:
        if draft.predicted or not narrate.is_written_plan(draft, story):
            yield "\n".join(_draft_lines(draft, story, result))


def _input_lines(story: Story) -> Iterator[str]:
    submitted = story.submitted
    yield show.field("at", f"{show.when(story.submission.at)}, by the topology {submitted.job}")
    if submitted.row:
        yield show.field("row", submitted.row)
    elif submitted.name:
        yield show.field("file", submitted.name)
    if submitted.redraft_of:
        yield show.field("redraft", f"of request {submitted.retry_of}, with what was learned since")
    elif submitted.retry_of:
        yield show.field("retry", f"of request {submitted.retry_of}")
    if story.pruned:
        yield show.field("input", "(pruned, with its drafts and calls)")
    else:
        yield show.field("input", submitted.text or f"({submitted.media})")


def _ending_lines(story: Story, result: Result, verdict: r.Verdict | None) -> Iterator[str]:
    if result.state == "done":
        yield show.field("answer", result.answer)
        yield show.field("why", narrate.decision_summary(result))
    elif result.reason and (story.finished or not result.plan):
        yield show.field("why", result.reason)
    if verdict:
        grounds = narrate.verdict_grounds(verdict)
        yield show.field("verdict", f"{narrate.verdict_word(verdict)}: {grounds}")
    if result.plan:
        yield from map(_check_line, result.checks)
    if result.support:
        lines = [_support_line(name, support) for name, support in result.support.items()]
        yield show.field("support", "\n".join(lines))


def _usage_line(result: Result) -> str:
    usage = result.usage
    tokens = f"{usage.prompt_tokens} prompt and {usage.output_tokens} output tokens"
    return show.field("usage", f"{show.counted(usage.model_calls, 'model call')}, {tokens}")


def _support_line(field_name: str, support: Support) -> str:
    line = f"{field_name}: {support.voices} of {support.of} voices"
    if support.score is not None:
        line += f", score {support.score:.2f}"
    if support.others:
        line += f"; others gave {', '.join(preview(value, 40) for value in support.others)}"
    return line


def _check_line(check: r.Finding) -> str:
    if check.passed is None:
        finding = "abstained"
    elif not check.passed:
        finding = "rejected"
    else:
        finding = "proved" if check.proves else "passed"
    reason = f": {check.reason}" if check.reason else ""
    return show.field("check", f"{check.name} {finding}{reason}")


def _percept_lines(readings: Sequence[Reading], input_text: str) -> Iterator[str]:
    for reading in readings:
        yield f"{reading.id or NO_ROW}  {reading.by}  {show.draft_state(reading.state)}"
        if reading.error:
            yield show.field("why", reading.error)
        elif reading.text not in (None, input_text):
            yield show.field("text", reading.text)


def _draft_lines(draft: Draft, story: Story, result: Result) -> Iterator[str]:
    decision = story.rounds[draft.round].decision
    fate = _fate(draft, decision)
    heading = f"{draft.id or NO_ROW}  {narrate.draft_label(draft)}  {fate}"
    yield f"{heading}  (round {draft.round})" if draft.round > 1 else heading

    if percept := _percept_of(draft, result):
        yield show.field("percept", f"{percept.id} by {percept.by}: {preview(percept.text, 70)}")
    yield from _content_lines(draft)
    yield from map(_recall_line, draft.recalled)
    if draft.predicted:
        yield from steps.prediction_lines(draft.predicted)
    yield from map(_check_line, draft.checks)
    yield from _voice_lines(draft)
    if decision and fate == "won":
        yield show.field("why", decision.reason)
    elif draft.lost_because:
        yield show.field("why", draft.lost_because)
    yield from _tool_call_lines(draft, story)


def _fate(draft: Draft, decision: r.Decided | None) -> str:
    """One word: won, agreed (with the winner), lost, or else the draft's state."""
    if decision is None:
        return show.draft_state(draft.state)
    if draft.id and draft.id == decision.winner:
        return "won"
    if draft.state != "drafted" or not draft.lost_because:
        return show.draft_state(draft.state)
    for ballot in decision.ballots:
        if ballot.draft == draft.id and ballot.key == decision.winning_key and not ballot.rejected:
            return "agreed"
    return "lost"


def _percept_of(draft: Draft, result: Result) -> Reading | None:
    for reading in result.percepts:
        if reading.round == draft.round and reading.by == draft.source and reading.text:
            return reading
    return None


def _content_lines(draft: Draft) -> Iterator[str]:
    if draft.prompt is not None:
        yield show.field("prompt", draft.prompt)
    if draft.working is not None:
        yield show.field("working", draft.working)
    if draft.plan:
        for step in draft.plan.get("steps", ()):
            action = step.get("tool") or step.get("delegate") or step.get("ask")
            line = f"{step['id']}: {action} {preview(step.get('args', ''), 200)}"
            if "for_each" in step:
                line += f" for each of {preview(step['for_each'], 200)}"
            yield show.field("step", line)
    if draft.kind == "answer" or draft.answer is not None:
        yield show.field("answer", draft.answer)


def _recall_line(recall: r.Recall) -> str:
    parts = list(recall.items)
    if recall.note:
        parts.append(recall.note)
    return show.field("recalled", f"{recall.by}: {'; '.join(parts) or 'nothing'}")


def _voice_lines(draft: Draft) -> Iterator[str]:
    weight = f", weight {draft.weight:.2f}" if draft.weight else ""
    yield show.field("voice", draft.voice + weight)
    if draft.learned:
        yield show.field("version", draft.learned)
    if draft.copy_of:
        yield show.field("copy", f"of {draft.copy_of}, so the model was not called again")
    if draft.recipe:
        yield show.field("recipe", f"{draft.recipe}, since {draft.recipe_reason}")


def _tool_call_lines(draft: Draft, story: Story) -> Iterator[str]:
    slot = r.Slot(draft.by, draft.source, draft.sample, draft.attempt)
    for call in calls_by(story.step_history, slot):
        if call.round == draft.round:
            ending = preview(call.error or call.result, 100)
            yield show.field("called", f"{call.tool} {preview(call.args, 100)} -> {ending}")


def print_provenance(provenance: Provenance) -> None:
    """What `--full` adds: the topologies, and every row."""
    for digest, topology in provenance.topologies.items():
        show.out(f"\ntopology {digest}")
        for key, value in topology.to_dict().items():
            show.out(f"  {key} = {msgspec.json.encode(value).decode()}")

    start = provenance.rows[0].at
    show.out(f"\nrows, from {show.when(start)}")
    for row in provenance.rows:
        cause = f"  from {row.cause}" if row.cause else ""
        show.out(f"  +{row.at - start:.3f}s  {row.id}  {row.kind}{cause}")
        for name, value in _body_fields(row):
            show.out(show.field(name, value, most=None, margin=ROW_FIELD_MARGIN))


def _body_fields(row: RowView) -> Iterator[tuple[str, object]]:
    """Each message and ballot is a field of its own. Bytes and vectors are cut short."""
    body = dict(row.body or {})
    for message in body.pop("messages", ()):
        yield message["role"], message["content"]
    for ballot in body.pop("ballots", ()):
        yield "ballot", ballot
    for name, value in body.items():
        yield name, preview(value) if name in ("data", "vector") else value
