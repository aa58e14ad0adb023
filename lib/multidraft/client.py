"""The Python client: `multidraft.open`."""

import secrets
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, Self

import msgspec

from multidraft import records as r
from multidraft.errors import Error, InputError, choices
from multidraft.home import Home, StrPath
from multidraft.inputs import Input, make_input
from multidraft.ledger import Ledger
from multidraft.result import Result, result_of
from multidraft.runtime.registry import Registry
from multidraft.runtime.running import Attachment
from multidraft.runtime.status import collect
from multidraft.story import Story, stories
from multidraft.topology import Topology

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
    ) -> str:
        if require not in (None, *r.OUTCOMES):
            raise InputError(f'"{require}" is no outcome. {choices(str(require), r.OUTCOMES)}')
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise InputError(f"a confidence of {min_confidence} cannot be. Give one from 0 to 1.")
        request = secrets.token_hex(8)
        submitted = r.Submitted(
            job=self.topology.name,
            to=None if to is None else self._reader(str(to)),
            require=require,
            min_confidence=min_confidence,
            **vars(given),
        )
        self.submit({request: submitted})
        return request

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
    ) -> Story:
        story = stories(self.log, [request])[request]
        if not story.finished and story.submitted.job != self.topology.name:
            raise InputError(
                f'request {request} is for the topology "{story.submitted.job}". '
                "Name its file with -t, or the built-in one with -t default."
            )
        topics = [r.INPUT, "action.", *(["percept.", "candidate."] if on_change else [])]
        for _ in self.progress(topics, timeout):
            if on_change or self.log.about([request], [r.Replied, r.Cancelled]):
                story = stories(self.log, [request])[request]
                if on_change:
                    on_change(story)
                if story.finished:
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
    ) -> str:
        """Returns the request's id once the input is on disk."""
        given = make_input(text, Path(file) if file else None, self._session.topology.limits)
        return self._session.ask(given, to, require, min_confidence)

    def result(self, ticket: str, timeout: float | None = None) -> Result:
        """Wait for a request to finish. After `timeout` seconds, raise TimeoutError."""
        return result_of(self._session.wait(self._find(ticket).id, timeout))

    def ask(
        self,
        text: str = "",
        *,
        file: StrPath | None = None,
        to: str | None = None,
        require: r.Outcome | None = None,
        min_confidence: float | None = None,
        timeout: float | None = None,
    ) -> Result:
        """`submit`, then `result`."""
        request = self.submit(
            text, file=file, to=to, require=require, min_confidence=min_confidence
        )
        return result_of(self._session.wait(request, timeout))

    def explain(self, ticket: str) -> Result:
        """A request as it stands, finished or not."""
        return result_of(self._find(ticket))

    def cancel(self, ticket: str) -> bool:
        """False if the request had already finished."""
        return self._session.cancel(self._find(ticket).id)

    def feedback(self, ticket: str, answer: Any) -> None:
        """Record the right answer to a decided request."""
        self._session.feedback(self._find(ticket, unique=True), answer, "client")

    def status(self) -> list[dict[str, Any]]:
        """Every component's snapshot."""
        return [msgspec.to_builtins(snapshot) for snapshot in collect(self._session.home)]


def open(
    topology: StrPath | None = None, home: StrPath | None = None, *, model: str | None = None
) -> Mind:
    """Join the topology that runs in `home`, starting it if none does."""
    return Mind(Session(Home.find(home), topology, model))
