"""The tools that `multidraft mcp` offers. None replies to a question: a caller cannot approve."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anyio
import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from multidraft.app.inputs import make_input
from multidraft.app.session import Session
from multidraft.base.errors import Error
from multidraft.runtime.status import collect
from multidraft.story.result import result_of

BRIEF = ("request", "state", "outcome", "answer", "confidence", "reason", "questions", "error")
READING = ToolAnnotations(read_only_hint=True)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise ToolError(str(error)) from None


def server(session: Session, read_only: bool) -> MCPServer:
    made = MCPServer("multidraft", log_level="WARNING")

    @made.tool()
    async def ask(text: str, conversation: str | None = None) -> dict[str, Any]:
        """Have several voices draft an answer, and get the best with its outcome: verified,
        agreed, unconfirmed or disputed. The state "waiting" means that a person must reply."""
        with _explained():
            given = make_input(text, None, session.topology.limits)
            terms: dict[str, Any] = {"conversation": conversation, "read_only": read_only}
            request = await anyio.to_thread.run_sync(
                lambda: session.ask(given, via="an MCP client", **terms)
            )
            try:
                story = await anyio.to_thread.run_sync(
                    session.wait, request, abandon_on_cancel=True
                )
            except anyio.get_cancelled_exc_class():
                session.cancel(request)
                raise
        result = result_of(story).to_dict()
        return {key: result[key] for key in BRIEF}

    @made.tool(annotations=READING)
    def explain(request: str) -> dict[str, Any]:
        """A request as it stands, by its id: each draft, its checks, and why it won or lost."""
        with _explained():
            return result_of(session.find(request)).to_dict()

    @made.tool(annotations=READING)
    def status() -> dict[str, Any]:
        """Each component's state and lag."""
        return {"components": msgspec.to_builtins(collect(session.home))}

    return made
