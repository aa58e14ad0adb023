"""Running a streamed call so that a halt or a time-out can end it at any moment."""

import asyncio
import threading
import time
from collections.abc import Coroutine
from typing import Any

from multidraft.base.errors import Halted, ModelError

POLL_SECONDS = 0.05


def run_cancellable(call: Coroutine[Any, Any, None], halt: threading.Event, timeout: float) -> None:
    """Run `call` to its end. Raises Halted once `halt` is set, and ModelError after `timeout`."""
    asyncio.run(_watch(call, halt, timeout))


async def _watch(call: Coroutine[Any, Any, None], halt: threading.Event, timeout: float) -> None:
    task = asyncio.create_task(call)
    deadline = time.monotonic() + timeout
    while True:
        await asyncio.wait([task], timeout=POLL_SECONDS)
        if task.done():
            return task.result()
        if halt.is_set() or time.monotonic() > deadline:
            break

    task.cancel()  # closes the connection, which is what stops the model
    await asyncio.gather(task, return_exceptions=True)
    if halt.is_set():
        raise Halted
    raise ModelError(
        f"the model did not finish within {timeout:g} s. "
        "Raise [limits] call_timeout, or use a smaller model."
    )
