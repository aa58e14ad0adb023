"""The Python client. It checks a caller's arguments, and leaves the rest to app/.

`intake` is imported where it is used, since it would slow the start of a client that only asks.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from concurrent import futures
from numbers import Real
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, Unpack, overload

import msgspec

from multidraft.app import memory, questions
from multidraft.app.feedback import answer_as_it_stands, give_answer
from multidraft.app.resting import Resting
from multidraft.app.session import Session
from multidraft.app.submitter import require_job
from multidraft.app.terms import Terms
from multidraft.base.errors import InputError
from multidraft.base.home import StrPath
from multidraft.client.given import File, input_of
from multidraft.client.opening import OpenOptions, join
from multidraft.client.results import Result, Row, T, typed_result, typed_row
from multidraft.client.shape import Shape
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.formats.validation import convert
from multidraft.memory.episode import Episode
from multidraft.runtime.status import collect
from multidraft.story.plan_view import Question
from multidraft.story.story import Story
from multidraft.topology.table import Positive

VIA = "client"

V = TypeVar("V")


@overload
def open(
    topology: StrPath | None = None,
    home: StrPath | None = None,
    *,
    schema: type[V],
    **options: Unpack[OpenOptions],
) -> "Mind[V]": ...


@overload
def open(
    topology: StrPath | None = None,
    home: StrPath | None = None,
    *,
    schema: Any = None,
    **options: Unpack[OpenOptions],
) -> "Mind[Any]": ...


def open(
    topology: StrPath | None = None,
    home: StrPath | None = None,
    *,
    schema: Any = None,
    model: str | None = None,
    by: str | None = None,
    locale: str | None = None,
    max_error: float | None = None,
    no_model: bool = False,
) -> "Mind[Any]":
    """Join the topology that runs in `home`, starting it if none does.

    `schema` is the class, or the JSON Schema, of each result's `value`. With no topology, it
    makes a job that learns, for which `locale`, `max_error` and `no_model` are as for `init`.
    `model` replaces the topology's. `by` is the name that `history` gives for what is done.
    """
    options = OpenOptions(model=model, by=by, locale=locale, max_error=max_error, no_model=no_model)
    return Mind(*join(topology, home, schema, options))


class Mind(Generic[T]):
    """A running topology. Get one from `multidraft.open`. Safe to share between threads."""

    def __init__(self, session: Session, shape: Shape) -> None:
        self._session_if_open: Session | None = session
        self._shape = shape
        self._resting = Resting(session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._close(at_once=any(error))

    def close(self) -> None:
        """Leave. A topology that `open` started stops once its last client has left."""
        self._close(at_once=False)

    def _close(self, at_once: bool) -> None:
        session = self._session_if_open
        self._session_if_open = None
        if session:
            self._resting.close()
            session.close(at_once)

    def submit(
        self,
        text: str = "",
        *,
        file: File | None = None,
        name: str | None = None,
        id: str | None = None,
        to: str | None = None,
        require: r.Outcome | None = None,
        min_confidence: float | None = None,
        read_only: bool = False,
        plan_only: bool = False,
        recipe: str | None = None,
        family: str | None = None,
        conversation: str | None = None,
    ) -> str:
        """Submit a text, a file or both, and return the request's id once it is on disk.

        `file` is a path, or bytes with their `name`. The same `id` is the same row, and with the
        same input and terms gives the same request.
        """
        session = self._session
        given = input_of(text, file, name or id, session.topology)
        terms = Terms(
            to=to,
            require=require,
            min_confidence=min_confidence,
            read_only=bool(read_only),
            plan_only=bool(plan_only),
            recipe=recipe,
            family=family,
            conversation=conversation,
            schema=None if session.topology.task.schema else self._shape.schema,
        )
        if id is None:
            return session.submitter.ask(given, terms)
        return session.submitter.ask_row(id, given, terms).request

    def result(
        self, ticket: str, timeout: float | None = None, *, wait_for_operator: bool = False
    ) -> Result[T]:
        """Wait until a request has finished or is waiting. After `timeout`, raise TimeoutError."""
        check_timeout(timeout)
        request = self._find(ticket).id
        return self._typed(self._session.wait(request, timeout, for_operator=wait_for_operator))

    def as_completed(
        self, tickets: Iterable[str], timeout: float | None = None
    ) -> Iterator[Result[T]]:
        """Each request's result, once, as soon as `result` would give it. `timeout` is for all."""
        check_timeout(timeout)
        resting = self._resting_of(tickets)
        try:
            for future in futures.as_completed(resting, timeout):
                yield self._result_at_rest(future.result())
        finally:
            for future in resting:
                future.cancel()

    def ask(
        self,
        text: str = "",
        *,
        file: File | None = None,
        name: str | None = None,
        id: str | None = None,
        to: str | None = None,
        require: r.Outcome | None = None,
        min_confidence: float | None = None,
        read_only: bool = False,
        plan_only: bool = False,
        recipe: str | None = None,
        family: str | None = None,
        conversation: str | None = None,
        timeout: float | None = None,
    ) -> Result[T]:
        """Call `submit`, and wait for its `result`."""
        check_timeout(timeout)
        request = self.submit(
            text,
            file=file,
            name=name,
            id=id,
            to=to,
            require=require,
            min_confidence=min_confidence,
            read_only=read_only,
            plan_only=plan_only,
            recipe=recipe,
            family=family,
            conversation=conversation,
        )
        return self._typed(self._session.wait(request, timeout))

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
    ) -> Result[T]:
        """Call `submit_plan`, and wait for its `result`."""
        check_timeout(timeout)
        request = self.submit_plan(plan, inputs, read_only=read_only)
        return self._typed(self._session.wait(request, timeout))

    def questions(self) -> list[Question]:
        """What waits for the operator, oldest first."""
        return questions.open_questions(self._session.store.log)

    def respond(self, question: str, value: Any) -> None:
        """Reply to a question, by its id. "yes" or True approves."""
        if not isinstance(question, str):
            raise InputError("a question is named by its id. Give question.id.")
        questions.respond(self._session.store, question, value, VIA)

    def explain(self, ticket: str) -> Result[T]:
        """A request as it stands, finished or not."""
        return self._typed(self._find(ticket))

    def retry(self, ticket: str, *, recipe: str | None = None) -> str:
        """Have a finished request drafted again, and return the new request's id."""
        return self._session.submitter.retry(self._find(ticket, unique=True), recipe)

    def cancel(self, ticket: str) -> bool:
        """Stop a request. Returns False if it had already finished."""
        return self._session.store.cancel(self._find(ticket).id)

    def feedback(self, ticket: str, answer: Any) -> None:
        """Record the right answer to a decided request."""
        story = self._find(ticket, unique=True)
        store = self._session.store
        task = self._session.topology.for_request(story.submitted).task
        standing = answer_as_it_stands(store, story) if self._shape.schema else None
        give_answer(store, story, self._shape.answer_of(answer, task, standing), VIA)

    def teach(
        self, examples: Iterable[Mapping[str, Any]] | StrPath, expected: StrPath | None = None
    ) -> int:
        """Take rows whose answers are known, and return their number once they are learned.

        An example is {"text": ..., "expected": ...}, or has "file". A path is as for `teach`.
        """
        from multidraft.client import intake

        return intake.teach(self._session, self._shape, examples, expected)

    def review(self, most: int = 10) -> list[Row[T]]:
        """Up to so many rows that need a person now. It is empty only when none is left."""
        from multidraft.client import intake

        items = intake.review(self._session, convert(most, Positive, "most"))
        task = self._session.topology.task
        return [typed_row(item.row, self._shape, task, item.why) for item in items]

    def report(self) -> dict[str, Any]:
        """What is accepted and on what evidence, as `report --json` gives it."""
        from multidraft.client import intake

        return intake.report(self._session)

    def rows(self, *, settled: bool = False) -> Iterator[Row[T]]:
        """The job's rows as they stand, oldest first."""
        task = self._session.topology.task
        from multidraft.client import intake

        for row in intake.rows(self._session, settled):
            yield typed_row(row, self._shape, task)

    def export(self, path: StrPath, *, settled: bool = False, iso_dates: bool = False) -> int:
        """Write the rows as CSV, JSON Lines or a workbook, by the name, and return their number."""
        from multidraft.client import intake

        return intake.save(self._session, Path(path), settled, iso_dates)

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

    def _typed(self, story: Story) -> Result[T]:
        return typed_result(self._session.store, story, self._shape)

    def _resting_of(
        self, tickets: Iterable[str], for_operator: bool = False
    ) -> list[futures.Future[str]]:
        if isinstance(tickets, str):
            raise InputError("that is one ticket. Give a list of them.")
        requests: dict[str, None] = {}
        for story in map(self._find, tickets):
            if not story.finished:
                require_job(story, self._session.topology)
            requests[story.id] = None
        return [self._resting.of(request, for_operator) for request in requests]

    def _result_at_rest(self, request: str) -> Result[T]:
        return self._typed(self._session.wait(request))

    def _find(self, ticket: str, unique: bool = False) -> Story:
        if not isinstance(ticket, str):
            kind = type(ticket).__name__
            raise InputError(f"a ticket is a request's id, not a {kind}. Give result.request.")
        return self._session.store.find(ticket, unique)


def check_timeout(timeout: object) -> None:
    if timeout is None:
        return
    if not isinstance(timeout, Real) or math.isnan(timeout):
        raise InputError(f"timeout is {timeout!r}. Give a number of seconds, or None for no limit.")
