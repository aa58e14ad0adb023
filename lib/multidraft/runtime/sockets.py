"""ZeroMQ sockets, set up as wake-ups and control both need them."""

from typing import TypeAlias

import zmq

Socket: TypeAlias = "zmq.Socket[bytes]"

MESSAGE_BYTES = 1024


def open_socket(kind: int, linger_ms: int = 0) -> Socket:
    opened: Socket = zmq.Context.instance().socket(kind)
    opened.setsockopt(zmq.LINGER, linger_ms)
    return opened


def bind_loopback(socket: Socket, port: int = 0) -> int:
    """Listen for short messages on a loopback port, or on any free one for 0. Returns the port."""
    socket.setsockopt(zmq.MAXMSGSIZE, MESSAGE_BYTES)
    socket.bind(f"tcp://127.0.0.1:{port or '*'}")
    endpoint = socket.getsockopt_string(zmq.LAST_ENDPOINT)
    return int(endpoint.rpartition(":")[2])
