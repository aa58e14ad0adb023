"""Wake-ups. They carry no data, and one that is lost costs one slow poll.

On SQLite, a listener binds a loopback port with ZeroMQ, and names it and its interest in a file
that it keeps locked. On PostgreSQL each commit sends a notification.
"""

import os
import secrets
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import cast

import zmq

from multidraft.base.home import Home
from multidraft.base.locks import FileLock, is_held
from multidraft.log.base import Kinds, Marks, follows

SLOW_POLL = 1.0
EVENTS, READABLE, NOBLOCK = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.NOBLOCK)  # enums are slow


def open_socket(kind: int, linger_ms: int = 0) -> "zmq.Socket[bytes]":
    opened: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    opened.setsockopt(zmq.LINGER, linger_ms)
    return opened


@dataclass(frozen=True)
class Interest:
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
        kinds = self.kinds
        return any((kind in kinds or not kinds) and follows(self.topics, t) for t, kind in marks)


class Listener:
    """For one thread, except `nudge`. Make it before reading the log, so that no row is missed."""

    def __init__(self, home: Home, interest: Interest) -> None:
        self._interest, self._stack, self.name = interest, ExitStack(), ""
        self._nudged, self._nudger = map(self._stack.enter_context, socket.socketpair())
        self._nudged.setblocking(False)
        self._nudger.setblocking(False)
        self._poller = zmq.Poller()
        self._poller.register(self._nudged, zmq.POLLIN)
        if store := home.store:
            from multidraft.log.connections import server

            self._stack.callback(server(store).subscribe(self._hear))
        else:
            self._bind(home)

    def _hear(self, payload: str) -> None:
        marks = [mark.partition(":")[::2] for mark in payload.split()]
        if not marks or self._interest.is_met(marks):
            self.nudge()

    def _bind(self, home: Home) -> None:
        self._pull = self._stack.enter_context(open_socket(zmq.PULL))
        self._pull.setsockopt(zmq.MAXMSGSIZE, 1024)
        self._pull.bind("tcp://127.0.0.1:*")
        port = self._pull.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2]
        self._poller.register(self._pull, zmq.POLLIN)
        for other in home.listeners.glob("[!.]*"):
            if not is_held(other):
                other.unlink(missing_ok=True)
        self.name = f"{port}-{secrets.token_hex(4)}"
        file = home.listeners / self.name
        hidden = file.with_name(f".{file.name}")
        lock = self._stack.enter_context(closing(FileLock(hidden)))
        lock.take()
        with suppress(OSError):  # on a full disk the file stays empty, which means every topic
            os.write(lock.fd, str(self._interest).encode())
        hidden.rename(file)
        self._stack.callback(file.unlink, missing_ok=True)

    @property
    def nudge_fd(self) -> int:
        return self._nudger.fileno()

    def nudge(self) -> None:
        with suppress(OSError):
            self._nudger.send(b"!")

    def wait(self, seconds: float = SLOW_POLL) -> None:
        for ready, _ in self._poller.poll(max(0, round(seconds * 1000))):
            if isinstance(ready, int):
                self._nudged.recv(65536)
                continue
            for _ in range(10_000):
                self._pull.recv()
                if not cast(int, self._pull.get(EVENTS)) & READABLE:
                    break

    def close(self) -> None:
        self._stack.close()


class Waker:
    """Tells each listener of the rows that it wants. Safe to share between threads."""

    def __init__(self, home: Home) -> None:
        self._folder, self.own = home.listeners, ""  # a runner knows what it has written
        self._mutex = threading.Lock()
        self._listed: list[str] = []
        self._known: dict[str, tuple[Interest, zmq.Socket[bytes]]] = {}

    def __call__(self, marks: Marks) -> None:
        with self._mutex:
            with suppress(OSError, zmq.ZMQError):
                if (listed := os.listdir(self._folder)) != self._listed:
                    self._refresh({name for name in listed if name[0] != "."} - {self.own})
                    self._listed = listed
            for interest, push in self._known.values():
                if interest.is_met(marks):
                    with suppress(zmq.ZMQError):
                        push.send(b"", NOBLOCK)

    def _refresh(self, present: set[str]) -> None:
        for gone in self._known.keys() - present:
            self._known.pop(gone)[1].close(0)
        for name in present - self._known.keys():
            if is_held(self._folder / name):
                interest = Interest.read((self._folder / name).read_text())
                push = open_socket(zmq.PUSH, linger_ms=100)  # a client may leave right after
                push.setsockopt(zmq.SNDHWM, 10)
                push.setsockopt(zmq.RECONNECT_IVL, -1)  # a dead listener's port is not ours
                push.connect(f"tcp://127.0.0.1:{name.partition('-')[0]}")
                self._known[name] = (interest, push)

    def close(self) -> None:
        with self._mutex:
            self._listed = []
            while self._known:
                self._known.popitem()[1][1].close()
