"""A table of blocks and one hand, kept in world.json."""

import json
from pathlib import Path
from typing import Literal

import multidraft


def look() -> list[list[str]]:
    """What holds now."""
    return json.loads(Path("world.json").read_text())


def move(
    kind: Literal["pickup", "putdown", "stack", "unstack"], block: str, other: str = ""
) -> str:
    """One move of the hand. It is refused if the world is not as it needs."""
    place = ["on", block, other] if other else ["ontable", block]
    put_down = [place, ["clear", block], ["handempty"]]
    held = [["holding", block]]
    if other:
        held.append(["clear", other])
    if kind in ("pickup", "unstack"):
        _change(before=put_down, after=held)
    else:
        _change(before=held, after=put_down)
    return "done"


def _change(before: list[list[str]], after: list[list[str]]) -> None:
    world = look()
    if complaint := _not_so(before, world):
        raise multidraft.Error(complaint)
    kept = [fact for fact in world if fact not in before]
    Path("world.new").write_text(json.dumps(kept + after))
    Path("world.new").replace("world.json")


def _not_so(wanted: list[list[str]], world: list[list[str]]) -> str | None:
    missing = [" ".join(fact) for fact in wanted if fact not in world]
    return f"it is not so that {', '.join(missing)}" if missing else None


def goal_holds(answer: object, request: multidraft.Request) -> bool | multidraft.Reject:
    """Looks at the table itself, not at what the steps reported."""
    world = json.loads((request.workspace / "world.json").read_text())
    complaint = _not_so(json.loads(request.text)["goal"], world)
    return multidraft.Reject(complaint) if complaint else True
