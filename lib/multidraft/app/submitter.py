"""Taking in requests for one topology, whoever keeps that running."""

import secrets
import threading
from dataclasses import dataclass

import msgspec

from multidraft.app.inputs import Input, make_input
from multidraft.app.request_store import RequestStore
from multidraft.app.terms import Terms, check_terms
from multidraft.base.errors import Backlog, InputError
from multidraft.base.values import digest, storable
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.runtime.peers import Peers
from multidraft.story.result import state_of
from multidraft.story.story import Story, stories
from multidraft.topology import Topology
from multidraft.topology.extensions import installed_traits

OWN_ROWS = "api"  # the origin of the rows that programs name
LONGEST_ID = 500

_admitting = threading.Lock()  # one for all the Submitters of a process


class KeyReused(InputError):
    """An idempotency key came again, with another input or other terms."""


@dataclass(frozen=True)
class Admission:
    request: str
    is_new: bool  # False if an earlier call with the same key made it


class Submitter:
    """Each way to submit returns once the request is on disk. Safe to share between threads."""

    def __init__(self, store: RequestStore, topology: Topology) -> None:
        self._store = store
        self._topology = topology
        store.backlog = topology.limits.backlog

    def ask(self, given: Input, terms: Terms) -> str:
        """Submit an input, and return the request's id."""
        return self._submit(_new_id(), self._submitted(given, terms))

    def ask_row(self, name: str, given: Input, terms: Terms) -> Admission:
        """As `ask`, for a row that its caller names. The same again gives the same request."""
        submitted = msgspec.structs.replace(
            self._submitted(given, terms), row=checked_row_id(name), origin=OWN_ROWS
        )
        job = self._topology.name
        last = self._store.rows().last_request(job, OWN_ROWS, name)
        if last and last.content == submitted.content:
            story = self._store.find(last.request)
            has_an_answer = state_of(story) not in ("failed", "cancelled")
            if has_an_answer and self._asks_the_same(story, submitted):
                return Admission(story.id, is_new=False)
            made = {*story.submitted.made, *story.writes_begun}
            submitted = msgspec.structs.replace(submitted, made=tuple(sorted(made)))
        # Two callers at once come to the same id, so the row is asked only once.
        place = [job, OWN_ROWS, name, last.request if last else None]
        request = digest([*place, submitted.content, _terms_in(submitted)])
        return Admission(self._submit(request, submitted), is_new=True)

    def _asks_the_same(self, story: Story, submitted: r.Submitted) -> bool:
        earlier = story.submitted
        task = self._topology.for_request(submitted).task
        if story.reply and self._store.topology_of(story).task.schema != task.schema:
            return False
        if earlier.redraft_of:  # whose terms are not those that were asked for
            earlier = self._store.find(earlier.redraft_of[-1]).submitted
        return not earlier.taught and _terms_in(earlier) == _terms_in(submitted)

    def run_plan(self, plan: Plan, terms: Terms) -> str:
        """Submit a plan that `prepare_plan` has passed, and return the request's id."""
        given = make_input(plan.objective or "a written plan", None, self._topology)
        submitted = msgspec.structs.replace(self._submitted(given, terms), plan=plan.to_dict())
        return self._submit(_new_id(), submitted)

    def retry(self, story: Story, recipe: str | None = None) -> str:
        """Submit a finished request again, and return the new request's id."""
        if not story.finished:
            raise InputError(f"request {story.id} has not finished. Wait for it, or cancel it.")
        if story.submitted.delivers:
            raise InputError(f"request {story.id} is a delivery. Use `multidraft deliver --retry`.")
        if story.pruned:
            raise InputError(f"the input of request {story.id} was pruned. Ask it anew.")
        require_job(story, self._topology)
        earlier = story.submitted
        again = msgspec.structs.replace(
            earlier,
            batch=False,
            via="a row of a batch" if earlier.batch else earlier.via,
            recipe=recipe or earlier.recipe,
            family=None if recipe else earlier.family,
            retry_of=story.id,
            redraft_of=(),
            columns=story.columns,
            retries=earlier.retries + 1,
            made=tuple(sorted({*earlier.made, *story.writes_begun})),
        )
        check_terms(Terms(recipe=again.recipe, family=again.family), self._topology)
        return self._submit(_new_id(), again)

    def admit(self, given: Input, terms: Terms, key: str | None, most_open: int) -> Admission:
        """As `ask`, for a remote caller, who may repeat a call and may send too many.

        The same `key` gives the same request. A new one is refused while `most_open` of the
        job's requests are unfinished.
        """
        submitted = self._submitted(given, terms)
        request = self._request_for_key(key) if key else _new_id()
        with _admitting:
            if key and self._was_submitted(request, submitted):
                return Admission(request, is_new=False)
            self._require_room(most_open)
            return Admission(self._submit(request, submitted), is_new=True)

    def admit_row(self, name: str, given: Input, terms: Terms, most_open: int) -> Admission:
        """As `ask_row`, for a remote caller."""
        with _admitting:
            self._require_room(most_open)
            return self.ask_row(name, given, terms)

    def _require_room(self, most_open: int) -> None:
        if self._store.log.unfinished(self._topology.name) >= most_open:
            raise Backlog(f"{most_open} requests are open. Try again later.")

    def key_after_cancels(self, key: str) -> str:
        """The key to use for a caller who cancels by hanging up, and then repeats its call.

        A cancelled request gives its key to a new one, unless it began a write (rule 14).
        """
        while True:
            request = self._request_for_key(key)
            story = stories(self._store.log, [request]).get(request)
            if story is None or not story.cancelled:
                return key
            if story.pruned or story.writes_begun:  # a pruned one may have had writes
                return key
            key += "\0again"

    def _request_for_key(self, key: str) -> str:
        return digest([self._topology.name, "idempotency key", key])

    def _was_submitted(self, request: str, submitted: r.Submitted) -> bool:
        """Whether the request exists. Raises KeyReused if it does, but is not this one."""
        rows = self._store.log.about([request], [r.Submitted])
        if not rows:
            return False
        earlier: r.Submitted = rows[0].record
        if earlier.pruned:
            is_same = earlier.content == submitted.content
        else:
            is_same = msgspec.structs.replace(earlier, user=None) == submitted.as_stored()
        if not is_same:
            raise KeyReused("that Idempotency-Key was used for another request.")
        return True

    def _submit(self, request: str, submitted: r.Submitted) -> str:
        self._store.submit({request: submitted})
        return request

    def _submitted(self, given: Input, terms: Terms) -> r.Submitted:
        check_terms(terms, self._topology)
        if terms.plan_only:
            self._require_a_planner()
        return r.Submitted(
            job=self._topology.name,
            text=given.text,
            name=given.name,
            media=given.media,
            data=given.data,
            to=None if terms.to is None else self._reader_id(terms.to),
            require=terms.require,
            min_confidence=terms.min_confidence,
            read_only=terms.read_only,
            plan_only=terms.plan_only,
            recipe=terms.recipe,
            family=terms.family,
            conversation=terms.conversation,
            via=terms.via,
            instruction=terms.instruction,
            history=terms.history,
            schema=terms.schema,
        )

    def _require_a_planner(self) -> None:
        """Instances that were started by hand may be others than the topology's, so they pass."""
        may_plan = any(
            installed_traits("strategy", drafter.strategy).plans != "never"
            for drafter in self._topology.reason_plan
        )
        if not may_plan and Peers(self._store.home).running():
            raise InputError('no voice drafts plans. Add [[reason_plan]] strategy = "planner".')

    def _reader_id(self, name: str) -> str:
        """The id of a declared or running Perception instance, given that id or its full name."""
        known = {reader.id for reader in self._topology.perception}
        for process in Peers(self._store.home).live_processes():
            if process.kind == "perception":
                known.add(process.instance["id"])
        for candidate in (name, name.removeprefix("perception_")):
            if candidate in known:
                return candidate
        raise InputError(
            f'there is no Perception instance "{name}". Use {" or ".join(sorted(known))}.'
        )


def require_job(story: Story, topology: Topology) -> None:
    """Raise InputError if the request is for another topology, which this one will not work on."""
    if story.submitted.job != topology.name:
        raise InputError(
            f'request {story.id} is for the topology "{story.submitted.job}". '
            "Name its file with -t, or the built-in one with -t default."
        )


def checked_row_id(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > LONGEST_ID or "\0" in name:
        raise InputError(f"a row's id is text of up to {LONGEST_ID} characters. Give it as such.")
    return str(storable(name, "the id"))


def _terms_in(submitted: r.Submitted) -> list[object]:
    return [getattr(submitted, name) for name in Terms.__struct_fields__ if name != "via"]


def _new_id() -> str:
    return secrets.token_hex(8)
