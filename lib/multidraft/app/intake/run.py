"""A batch from start to end: its input, its passes over the rows, its results and its counts."""

import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TextIO

from multidraft.app import learning
from multidraft.app.intake.batch import Batch
from multidraft.app.intake.handled import Ending, Handled
from multidraft.app.intake.item import Item
from multidraft.app.intake.moves import record_moves
from multidraft.app.intake.placing import BatchOptions
from multidraft.app.intake.results import LinesFile, PrintedLines, Results, TableFile
from multidraft.app.intake.sources import Source
from multidraft.app.intake.watching import Watch
from multidraft.app.learner_watch import LearnerStuck
from multidraft.app.session import Session
from multidraft.base.errors import Error, InputError, ModelUnavailable
from multidraft.model.endpoint import KeyRefused
from multidraft.model.protocol import ModelMissing
from multidraft.model.servers import model_server
from multidraft.story.result import state_of
from multidraft.topology.models import model_uses

WATCH_INTERVAL = 0.5


class Onlooker(Protocol):
    """Is told what a user should hear of while a batch runs."""

    def moved(self, old_origin: str) -> None: ...

    def paused(self, reason: str) -> None: ...

    def warned(self, message: str) -> None: ...

    def failed(self, message: str) -> None: ...

    def waiting(self, place: str) -> None:
        """The row at that place waits for the operator."""


@dataclass
class Tally:
    endings: Counter[Ending] = field(default_factory=Counter)
    resumed: int = 0
    outdated: int = 0

    def add(self, handled: Handled, ending: Ending) -> None:
        self.endings[ending] += 1
        self.resumed += handled.resumed
        self.outdated += handled.outdated


class BatchRun:
    """Close it to finish its output. Results go to `output`, or with none, to `stream`."""

    def __init__(
        self,
        session: Session,
        source: Source,
        options: BatchOptions,
        onlooker: Onlooker,
        output: Path | None,
        stream: TextIO | None,
    ) -> None:
        _refuse_a_missing_model(session)
        self.tally = Tally()
        self.session = session
        self._source = source
        self._options = options
        self._onlooker = onlooker
        self._has_begun = False
        self._watch: Watch | None = None
        self._pause_reason: str | None = None
        self._warnings_given: set[str] = set()
        self._results = self._open_results(output, stream)

    def close(self) -> None:
        self._results.close()

    def recognise_input(self, items: Sequence[Item]) -> None:
        """Call this first, with all of the input's rows: it may have been batched elsewhere."""
        session = self.session
        for old_origin in record_moves(session.store, session.topology, self._source, items):
            self._onlooker.moved(old_origin)
        self._warn_of_new(self._source.warnings)

    def _use_what_was_learned(self) -> None:
        """Before the first pass, so that rows which still wait get the answers that are due."""
        if self._has_begun or self._options.taught or self._options.scoring:
            return
        self._has_begun = True
        try:
            learning.refresh(self.session)
        except LearnerStuck as error:
            self._onlooker.warned(str(error))

    def answer(self, items: Sequence[Item]) -> Generator[Handled, None, None]:
        """One pass: each of the rows, in order, once it has come to rest."""
        self._use_what_was_learned()
        batch = self._new_pass()
        with closing(batch.run(items)) as rows:
            for handled in rows:
                self._note(handled)
                self._results.add(handled)
                yield handled
        self._results.end_pass()
        if self._watch:  # a row may have come several times
            self.tally = Tally(self._watch.endings())

    def queue(self, items: Sequence[Item]) -> None:
        """Submit the rows, and leave the topology to answer them."""
        batch = self._new_pass()
        with closing(batch.queue(items)) as rows:
            for handled in rows:
                self._note(handled)

    def arrivals(self) -> Iterator[list[Item]]:
        """The input's rows, and then those that are added or changed, for ever.

        A list is empty if only the results have changed. Those too need a pass to be written.
        """
        watch = self._watch = Watch(self.session.store, self._source)
        between_passes = self._new_pass()
        listing = None  # at the last pass
        while True:
            try:
                items = self._source.new_items()
            except InputError as error:  # it may be whole again at the next look
                self._warn_of_new([str(error)])
            else:
                self._warn_of_new(self._source.warnings)
                has_news = self._add_what_changed(watch, between_passes)
                if items or has_news or listing not in (None, self._source.listing):
                    listing = self._source.listing
                    yield items
            time.sleep(WATCH_INTERVAL)

    def _add_what_changed(self, watch: Watch, batch: Batch) -> bool:
        has_news = False
        for handled in batch.as_they_stand(watch.touched()):
            if watch.note(handled, self._ending_of(handled)):
                self._results.add(handled)
                has_news = True
        return has_news

    def _new_pass(self) -> Batch:
        source = self._source
        return Batch(self.session, source.place, self._options, self._note_pause, source.is_gone)

    def _open_results(self, output: Path | None, stream: TextIO | None) -> Results:
        if output is None:
            return PrintedLines(stream)
        if not is_a_table(output):
            return LinesFile(output)
        return TableFile(output, self.session.store, self._source, self._options.demands)

    def _note_pause(self, reason: str | None) -> None:
        if reason and reason != self._pause_reason:
            self._onlooker.paused(reason)
        self._pause_reason = reason

    def _warn_of_new(self, warnings: list[str]) -> None:
        """A watched input is looked at again and again, and a warning is given only once."""
        for warning in warnings:
            if warning not in self._warnings_given:
                self._onlooker.warned(warning)
        self._warnings_given = set(warnings)

    def _ending_of(self, handled: Handled) -> Ending:
        return _ending(handled, learns=bool(self.session.topology.learner))

    def _note(self, handled: Handled) -> None:
        place = handled.item.place
        for note in (handled.item.note, handled.note):
            if note:
                self._onlooker.warned(f"{place}: {note}")
        ending = self._ending_of(handled)
        self.tally.add(handled, ending)
        if self._watch:
            self._watch.note(handled, ending)
        if handled.problem:
            self._onlooker.failed(handled.problem)
        elif ending == "waiting":
            self._onlooker.waiting(place)
        elif ending == "failed":
            reply = handled.story.reply if handled.story else None
            cause = reply.record.error if reply else "it was cancelled"
            self._onlooker.failed(f"{place}: {cause}")


def is_a_table(output: Path) -> bool:
    """If so, the results come from the row index, and need no story."""
    return output.suffix.lower() == ".csv"


def _ending(handled: Handled, learns: bool) -> Ending:
    """In a job that learns, it is no failure that the voices have no answer yet."""
    if handled.story is None and handled.resumed:
        return handled.status
    if handled.story is None:
        return "queued" if handled.request else "unreadable"
    state = state_of(handled.story)
    if state == "done" or (learns and state == "failed" and handled.story.round.went_well):
        return handled.status
    return "waiting" if state == "waiting" else "failed"


def _refuse_a_missing_model(session: Session) -> None:
    """A mistyped model would pause the batch for ever. A server that is down may come back."""
    topology = session.topology
    if session.store.home.store:
        return  # another machine may have it
    for use in {use for use in model_uses(topology) if use.certain}:
        if use.model is None and use.server.api == "ollama":
            continue
        try:
            model_server(use.server).find_model(use.model)
        except (ModelMissing, KeyRefused) as error:
            raise Error(str(error)) from None
        except ModelUnavailable:
            continue
