"""A step with `for_each`: getting its items, and one approval for all of their calls.

That approval holds for each call as it was shown. Every item is then a step of its own, which
passes the gate again (rule 13) and has its own intent and result (rule 14).
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from multidraft.base.errors import Error
from multidraft.base.values import as_text, digest, is_cut, preview
from multidraft.execution.moves import Move, Wait
from multidraft.execution.permission import APPROVAL_REPLY, Permission
from multidraft.execution.step_rows import StepRows
from multidraft.formats import records as r
from multidraft.formats.paths import role_of
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import ITEM
from multidraft.formats.schemas import fields_of
from multidraft.log import Row
from multidraft.tools.gate import Ruling
from multidraft.tools.tool import Tool

REASONS_GIVEN = 3


class _Call(NamedTuple):
    position: int  # of its item
    args: dict[str, Any]
    ruling: Ruling
    binding: str


def items_of(for_each: str | list[Any], values: Mapping[str, Any]) -> list[Any]:
    """Raises Error if there is no such list."""
    items = references.filled(for_each, values)
    if isinstance(items, list):
        return items
    if is_cut(items):
        raise Error(f"{for_each} was cut, and is no list any more. Raise [limits] output_bytes")
    raise Error(f"for_each needs a list, and {for_each} is {preview(items)}")


@dataclass(frozen=True)
class StepSet:
    rows: StepRows
    permission: Permission
    tool: Tool | None  # None for a step that delegates or only asks
    values: Mapping[str, Any]
    steps_left: int  # of the request's budget, once the rest of the plan has its share

    def next_move(self, items: list[Any]) -> Move:
        place = self.rows.place
        if len(items) > self.steps_left:
            reason = (
                f"it has {len(items):,} items, and the request's budget has {self.steps_left:,} "
                "steps left for them. Raise [budget] steps"
            )
            return self.rows.append(r.StepEnded(place, "blocked", reason, fatal=True))
        if self.tool is None:
            return self.rows.append(r.Expanded(place, items))

        calls = list(self._sound_calls(self.tool, items))
        self._refuse_one_name_for_many(self.tool, calls)
        verdicts = {call.ruling.verdict for call in calls}
        if self.permission.trial and (self.tool.settings.writes or verdicts - {"allow"}):
            return Wait()
        if "deny" in verdicts:
            reason = _reasons(calls, "deny")
            refusal = r.Gated(self.tool.name, "deny", reason, place)
            return self.rows.blocked(f"the gate refused it: {reason}", refusal)
        if "ask" in verdicts:
            return self._once_approved(self.tool, items, calls)
        return self.rows.append(r.Expanded(place, items))

    def _sound_calls(self, tool: Tool, items: list[Any]) -> Iterator[_Call]:
        """An item whose arguments are bad is left to fail as its own step."""
        step = self.rows.plan_step.step
        for position, item in enumerate(items):
            values = {**self.values, ITEM: item}
            try:
                args = tool.resolved(step.args, values)
                confirm = as_text(references.filled(step.ask, values)) if step.ask else None
            except references.Unresolved:
                continue
            if not tool.problem(args, self.permission.workspace):
                ruling, binding, _ = self.permission.ruling_on(tool, args, confirm)
                yield _Call(position, args, ruling, binding)

    def _refuse_one_name_for_many(self, tool: Tool, calls: list[_Call]) -> None:
        """The first file would take the name, and the others fail after the approval."""
        by_role = {role_of(parameter): name for name, parameter in fields_of(tool.schema).items()}
        if "destination" not in by_role:
            return
        sources = defaultdict(set)
        for call in calls:
            file = call.args.get(by_role.get("file", ""), str(call.position))
            path = call.args.get(by_role["destination"], "")
            if path.endswith("/") or (self.permission.workspace.root / path).is_dir():
                path = posixpath.join(path, posixpath.basename(file))
            sources[path].add(file)
        for path, files in sources.items():
            if len(files) > 1:
                raise Error(
                    f'{len(files)} files would be named "{path}": {preview(sorted(files))}. '
                    'Give each a name of its own, or end a folder\'s name with "/"'
                )

    def _once_approved(self, tool: Tool, items: list[Any], calls: list[_Call]) -> Move:
        place = self.rows.place
        reason = _reasons(calls, "ask")
        message = reason
        if left_out := len(items) - len(calls):
            message += f". Left out, for bad arguments: {left_out} of its {len(items)} items"
        bindings = tuple(call.binding for call in calls)
        question = r.Asked(
            place=place,
            about="approval",
            binding=digest(bindings, 32),
            message=message,
            schema=APPROVAL_REPLY,
            tool=tool.name,
            effect=tool.settings.effect,
            calls=tuple(call.args for call in calls),
            bindings=bindings,
        )
        gated = r.Gated(tool.name, "ask", reason, place)
        reply = self.permission.reply_to(question, gated)
        if not isinstance(reply, Row):
            return reply
        if reply.record.value != "yes":
            return self.rows.blocked(f"the operator refused it in {reply.id}", gated)
        shown = {call.position: call.binding for call in calls}
        approved = tuple(shown.get(position) for position in range(len(items)))
        return self.rows.append(r.Expanded(place, items, reply.cause, approved))


def _reasons(calls: list[_Call], verdict: r.Policy) -> str:
    reasons = list(dict.fromkeys(c.ruling.reason for c in calls if c.ruling.verdict == verdict))
    if len(reasons) > REASONS_GIVEN:
        reasons[REASONS_GIVEN:] = [f"and {len(reasons) - REASONS_GIVEN} more like that"]
    return " | ".join(reasons)
