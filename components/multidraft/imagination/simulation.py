"""Calling tools in the copy: which may run there, and an executor that keeps no log."""

import time
from dataclasses import replace
from typing import Any

import msgspec

from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.log.caller import Caller
from multidraft.tools.executor import AuthorisedCall, NewRow
from multidraft.tools.invocation import Invocation
from multidraft.tools.loading import simulation_of
from multidraft.tools.observing import observe
from multidraft.tools.settings import Settings
from multidraft.tools.tool import Prepared, Tool
from multidraft.tools.toolbox import Toolbox


def simulated_tool(toolbox: Toolbox, name: str, after_a_write: bool) -> Tool | None:
    """The tool as it may run in the copy, which the gate always allows. None if it may not run."""
    settings = toolbox.settings(name)
    allowed = Settings(name, settings.table, settings.effect, "allow", timeout=settings.timeout)
    if settings.table.mcp:  # a server is never started for a rehearsal
        stand_in = simulation_of(settings, {}, toolbox.topology.folder)
        if stand_in is None:
            return None
        return Tool(allowed, description="", schema={}, prepare=lambda: Prepared(stand_in))

    tool = replace(toolbox.get(name), settings=allowed, read_back=None)
    simulation = tool.simulation
    if simulation is not None:
        return replace(tool, prepare=lambda: Prepared(simulation))
    # Before any write, a read sees what it really would.
    return tool if settings.is_free and not after_a_write else None


class SimulatingExecutor:
    """Makes a step's moves as ToolExecutor would, but its rows are only returned."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._row_count = 0

    def write(self, caller: Caller, *rows: NewRow) -> list[Row[Any]]:
        return [self._row(record, cause) for record, cause in rows]

    def call(self, caller: Caller, call: AuthorisedCall) -> list[Row[Any]]:
        time.sleep(call.pause)
        began = r.ToolBegan(
            tool=call.tool.name,
            effect=call.effect,
            binding="",
            purpose=call.purpose,
            place=caller.place,
            attempt=call.attempt,
            about=call.about.id if call.about else None,
        )
        intent = self._row(began, cause=None)
        invocation = Invocation(
            args=call.args,
            workspace=self._toolbox.workspace,
            timeout=call.tool.settings.timeout,
            output_bytes=self._toolbox.topology.limits.output_bytes,
            key="imagined",
            destinations=call.destinations,
        )
        observed = observe(call.tool.prepare().run, invocation)
        # There is no operator to ask, so a call with no result has simply failed.
        observed = msgspec.structs.replace(observed, unknown=False)
        return [intent, self._row(observed, intent.id)]

    def settle(self, caller: Caller, intent: Row[r.ToolBegan], timeout: float) -> list[Row[Any]]:
        raise AssertionError("a simulated call always has its result")

    def _row(self, record: r.Record, cause: str | None) -> Row[Any]:
        self._row_count += 1
        return Row("imagined", self._row_count, time.time(), None, 1, cause, record, b"")
