"""Wake-ups over ZeroMQ. They carry no data, and one that is lost costs one slow poll.

A listener binds a loopback port, and names it and its topics in a file that it keeps locked.
"""

import os
import secrets
import socket
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress

import zmq

from multidraft.home import Home
from multidraft.locks import FileLock, is_held

SLOW_POLL = 1.0


def follows(patterns: Sequence[str], topic: str) -> bool:
    """A pattern is a topic, or a prefix that ends in a dot, or empty for every topic."""
    return any(topic == p or (p[-1:] in (".", "") and topic.startswith(p)) for p in patterns)


def open_socket(kind: int, linger_ms: int = 0) -> "zmq.Socket[bytes]":
    opened: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    opened.setsockopt(zmq.LINGER, linger_ms)
    return opened


class Listener:
    """For one thread, except `nudge`. Make it before reading the log, so that no row is missed."""

    def __init__(self, home: Home, topics: Sequence[str]) -> None:
        self._pull = open_socket(zmq.PULL)
        self._pull.setsockopt(zmq.MAXMSGSIZE, 1024)
        self._pull.bind("tcp://127.0.0.1:*")
        port = self._pull.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2]
        self._nudged, self._nudger = socket.socketpair()
        self._nudged.setblocking(False)
        self._nudger.setblocking(False)
        self._poller = zmq.Poller()
        self._poller.register(self._pull, zmq.POLLIN)
        self._poller.register(self._nudged, zmq.POLLIN)
        for other in home.listeners.glob("[!.]*"):
            if not is_held(other):
                other.unlink(missing_ok=True)
        self._file = home.listeners / f"{port}-{secrets.token_hex(4)}"
        hidden = self._file.with_name(f".{self._file.name}")
        self._lock = FileLock(hidden)
        self._lock.take()
        with suppress(OSError):  # on a full disk the file stays empty, which means every topic
            os.write(self._lock.fd, " ".join(topics).encode())
        hidden.rename(self._file)

    @property
    def nudge_fd(self) -> int:
        return self._nudger.fileno()

    def nudge(self) -> None:
        with suppress(OSError):
            self._nudger.send(b"!")

    def wait(self, seconds: float = SLOW_POLL) -> None:
        self._poller.poll(max(0, round(seconds * 1000)))
        with suppress(zmq.Again):
            for _ in range(10_000):
                self._pull.recv(zmq.NOBLOCK)
        with suppress(BlockingIOError):
            self._nudged.recv(65536)

    def close(self) -> None:
        self._file.unlink(missing_ok=True)
        for part in (self._lock, self._pull, self._nudged, self._nudger):
            part.close()


class Waker:
    """Tells each listener when one of its topics has grown. Safe to share between threads."""

    def __init__(self, home: Home) -> None:
        self._folder = home.listeners
        self._mutex = threading.Lock()
        self._known: dict[str, tuple[list[str], zmq.Socket[bytes]]] = {}

    def __call__(self, topics: Collection[str]) -> None:
        with self._mutex:
            with suppress(OSError, zmq.ZMQError):
                self._refresh()
            for patterns, push in self._known.values():
                if any(follows(patterns, topic) for topic in topics):
                    with suppress(zmq.ZMQError):
                        push.send(b"", zmq.NOBLOCK)

    def _refresh(self) -> None:
        present = {name for name in os.listdir(self._folder) if not name.startswith(".")}
        for gone in self._known.keys() - present:
            self._known.pop(gone)[1].close(0)
        for name in present - self._known.keys():
            if is_held(self._folder / name):
                patterns = (self._folder / name).read_text().split(" ")
                push = open_socket(zmq.PUSH, linger_ms=100)  # a client may leave right after
                push.setsockopt(zmq.SNDHWM, 10)
                push.setsockopt(zmq.RECONNECT_IVL, -1)  # a dead listener's port is not ours
                push.connect(f"tcp://127.0.0.1:{name.partition('-')[0]}")
                self._known[name] = (patterns, push)

    def close(self) -> None:
        with self._mutex:
            while self._known:
                self._known.popitem()[1][1].close()
