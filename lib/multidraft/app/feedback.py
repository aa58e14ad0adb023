"""Saying what the right answer is: the one path for feedback, whichever way it comes in.

Feedback is recorded on a request and belongs to that request's row: it holds for every request
of the row that has the same content, and the latest counts.

`via` names the way in, such as "review" or "gateway". Each function returns what it recorded, and
raises InputError if the request is not decided or the answer cannot be taken.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from multidraft.app.bounding.settling import settle
from multidraft.app.inputs import read_answer
from multidraft.app.jobs import jobs_at_hand
from multidraft.app.open_figures import as_meant, is_an_open_figure, require_settled
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.act_tables import EVAL
from multidraft.base.errors import InputError, choices
from multidraft.base.values import storable, within
from multidraft.checks import Judge, comparer, label
from multidraft.checks.request import check_request
from multidraft.deciding.compare import Comparer
from multidraft.formats import records as r
from multidraft.formats.answers import Leaf, leaves_of, misfit, with_two_readings
from multidraft.formats.schemas import Schema, fields_of, violation
from multidraft.formats.values import Source, source_of
from multidraft.log import Entry
from multidraft.story.job_identity import folder_now
from multidraft.story.result import answer_of, result_of, state_of
from multidraft.story.story import Story
from multidraft.tools.toolbox import workspace_of
from multidraft.topology import Topology


class Label(NamedTuple):
    """Feedback that has been checked, and is not on record yet."""

    story: Story
    feedback: r.Feedback


def record_labels(store: RequestStore, labels: Sequence[Label]) -> None:
    """Write them at once, and then any verdict that they earn or undo (rule 22)."""
    signed = [_signed(store, given) for given in labels]
    new = [given for given in signed if not _is_repeated(store, given)]
    with store.log.transaction(sync=True) as transaction:
        for story, feedback in new:
            story.add(transaction.append(entry_for(story, feedback)))
    for job in {story.submitted.job for story, feedback in new if feedback.via != EVAL}:
        settle(store, job)


def _signed(store: RequestStore, given: Label) -> Label:
    if given.feedback.via == EVAL:
        return given
    return Label(given.story, replace(given.feedback, user=store.user))


def entry_for(story: Story, feedback: r.Feedback) -> Entry:
    return Entry(r.INPUT, feedback, story.id, cause=story.reply.id if story.reply else None)


def give_answer(store: RequestStore, story: Story, answer: Any, via: str) -> r.Feedback:
    """Record that `answer` is the right one."""
    return _record(store, *label_for(store, story, answer, via))


def label_for(store: RequestStore, story: Story, answer: Any, via: str) -> Label:
    """The answer may fit the task as it was or as it is now, since a label may have been added."""
    then = deciding_topology(store, story)
    try:
        return _label_under(then, store, story, answer, via)
    except InputError:
        for job in jobs_at_hand(store, None):
            if job.topology.name == then.name and job.topology.task.schema != then.task.schema:
                now = job.topology.for_request(story.submitted)
                return _label_under(now, store, story, answer, via)
        raise


def _label_under(
    topology: Topology, store: RequestStore, story: Story, answer: Any, via: str
) -> Label:
    if story.pruned:
        _refuse_what_only_the_document_settles(store, story, answer, topology.task.schema or {})
    compare = _comparer_now(store, topology)
    feedback = fitted(topology, _as_meant(story, topology, answer), via, compare)
    return Label(story, _with_stored_key(story, feedback, compare))


def fitted(
    topology: Topology, answer: Any, via: str, compare: Comparer | None = None
) -> r.Feedback:
    """A right answer as feedback, or InputError if it does not fit the task."""
    task = topology.task
    feedback = label(topology, compare or comparer(topology), answer, via)
    problem = misfit(feedback.answer, task.schema or {}, task.conventions)
    if problem := problem or _empty_name(feedback.answer, task.schema):
        raise InputError(f"the answer does not fit the task: {problem}. Correct it.")
    within(feedback.answer, "the answer", topology.limits.input_bytes)
    return feedback


def _empty_name(answer: Any, schema: Schema | None) -> str | None:
    for leaf in leaves_of(answer, schema):
        if leaf.kind in ("name", "identifier") and not str(leaf.value).strip():
            return f"{leaf.path or 'the answer'} is empty"
    return None


def objections_to(store: RequestStore, story: Story, given: r.Feedback) -> list[str]:
    """What the job's checks say against a right answer. A person may overrule them.

    A plan's checks, and commands, look at the world as it was then, so they are not run again.
    """
    topology = deciding_topology(store, story)
    checks = tuple(check for check in topology.check if check.use != "command")
    if given.key is None or not checks or story.pruned or story.committed():
        return []
    if story.submitted.media and not story.round.percepts:  # there is no text to check it against
        return []
    folder = folder_now(topology.name, store.home, store.topologies)
    topology = replace(topology, folder=str(folder), check=checks)
    request = check_request(story, None, workspace_of(topology, store.home).root)
    try:
        findings = Judge(topology).judge(given.answer, request).checks
    except InputError as error:
        return [f"the checks cannot be run: {error}"]
    failed = [finding for finding in findings if finding.passed is False]
    return [f"{finding.name}: {finding.reason}" for finding in failed if finding.name != "schema"]


def give_typed_answer(store: RequestStore, story: Story, text: str, via: str) -> r.Feedback:
    """Record the right answer as a person typed it: as text or JSON, whichever the task wants."""
    topology = deciding_topology(store, story)
    answer = _read_typed(text, topology.task.schema, source_for(story, topology))
    return give_answer(store, story, answer, via)


def correct_fields(
    store: RequestStore, story: Story, typed: Mapping[str, str], via: str
) -> r.Feedback:
    """Record the answer as it stands, with these fields replaced by what a person typed."""
    topology = deciding_topology(store, story)
    field_schemas = fields_of(topology.task.schema or {})
    standing = answer_as_it_stands(store, story)
    answer = dict(standing) if isinstance(standing, dict) else {}
    known = field_schemas or answer
    for name, text in typed.items():
        if name not in known:
            fix = choices(name, known) if known else "Give the whole answer."
            raise InputError(f'the answer has no field "{name}". {fix}')
        answer[name] = _read_typed(text, field_schemas.get(name), source_for(story, topology))
    return give_answer(store, story, answer, via)


def _read_typed(text: str, schema: Schema | None, source: Source) -> Any:
    """An open figure stays text, so that the document settles it."""
    if not is_an_open_figure(text, schema):
        return read_answer(text, schema)
    require_settled(text.strip(), schema, source)
    return text.strip()


def source_for(story: Story, topology: Topology) -> Source:
    return source_of(story.source(), topology.task.conventions)


def answer_as_it_stands(store: RequestStore, story: Story) -> Any:
    """Its correction, or else the answer that was given."""
    earlier = feedback_in_force(store, story)
    return earlier.answer if earlier and earlier.answer else result_of(story).answer


def values_on_record(store: RequestStore, story: Story, schema: Schema | None) -> list[Leaf]:
    """Those of the answer that was given, and of its correction."""
    answers = [result_of(story).answer, answer_as_it_stands(store, story)]
    return [leaf for answer in answers for leaf in leaves_of(answer, schema)]


def confirm_draft(store: RequestStore, story: Story, draft: str | None, via: str) -> r.Feedback:
    """Record that the named draft is right; or with no name, the answer that was given."""
    require_decided(story)
    return give_answer(store, story, answer_of(result_of(story), draft), via)


def mark_wrong(store: RequestStore, story: Story, via: str) -> r.Feedback:
    """Record that the answer that was given is wrong, and that the right one is not known."""
    require_decided(story)
    return _record(store, story, r.Feedback(via))


def give_label(
    store: RequestStore, story: Story, expected: Any, topology: Topology, compare: Comparer
) -> r.Feedback:
    """Record a row's `expected`, unless a person has ruled on the row. Returns it either way.

    A label need only be of the right type: a data set may break a pattern or a range.
    """
    feedback = label(topology, compare, _as_meant(story, topology, expected), EVAL)
    if problem := violation(feedback.answer, topology.task.schema or {}, only="type"):
        raise InputError(f"{problem}. Correct it.")
    feedback = _with_stored_key(story, feedback, compare)
    earlier = feedback_in_force(store, story)
    if earlier is None or earlier.via == EVAL:
        _record(store, story, feedback)
    return feedback


def feedback_in_force(store: RequestStore, story: Story) -> r.Feedback | None:
    """The feedback that holds for a request. It may have been given on another of its row's."""
    correction = store.rows().correction_for(story)
    return correction.feedback_for(story.decision.winning_key) if correction else None


def require_decided(story: Story) -> None:
    if story.submitted.delivers:
        raise InputError(f"request {story.id} is a delivery. Name the row that it delivers.")
    if story.reply is None:
        state = state_of(story)
        raise InputError(f"request {story.id} is {state}. Give feedback on a decided request.")


def deciding_topology(store: RequestStore, story: Story) -> Topology:
    require_decided(story)
    return store.topology_of(story)


def _comparer_now(store: RequestStore, topology: Topology) -> Comparer:
    """The topology's comparer, with `[decide] key` taken from where the job's folder is now."""
    if topology.decide.key is None:
        return comparer(topology)
    folder = folder_now(topology.name, store.home, store.topologies)
    return comparer(replace(topology, folder=str(folder)))


def _as_meant(story: Story, topology: Topology, answer: Any) -> Any:
    return as_meant(storable(answer), topology.task.schema or {}, source_for(story, topology))


def _refuse_what_only_the_document_settles(
    store: RequestStore, story: Story, answer: Any, schema: Schema
) -> None:
    """For a pruned request. A value that it has already was read while the document was there."""
    known = values_on_record(store, story, schema)
    for leaf in with_two_readings(storable(answer), schema):
        if leaf not in known:
            form = "2025-03-04" if leaf.kind == "date" else "1200, or with a fourth decimal"
            raise InputError(
                f"{leaf.in_words()} can be read in two ways, and its document is pruned. "
                f"Write it like {form}."
            )


def _with_stored_key(story: Story, feedback: r.Feedback, compare: Comparer) -> r.Feedback:
    """With the key under which the request has this answer on record, if it has.

    A plan that writes is keyed by its writes, and another release may have had other keys.
    """
    decision = story.decision
    if any(ballot.key == feedback.key for ballot in decision.ballots):
        return feedback
    answers = {draft.id: draft.answer for draft in result_of(story).drafts}
    if story.reply and story.reply.record.state == "done":
        answers[decision.winner] = story.reply.record.answer
    winner_first = sorted(decision.ballots, key=lambda ballot: ballot.draft != decision.winner)
    for ballot in winner_first:
        answer = answers.get(ballot.draft)
        if ballot.key and answer is not None and compare.has_key(answer, feedback.key):
            return replace(feedback, key=ballot.key)
    return feedback


def _record(store: RequestStore, story: Story, feedback: r.Feedback) -> r.Feedback:
    record_labels(store, [Label(story, feedback)])
    return feedback


def _is_repeated(store: RequestStore, given: Label) -> bool:
    """Whether the request has this feedback already, and nothing has overruled it."""
    story, feedback = given
    has_it = story.feedback is not None and story.feedback.record == feedback
    return has_it and feedback_in_force(store, story) == feedback
