"""Wake-ups. They carry no data, and one that is lost costs one slow poll (rule 3).

On SQLite, a listener binds a loopback port with ZeroMQ. It keeps a file locked in the home, whose
name begins with the port and whose text is its interest. On PostgreSQL each commit sends a
notification.
"""

import os
import secrets
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import zmq

from multidraft.base.home import Home
from multidraft.base.locks import FileLock, is_held
from multidraft.log.base import Kinds, Marks, follows
from multidraft.runtime.sockets import Socket, bind_loopback, open_socket

SLOW_POLL = 1.0
MOST_DRAINED = 10_000  # so that busy writers cannot keep a listener from its work

# As plain numbers, since pyzmq's enums are slow and these are used for every commit.
_EVENTS = int(zmq.EVENTS)
_READABLE = int(zmq.POLLIN)
_NOBLOCK = int(zmq.NOBLOCK)


@dataclass(frozen=True)
class Interest:
    """The rows that a listener is woken for. As text: "percept. action. | percept redraft"."""

    topics: tuple[str, ...]
    kinds: frozenset[str] = frozenset()  # with none, every kind

    @classmethod
    def of(cls, topics: Sequence[str], kinds: Kinds = None) -> "Interest":
        return cls(tuple(topics), frozenset(kind.kind for kind in kinds or ()))

    @classmethod
    def read(cls, text: str) -> "Interest":
        topics, _, kinds = text.partition(" | ")
        return cls(tuple(topics.split(" ")), frozenset(kinds.split()))

    def __str__(self) -> str:
        return f"{' '.join(self.topics)} | {' '.join(self.kinds)}"

    def is_met(self, marks: Marks) -> bool:
        for topic, kind in marks:
            wants_kind = kind in self.kinds or not self.kinds
            if wants_kind and follows(self.topics, topic):
                return True
        return False


class Listener:
    """For one thread, except `nudge`. Make it before reading the log, so that no row is missed."""

    def __init__(self, home: Home, interest: Interest) -> None:
        self.name = ""  # of its file, if it has one
        self._interest = interest
        self._stack = ExitStack()
        self._poller = zmq.Poller()
        self._open_nudge_sockets()
        if store := home.store:
            self._listen_to_postgres(store)
        else:
            self._listen_on_a_port(home.listeners)

    def _open_nudge_sockets(self) -> None:
        self._nudge_reader, self._nudge_writer = socket.socketpair()
        for end in (self._nudge_reader, self._nudge_writer):
            self._stack.enter_context(end)
            end.setblocking(False)
        self._poller.register(self._nudge_reader, zmq.POLLIN)

    def _listen_to_postgres(self, store: str) -> None:
        # PostgreSQL's driver is an optional extra.
        from multidraft.log.connections import server

        unsubscribe = server(store).subscribe(self._hear)
        self._stack.callback(unsubscribe)

    def _hear(self, notification: str) -> None:
        """A notification is a list of "topic:kind". An empty one may be about anything."""
        marks = []
        for word in notification.split():
            topic, _, kind = word.partition(":")
            marks.append((topic, kind))
        if not marks or self._interest.is_met(marks):
            self.nudge()

    def _listen_on_a_port(self, folder: Path) -> None:
        self._pull = self._stack.enter_context(open_socket(zmq.PULL))
        port = bind_loopback(self._pull)
        self._poller.register(self._pull, zmq.POLLIN)
        _remove_dead_listeners(folder)
        self.name = f"{port}-{secrets.token_hex(4)}"
        self._publish(folder / self.name)

    def _publish(self, file: Path) -> None:
        """The file is hidden until it is locked and written, or another would remove it as dead."""
        hidden = file.with_name(f".{file.name}")
        lock = self._stack.enter_context(closing(FileLock(hidden)))
        lock.take()
        with suppress(OSError):  # on a full disk the file stays empty, which means every topic
            os.write(lock.fd, str(self._interest).encode())
        hidden.rename(file)
        self._stack.callback(file.unlink, missing_ok=True)

    @property
    def nudge_fd(self) -> int:
        """Writing a byte to it is a nudge."""
        return self._nudge_writer.fileno()

    def nudge(self) -> None:
        """End the present wait, or the next."""
        with suppress(OSError):
            self._nudge_writer.send(b"!")

    def wait(self, seconds: float = SLOW_POLL) -> None:
        """Return at a wake-up, at a nudge, or when the time is up."""
        for ready, _ in self._poller.poll(max(0, round(seconds * 1000))):
            if isinstance(ready, int):  # the poller gives a plain socket as its descriptor
                self._nudge_reader.recv(65536)
            else:
                self._drain_wake_ups()

    def _drain_wake_ups(self) -> None:
        for _ in range(MOST_DRAINED):
            self._pull.recv()
            events = cast(int, self._pull.get(_EVENTS))
            if not events & _READABLE:
                return

    def close(self) -> None:
        self._stack.close()


def _remove_dead_listeners(folder: Path) -> None:
    for file in folder.glob("[!.]*"):
        if not is_held(file):
            file.unlink(missing_ok=True)


@dataclass(frozen=True)
class _Recipient:
    interest: Interest
    push: Socket


class Waker:
    """Tells each listener of the rows that it wants. Safe to share between threads."""

    def __init__(self, home: Home) -> None:
        self.own_listener = ""  # is not woken, since a runner knows what it has written
        self._folder = home.listeners
        self._mutex = threading.Lock()
        self._listing: list[str] = []
        self._recipients: dict[str, _Recipient] = {}

    def __call__(self, marks: Marks) -> None:
        with self._mutex:
            with suppress(OSError, zmq.ZMQError):
                self._refresh()
            for recipient in self._recipients.values():
                if recipient.interest.is_met(marks):
                    with suppress(zmq.ZMQError):
                        recipient.push.send(b"", _NOBLOCK)

    def _refresh(self) -> None:
        listing = os.listdir(self._folder)
        if listing == self._listing:
            return
        present = {name for name in listing if not name.startswith(".")} - {self.own_listener}
        for name in self._recipients.keys() - present:
            self._recipients.pop(name).push.close(linger=0)
        for name in present - self._recipients.keys():
            if is_held(self._folder / name):
                self._recipients[name] = _connect(self._folder / name)
        self._listing = listing

    def close(self) -> None:
        with self._mutex:
            for recipient in self._recipients.values():
                recipient.push.close()
            self._recipients = {}
            self._listing = []


def _connect(listener_file: Path) -> _Recipient:
    interest = Interest.read(listener_file.read_text())
    port = listener_file.name.partition("-")[0]
    push = open_socket(zmq.PUSH, linger_ms=100)  # a client may leave right after its commit
    push.setsockopt(zmq.SNDHWM, 10)
    push.setsockopt(zmq.RECONNECT_IVL, -1)  # a dead listener's port is not ours
    push.connect(f"tcp://127.0.0.1:{port}")
    return _Recipient(interest, push)
