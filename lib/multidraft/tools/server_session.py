"""The MCP SDK's asynchronous client, on a thread of its own, over a running server's pipes."""

import asyncio
import logging
import subprocess
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import Client, types
from mcp.shared.message import SessionMessage

from multidraft.tools.invocation import WATCH

LONGEST_MESSAGE = 64_000_000
MOST_PAGES = 100
logging.getLogger("mcp").addHandler(logging.NullHandler())  # its troubles reach us as errors


class ServerSession:
    """It lasts until the server closes its output. `call` may be used once `tools` is done."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.tools: Future[list[types.Tool]] = Future()
        self._process = process
        self._output_ended = asyncio.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def call(self, name: str, args: dict[str, Any], key: str) -> Future[types.CallToolResult]:
        meta: Any = {"multidraft/idempotencyKey": key}
        sending = self._client.call_tool(name, args, meta=meta)
        return asyncio.run_coroutine_threadsafe(sending, self._loop)

    def _run(self) -> None:
        try:
            asyncio.run(self._converse())
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if not self.tools.done():
                self.tools.set_exception(error)

    async def _converse(self) -> None:
        self._loop = asyncio.get_running_loop()
        async with Client(self._transport()) as self._client:
            self.tools.set_result(await self._list_tools())
            await self._output_ended.wait()

    async def _list_tools(self) -> list[types.Tool]:
        tools = []
        cursor = None
        for _ in range(MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            cursor = page.next_cursor
            if not cursor:
                break
        return tools

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        """The pair of streams that the SDK's client reads and writes messages on."""
        lines = asyncio.StreamReader(LONGEST_MESSAGE)
        reader, _ = await self._loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(lines), self._process.stdout
        )
        writer, _ = await self._loop.connect_write_pipe(asyncio.Protocol, self._process.stdin)
        received, incoming = anyio.create_memory_object_stream[SessionMessage]()
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
        receiving = asyncio.create_task(self._receive(lines, received))
        sending = asyncio.create_task(_send(to_send, writer))
        try:
            yield incoming, outgoing
        finally:
            reader.close()
            writer.close()
            receiving.cancel()
            sending.cancel()

    async def _receive(
        self, lines: asyncio.StreamReader, messages: MemoryObjectSendStream[SessionMessage]
    ) -> None:
        with messages, suppress(ValueError, anyio.BrokenResourceError):
            async for line in lines:
                with suppress(ValueError):  # a server that prints other things
                    message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                    await messages.send(SessionMessage(message))
        await asyncio.sleep(WATCH)  # so that a last reply is delivered
        self._output_ended.set()


async def _send(
    messages: MemoryObjectReceiveStream[SessionMessage], writer: asyncio.WriteTransport
) -> None:
    async for outgoing in messages:
        text = outgoing.message.model_dump_json(by_alias=True, exclude_unset=True)
        writer.write(text.encode() + b"\n")
