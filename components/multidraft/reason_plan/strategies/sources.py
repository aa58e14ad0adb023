"""The loop of a blackboard: each source in its order, until a whole cycle changes nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from multidraft import Context, Plan
from multidraft.base.errors import Error
from multidraft.base.values import digest
from multidraft.topology.recipes.board import holds

Board = dict[str, Any]


@dataclass(frozen=True)
class Source:
    name: str
    write: str
    do: Callable[[Board], Any]
    read: tuple[str, ...] = ()  # it has nothing to do until these are there
    heeds: tuple[str, ...] = ()  # it is also given these, if they are
    when: tuple[str, ...] = ()


def settle(sources: Sequence[Source], board: Board, context: Context, cycles: int) -> Plan | None:
    """A source runs only if what it reads has changed. Returns a plan if one needs Action."""
    progress, last = context.progress, dict[str, str]()
    earlier = [call for call in (progress.calls if progress else ()) if not call.error]
    known = {(call.tool, call.args.get("read")): call for call in earlier if "read" in call.args}
    for _ in range(cycles):
        changed = False
        for source in sources:
            given = {key: board[key] for key in (*source.read, *source.heeds) if key in board}
            due = all(key in board for key in source.read) and last.get(source.name) != digest(
                given
            )
            if not (due and all(holds(each, board) for each in source.when)):
                continue
            name = f"source:{source.name}"
            last[source.name] = read = digest(given)
            if (name, read) in known and known[name, read].result is not None:
                value = known[name, read].result  # from an earlier round, at no cost
            else:
                value = context.turn(
                    name, {"write": source.write, "read": read}, partial(source.do, given)
                )
            if isinstance(value, Plan):
                return value
            changed |= source.write not in board or board[source.write] != value
            board[source.write] = value
        if not changed:
            return None
    raise Error(f"the board was still changing after {cycles} cycles. Raise its option cycles")
