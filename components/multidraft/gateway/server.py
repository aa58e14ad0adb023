"""The HTTP server, on loopback and on a thread of its own."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from litestar.concurrency import set_asyncio_executor
from litestar.types import ASGIApp

from multidraft.base.errors import InputError

THREADS = 40  # by default there are so few that some slow calls would hold up all the rest


def serve_in_background(app: ASGIApp, port: int) -> str:
    """Serve until the process ends, and return the URL. Port 0 is any free one."""
    listener = _listen(port)
    set_asyncio_executor(ThreadPoolExecutor(THREADS))
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=30,
    )
    server = uvicorn.Server(config)
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {error.strerror}. Try another, or 0 for any."
        ) from None
    # Without this a reply's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
