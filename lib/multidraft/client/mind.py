"""The Python client: `multidraft.open`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from multidraft.app import memory as local
from multidraft.app import operator as questions
from multidraft.app.inputs import make_input
from multidraft.app.session import Session
from multidraft.base.errors import InputError
from multidraft.base.home import Home, StrPath
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.memory.episode import Episode
from multidraft.runtime.status import collect
from multidraft.story.plan_view import Question
from multidraft.story.result import Result, result_of
from multidraft.story.story import Story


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
        return result_of(self._session.wait(self.submit(text, **terms), timeout))

    def submit_plan(
        self,
        plan: "Plan | Mapping[str, Any] | StrPath",
        inputs: Mapping[str, Any] | None = None,
        *,
        read_only: bool = False,
    ) -> str:
        """Returns the request's id once the plan, or that file's, is checked and stored."""
        from multidraft.app.written_plans import prepared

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
