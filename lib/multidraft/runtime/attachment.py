"""A client's hold on a running topology, which it starts if there is none."""

from contextlib import closing

from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home, StrPath
from multidraft.base.locks import FileLock
from multidraft.runtime import control
from multidraft.runtime.absence import why_nothing_decides
from multidraft.runtime.detached import start_detached
from multidraft.runtime.peers import Peers
from multidraft.runtime.registry import SUPERVISOR, SUPERVISOR_PATIENCE, Registry
from multidraft.runtime.selection import instance_names, matching_topology, model_override
from multidraft.runtime.stopping import stop_processes
from multidraft.runtime.waiting import wait_until
from multidraft.story.job_identity import load_job
from multidraft.topology import Topology
from multidraft.topology.spec import Action


class Attachment:
    """A topology that a client had to start lives until all its clients have closed.

    Instances that were started by hand are used as they are, unless it is to `supervise`.
    """

    def __init__(
        self,
        home: Home,
        file: StrPath | None,
        model: str | None,
        supervise: bool = False,
        only: str | None = None,
    ) -> None:
        # The files are read before the home is touched, so that a broken one leaves nothing behind.
        written = load_job(home, file) if file else None
        if written is None and not _has_supervisor(home):
            load_job(home, None)
        self._only = () if only is None else instance_names(written or load_job(home, None), only)

        self.started_beside: list[str] = []  # by-hand instances that a topology was started around
        self.has_started = False  # the topology, which then lives no longer than its clients
        self._home = home.create()
        self._peers = Peers(home)
        self._registry = self._peers.here
        self._clients_lock = self._registry.clients_lock()
        try:
            with closing(self._registry.starting_lock()) as starting_lock:
                self._wait_for_turn(starting_lock)
                self.topology = self._join(written, model_override(model), supervise)
        except BaseException:
            self.close()
            raise

    def _wait_for_turn(self, starting_lock: FileLock) -> None:
        is_client = self._clients_lock.take(shared=True, patience=SUPERVISOR_PATIENCE)
        if not is_client or not starting_lock.take(patience=SUPERVISOR_PATIENCE):
            raise Error(f"the topology in {self._home.path} is stuck. Run `multidraft quit`.")

    def _join(self, written: Topology | None, model: str | None, supervise: bool) -> Topology:
        if self._registry.wait_for_supervisor():
            return self._supervised_topology(written, model)
        elsewhere = None if supervise else self._peers.running()
        if elsewhere:
            return matching_topology(self._home, elsewhere, written, model)
        written = written or load_job(self._home, None)
        # The children of a supervisor that was just killed may still hold their names.
        by_hand = [process for process in self._peers.live_processes() if not process.supervised]
        if not supervise and any(process.kind == Action.kind for process in by_hand):
            return written.with_model(model)
        self.started_beside = [process.name for process in by_hand]
        start_detached(self._home, written, model, self._only)
        self.has_started = True
        return self._supervised_topology(written, model)

    def _supervised_topology(self, written: Topology | None, model: str | None) -> Topology:
        running = self._registry.running()
        if running is None and self._registry.has_unreadable_topology():
            raise InputError(
                f"the topology in {self._home.path} was started by another version of multidraft. "
                "Stop it with `multidraft quit`, and run the command again."
            )
        if running is None:
            raise Error("the topology stopped just now. Run the command again.")
        if self._only and self._only != running.names:
            raise InputError(
                f"{self._home.path} runs {', '.join(running.names)} already. "
                "Stop that first with `multidraft quit --here`, or use another --home."
            )
        return matching_topology(self._home, running, written, model)

    @property
    def is_transient(self) -> bool:
        return self._registry.transient.exists()

    def keep(self) -> None:
        """Let the topology go on after its clients have left."""
        self._registry.transient.unlink(missing_ok=True)

    def revive(self) -> None:
        """Have the supervisor start what it had left down, and wait until all are ready."""
        running = self._registry.running()
        if running is None:
            raise Error("the topology has stopped")
        control.call(self._registry.process_infos([SUPERVISOR]), "revive", SUPERVISOR_PATIENCE)

        def is_settled() -> bool:
            missing = self._not_ready(running.names)
            return not missing or self._why_hopeless(missing) is not None

        wait_until(is_settled, SUPERVISOR_PATIENCE)
        if missing := self._not_ready(running.names):
            raise Error(self._why_hopeless(missing) or f"{missing[0]} did not get ready.")

    def _not_ready(self, names: tuple[str, ...]) -> list[str]:
        ready = {process.name for process in self._registry.live_processes()}
        return sorted(set(names) - ready)

    def _why_hopeless(self, names: list[str]) -> str | None:
        if not self._registry.alive(SUPERVISOR):
            return "the topology has stopped"
        for name in names:
            down = self._registry.down(name)
            if down and down.final:
                return f"{name} is down: {down.reason}"
        return None

    def absence(self) -> str | None:
        """Why no request can be decided now, if none can."""
        return why_nothing_decides(self._peers, self.topology)

    def close(self) -> None:
        """Leave. The last client of a transient topology stops it, and waits for that."""
        if self._clients_lock.is_closed:
            return
        self._clients_lock.release()
        is_last_client = self._clients_lock.take()
        if is_last_client and self.is_transient:
            stop_processes(self._registry, [SUPERVISOR])
        self._clients_lock.close()


def _has_supervisor(home: Home) -> bool:
    return home.exists() and Registry(home).alive(SUPERVISOR)
