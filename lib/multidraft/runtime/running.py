"""The running topology as others see it: which one it is, starting one, and stopping it."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from multidraft.base.errors import Error, InputError, Unreachable, choices
from multidraft.base.home import Home, StrPath
from multidraft.base.locks import FileLock
from multidraft.runtime import control
from multidraft.runtime.peers import Peers
from multidraft.runtime.registry import QUIT, SUPERVISOR, ProcessInfo, Registry, Running
from multidraft.topology import Topology, load, load_default

REPLACE_ME = 75  # the exit code of an instance that asks for a fresh process
TRY_LATER = 69  # and of one that could not start for a cause that may pass, such as a full disk
PATIENCE = 150.0
QUIT_PATIENCE = 5.0


def model_override(model: str | None) -> str | None:
    return model or os.environ.get("MULTIDRAFT_MODEL") or None


def choose(home: Home, file: StrPath | None, model: str | None) -> Topology:
    """`file`, else the one running in the home, else ./multidraft.toml, else the built-in one."""
    written = load(Path(file)) if file else None
    if running := Peers(home).running():
        return _agreeing(home, running, written, model_override(model))
    return (written or load_default()).with_model(model_override(model))


def _agreeing(
    home: Home, running: Running, written: Topology | None, model: str | None
) -> Topology:
    topology, is_here = running.topology, Registry(home).alive(SUPERVISOR)
    if not is_here:  # this machine's copy of the files may be in another folder
        with suppress(InputError):
            if (own := written or load_default()).portable == running.portable:
                topology, written = own.with_model(topology.model), None
    if written and written.digest != running.written:
        differs = f'a different topology, "{topology.name}" as it was when started,'
    elif model and model != topology.model:
        differs = f'"{topology.name}" with the model {topology.model or "unset"}, not {model},'
    else:
        return topology
    where = f"in {home.path}" if is_here else "on another host"
    other = "use another log" if home.store else "use --home"
    raise InputError(f"{differs} is running {where}. Stop it with `multidraft quit`, or {other}.")


def share_of(topology: Topology, only: str | None) -> tuple[str, ...]:
    """The instances that `--only` names. None of them means all."""
    if only is None:
        return ()
    wanted, known = [name.strip() for name in only.split(",")], topology.instances
    names, kinds = [each.name for each in known], [each.kind for each in known]
    for name in (name for name in wanted if name not in (*names, *kinds)):
        raise InputError(f'the topology has no instance "{name}". {choices(name, names, kinds)}')
    return tuple(each.name for each in known if each.name in wanted or each.kind in wanted)


def _until(condition: Callable[[], bool], patience: float) -> bool:
    give_up = time.monotonic() + patience
    while not condition():
        if time.monotonic() > give_up:
            return False
        time.sleep(0.01)
    return True


def _settled(registry: Registry) -> bool:
    """Wait while a supervisor is starting or stopping. True if one is up."""
    _until(
        lambda: not registry.alive(SUPERVISOR) or bool(registry.process_info(SUPERVISOR)), PATIENCE
    )
    return registry.alive(SUPERVISOR)


class Attachment:
    """A client's hold on a running topology. One that it had to start lives until all have left."""

    def __init__(
        self,
        home: Home,
        file: StrPath | None,
        model: str | None,
        supervise: bool = False,
        only: str | None = None,
    ) -> None:
        """Instances that were started by hand are used as they are, unless it is to `supervise`."""
        self.started_beside: list[str] = []  # by-hand instances that a topology was started around
        # Read before the home is touched: a broken file leaves nothing behind.
        written = load(Path(file)) if file else None
        if not written and not (home.exists() and Registry(home).alive(SUPERVISOR)):
            load_default()
        self._only = share_of(written or load_default(), only) if only is not None else ()
        self._peers = Peers(home.create())
        self._registry = self._peers.here
        self._presence = self._registry.clients_lock()
        try:
            with closing(FileLock(home.run / "starting")) as turn:
                if not (
                    self._presence.take(shared=True, patience=PATIENCE)
                    and turn.take(patience=PATIENCE)
                ):
                    raise Error(f"the topology in {home.path} is stuck. Run `multidraft quit`.")
                self.topology = self._join(written, model_override(model), supervise)
        except BaseException:
            self.close()
            raise

    def _join(self, written: Topology | None, model: str | None, supervise: bool) -> Topology:
        registry = self._registry
        if not _settled(registry):
            if not supervise and (elsewhere := self._peers.running()):
                return _agreeing(registry.home, elsewhere, written, model)
            written = written or load_default()
            # The children of a supervisor that was just killed may still hold their names.
            by_hand = [
                process_info
                for process_info in self._peers.live_processes()
                if not process_info.supervised
            ]
            if not supervise and any(process_info.kind == "action" for process_info in by_hand):
                return written.with_model(model)
            self.started_beside = [process_info.name for process_info in by_hand]
            _start(registry.home, written, model, self._only)
        if running := registry.running():
            if self._only and self._only != running.names:
                raise InputError(
                    f"{registry.home.path} runs {', '.join(running.names)} already. "
                    "Stop that first with `multidraft quit --here`, or use another --home."
                )
            return _agreeing(registry.home, running, written, model)
        raise Error("the topology stopped just now. Run the command again.")

    def keep(self) -> None:
        """Let the topology go on after its clients have left."""
        self._registry.transient.unlink(missing_ok=True)

    def revive(self) -> None:
        """Have the supervisor start what it had left down, and wait until all are ready."""
        registry = self._registry
        names = running.names if (running := registry.running()) else [SUPERVISOR]
        control.call(
            [process_info for process_info in [registry.process_info(SUPERVISOR)] if process_info],
            "revive",
            PATIENCE,
        )

        def lacking() -> set[str]:
            return set(names) - {process_info.name for process_info in registry.live_processes()}

        def hopeless() -> list[str]:
            downs = [(name, registry.down(name)) for name in lacking()]
            why = [f"{name} is down: {down.reason}" for name, down in downs if down and down.final]
            return why if registry.alive(SUPERVISOR) else ["the topology has stopped"]

        if not _until(lambda: not lacking() or bool(hopeless()), PATIENCE) or lacking():
            raise Error(
                next(iter(hopeless()), f"{min(lacking(), default='it')} did not get ready.")
            )

    def absence(self) -> str | None:
        """Why no request can be decided now, if none can."""
        try:
            cards, downs = self._peers.live_processes(), self._peers.downs()
            hosts = [self._registry.running(), *(e.running for e in self._peers.hostings())]
        except Unreachable:
            return None  # the next read of the log waits for the server, or says so
        has_action = any(process_info.kind == "action" for process_info in cards)
        if any(hosts) or self._registry.alive(SUPERVISOR):
            hosted = {name for each in hosts if each for name in each.names}
            why = [
                f"{name} is down: {downs[name].reason}" if name in downs else f"no host runs {name}"
                for name in (each.name for each in self.topology.action)
                if (downs[name].final if name in downs else hosted and name not in hosted)
            ]
            return None if has_action or len(why) < len(self.topology.action) else why[0]
        if not has_action:
            return "the topology has stopped"
        readers = {
            process_info.instance["id"]
            for process_info in cards
            if process_info.kind == "perception"
        }
        sources = [
            process_info.instance.get("sources")
            for process_info in cards
            if process_info.kind == "reason_plan"
        ]
        if any(readers.intersection(each or readers) for each in sources):
            return None
        return (
            "no running Reason/Plan instance has a running Perception instance "
            f"({', '.join(sorted(readers)) or 'there is none'}) as a source. Start one that does"
        )

    def close(self) -> None:
        if self._presence.fd < 0:
            return
        self._presence.release()
        if self._presence.take() and self._registry.transient.exists():
            _stop(self._registry, [SUPERVISOR])
        self._presence.close()


def _start(home: Home, topology: Topology, model: str | None, only: tuple[str, ...]) -> None:
    output = home.output_of(SUPERVISOR)
    with output.open("ab") as errors:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "multidraft.runtime.supervisor"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
    assert process.stdin and process.stdout
    with process.stdout:
        with process.stdin, suppress(BrokenPipeError):
            process.stdin.write(msgspec.json.encode([str(home.path), topology, model, only]))
        line = process.stdout.readline()
    code, message = msgspec.json.decode(line) if line else (1, f"no supervisor. See {output}.")
    if code:
        process.wait()
        raise (InputError if code == InputError.exit_code else Error)(message)
    threading.Thread(target=process.wait, daemon=True).start()


def quit_all(home: Home, only: str | None = None, here: bool = False) -> list[str]:
    """Stop one instance, or everything on the log, and wait. Returns the names that stopped."""
    peers = Peers(home)
    if here or not (members := peers.members) or (only and peers.here.alive(only)):
        return _quit_here(home, only)
    stopped = [] if only else _quit_here(home, None)
    others = [each for each in members.elsewhere() if only in (None, each.name)]
    if only and not others:
        return _quit_here(home, only)
    if silent := members.stop(others, QUIT_PATIENCE):
        hosts = ", ".join(sorted({each.process_info.host for each in silent}))
        raise Error(
            f"{hosts} did not answer, and stops once it is in reach. Any other host has stopped."
            if not only
            else f"{hosts} did not answer. {only} stops once it is in reach."
        )
    return [*stopped, *(each.name for each in others if not each.hosting)]


def _quit_here(home: Home, only: str | None) -> list[str]:
    registry = Registry(home)
    live = (
        [process_info.name for process_info in registry.live_processes()] if home.exists() else []
    )
    if only:
        if only not in live and not (home.exists() and only in registry.names()):
            fix = choices(only, live) if live else "Nothing is running in this home."
            raise InputError(f'"{only}" is not running. {fix}')
        running = registry.running()
        supervised = running and only in running.names
        registry.mark_down(only, QUIT)  # so that it stays down even if it has to be killed
        _stop(registry, [only])
        registry.mark_down(only, QUIT) if supervised else registry.withdraw(only)
        return [only]
    if home.exists():
        _settled(registry)
        _stop(registry, [SUPERVISOR])
        _stop(registry, [process_info.name for process_info in registry.live_processes()])
        registry.forget_the_dead()
    return live


def _stop(registry: Registry, names: Sequence[str]) -> None:
    cards: list[ProcessInfo] = [
        c for name in names if registry.alive(name) and (c := registry.process_info(name))
    ]

    def remaining() -> list[ProcessInfo]:
        """Those whose name is still held by the same run, which withdraws its card at the end."""
        held = [process_info for process_info in cards if registry.alive(process_info.name)]
        return [
            process_info
            for process_info in held
            if registry.process_info(process_info.name) in (process_info, None)
        ]

    control.call(cards, "quit")
    if not _until(lambda: not remaining(), QUIT_PATIENCE):
        for process_info in remaining():
            if registry.process_info(process_info.name) == process_info:
                with suppress(ProcessLookupError):
                    os.kill(process_info.pid, signal.SIGKILL)
        _until(lambda: not remaining(), QUIT_PATIENCE)
