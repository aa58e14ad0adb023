"""An MCP server, spoken to through the official SDK. Slow to import.

The process is ours and not the SDK's, which would put it in a session of its own. There it would
outlive a killed Action in the middle of a write, and its exit code would be out of reach.
"""

import os
import subprocess
import threading
import time
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any, TypeVar

from mcp import MCPError, types
from mcp.client.stdio import get_default_environment

from multidraft.base.errors import Error, describe
from multidraft.base.home import Home
from multidraft.base.process import ProcessGroup
from multidraft.tools.commands import program
from multidraft.tools.invocation import ERROR_BYTES, WATCH, Invocation, Unknown, expanded, tail
from multidraft.tools.lifeline import Lifeline
from multidraft.tools.server_results import result_of
from multidraft.tools.server_session import ServerSession
from multidraft.tools.workspace import Workspace
from multidraft.topology import spec

T = TypeVar("T")
START_PATIENCE = 20.0


class Server:
    """One run of a server. Once it has died or timed out, the toolbox starts another."""

    def __init__(self, table: spec.Tool, workspace: Workspace, home: Home | None) -> None:
        assert table.mcp
        command = [program(table.mcp, str(workspace.folder)), *table.mcp[1:]]
        self._name = table.name
        self._errors = b""
        self._mutex = threading.Lock()
        self._is_closed = False
        self._lifeline = Lifeline(home) if home else None
        self.locks = (self._lifeline.token,) if self._lifeline else ()
        self._group = ProcessGroup(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=workspace.root,
            env=get_default_environment() | expanded(table.env),
            pass_fds=(self._lifeline.fd,) if self._lifeline else (),
        )
        self._error_reader = threading.Thread(target=self._keep_errors, daemon=True)
        self._error_reader.start()
        self._session = ServerSession(self._group.process)
        self.tools = self._listed_tools(table.timeout or START_PATIENCE)

    @property
    def alive(self) -> bool:
        return not self._is_closed and self._group.process.poll() is None

    def close(self) -> None:
        with self._mutex:
            self._is_closed = True
            self._group.kill()
            if self._lifeline:
                self._lifeline.close()

    def call(self, name: str, call: Invocation) -> Any:
        if not self.alive:
            raise Error(self._trouble("had ended before the call was sent"))
        pending = self._session.call(name, call.args, call.key)
        try:
            reply = self._wait(pending, call.timeout, call.halt)
        except MCPError as error:
            raise Error(describe(error)) from None
        except RuntimeError as error:  # it answered, but not as its own schema says
            raise Unknown(self._trouble(describe(error))) from None
        return result_of(reply, call.output_bytes)

    def _listed_tools(self, patience: float) -> dict[str, types.Tool]:
        try:
            listed = self._wait(self._session.tools, patience, threading.Event())
        except Exception as error:
            self.close()
            problem = error if isinstance(error, Unknown) else self._trouble(describe(error))
            raise Error(f"{problem}. Check the server's command.") from None
        return {tool.name: tool for tool in listed}

    def _wait(self, reply: Future[T], timeout: float, halt: threading.Event) -> T:
        """Raises Unknown if no reply comes."""
        give_up = time.monotonic() + timeout
        while not _is_done_within(reply, WATCH):
            if not self.alive and not reply.done():
                raise self._given_up("closed its output", grace=1)
            if halt.is_set():
                reply.cancel()
                raise Unknown("it was stopped")
            if time.monotonic() > give_up:
                raise self._given_up(f"was silent for {timeout:g} s", grace=0)
        try:
            return reply.result()
        except Exception as error:
            hung_up = isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED
            if hung_up or not self.alive:
                raise self._given_up("closed its output", grace=1) from None
            raise

    def _given_up(self, symptom: str, grace: float) -> Unknown:
        """Ends the server. If it exits by itself within `grace` seconds, its code says more."""
        with suppress(subprocess.TimeoutExpired):
            self._group.process.wait(grace)
        code = self._group.process.poll()
        self.close()
        return Unknown(self._trouble(symptom if code is None else f"exited with code {code}"))

    def _trouble(self, what: str) -> str:
        self._error_reader.join(0.2)
        message = f'the MCP server "{self._name}" {what}'
        printed = self._errors.decode(errors="replace").strip()
        return f"{message} (stderr: {tail(printed)})" if printed else message

    def _keep_errors(self) -> None:
        assert self._group.process.stderr
        with self._group.process.stderr as stderr:
            while chunk := os.read(stderr.fileno(), 65536):
                self._errors = (self._errors + chunk)[-ERROR_BYTES:]


def _is_done_within(future: Future[Any], seconds: float) -> bool:
    """`concurrent.futures.wait` would miss a call that was cancelled as the session ended."""
    with suppress(TimeoutError, CancelledError):
        future.exception(seconds)
    return future.done()
