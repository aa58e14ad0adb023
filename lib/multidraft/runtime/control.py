"""Status and quit over ZeroMQ, for whoever can read the token on the process's card."""

import hmac
import json
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import zmq

from multidraft.base.errors import InputError, describe
from multidraft.runtime.registry import ProcessInfo
from multidraft.runtime.wake import open_socket

Reply = dict[str, Any]


class ControlServer:
    """Answers from a thread of its own, so that it answers in the middle of a model call."""

    def __init__(self, port: int, commands: Mapping[str, Callable[[], Reply]]) -> None:
        self.token = secrets.token_hex(16)
        self._commands = commands
        self._router = open_socket(zmq.ROUTER)
        self._router.setsockopt(zmq.MAXMSGSIZE, 1024)
        try:
            self._router.bind(f"tcp://127.0.0.1:{port or '*'}")
        except zmq.ZMQError as error:
            raise InputError(
                f"cannot listen on port {port}: {zmq.strerror(error.errno or 0)}. "
                "Choose another, or 0 for any free port."
            ) from None
        self.port = int(self._router.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
        threading.Thread(target=self._serve, name="control", daemon=True).start()

    def _serve(self) -> None:
        while True:
            sender, *message = self._router.recv_multipart()
            self._router.send_multipart([sender, json.dumps(self._answer(message)).encode()])

    def _answer(self, message: list[bytes]) -> Reply:
        if len(message) != 2 or not hmac.compare_digest(message[0], self.token.encode()):
            return {"refused": "only the home's owner may query or stop this process"}
        command = self._commands.get(message[1].decode(errors="replace"))
        try:
            return command() if command else {"refused": "unknown command"}
        except Exception as error:
            return {"refused": describe(error)}


def call(cards: Sequence[ProcessInfo], command: str, timeout: float = 1.0) -> dict[str, Reply]:
    """Send one command to all at once. Those that refuse or stay silent are left out."""
    poller, waiting, replies = zmq.Poller(), {}, {}
    try:
        for process_info in cards:
            dealer = open_socket(zmq.DEALER)  # fresh each time: no late reply can be mistaken
            waiting[dealer] = process_info.name
            dealer.connect(f"tcp://127.0.0.1:{process_info.port}")
            dealer.send_multipart([process_info.token.encode(), command.encode()])
            poller.register(dealer, zmq.POLLIN)
        give_up = time.monotonic() + timeout
        while poller.sockets and (left := give_up - time.monotonic()) > 0:
            for dealer, _ in poller.poll(round(left * 1000) + 1):
                poller.unregister(dealer)
                if "refused" not in (reply := json.loads(dealer.recv())):
                    replies[waiting[dealer]] = reply
    finally:
        for dealer in waiting:
            dealer.close()
    return replies
