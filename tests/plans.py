"""Tools and helpers for tests of plans."""

import json

# The end of every world's mine.py. The strategy `plan` drafts what is in a file, and in round 2
# what is in round-2-FILE.
TOOLS = """
import json, signal

def append(line: str, file: str = "out.txt") -> str:
    "Add a line to a file."
    with open(file, "a") as out:
        out.write(line + "\\n")
    return "ok"

def has_line(line, file="out.txt"):
    path = pathlib.Path(file)
    return path.exists() and line in path.read_text().splitlines()

def append_and_hang(line: str) -> str:
    append(line)
    if not pathlib.Path("append.reached").exists():
        held("append")
    return "ok"

def hang_and_append(line: str) -> str:
    if not pathlib.Path("append.reached").exists():
        held("append")
    return append(line)

def pretend(line: str) -> str:
    return "ok"

def give(value, gate: str = ""):
    if gate:
        held(gate)
    return value

def plan(percept, context, file="plan.json", tag=None):
    if context.progress:
        file = f"round-{max(s.round for s in context.progress.steps) + 1}-{file}"
        pathlib.Path(file + ".percept").write_text(percept.text)
    if pathlib.Path(file).exists():
        return multidraft.Plan.from_dict(json.loads(pathlib.Path(file).read_text()))
"""
GIVE = '[[tool]]\nuse = "mine:give"\neffect = "read"\n'


def tool(use=None, **keys):
    """A [[tool]] table."""
    if use:
        keys = {"use": use, **keys}
    settings = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    return "\n".join(["[[tool]]", *settings, ""])


def step(name, tool=None, args=None, **more):
    call = {"tool": tool, "args": args or {}} if tool else {}
    return {"id": name, "goal": f"do {name}", **call, **more}


def sums(name, expression, **more):
    return step(name, "calculator", {"expression": expression}, **more)


def appending(name, line=None, tool="append", **more):
    return step(name, tool, {"line": line or name}, **more)


def plan(*steps, **more):
    return {"objective": "a test", "steps": list(steps), **more}


def write(world, *steps, file="plan.json", **more):
    """Save a plan of these steps."""
    return world.write(file, json.dumps(plan(*steps, **more)))


def lines(world, file="out.txt"):
    """What `append` has written."""
    path = world.path / file
    return path.read_text().splitlines() if path.exists() else []


def states(result):
    return [(step["id"], step["state"]) for step in result["plan"]["steps"]]


def gate(world):
    """Each ruling on record, as its tool and its verdict."""
    return [(row.record.tool, row.record.verdict) for row in world.rows("tool.", "gate")]
