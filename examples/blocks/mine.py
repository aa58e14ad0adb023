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
    place = [["on", block, other]] if other else [["ontable", block]]
    down = [*place, ["clear", block], ["handempty"]]
    up = [["holding", block], *([["clear", other]] if other else [])]
    before, after = (down, up) if kind in ("pickup", "unstack") else (up, down)
    world = look()
    if missing := [" ".join(fact) for fact in before if fact not in world]:
        raise multidraft.Error(f"it is not so that {', '.join(missing)}")
    Path("world.new").write_text(json.dumps([f for f in world if f not in before] + after))
    Path("world.new").replace("world.json")
    return "done"


def goal_holds(answer: object, request: multidraft.Request) -> bool | multidraft.Reject:
    world = json.loads((request.workspace / "world.json").read_text())
    missing = [" ".join(fact) for fact in json.loads(request.text)["goal"] if fact not in world]
    return multidraft.Reject(f"it is not so that {', '.join(missing)}") if missing else True
