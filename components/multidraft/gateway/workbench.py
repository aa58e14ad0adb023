"""What the console keeps between calls: its queue of rows, its figures and their processes."""

from collections.abc import Callable
from concurrent.futures import wait
from functools import partial
from typing import ParamSpec, TypeVar

from multidraft.app import drawing, overview
from multidraft.app.background import Figure, WorkerProcess
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing.dispatch import Dispatcher
from multidraft.base.errors import InputError
from multidraft.topology import Topology

P = ParamSpec("P")
T = TypeVar("T")

DRAWING_SECONDS = 30.0
BEHIND_THE_PAGES = 5  # niceness


class Workbench:
    """Each kind of work has its own process, so that none waits for another."""

    def __init__(self, store: RequestStore, topology: Topology) -> None:
        self.dispatcher = Dispatcher(store, topology, WorkerProcess(BEHIND_THE_PAGES))
        self.exporter = WorkerProcess(BEHIND_THE_PAGES)
        self._drawer = WorkerProcess(0)
        self._is_warm = False
        estimator = WorkerProcess(BEHIND_THE_PAGES)
        job = (store.home, topology)
        self.voices = Figure(store.log, partial(estimator.submit, overview.voices_of, *job))
        self.report = Figure(store.log, partial(estimator.submit, overview.report_of, *job))

    def warm_up(self) -> None:
        """For a reviewer who has just logged in."""
        if not self._is_warm:
            self._is_warm = True
            self.dispatcher.warm_up()
            self._drawer.submit(drawing.load)

    def draw(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A file may hang or kill the library that opens it."""
        drawn = self._drawer.submit(work, *args, **kwargs)
        if wait([drawn], DRAWING_SECONDS).not_done:
            self._drawer.abandon()
            raise InputError(f"the page was not drawn in {DRAWING_SECONDS:g} s. Download the file.")
        return drawn.result()
