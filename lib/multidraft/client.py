"""The Python client: `multidraft.open`."""

import secrets
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from multidraft import questions
from multidraft import records as r
from multidraft.errors import Error, InputError, choices
from multidraft.home import Home, StrPath
from multidraft.inputs import Input, make_input
from multidraft.ledger import Ledger
from multidraft.memory import local
from multidraft.memory.episode import Episode
from multidraft.plan.shape import Plan
from multidraft.plan.view import Question
from multidraft.recipes.choice import check_wish
from multidraft.result import Result, result_of
from multidraft.runtime.registry import Registry
from multidraft.runtime.running import Attachment
from multidraft.runtime.status import collect
from multidraft.story import Story, stories
from multidraft.topology import Topology
from multidraft.topology.spec import ANSWERING
from multidraft.values import storable

ABSENCE_PATIENCE = 3.0


class Session(Ledger):
    """A ledger with a topology running behind it."""

    def __init__(self, home: Home, file: StrPath | None, model: str | None) -> None:
        self.attachment = Attachment(home, file, model)
        try:
            super().__init__(home)
        except BaseException:
            self.attachment.close()
            raise

    @property
    def topology(self) -> Topology:
        return self.attachment.topology

    def close(self) -> None:
        super().close()
        self.attachment.close()

    def ask(
        self,
        given: Input,
        to: str | None = None,
        require: r.Outcome | None = None,
        min_confidence: float | None = None,
        **terms: Any,
    ) -> str:
        """`terms` are further fields of the submitted row."""
        if require not in (None, *r.OUTCOMES):
            raise InputError(f'"{require}" is no outcome. {choices(str(require), r.OUTCOMES)}')
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise InputError(f"a confidence of {min_confidence} cannot be. Give one from 0 to 1.")
        strategies = {each.strategy for each in self.topology.reason_plan}
        if terms.get("plan_only") and strategies <= ANSWERING and Registry(self.home).running():
            raise InputError('no voice drafts plans. Add [[reason_plan]] strategy = "planner".')
        check_wish(self.topology, terms.get("recipe"), terms.get("family"))
        if (name := terms.get("conversation")) is not None:
            if not isinstance(name, str) or not 0 < len(storable(name, "its name")) <= 200:
                raise InputError("a conversation's name is text of up to 200 characters. Give one.")
            local.require(self.topology, "short_term")
        request = secrets.token_hex(8)
        submitted = r.Submitted(
            job=self.topology.name,
            to=None if to is None else self._reader(str(to)),
            require=require,
            min_confidence=min_confidence,
            **vars(given),
            **terms,
        )
        self.submit({request: submitted})
        return request

    def run(self, plan: Plan, **terms: Any) -> str:
        """For a plan that `prepared` has passed."""
        given = make_input(plan.objective or "a written plan", None, self.topology.limits)
        return self.ask(given, plan=plan.to_dict(), **terms)

    def retry(self, story: Story, recipe: str | None) -> str:
        was = story.submitted
        if not story.finished:
            raise InputError(f"request {story.id} has not finished. Wait for it, or cancel it.")
        self._require_own(story)
        begun = (row.record for row in story.traces.calls.values())
        again = msgspec.structs.replace(
            was,
            batch=False,
            piped=was.piped or was.batch,
            recipe=recipe or was.recipe,
            family=None if recipe else was.family,
            retry_of=story.id,
            retries=was.retries + 1,
            made=tuple(sorted({*was.made, *(e.binding for e in begun if e.effect != "read")})),
        )
        check_wish(self.topology, again.recipe, again.family)
        # A batch finds its rows by the start of their ids.
        request = (story.id[:8] if was.row else secrets.token_hex(4)) + secrets.token_hex(4)
        self.submit({request: again})
        return request

    def _require_own(self, story: Story) -> None:
        if story.submitted.job != self.topology.name:
            raise InputError(
                f'request {story.id} is for the topology "{story.submitted.job}". '
                "Name its file with -t, or the built-in one with -t default."
            )

    def _reader(self, to: str) -> str:
        cards = Registry(self.home).live_cards()
        known = {card.instance["id"] for card in cards if card.kind == "perception"}
        known |= {reader.id for reader in self.topology.perception}
        for name in (to, to.removeprefix("perception_")):
            if name in known:
                return name
        raise InputError(
            f'there is no Perception instance "{to}". Use {" or ".join(sorted(known))}.'
        )

    def progress(self, topics: Collection[str], timeout: float | None = None) -> Iterator[None]:
        """As `changes`, but raises once nothing is left running that could decide a request."""
        seen = time.monotonic()
        for _ in self.changes(topics, timeout):
            yield
            if time.monotonic() - seen < 0.5:
                continue
            if (why := self.attachment.absence()) is None:
                seen = time.monotonic()
            elif time.monotonic() - seen > ABSENCE_PATIENCE:
                raise Error(
                    f"{why}. What was submitted is kept; `multidraft spawn --detach` resumes it."
                )

    def wait(
        self,
        request: str,
        timeout: float | None = None,
        on_change: Callable[[Story], None] | None = None,
        for_operator: bool = False,
    ) -> Story:
        """Until it has finished, or else, unless `for_operator`, only the operator can move it."""
        story = stories(self.log, [request])[request]
        if not story.finished:
            self._require_own(story)
        topics = [r.INPUT, "action.", *(["percept.", "candidate."] if on_change else [])]
        for _ in self.progress(topics, timeout):
            if on_change or self.log.about([request], [r.Replied, r.Cancelled, r.Waiting]):
                story = stories(self.log, [request])[request]
                if on_change:
                    on_change(story)
                if story.finished or (story.waiting and not for_operator):
                    return story
        raise TimeoutError(f"request {request} is not finished after {timeout:g} s. It goes on.")


class Mind:
    """A running topology. Get one from `multidraft.open`. Safe to share between threads."""

    def __init__(self, session: Session) -> None:
        self._open: Session | None = session

    @property
    def _session(self) -> Session:
        if self._open is None:
            raise InputError("this Mind is closed. Get another from multidraft.open.")
        return self._open

    def _find(self, ticket: str, unique: bool = False) -> Story:
        if not isinstance(ticket, str):
            kind = type(ticket).__name__
            raise InputError(f"a ticket is a request's id, not a {kind}. Give result.request.")
        return self._session.find(ticket, unique)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Leave. A topology that `open` started stops once its last client has left."""
        session, self._open = self._open, None
        if session:
            session.close()

    def submit(
        self,
        text: str = "",
        *,
        file: StrPath | None = None,
        to: str | None = None,
        require: r.Outcome | None = None,
        min_confidence: float | None = None,
        read_only: bool = False,
        plan_only: bool = False,
        recipe: str | None = None,
        family: str | None = None,
        conversation: str | None = None,
    ) -> str:
        """Returns the request's id once the input is on disk."""
        given = make_input(text, Path(file) if file else None, self._session.topology.limits)
        terms = {"read_only": bool(read_only), "plan_only": bool(plan_only)}
        return self._session.ask(
            given,
            to,
            require,
            min_confidence,
            recipe=recipe,
            family=family,
            conversation=conversation,
            **terms,
        )

    def result(
        self, ticket: str, timeout: float | None = None, *, wait_for_operator: bool = False
    ) -> Result:
        """Wait until a request has finished or is waiting. After `timeout`, raise TimeoutError."""
        request = self._find(ticket).id
        return result_of(self._session.wait(request, timeout, for_operator=wait_for_operator))

    def ask(self, text: str = "", *, timeout: float | None = None, **terms: Any) -> Result:
        """`submit`, whose arguments it takes, then `result`."""
        return result_of(self._session.wait(self.submit(text, **terms), timeout))

    def submit_plan(
        self,
        plan: "Plan | Mapping[str, Any] | StrPath",
        inputs: Mapping[str, Any] | None = None,
        *,
        read_only: bool = False,
    ) -> str:
        """Returns the request's id once the plan, or that file's, is checked and stored."""
        from multidraft.plan.written import prepared

        session = self._session
        ready = prepared(plan, inputs or {}, session.topology, session.home)
        return session.run(ready, read_only=bool(read_only))

    def run(
        self,
        plan: "Plan | Mapping[str, Any] | StrPath",
        inputs: Mapping[str, Any] | None = None,
        *,
        read_only: bool = False,
        timeout: float | None = None,
    ) -> Result:
        """`submit_plan`, then `result`."""
        request = self.submit_plan(plan, inputs, read_only=read_only)
        return result_of(self._session.wait(request, timeout))

    def questions(self) -> list[Question]:
        """What waits for the operator, oldest first."""
        return questions.open_questions(self._session.log)

    def respond(self, question: str, value: Any) -> None:
        """Reply to a question, by its id. "yes" or True approves."""
        if not isinstance(question, str):
            raise InputError("a question is named by its id. Give question.id.")
        asked = questions.find_question(self._session.log, question)
        reply = questions.read_reply(asked.record, value, typed=False)
        questions.respond(self._session.log, asked, reply, "client")

    def explain(self, ticket: str) -> Result:
        """A request as it stands, finished or not."""
        return result_of(self._find(ticket))

    def retry(self, ticket: str, *, recipe: str | None = None) -> str:
        """Have a finished request drafted again. Returns the new request's id."""
        return self._session.retry(self._find(ticket, unique=True), recipe)

    def cancel(self, ticket: str) -> bool:
        """False if the request had already finished."""
        return self._session.cancel(self._find(ticket).id)

    def feedback(self, ticket: str, answer: Any) -> None:
        """Record the right answer to a decided request."""
        self._session.feedback(self._find(ticket, unique=True), answer, "client")

    def recall(self, query: str, most: int = 5, *, confirmed: bool = False) -> list[Episode]:
        """The past requests that are most like a text."""
        return local.recall(self._session, self._session.topology, query, most, confirmed)[0]

    def tell(self, name: str, value: Any) -> None:
        """Give Representation a fact."""
        local.require(self._session.topology, "representation")
        self._session.tell(self._session.topology.name, name, value)

    def facts(self, query: str = "") -> list[r.Fact]:
        """What Representation knows, of the names that have every word of the query."""
        return local.facts(self._session, self._session.topology, query)

    def forget(self, ticket: str) -> None:
        """Take a request out of memory. The log keeps it."""
        story = self._find(ticket, unique=True)
        self._session.forget(story.submitted.job, [story.id])

    def status(self) -> list[dict[str, Any]]:
        """Every component's snapshot."""
        return [msgspec.to_builtins(snapshot) for snapshot in collect(self._session.home)]


def open(
    topology: StrPath | None = None, home: StrPath | None = None, *, model: str | None = None
) -> Mind:
    """Join the topology that runs in `home`, starting it if none does."""
    return Mind(Session(Home.find(home), topology, model))
