"""Submitting to a running topology, and waiting for what comes of it."""

import time
from collections.abc import Callable, Iterator, Sequence

from multidraft.app.submitter import Submitter
from multidraft.base.errors import Error
from multidraft.base.home import Home, StrPath
from multidraft.formats import records as r
from multidraft.log.base import Kinds, Stage
from multidraft.runtime.running import Attachment
from multidraft.story.story import Story, stories

ABSENCE_PATIENCE = 3.0


RESTS = (r.Replied, r.Cancelled, r.Waiting)


class Session(Submitter):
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
