"""The Python client. It checks a caller's arguments, and leaves the rest to app/."""

import math
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, Self

import msgspec

from multidraft.app import memory, questions
from multidraft.app.feedback import give_answer
from multidraft.app.inputs import make_input
from multidraft.app.session import Session
from multidraft.app.terms import Terms
from multidraft.base.errors import InputError
from multidraft.base.home import Home, StrPath
from multidraft.base.people import checked_name
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.formats.validation import convert
from multidraft.memory.episode import Episode
from multidraft.runtime.status import collect
from multidraft.story.plan_view import Question
from multidraft.story.result import Result, result_of
from multidraft.story.story import Story

VIA = "client"


def open(
    topology: StrPath | None = None,
    home: StrPath | None = None,
    *,
    model: str | None = None,
    by: str | None = None,
) -> "Mind":
    """Join the topology that runs in `home`, starting it if none does.

    `by` is the name that `history` gives for what is done through it. Default: the login name.
    """
    user = None if by is None else checked_name(convert(by, str, "by"))
    return Mind(Session(Home.find(home), topology, model, user))


class Mind:
    """A running topology. Get one from `multidraft.open`. Safe to share between threads."""

    def __init__(self, session: Session) -> None:
        self._session_if_open: Session | None = session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Leave. A topology that `open` started stops once its last client has left."""
        session = self._session_if_open
        self._session_if_open = None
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
        """Submit a text, a file or both, and return the request's id once it is on disk."""
        session = self._session
        given = make_input(text, Path(file) if file else None, session.topology)
        terms = Terms(
            to=to,
            require=require,
            min_confidence=min_confidence,
            read_only=bool(read_only),
            plan_only=bool(plan_only),
            recipe=recipe,
            family=family,
            conversation=conversation,
        )
        return session.submitter.ask(given, terms)

    def result(
        self, ticket: str, timeout: float | None = None, *, wait_for_operator: bool = False
    ) -> Result:
        """Wait until a request has finished or is waiting. After `timeout`, raise TimeoutError."""
        _check_timeout(timeout)
        request = self._find(ticket).id
        return result_of(self._session.wait(request, timeout, for_operator=wait_for_operator))

    def ask(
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
        timeout: float | None = None,
    ) -> Result:
        """Call `submit`, and wait for its `result`."""
        _check_timeout(timeout)
        request = self.submit(
            text,
            file=file,
            to=to,
            require=require,
            min_confidence=min_confidence,
            read_only=read_only,
            plan_only=plan_only,
            recipe=recipe,
            family=family,
            conversation=conversation,
        )
        return result_of(self._session.wait(request, timeout))

    def submit_plan(
        self,
        plan: Plan | Mapping[str, Any] | StrPath,
        inputs: Mapping[str, Any] | None = None,
        *,
        read_only: bool = False,
    ) -> str:
        """Check and store a plan, or that file's, and return the request's id."""
        # Imported here, since the tools would slow the start of a client that runs no plan.
        from multidraft.app.written_plans import prepare_plan

        session = self._session
        prepared = prepare_plan(plan, inputs or {}, session.topology, session.store.home)
        return session.submitter.run_plan(prepared, Terms(read_only=bool(read_only)))

    def run(
        self,
        plan: Plan | Mapping[str, Any] | StrPath,
        inputs: Mapping[str, Any] | None = None,
        *,
        read_only: bool = False,
        timeout: float | None = None,
    ) -> Result:
        """Call `submit_plan`, and wait for its `result`."""
        _check_timeout(timeout)
        request = self.submit_plan(plan, inputs, read_only=read_only)
        return result_of(self._session.wait(request, timeout))

    def questions(self) -> list[Question]:
        """What waits for the operator, oldest first."""
        return questions.open_questions(self._session.store.log)

    def respond(self, question: str, value: Any) -> None:
        """Reply to a question, by its id. "yes" or True approves."""
        if not isinstance(question, str):
            raise InputError("a question is named by its id. Give question.id.")
        questions.respond(self._session.store, question, value, VIA)

    def explain(self, ticket: str) -> Result:
        """A request as it stands, finished or not."""
        return result_of(self._find(ticket))

    def retry(self, ticket: str, *, recipe: str | None = None) -> str:
        """Have a finished request drafted again, and return the new request's id."""
        return self._session.submitter.retry(self._find(ticket, unique=True), recipe)

    def cancel(self, ticket: str) -> bool:
        """Stop a request. Returns False if it had already finished."""
        return self._session.store.cancel(self._find(ticket).id)

    def feedback(self, ticket: str, answer: Any) -> None:
        """Record the right answer to a decided request."""
        give_answer(self._session.store, self._find(ticket, unique=True), answer, VIA)

    def recall(self, query: str, most: int = 5, *, confirmed: bool = False) -> list[Episode]:
        """The past requests that are most like a text."""
        session = self._session
        most = convert(most, int, "most")
        return memory.recall(session.store, session.topology, query, most, confirmed).episodes

    def tell(self, name: str, value: Any) -> None:
        """Give Representation a fact."""
        memory.tell(self._session.store, self._session.topology, name, value)

    def facts(self, query: str = "") -> list[r.Fact]:
        """What Representation knows, of the names that have every word of the query."""
        return memory.facts(self._session.store, self._session.topology, query)

    def forget(self, ticket: str) -> None:
        """Take a request out of memory. The log keeps it."""
        memory.forget_request(self._session.store, self._find(ticket, unique=True))

    def status(self) -> list[dict[str, Any]]:
        """Every component's snapshot."""
        return [msgspec.to_builtins(snapshot) for snapshot in collect(self._session.store.home)]

    @property
    def _session(self) -> Session:
        if self._session_if_open is None:
            raise InputError("this Mind is closed. Get another from multidraft.open.")
        return self._session_if_open

    def _find(self, ticket: str, unique: bool = False) -> Story:
        if not isinstance(ticket, str):
            kind = type(ticket).__name__
            raise InputError(f"a ticket is a request's id, not a {kind}. Give result.request.")
        return self._session.store.find(ticket, unique)


def _check_timeout(timeout: object) -> None:
    if timeout is None:
        return
    if not isinstance(timeout, Real) or math.isnan(timeout):
        raise InputError(f"timeout is {timeout!r}. Give a number of seconds, or None for no limit.")
