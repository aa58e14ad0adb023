"""The loop of a blackboard: each source in its order, until a whole cycle changes nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from multidraft import Context, Error, Plan
from multidraft.base.values import digest
from multidraft.topology.recipes.board import holds

Board = dict[str, Any]


@dataclass(frozen=True)
class Source:
    """`run` is given what the source reads, and what it returns goes under the key `write`."""

    name: str
    write: str
    run: Callable[[Board], Any]
    read: tuple[str, ...] = ()  # it has nothing to do until these are there
    read_if_there: tuple[str, ...] = ()
    when: tuple[str, ...] = ()

    def is_ready(self, board: Board) -> bool:
        has_inputs = all(key in board for key in self.read)
        return has_inputs and all(holds(condition, board) for condition in self.when)

    def inputs(self, board: Board) -> Board:
        return {key: board[key] for key in (*self.read, *self.read_if_there) if key in board}


def settle(sources: Sequence[Source], board: Board, context: Context, cycles: int) -> Plan | None:
    """Fills the board. Stops with a plan if a source needs Action to carry that out first.

    A source runs only if what it reads has changed since it last ran.
    """
    last_read: dict[str, str] = {}  # a digest of its inputs, by the source's name
    for _ in range(cycles):
        changed = False
        for source in sources:
            inputs = source.inputs(board)
            if not source.is_ready(board) or last_read.get(source.name) == digest(inputs):
                continue
            last_read[source.name] = digest(inputs)
            value = _contribution(source, inputs, context)
            if isinstance(value, Plan):
                return value
            if source.write not in board or board[source.write] != value:
                changed = True
            board[source.write] = value
        if not changed:
            return None
    raise Error(f"the board was still changing after {cycles} cycles. Raise its option cycles")


def _contribution(source: Source, inputs: Board, context: Context) -> Any:
    """Runs the source on record, unless an earlier round did so on the same inputs."""
    name = f"source:{source.name}"
    read = digest(inputs)
    earlier = None
    for call in context.progress.calls if context.progress else ():
        if call.tool == name and call.args.get("read") == read and not call.error:
            earlier = call.result
    if earlier is not None:
        return earlier
    return context.turn(name, {"write": source.write, "read": read}, partial(source.run, inputs))
