"""The HTTP server, on a thread of its own."""

import errno
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from litestar.concurrency import set_asyncio_executor
from litestar.types import ASGIApp

from multidraft.base.errors import InputError

THREADS = 40  # by default there are so few that some slow calls would hold up all the rest
_ON_THIS_MACHINE = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # by which "every address" is reached


def serve_in_background(app: ASGIApp, address: str, port: int) -> str:
    """Serve until the process ends, and return the URL. Port 0 is any free one."""
    listener = _listen(address, port)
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
    host = _ON_THIS_MACHINE.get(address, address)
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def _listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            fix = "Give an address of this machine, with no port, or 0.0.0.0 for all."
            raise InputError(f'cannot listen on "{address}". {fix}') from None
        raise InputError(
            f"cannot listen on port {port}: {error.strerror}. Try another, or 0 for any."
        ) from None
    # Without this a reply's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
