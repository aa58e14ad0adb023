"""Status and quit over ZeroMQ, for whoever can read the token in the process's info."""

import hmac
import json
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import zmq

from multidraft.base.errors import InputError, describe
from multidraft.runtime.registry import ProcessInfo
from multidraft.runtime.sockets import Socket, bind_loopback, open_socket

Reply = dict[str, Any]
Command = Callable[[], Reply | None]  # None is an empty reply
REFUSED = "refused"


class ControlServer:
    """Answers from a thread of its own, so that it answers in the middle of a model call."""

    def __init__(self, port: int, commands: Mapping[str, Command]) -> None:
        self.token = secrets.token_hex(16)
        self._commands = commands
        self._router = open_socket(zmq.ROUTER)
        try:
            self.port = bind_loopback(self._router, port)
        except zmq.ZMQError as error:
            raise InputError(
                f"cannot listen on port {port}: {zmq.strerror(error.errno or 0)}. "
                "Choose another, or 0 for any free port."
            ) from None
        threading.Thread(target=self._serve, name="control", daemon=True).start()

    def _serve(self) -> None:
        while True:
            sender, *message = self._router.recv_multipart()
            reply = self._answer(message)
            self._router.send_multipart([sender, json.dumps(reply).encode()])

    def _answer(self, message: list[bytes]) -> Reply:
        """A message has two parts: the token, and the command's name."""
        if len(message) != 2 or not hmac.compare_digest(message[0], self.token.encode()):
            return {REFUSED: "only the home's owner may query or stop this process"}
        command = self._commands.get(message[1].decode(errors="replace"))
        if command is None:
            return {REFUSED: "unknown command"}
        try:
            return command() or {}
        except Exception as error:
            return {REFUSED: describe(error)}


def call(processes: Sequence[ProcessInfo], command: str, timeout: float = 1.0) -> dict[str, Reply]:
    """Send one command to all at once. Returns the replies by name, less refusals and silences."""
    with ExitStack() as stack:
        names = {}
        for process in processes:
            # A fresh socket each time, so that no late reply can be mistaken for this one.
            dealer = stack.enter_context(open_socket(zmq.DEALER))
            dealer.connect(f"tcp://127.0.0.1:{process.port}")
            dealer.send_multipart([process.token.encode(), command.encode()])
            names[dealer] = process.name
        replies = _receive(names, timeout)
    return {name: reply for name, reply in replies.items() if REFUSED not in reply}


def _receive(names: Mapping[Socket, str], timeout: float) -> dict[str, Reply]:
    poller = zmq.Poller()
    for dealer in names:
        poller.register(dealer, zmq.POLLIN)
    replies = {}
    give_up = time.monotonic() + timeout
    while poller.sockets:
        seconds_left = give_up - time.monotonic()
        if seconds_left <= 0:
            break
        for dealer, _ in poller.poll(round(seconds_left * 1000) + 1):
            poller.unregister(dealer)
            replies[names[dealer]] = json.loads(dealer.recv())
    return replies
