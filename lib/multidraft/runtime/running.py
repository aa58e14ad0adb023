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

from multidraft.errors import Error, InputError, choices
from multidraft.home import Home, StrPath
from multidraft.locks import FileLock
from multidraft.runtime import control
from multidraft.runtime.registry import QUIT, SUPERVISOR, Card, Registry, Running
from multidraft.topology import Topology, load, load_default

REPLACE_ME = 75  # the exit code of an instance that asks for a fresh process
PATIENCE = 150.0
QUIT_PATIENCE = 5.0


def model_override(model: str | None) -> str | None:
    return model or os.environ.get("MULTIDRAFT_MODEL") or None


def choose(home: Home, file: StrPath | None, model: str | None) -> Topology:
    """`file`, else the one running in the home, else ./multidraft.toml, else the built-in one."""
    written = load(Path(file)) if file else None
    running = Registry(home).running() if home.exists() else None
    if running:
        return _agreeing(home, running, written, model_override(model))
    return (written or load_default()).with_model(model_override(model))


def _agreeing(
    home: Home, running: Running, written: Topology | None, model: str | None
) -> Topology:
    topology = running.topology
    if written and written.digest != running.written:
        differs = f'a different topology, "{topology.name}" as it was when started,'
    elif model and model != topology.model:
        differs = f'"{topology.name}" with the model {topology.model or "unset"}, not {model},'
    else:
        return topology
    raise InputError(
        f"{differs} is running in {home.path}. Stop it with `multidraft quit`, or use --home."
    )


def _until(condition: Callable[[], bool], patience: float) -> bool:
    give_up = time.monotonic() + patience
    while not condition():
        if time.monotonic() > give_up:
            return False
        time.sleep(0.01)
    return True


def _settled(registry: Registry) -> bool:
    """Wait while a supervisor is starting or stopping. True if one is up."""
    _until(lambda: not registry.alive(SUPERVISOR) or bool(registry.card(SUPERVISOR)), PATIENCE)
    return registry.alive(SUPERVISOR)


class Attachment:
    """A client's hold on a running topology. One that it had to start lives until all have left."""

    def __init__(
        self, home: Home, file: StrPath | None, model: str | None, supervise: bool = False
    ) -> None:
        """Instances that were started by hand are used as they are, unless it is to `supervise`."""
        self.started_beside: list[str] = []  # by-hand instances that a topology was started around
        # Read before the home is touched: a broken file leaves nothing behind.
        written = load(Path(file)) if file else None
        if not written and not (home.exists() and Registry(home).alive(SUPERVISOR)):
            load_default()
        self._registry = Registry(home.create())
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
            written = written or load_default()
            # The children of a supervisor that was just killed may still hold their names.
            by_hand = [card for card in registry.live_cards() if not card.supervised]
            if not supervise and any(card.kind == "action" for card in by_hand):
                return written.with_model(model)
            self.started_beside = [card.name for card in by_hand]
            _start(registry.home, written, model)
        if running := registry.running():
            return _agreeing(registry.home, running, written, model)
        raise Error("the topology stopped just now. Run the command again.")

    def keep(self) -> None:
        """Let the topology go on after its clients have left."""
        self._registry.transient.unlink(missing_ok=True)

    def revive(self) -> None:
        """Have the supervisor start what it had left down, and wait until all are ready."""
        registry, names = self._registry, [each.name for each in self.topology.instances]
        control.call([card for card in [registry.card(SUPERVISOR)] if card], "revive", PATIENCE)

        def lacking() -> set[str]:
            return set(names) - {card.name for card in registry.live_cards()}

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
        registry = self._registry
        cards = registry.live_cards()
        has_action = any(card.kind == "action" for card in cards)
        if registry.alive(SUPERVISOR):
            downs = [(a.name, registry.down(a.name)) for a in self.topology.action]
            why = [f"{name} is down: {down.reason}" for name, down in downs if down and down.final]
            return None if has_action or len(why) < len(downs) else why[0]
        if not has_action:
            return "the topology has stopped"
        readers = {card.instance["id"] for card in cards if card.kind == "perception"}
        sources = [card.instance.get("sources") for card in cards if card.kind == "reason_plan"]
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


def _start(home: Home, topology: Topology, model: str | None) -> None:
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
            process.stdin.write(msgspec.json.encode([str(home.path), topology, model, True]))
        line = process.stdout.readline()
    code, message = msgspec.json.decode(line) if line else (1, f"no supervisor. See {output}.")
    if code:
        process.wait()
        raise (InputError if code == InputError.exit_code else Error)(message)
    threading.Thread(target=process.wait, daemon=True).start()


def quit_all(home: Home, only: str | None = None) -> list[str]:
    """Stop one instance, or everything in the home, and wait. Returns the names that stopped."""
    registry = Registry(home)
    live = [card.name for card in registry.live_cards()] if home.exists() else []
    if only:
        if only not in live and not (home.exists() and only in registry.names()):
            fix = choices(only, live) if live else "Nothing is running in this home."
            raise InputError(f'"{only}" is not running. {fix}')
        running = registry.running()
        supervised = running and only in (each.name for each in running.topology.instances)
        registry.mark_down(only, QUIT)  # so that it stays down even if it has to be killed
        _stop(registry, [only])
        registry.mark_down(only, QUIT) if supervised else registry.withdraw(only)
        return [only]
    if home.exists():
        _settled(registry)
        _stop(registry, [SUPERVISOR])
        _stop(registry, [card.name for card in registry.live_cards()])
        registry.forget_the_dead()
    return live


def _stop(registry: Registry, names: Sequence[str]) -> None:
    cards: list[Card] = [c for name in names if registry.alive(name) and (c := registry.card(name))]

    def remaining() -> list[Card]:
        """Those whose name is still held by the same run, which withdraws its card at the end."""
        held = [card for card in cards if registry.alive(card.name)]
        return [card for card in held if registry.card(card.name) in (card, None)]

    control.call(cards, "quit")
    if not _until(lambda: not remaining(), QUIT_PATIENCE):
        for card in remaining():
            if registry.card(card.name) == card:
                with suppress(ProcessLookupError):
                    os.kill(card.pid, signal.SIGKILL)
        _until(lambda: not remaining(), QUIT_PATIENCE)
