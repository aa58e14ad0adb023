"""An MCP server, spoken to through the official SDK. Slow to import.

The process is ours and not the SDK's, which would put it in a session of its own. There it would
outlive a killed Action in the middle of a write, and its exit code would be out of reach.
"""

import asyncio
import json
import logging
import subprocess
import threading
import time
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import anyio
from mcp import Client, MCPError, types
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage

from multidraft.base.errors import Error, InputError, describe
from multidraft.base.home import Home
from multidraft.base.process import ProcessGroup
from multidraft.base.values import bounded, preview, storable
from multidraft.tools.commands import program
from multidraft.tools.invocation import ERROR_BYTES, WATCH, Invocation, Unknown, expanded
from multidraft.tools.lifeline import Lifeline
from multidraft.tools.workspace import Workspace
from multidraft.topology import spec

T = TypeVar("T")
START_PATIENCE = 20.0
LONGEST_MESSAGE = 64_000_000
MOST_PAGES = 100
logging.getLogger("mcp").addHandler(logging.NullHandler())  # its troubles reach us as errors


class Server:
    """One run of a server. Once it has died or timed out, the toolbox starts another."""

    def __init__(self, table: spec.Tool, space: Workspace, home: Home | None) -> None:
        assert table.mcp
        self._name, self._errors = table.name, b""
        command = [program(table.mcp, str(space.folder)), *table.mcp[1:]]
        self._lifeline = Lifeline(home) if home else None
        self.locks = (self._lifeline.token,) if self._lifeline else ()
        self._mutex, self._closed = threading.Lock(), threading.Event()
        self._group = ProcessGroup(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=space.root,
            env=get_default_environment() | expanded(table.env),
            pass_fds=(self._lifeline.fd,) if self._lifeline else (),
        )
        self._listener = threading.Thread(target=self._keep_errors, daemon=True)
        self._listener.start()
        ready: Future[list[types.Tool]] = Future()
        threading.Thread(target=self._serve, args=(ready,), daemon=True).start()
        try:
            self.tools = self._wait(ready, table.timeout or START_PATIENCE, threading.Event())
        except Exception as error:
            self.close()
            problem = error if isinstance(error, Unknown) else self._trouble(describe(error))
            raise Error(f"{problem}. Check the server's command.") from None

    @property
    def alive(self) -> bool:
        return not self._closed.is_set() and self._group.process.poll() is None

    def close(self) -> None:
        with self._mutex:
            self._closed.set()
            self._group.kill()
            if self._lifeline:
                self._lifeline.close()

    def call(self, name: str, call: Invocation) -> Any:
        if not self.alive:
            raise Error(self._trouble("had ended before the call was sent"))
        meta: Any = {"multidraft/idempotencyKey": call.key}
        sending: Coroutine[Any, Any, Any] = self._client.call_tool(name, call.args, meta=meta)
        try:
            told = self._wait(
                asyncio.run_coroutine_threadsafe(sending, self._loop), call.timeout, call.halt
            )
        except MCPError as error:
            raise Error(describe(error)) from None
        except RuntimeError as error:  # it answered, but not as its own schema says
            raise Unknown(self._trouble(describe(error))) from None
        return _result(told, call.most)

    def _wait(self, future: "Future[T]", timeout: float, halt: threading.Event) -> T:
        give_up = time.monotonic() + timeout
        while True:
            try:
                return future.result(WATCH)
            except TimeoutError:
                broken = not self.alive and not future.done()
            except Exception as error:
                closed = isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED
                if self.alive and not closed:
                    raise
                broken = True
            if halt.is_set() and not broken:
                future.cancel()
                raise Unknown("it was stopped")
            if broken or time.monotonic() > give_up:
                with suppress(subprocess.TimeoutExpired):
                    self._group.process.wait(1 if broken else 0)
                code = self._group.process.poll()
                self.close()
                silent = "closed its output" if broken else f"was silent for {timeout:g} s"
                raise Unknown(self._trouble(silent if code is None else f"exited with code {code}"))

    def _trouble(self, what: str) -> str:
        self._listener.join(0.2)
        said = self._errors.decode(errors="replace").strip()
        stderr = f" (stderr: {preview(said[-400:], 400)})" if said else ""
        return f'the MCP server "{self._name}" {what}{stderr}'

    def _keep_errors(self) -> None:
        assert self._group.process.stderr
        with self._group.process.stderr as stderr:
            while chunk := stderr.read1():  # type: ignore[attr-defined]
                self._errors = (self._errors + chunk)[-ERROR_BYTES:]

    def _serve(self, ready: "Future[list[types.Tool]]") -> None:
        async def session() -> None:
            self._loop = asyncio.get_running_loop()
            async with Client(self._streams()) as self._client:
                tools, cursor = [], None
                for _ in range(MOST_PAGES):
                    page = await self._client.list_tools(cursor=cursor)
                    tools += page.tools
                    if not (cursor := page.next_cursor):
                        break
                ready.set_result(tools)
                await self._ended.wait()

        try:
            asyncio.run(session())
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if not ready.done():
                ready.set_exception(error)

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[Any]:
        process, loop, lines = (
            self._group.process,
            self._loop,
            asyncio.StreamReader(LONGEST_MESSAGE),
        )
        reader, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(lines), process.stdout
        )
        writer, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
        self._ended = asyncio.Event()

        async def receive() -> None:
            with received, suppress(ValueError, anyio.BrokenResourceError):
                while line := await lines.readline():
                    with suppress(ValueError):  # a server that prints other things
                        message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                        await received.send(SessionMessage(message))
            await asyncio.sleep(WATCH)  # so that a last reply is delivered
            self._ended.set()

        async def send() -> None:
            async for each in to_send:
                text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                writer.write(text.encode() + b"\n")

        tasks = [asyncio.create_task(receive()), asyncio.create_task(send())]
        try:
            yield incoming, outgoing
        finally:
            for part in (reader, writer):
                part.close()
            for task in tasks:
                task.cancel()


def _result(told: types.CallToolResult, most: int) -> Any:
    parts = [getattr(each, "text", None) or f"[{each.type}]" for each in told.content]
    text = "\n".join(parts).encode(errors="replace").decode()
    if told.is_error:
        raise Error(preview(text, 1000) or "the server reported an error")
    value: Any = told.structured_content
    if isinstance(value, dict) and list(value) == ["result"]:  # how servers box a plain value
        value = value["result"]
    try:
        if told.structured_content is None:
            value = json.loads(text) if text.lstrip()[:1] in ("{", "[") else text
        return bounded(storable(value), most)
    except (ValueError, RecursionError, InputError):
        return bounded(text, most)
