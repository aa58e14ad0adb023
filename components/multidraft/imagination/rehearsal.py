"""The process in which one plan is tried and checked. It has no log: its rows are thrown away."""

import os
import sys
import time
from dataclasses import replace as with_changes
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from multidraft.base.errors import Error
from multidraft.base.home import Home
from multidraft.checks import Judge
from multidraft.execution.step_policy import StepPolicy
from multidraft.formats import records as r
from multidraft.formats.extension_api import Request
from multidraft.formats.plan import conditions, references
from multidraft.formats.plan.shape import Step
from multidraft.imagination.changes import ChangeTracker
from multidraft.imagination.relocation import Relocation
from multidraft.imagination.script import Script
from multidraft.log import Row
from multidraft.story.plan_state import PlanStep
from multidraft.story.step_history import StepHistory
from multidraft.tools.executor import AuthorisedCall, observe
from multidraft.tools.gate import GateInputs
from multidraft.tools.invocation import Invocation
from multidraft.tools.settings import Settings
from multidraft.tools.toolbox import Tool, Toolbox


class Rehearsal:
    def __init__(self, script: Script) -> None:
        self._relocation = Relocation(script.real, script.workspace)
        inward, topology = self._relocation.inward, script.topology
        self._script = script = replace(
            script,
            topology=replace(topology, tool=inward(topology.tool), check=inward(topology.check)),
            steps=inward(script.steps),
            answer=inward(script.answer),
        )
        self._values = dict(inward(script.values))
        self._topology = replace(script.topology, workspace=script.workspace)
        self._toolbox = Toolbox(self._topology, Home(Path(script.home)), calling=False)
        self._has_written = False

    def run(self) -> r.Imagined:
        return self._relocation.outward(self._run())

    def _run(self) -> r.Imagined:
        script, root, home = self._script, Path(self._script.workspace), Path(self._script.home)
        changes = ChangeTracker(Path(script.original), root, home, self._relocation.outward)
        unknown, failure = {}, None
        for step in script.steps:
            if why := self._why_unknown(step):
                unknown[step.id] = why
            elif failure := self._try(step):
                break
            self._has_written |= self._toolbox.writes(step.tool)
        diff = changes.diff()
        judged = None
        if not (unknown or failure or script.open):
            try:
                answer = references.filled(script.answer, self._values)
            except Error as error:
                return r.Imagined(diff, failure=f"its answer cannot be made: {error}")
            request = Request(script.request, script.text, workspace=root)
            judged = replace(Judge(script.topology).judge(answer, request), resolved=answer)
        return r.Imagined(diff, unknown, failure, judged)

    def _tool(self, name: str, after_a_write: bool = False) -> Tool | None:
        """As it may run here, past the gate. Before any write, a read sees what it really would."""
        settings = self._toolbox.settings(name)
        tool = self._toolbox.simulation(name)
        if tool and (run := tool.simulation):
            tool = with_changes(tool, ready=lambda: (run, ()))
        elif settings.is_free and not (self._has_written or after_a_write or settings.table.mcp):
            tool = self._toolbox.get(name)
        else:
            return None
        free = Settings(name, settings.table, settings.effect, "allow", timeout=settings.timeout)
        return with_changes(tool, settings=free, read_back=None)

    def _why_unknown(self, step: Step) -> str | None:
        if step.id in self._script.begun and not step.delegate and (step.tool or step.ask):
            return "it is under way already"
        if missing := [name for name in step.needs if name not in self._values]:
            return f"it needs step {missing[0]}"
        if step.delegate or (step.ask and not step.tool):
            return (
                "only the specialist can reply" if step.delegate else "only the operator can reply"
            )
        if step.tool and not self._tool(step.tool):
            return f"{step.tool} has no `simulate`"
        look, writes = step.look, self._toolbox.writes(step.tool)
        if look and not self._tool(look.tool, writes):
            return f"{look.tool}, which its `expect` calls, has no `simulate`"
        return None

    def _try(self, step: Step) -> str | None:
        """Why it failed, if it did. What Representation knows is left for the real run to check."""
        requires = None if conditions.KNOWN in conditions.subjects(step.requires) else step.requires
        plan_step, step_history = (
            PlanStep(replace(step, ask=None, requires=requires), "", "", "", 1),
            StepHistory(),
        )
        names = filter(None, (step.tool, step.look.tool if step.look else None))
        tools = {name: tool for name in names if (tool := self._tool(name))}
        space, rows = self._toolbox.workspace, list[Row[Any]]()
        policy = StepPolicy(
            plan_step,
            self._values,
            step_history,
            GateInputs(),
            frozenset(),
            {},
            tools.__getitem__,
            space,
            self._topology,
            False,
        )

        def note(record: r.Record, cause: str | None = None) -> str:
            rows.append(Row("imagined", len(rows), time.time(), None, 1, cause, record, b""))
            step_history.add(rows[-1])
            return rows[-1].id

        while then := policy.next(time.time()):
            if not isinstance(then, AuthorisedCall):
                assert isinstance(then, list)
                for move in then:
                    note(*move)
                continue
            time.sleep(then.pause)
            settings, about = then.tool.settings, then.about.id if then.about else None
            began = r.ToolBegan(
                settings.name, settings.effect, "", then.purpose, place=plan_step.place
            )
            call = Invocation(
                then.args, space, settings.timeout, self._topology.limits.output_bytes, "imagined"
            )
            ended = replace(observe(then.tool.ready()[0], call), unknown=False)
            note(ended, note(replace(began, attempt=then.attempt, about=about)))
        ending = step_history.ended[plan_step.place].record
        if ending.state != "done":
            return f"step {step.id}: {ending.reason}"
        self._values[step.id] = self._relocation.inward(step_history.seen(plan_step.place))
        return None


def main() -> None:
    script, channel = msgspec.json.decode(sys.stdin.buffer.read(), type=Script), os.dup(1)
    os.dup2(2, 1)  # what a check prints is not the result
    os.chdir(script.workspace)
    with open(channel, "wb") as output:
        output.write(msgspec.json.encode(Rehearsal(script).run()))


if __name__ == "__main__":
    main()
