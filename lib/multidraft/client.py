"""The Python client: `multidraft.open`."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec

from multidraft import questions
from multidraft import records as r
from multidraft.desk import Desk
from multidraft.errors import Error, InputError
from multidraft.home import Home, StrPath
from multidraft.inputs import make_input
from multidraft.log.base import Kinds, Stage
from multidraft.memory import local
from multidraft.memory.episode import Episode
from multidraft.plan.shape import Plan
from multidraft.plan.view import Question
from multidraft.result import Result, result_of
from multidraft.runtime.running import Attachment
from multidraft.runtime.status import collect
from multidraft.story import Story, stories

ABSENCE_PATIENCE = 3.0
RESTS = (r.Replied, r.Cancelled, r.Waiting)


class Session(Desk):
    """A desk with its topology running behind it."""

    def __init__(self, home: Home, file: StrPath | None, model: str | None) -> None:
        self.attachment = Attachment(home, file, model)
        try:
            super().__init__(home, self.attachment.topology)
        except BaseException:
            self.attachment.close()
            raise

    def close(self) -> None:
        super().close()
        self.attachment.close()

    def progress(
        self, topics: Sequence[str], timeout: float | None = None, kinds: Kinds = None
    ) -> Iterator[None]:
        """As `changes`, but raises once nothing is left running that could decide a request."""
        seen = time.monotonic()
        for _ in self.changes(topics, timeout, kinds):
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
        is_new: bool = False,
    ) -> Story:
        """Until it has finished, or else, unless `for_operator`, only the operator can move it."""
        topics = [r.INPUT, "action.", *(["percept.", "candidate."] if on_change else [])]
        for turn, _ in enumerate(self.progress(topics, timeout, None if on_change else RESTS)):
            may_skip = (turn or is_new) and not on_change
            stage = self.log.queued([request]).get(request) if may_skip else None
            if stage not in (None, Stage.WAITING):
                continue
            story = stories(self.log, [request])[request]
            if not story.finished:
                self._require_own(story)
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
        return self._session.ask(
            given,
            to,
            require,
            min_confidence,
            recipe=recipe,
            family=family,
            conversation=conversation,
            read_only=bool(read_only),
            plan_only=bool(plan_only),
        )

    def result(
        self, ticket: str, timeout: float | None = None, *, wait_for_operator: bool = False
    ) -> Result:
        """Wait until a request has finished or is waiting. After `timeout`, raise TimeoutError."""
        request = self._find(ticket).id
        return result_of(self._session.wait(request, timeout, for_operator=wait_for_operator))

    def ask(self, text: str = "", *, timeout: float | None = None, **terms: Any) -> Result:
        """`submit`, whose arguments it takes, then `result`."""
        return result_of(self._session.wait(self.submit(text, **terms), timeout, is_new=True))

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
