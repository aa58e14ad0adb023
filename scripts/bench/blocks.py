"""Solve DATA/blocks.jsonl with examples/blocks: .venv/bin/python scripts/bench/blocks.py DATA

Each problem runs twice: as it is, and with a block moved behind the plan's back after a step drawn
at random. A simulator that shares no code with the example replays every move.
"""

import json
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import click
from data import Row, read_lines

import multidraft

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "blocks"
# Added to the example's tools: it keeps a journal, and meddles when told to.
MEDDLING = """

_move = move


def move(kind: str, block: str, other: str = "") -> str:
    import random

    done = _move(kind, block, other)
    journal = json.loads(Path("journal.json").read_text())
    journal["moves"].append([kind, block, other])
    if len(journal["moves"]) == journal["meddle_after"]:
        world = look()
        clear = sorted(f[1] for f in world if f[0] == "clear")
        under = {f[1]: f[2] for f in world if f[0] == "on"}
        ways = [(x, y) for x in clear for y in [*clear, ""] if y not in (x, under.get(x, ""))]
        if ways:
            x, y = random.Random(journal["seed"]).choice(ways)
            gone = [["on", x, under.get(x)], ["ontable", x], ["clear", y]]
            world = [f for f in world if f not in gone] + [["on", x, y] if y else ["ontable", x]]
            world += [["clear", under[x]]] if x in under else []
            Path("world.json").write_text(json.dumps(world))
            journal["moves"].append(["meddle", x, y])
    Path("journal.json").write_text(json.dumps(journal))
    return done
"""


def reaches_the_goal(row: Row, moves: list[list[str]]) -> bool:
    """Replays the moves on a map of what each block rests on. An illegal move fails the problem."""
    on = {
        fact[1]: fact[2] if fact[0] == "on" else ""
        for fact in row["init"]
        if fact[0] in ("on", "ontable")
    }
    for kind, block, other in moves:
        free, holding = block not in on.values(), "hand" in on.values()
        if kind in ("pickup", "unstack"):
            legal = (
                free and not holding and on[block] == other and bool(other) == (kind == "unstack")
            )
        else:
            legal = free and (on[block] == "hand") == (kind != "meddle") and other != block
            legal &= not other or (other not in on.values() and on[other] != "hand")
        if not legal:
            return False
        on[block] = "hand" if kind in ("pickup", "unstack") else other
    return all(on[fact[1]] == (fact[2] if fact[0] == "on" else "") for fact in row["goal"])


def solve(mind: multidraft.Mind, folder: Path, row: Row, meddle_after: int) -> dict[str, Any]:
    (folder / "world.json").write_text(json.dumps(row["init"]))
    journal = {"moves": [], "meddle_after": meddle_after, "seed": row["id"]}
    (folder / "journal.json").write_text(json.dumps(journal))
    result = mind.ask(json.dumps({"goal": row["goal"]}))
    moves = json.loads((folder / "journal.json").read_text())["moves"]
    own = [move for move in moves if move[0] != "meddle"]
    done = [
        step.args for step in (result.plan.steps if result.plan else ()) if step.state == "done"
    ]
    return {
        "solved": result.outcome == "verified" and reaches_the_goal(row, moves),
        "moves": len(own),
        "meddled": len(own) < len(moves),
        "repaired": max(draft.round for draft in result.drafts) > 1,
        "kept_finished_steps": [[a["kind"], a["block"], a.get("other", "")] for a in done] == own,
        "model_calls": result.usage.model_calls,
    }


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--rows", "most", type=int, help="Only the first so many.")
def main(data: Path, most: int | None) -> None:
    rows = read_lines(data / "blocks.jsonl")[:most]
    totals: dict[str, Counter[str]] = {"undisturbed": Counter(), "disturbed": Counter()}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(EXAMPLE, Path(scratch, "blocks")))
        (folder / "mine.py").write_text((EXAMPLE / "mine.py").read_text() + MEDDLING)
        with multidraft.open(folder / "multidraft.toml", Path(scratch, "home")) as mind:
            for row in rows:
                plain = solve(mind, folder, row, 0)
                after = random.Random(row["id"]).randint(1, max(1, plain["moves"] - 1))
                totals["undisturbed"].update(plain)
                totals["disturbed"].update(solve(mind, folder, row, after))
    print(json.dumps({"problems": len(rows), **totals}, indent=1))


if __name__ == "__main__":
    main()
