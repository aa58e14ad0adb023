"""The one way to a tool: the gate's ruling and the intent go on record, then it runs (rule 14)."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from multidraft.base.activity import Activity
from multidraft.base.errors import Error, Halted, ToolError, describe
from multidraft.base.home import Home
from multidraft.base.values import as_text, digest, storable
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.log import Entry, Log, Row, Transaction
from multidraft.log.caller import Caller
from multidraft.tools.gate import GateInputs, rule
from multidraft.tools.invocation import Invocation
from multidraft.tools.lifeline import Lifeline, is_alive
from multidraft.tools.observing import facts_shown, observe
from multidraft.tools.tool import Prepared, Tool, own_work
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology

LONG_ARGUMENTS = 2000  # characters, beyond which a step's arguments are left to its plan
REQUESTS_REMEMBERED = 1000
LOG_POLL = 0.5
LOCK_POLL = 0.05


class Spent(Error):
    """The request has used up its budget of steps."""


class NewRow(NamedTuple):
    record: r.Record
    cause: str | None


@dataclass(frozen=True)
class AuthorisedCall:
    """A call that the gate allows, and why it does."""

    tool: Tool
    args: dict[str, Any]
    reason: str
    purpose: r.Purpose = "step"
    about: Row[r.ToolBegan] | None = None  # the call that it reads back or checks
    approval: str | None = None  # the question whose reply allows it
    pause: float = 0.0  # seconds to wait first
    attempt: int = 0
    destinations: dict[str, str] = field(default_factory=dict)  # of its paths, at the gate
    routine: bool = False  # its reason tells a person nothing

    @property
    def reads_back(self) -> bool:
        return self.purpose == "read_back"

    @property
    def effect(self) -> r.Effect:
        return "read" if self.reads_back else self.tool.settings.effect

    @property
    def writes(self) -> bool:
        return self.effect != "read"


def topic_for(record: r.Record, name: str) -> str:
    """Where the instance of this name writes a row about a step."""
    if isinstance(record, r.Gated | r.ToolBegan | r.ToolEnded):
        return f"tool.{name}"
    return name.replace("_", ".", 1)


class ToolExecutor:
    """One for each process. Any thread may use it."""

    def __init__(
        self, name: str, home: Home, log: Log, topology: Topology, activity: Activity
    ) -> None:
        self.topology = topology
        self.calls = 0
        self._name = name
        self._home = home
        self._log = log
        self._activity = activity
        self._toolbox: Toolbox | None = None
        # By request: until the tools' topics have so many rows, its budget cannot be spent.
        self._safe_until: dict[str, int] = {}
        self._mutex = threading.Lock()

    @property
    def toolbox(self) -> Toolbox:
        with self._mutex:
            if self._toolbox is None:
                self._toolbox = Toolbox(self.topology, self._home)
            return self._toolbox

    def write(self, caller: Caller, *rows: tuple[r.Record, str | None]) -> list[Row[Any]]:
        with self._log.transaction() as transaction:
            self._fence(caller, transaction)
            return [self._append(caller, transaction, record, cause) for record, cause in rows]

    def call(self, caller: Caller, call: AuthorisedCall) -> list[Row[Any]]:
        """The gate's row, the intent and what was observed. The tool's failures are in the last."""
        if caller.halt.wait(call.pause):
            raise Halted
        prepared = self._prepare(call)
        with self._lifeline_for(call) as lifeline:
            locks = (lifeline.token, *prepared.locks) if lifeline else prepared.locks
            gated, intent = self._begin(caller, call, locks)
            invocation = Invocation(
                args=call.args,
                workspace=self.toolbox.workspace,
                timeout=call.tool.settings.timeout,
                output_bytes=self.topology.limits.output_bytes,
                key=intent.record.key or "",
                halt=threading.Event() if call.writes else caller.halt,  # a write is let finish
                lock=lifeline.fd if lifeline else None,
                destinations=call.destinations,
            )
            with self._activity:
                observed = observe(prepared.run, invocation)
            return [gated, intent, self._end(caller, call, intent, observed)]

    def settle(self, caller: Caller, intent: Row[r.ToolBegan], timeout: float) -> list[Row[Any]]:
        """Close an intent that has no result, once its executor is dead or cannot be waited for."""
        alive = not self._wait_for_executor(caller, intent, timeout + self.topology.limits.stall)
        if intent.record.locks:
            time.sleep(LOCK_POLL)  # a group's processes are killed together, but go one by one
        why = "its executor may still be running" if alive else "its executor died"
        lost = r.ToolEnded(error=f"{why} with no result", unknown=True, alive=alive)
        with self._log.transaction() as transaction:
            self._fence(caller, transaction)
            if results := self._results_of(caller, intent):
                return results
            return [self._append(caller, transaction, lost, intent.id)]

    def read(
        self, caller: Caller, name: str, args: dict[str, Any], allowed: tuple[str, ...] | None
    ) -> Any:
        """A drafter's call. Drafting never writes (rule 8), and never waits for the operator."""
        if refusal := self._refusal_to_drafter(name, args, allowed):
            self.write(caller, NewRow(r.Gated(name, "deny", refusal, caller.place), caller.cause))
            raise ToolError(refusal)
        tool = self.toolbox.get(name)
        ruling = rule(tool.settings, GateInputs())
        call = AuthorisedCall(tool, args, ruling.reason, "draft", routine=ruling.routine)
        *_, ending = self.call(caller, call)
        if caller.halt.is_set():
            raise Halted
        if ending.record.error:
            raise ToolError(f"{name} failed: {ending.record.error}")
        return ending.record.result

    def turn(self, caller: Caller, name: str, args: dict[str, Any], do: Callable[[], Any]) -> Any:
        """A strategy's own work, recorded as a call. What it raises is raised here too."""
        outcome: Future[Any] = Future()

        def run(_: Invocation) -> Any:
            try:
                value = do()
            except Exception as error:
                outcome.set_exception(error)
                raise
            outcome.set_result(value)
            return value if isinstance(value, Plan) else storable(value)

        tool = own_work(name, run)
        self.call(caller, AuthorisedCall(tool, args, "it is the drafter's own work", "draft"))
        if not outcome.done():
            raise Halted
        return outcome.result()

    def _refusal_to_drafter(
        self, name: str, args: dict[str, Any], allowed: tuple[str, ...] | None
    ) -> str | None:
        try:
            tool = self.toolbox.get(name)
            problem = tool.problem(args, self.toolbox.workspace)
        except Error as error:
            return describe(error)
        if problem:
            return problem
        if allowed is not None and name not in allowed:
            return f"{name} is not among the tools that this drafter may use"
        if tool.settings.writes:
            return f"{name} writes, and drafting never does. Put the call in a plan"
        ruling = rule(tool.settings, GateInputs())
        if ruling.verdict != "allow":
            return f"{ruling.reason}, so only a plan's step can call it"
        return None

    def _prepare(self, call: AuthorisedCall) -> Prepared:
        """A server that does not start fails the call, which is still to go on record."""
        tool = call.tool
        try:
            prepared = (
                Prepared(tool.read_back) if call.reads_back and tool.read_back else tool.prepare()
            )
        except Error as error:
            return _failing_with(error)

        def run_if_confined(invocation: Invocation) -> Any:
            tool.destinations(call.args, invocation.workspace, call.writes)
            return prepared.run(invocation)

        return Prepared(run_if_confined, prepared.locks)

    @contextmanager
    def _lifeline_for(self, call: AuthorisedCall) -> Iterator[Lifeline | None]:
        if call.writes:
            with closing(Lifeline(self._home)) as lifeline:
                yield lifeline
        else:
            yield None

    def _begin(
        self, caller: Caller, call: AuthorisedCall, locks: tuple[str, ...]
    ) -> tuple[Row[r.Gated], Row[r.ToolBegan]]:
        """Records the ruling and the intent. With no budget left, records a denial and raises."""
        intent = self._intent(caller, call, locks)
        ruling = r.Gated(
            intent.tool,
            "allow",
            call.reason,
            caller.place,
            intent.binding,
            call.approval,
            call.routine,
        )
        with self._log.transaction(sync=call.writes) as transaction:
            self._fence(caller, transaction)
            if call.about or self._has_steps_left(caller.request):
                gated = self._append(caller, transaction, ruling, caller.cause)
                self.calls += 1
                return gated, self._append(caller, transaction, intent, gated.id)
            budget = self.topology.budget.steps
            reason = f"the request has spent its budget of {budget} steps. Raise [budget] steps"
            denial = replace(ruling, verdict="deny", reason=reason)
            self._append(caller, transaction, denial, caller.cause)
        raise Spent(reason)

    def _intent(self, caller: Caller, call: AuthorisedCall, locks: tuple[str, ...]) -> r.ToolBegan:
        settings = call.tool.settings
        binding = call.tool.binding(call.args, self.toolbox.workspace)
        keeps_args = call.purpose == "draft" or len(as_text(call.args)) <= LONG_ARGUMENTS
        origin = [caller.place.scope, caller.place.step] if caller.place else caller.cause
        work: list[object] = [caller.request, origin]
        if caller.delivers and caller.place:
            work = [self.topology.name, caller.delivers, caller.place.step]
        return r.ToolBegan(
            tool=settings.name,
            effect=call.effect,
            binding=binding,
            purpose=call.purpose,
            args=call.args if keeps_args else None,
            place=caller.place,
            slot=caller.slot,
            attempt=call.attempt,
            about=call.about.id if call.about else None,
            trusted=settings.trusted,
            idempotent=settings.idempotent,
            key=digest([*work, binding], 32),
            host=self._home.host if locks else None,
            locks=locks,
        )

    def _has_steps_left(self, request: str) -> bool:
        """Calls that only read back or check another are free."""
        budget = self.topology.budget.steps
        heads = self._log.heads()
        tool_rows = sum(head for topic, head in heads.items() if topic.startswith("tool."))
        # To count at every call would take a long plan quadratic time.
        if tool_rows < self._safe_until.get(request, 0):
            return True
        spent = self._log.count(request, r.ToolBegan)
        if spent >= budget // 2:
            intents = self._log.about([request], [r.ToolBegan])
            spent = sum(intent.record.about is None for intent in intents)
        if len(self._safe_until) >= REQUESTS_REMEMBERED:
            self._safe_until.clear()
        self._safe_until[request] = tool_rows + budget - spent
        return spent < budget

    def _end(
        self, caller: Caller, call: AuthorisedCall, intent: Row[r.ToolBegan], observed: r.ToolEnded
    ) -> Row[r.ToolEnded]:
        declared = call.tool.settings.facts
        if declared and not observed.error and not call.reads_back:
            observed = replace(observed, facts=facts_shown(declared, call.args, observed.result))
        # With no fence: this is what happened, whoever holds the request by now.
        with self._log.transaction() as transaction:
            return self._append(caller, transaction, observed, intent.id)

    def _wait_for_executor(self, caller: Caller, intent: Row[r.ToolBegan], patience: float) -> bool:
        """Returns whether it ended within so many seconds."""
        give_up = time.monotonic() + patience
        # Another machine's locks cannot be seen, and its silence proves nothing.
        is_remote = bool(self._home.store) and intent.record.host not in (None, self._home.host)
        needs_its_result = is_remote and intent.record.effect != "read"
        while needs_its_result or any(is_alive(self._home, lock) for lock in intent.record.locks):
            if time.monotonic() > give_up:
                return False
            if caller.halt.wait(LOG_POLL if needs_its_result else LOCK_POLL):
                raise Halted
            if needs_its_result and self._results_of(caller, intent):
                break
        return True

    def _results_of(self, caller: Caller, intent: Row[r.ToolBegan]) -> list[Row[Any]]:
        results = self._log.about([caller.request], [r.ToolEnded])
        return [row for row in results if row.cause == intent.id]

    def _fence(self, caller: Caller, transaction: Transaction) -> None:
        """Raises Halted unless the caller may still write for its request (rule 10)."""
        if caller.halt.is_set():
            raise Halted
        if caller.fence is None:
            return
        if not transaction.renew(caller.request, caller.fence, self.topology.limits.lease):
            raise Halted

    def _append(
        self, caller: Caller, transaction: Transaction, record: r.Record, cause: str | None
    ) -> Row[Any]:
        topic = topic_for(record, self._name)
        return transaction.append(Entry(topic, record, caller.request, caller.round, cause))


def _failing_with(error: Error) -> Prepared:
    def fail(_: Invocation) -> Any:
        raise error

    return Prepared(fail)
