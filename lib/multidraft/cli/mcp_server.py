"""The tools that `multidraft mcp` offers. None replies to a question: a caller cannot approve."""

import asyncio
import itertools
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from types import FrameType
from typing import Any

import anyio
import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from multidraft.app.inputs import make_input
from multidraft.app.session import Session
from multidraft.app.terms import Terms
from multidraft.base.errors import Error
from multidraft.cli import show
from multidraft.cli.signals import ENDING_SIGNALS
from multidraft.runtime.status import collect
from multidraft.story.result import result_of, state_of
from multidraft.story.story import Story

# Those of a result that `ask` gives back. The drafts would crowd a caller's context.
ASK_KEYS = (
    "request",
    "state",
    "outcome",
    "accepted",
    "shortfall",
    "answer",
    "confidence",
    "reason",
    "questions",
    "error",
)
PROGRESS_INTERVAL = 2.0
ONLY_READS = ToolAnnotations(read_only_hint=True)


def serve(server: MCPServer) -> None:
    """On standard input and output, until the input ends or a signal does."""

    async def run() -> None:
        with _ending_only_between_tasks():
            await server.run_stdio_async()

    asyncio.run(run())


@contextmanager
def _ending_only_between_tasks() -> Iterator[None]:
    """A handler that raised inside a task would leave its group waiting for the input to end."""
    loop = asyncio.get_running_loop()
    current = {number: signal.getsignal(number) for number in ENDING_SIGNALS}
    handlers = {number: handler for number, handler in current.items() if callable(handler)}

    def put_off(number: int, frame: FrameType | None) -> None:
        loop.call_soon_threadsafe(handlers[signal.Signals(number)], number, frame)

    for number in handlers:
        signal.signal(number, put_off)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def make_server(session: Session, read_only: bool) -> MCPServer:
    """The tools' names, arguments and docstrings are what a client sees."""
    server = MCPServer("multidraft", version=version("multidraft"), log_level="WARNING")

    @server.tool()
    async def ask(
        text: str, context: Context[Any, Any], conversation: str | None = None
    ) -> dict[str, Any]:
        """Have several voices draft an answer, and get the best with its outcome: verified,
        agreed, unconfirmed or disputed. The state "waiting" means that a person must reply."""
        terms = Terms(conversation=conversation, read_only=read_only, via="an MCP client")
        with _errors_for_the_client():
            given = make_input(text, None, session.topology)
            request = await anyio.to_thread.run_sync(session.submitter.ask, given, terms)
            story = await _wait_or_cancel(session, request, context)
        result = result_of(story).to_dict()
        return {key: result[key] for key in ASK_KEYS}

    @server.tool(annotations=ONLY_READS)
    def explain(request: str) -> dict[str, Any]:
        """A request as it stands, by its id: each draft, its checks, and why it won or lost."""
        with _errors_for_the_client():
            return result_of(session.store.find(request)).to_dict()

    @server.tool(annotations=ONLY_READS)
    def status() -> dict[str, Any]:
        """Each component's state and lag."""
        return {"components": msgspec.to_builtins(collect(session.store.home))}

    return server


async def _wait_or_cancel(session: Session, request: str, context: Context[Any, Any]) -> Story:
    """A client that cancels its call cancels the request. Many do so if they hear nothing."""
    wait = partial(session.wait, request, PROGRESS_INTERVAL)
    beats = itertools.count(1)
    try:
        while True:
            with suppress(TimeoutError):
                return await anyio.to_thread.run_sync(wait, abandon_on_cancel=True)
            story = await anyio.to_thread.run_sync(session.store.find, request)
            await context.report_progress(next(beats), message=_progress_of(story))
    except anyio.get_cancelled_exc_class():
        session.store.cancel(request)
        raise


def _progress_of(story: Story) -> str:
    drafts = show.counted(sum(len(round_.drafts) for round_ in story.rounds.values()), "draft")
    return f"Request {story.id} is {state_of(story)}, with {drafts} so far."


@contextmanager
def _errors_for_the_client() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise ToolError(str(error)) from None
