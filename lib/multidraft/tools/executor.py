"""The one way to a tool: the gate's ruling and the intent go on record, then it runs (rule 14)."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from multidraft.base.activity import Activity
from multidraft.base.errors import (
    Error,
    Halted,
    ModelUnavailable,
    StorageError,
    ToolError,
    describe,
)
from multidraft.base.home import Home
from multidraft.base.values import as_text, digest, storable
from multidraft.formats import records as r
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan
from multidraft.log import Entry, Log, Row, Transaction
from multidraft.log.caller import Caller
from multidraft.tools import lifeline as executors
from multidraft.tools.gate import GateInputs, rule
from multidraft.tools.invocation import Invocation, Run, Unknown
from multidraft.tools.toolbox import Tool, Toolbox, own_work
from multidraft.topology import Topology

Move = tuple[r.Record, str | None]
LONG_ARGUMENTS = 2000
ELSEWHERE = 0.5
DYING = 0.05  # a group's processes are killed together, but need not all be gone together


class Spent(Error):
    """The request has used up its budget of steps."""


@dataclass(frozen=True)
class AuthorisedCall:
    """A call that the gate allows, and why it does."""

    tool: Tool
    args: dict[str, Any]
    reason: str
    purpose: r.Purpose = "step"
    about: Row[r.ToolBegan] | None = None
    approval: str | None = None
    pause: float = 0.0
    attempt: int = 0
    destinations: dict[str, str] = field(default_factory=dict)  # of its paths, at the gate


def topic_for(record: r.Record, name: str) -> str:
    """Where an instance writes a row about a step."""
    is_tools = isinstance(record, (r.Gated, r.ToolBegan, r.ToolEnded))
    return f"tool.{name}" if is_tools else name.replace("_", ".", 1)


class ToolExecutor:
    def __init__(
        self, name: str, home: Home, log: Log, topology: Topology, activity: Activity
    ) -> None:
        self._activity = activity
        self._name, self._home, self._log, self.topology = name, home, log, topology
        self._toolbox: Toolbox | None = None
        self._mutex = threading.Lock()
        self.calls = 0

    @property
    def toolbox(self) -> Toolbox:
        with self._mutex:
            self._toolbox = self._toolbox or Toolbox(self.topology, self._home)
            return self._toolbox

    def write(self, caller: Caller, *moves: Move) -> list[Row[Any]]:
        with self._log.transaction() as transaction:
            self._fence(caller, transaction)
            return [self._append(caller, transaction, *move) for move in moves]

    def call(self, caller: Caller, order: AuthorisedCall) -> list[Row[Any]]:
        """The gate's row, the intent and what was observed. The tool's failures are in the last."""
        if caller.halt.wait(order.pause):
            raise Halted
        settings, back = order.tool.settings, order.purpose == "read_back"
        effect = "read" if back else settings.effect
        run: Run | Error
        locks: tuple[str, ...] = ()
        try:
            run, locks = (order.tool.read_back or Error(), ()) if back else order.tool.ready()
            order.tool.destinations(order.args, self.toolbox.workspace, effect != "read")
        except Error as error:
            run = error
        with ExitStack() as stack:
            lock = None
            if effect != "read":
                lifeline = stack.enter_context(closing(executors.Lifeline(self._home)))
                locks, lock = (lifeline.token, *locks), lifeline.fd
            gated, began = self._begin(caller, order, effect, locks)
            call = Invocation(
                order.args,
                self.toolbox.workspace,
                settings.timeout,
                self.topology.limits.output_bytes,
                began.record.key or "",
                caller.halt if effect == "read" else threading.Event(),  # a write is let finish
                lock,
                order.destinations,
            )
            with self._activity:
                ended = observe(run, call)
            if settings.facts and not (ended.error or back):
                ended = replace(ended, facts=_facts(settings.facts, order.args, ended.result))
            # With no fence: this is what happened, whoever holds the request by now.
            with self._log.transaction() as transaction:
                return [gated, began, self._append(caller, transaction, ended, began.id)]

    def read(
        self, caller: Caller, name: str, args: dict[str, Any], allowed: tuple[str, ...] | None
    ) -> Any:
        """A drafter's call. Drafting never writes, and never waits for the operator."""
        try:
            tool = self.toolbox.get(name)
            ruling = rule(tool.settings, GateInputs())
            refusal = tool.problem(args, self.toolbox.workspace)
        except Error as error:
            refusal = describe(error)
        if not refusal and allowed is not None and name not in allowed:
            refusal = f"{name} is not among the tools that this drafter may use"
        elif not refusal and tool.settings.effect != "read":
            refusal = f"{name} writes, and drafting never does. Put the call in a plan"
        elif not refusal and ruling.verdict != "allow":
            refusal = f"{ruling.reason}, so only a plan's step can call it"
        if refusal:
            self.write(caller, (r.Gated(name, "deny", refusal, caller.place), caller.cause))
            raise ToolError(refusal)
        told = self.call(caller, AuthorisedCall(tool, args, ruling.reason, "draft"))[-1].record
        if caller.halt.is_set():
            raise Halted
        if told.error:
            raise ToolError(f"{name} failed: {told.error}")
        return told.result

    def turn(self, caller: Caller, name: str, args: dict[str, Any], do: Callable[[], Any]) -> Any:
        """A strategy's own work, recorded as a call. What it raises is raised here too."""
        outcome: list[Any] = []

        def run(_: Invocation) -> Any:
            try:
                outcome.append(do())
            except Exception as error:
                outcome.append(error)
                raise
            return outcome[0] if isinstance(outcome[0], Plan) else storable(outcome[0])

        self.call(
            caller,
            AuthorisedCall(own_work(name, run), args, "it is the drafter's own work", "draft"),
        )
        if not outcome:
            raise Halted
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return outcome[0]

    def _begin(
        self, caller: Caller, order: AuthorisedCall, effect: r.Effect, locks: tuple[str, ...]
    ) -> tuple[Row[Any], Row[Any]]:
        settings, place = order.tool.settings, caller.place
        binding = order.tool.binding(order.args, self.toolbox.workspace)
        derived = order.purpose != "draft" and len(as_text(order.args)) > LONG_ARGUMENTS
        whose = [place.scope, place.step] if place else caller.cause
        intent = r.ToolBegan(
            settings.name,
            effect,
            binding,
            order.purpose,
            None if derived else order.args,
            place,
            caller.slot,
            order.attempt,
            order.about.id if order.about else None,
            settings.trusted,
            settings.idempotent,
            digest([caller.request, whose, binding], 32),
            self._home.host if locks else None,
            locks,
        )
        with self._log.transaction(sync=effect != "read") as transaction:
            self._fence(caller, transaction)
            spent = None if order.about else self._spent(caller.request)
            verdict: r.Policy = "deny" if spent else "allow"
            ruling = r.Gated(
                settings.name, verdict, spent or order.reason, place, binding, order.approval
            )
            gated = self._append(caller, transaction, ruling, caller.cause)
            if not spent:
                self.calls += 1
                return gated, self._append(caller, transaction, intent, gated.id)
        raise Spent(spent)

    def _spent(self, request: str) -> str | None:
        most = self.topology.budget.steps
        if self._log.count(request, r.ToolBegan) < most:
            return None
        used = sum(not row.record.about for row in self._log.about([request], [r.ToolBegan]))
        reason = f"the request has spent its budget of {most} steps. Raise [budget] steps"
        return reason if used >= most else None

    def settle(self, caller: Caller, began: Row[r.ToolBegan], timeout: float) -> list[Row[Any]]:
        """Close an intent that has no result, once its executor is dead or cannot be waited for."""
        give_up = time.monotonic() + timeout + self.topology.limits.stall
        intent, alive = began.record, False
        # Another machine's locks cannot be seen, and its silence proves nothing.
        foreign = bool(self._home.store) and intent.host not in (None, self._home.host)
        foreign &= intent.effect != "read"
        while foreign or any(executors.is_alive(self._home, token) for token in intent.locks):
            if alive := time.monotonic() > give_up:
                break
            if caller.halt.wait(ELSEWHERE if foreign else DYING):
                raise Halted
            if foreign and self._ending(caller, began):
                break
        time.sleep(DYING if began.record.locks else 0)
        why = "its executor may still be running" if alive else "its executor died"
        with self._log.transaction() as transaction:
            self._fence(caller, transaction)
            lost = r.ToolEnded(error=f"{why} with no result", unknown=True, alive=alive)
            return self._ending(caller, began) or [
                self._append(caller, transaction, lost, began.id)
            ]

    def _ending(self, caller: Caller, began: Row[r.ToolBegan]) -> list[Row[Any]]:
        ended = self._log.about([caller.request], [r.ToolEnded])
        return [row for row in ended if row.cause == began.id]

    def _fence(self, caller: Caller, transaction: Transaction) -> None:
        lease = self.topology.limits.lease
        if caller.halt.is_set() or not (
            caller.fence is None or transaction.renew(caller.request, caller.fence, lease)
        ):
            raise Halted

    def _append(
        self, caller: Caller, transaction: Transaction, record: r.Record, cause: str | None
    ) -> Row[Any]:
        topic = topic_for(record, self._name)
        return transaction.append(Entry(topic, record, caller.request, caller.round, cause))


def observe(run: Run | Error, call: Invocation) -> r.ToolEnded:
    started, told = time.monotonic(), dict[str, Any]()
    try:
        if isinstance(run, Error):
            raise run
        call.workspace.refuse_if_moved(call.destinations)
        result = run(call)
        told = {"plan": result.to_dict()} if isinstance(result, Plan) else {"result": result}
    except StorageError:
        raise
    except Halted:
        told = {"error": "it was stopped", "unknown": True}
    except Exception as error:
        # Only an Error is the tool's own word. After any other, what it did is not known.
        unknown = isinstance(error, Unknown) or not isinstance(error, Error)
        told = {"error": describe(error), "unknown": unknown}
        told["outage"] = isinstance(error, ModelUnavailable)
    return r.ToolEnded(seconds=round(time.monotonic() - started, 3), **told)


def _facts(declared: dict[str, Any], args: dict[str, Any], result: Any) -> dict[str, Any]:
    """Those that this result has the parts for."""
    found = {}
    for pair in declared.items():
        with suppress(references.Unresolved):
            name, value = references.filled(pair, {"args": args, "result": result})
            found[as_text(name)] = value
    return found
