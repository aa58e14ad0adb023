"""What a finished request means for its caller: its verdict, and what went wrong on the way."""

from collections import defaultdict

from msgspec.structs import replace

from multidraft.app.feedback import feedback_in_force
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.row import status_of
from multidraft.app.submitter import OWN_ROWS
from multidraft.deciding.acceptance import verdict_of
from multidraft.formats import records as r
from multidraft.story.result import Result, result_of, state_of
from multidraft.story.story import Story

WHOLE_PLAN = "*"  # in a prediction's `unknown`, in place of a step's id


def verdict_on(store: RequestStore, story: Story) -> r.Verdict | None:
    """Whether the request's answer is accepted (rule 22), or None if it has no answer."""
    if state_of(story) != "done":
        return None
    return verdict_of(story, store.topology_of(story))


def result_for_a_program(store: RequestStore, story: Story) -> Result:
    """A program that sends its row again gets the old result, which a person may have overruled."""
    result = result_of(story)
    if story.submitted.origin != OWN_ROWS or not result.accepted:
        return result
    status = status_of(True, story.decision.winning_key, feedback_in_force(store, story))
    if status in ("accepted", "confirmed"):
        return result
    return replace(result, accepted=False, shortfall=f"a person has marked it {status}")


def unmet_demand(store: RequestStore, story: Story) -> str | None:
    """Why an answer falls short of a threshold that someone set, or None if it does not.

    Unlike the verdict, this lets any outcome do unless the request requires one.
    """
    required = story.submitted.require or "disputed"
    return verdict_of(story, store.topology_of(story), require=required).shortfall


def warnings_of(result: Result) -> list[str]:
    """What failed or fell short on the way to a result, with each cause given once."""
    warnings = _instance_errors(result)
    for draft in result.drafts:
        warnings += [recall.note for recall in draft.recalled if recall.note]
    for draft in result.drafts:
        if draft.predicted and WHOLE_PLAN in draft.predicted.unknown:
            warnings.append(draft.predicted.unknown[WHOLE_PLAN])
    return list(dict.fromkeys(warnings))


def _instance_errors(result: Result) -> list[str]:
    """One line for each error, which names all the instances that met it."""
    failures = [(reading.by, reading.error) for reading in result.percepts]
    failures += [(draft.by, draft.error) for draft in result.drafts]
    instances: dict[str, list[str]] = defaultdict(list)
    for instance, error in dict.fromkeys(failures):
        if error:
            instances[error].append(instance)
    return [f"{', '.join(names)}: {error}" for error, names in instances.items()]
