"""Measure each paradigm alone: .venv/bin/python scripts/bench/paradigms.py DATA OUT

A run that was stopped goes on from what is in OUT. docs/reference/tool-calls.md has the method.
"""

import json
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
from data import Row, read_lines, same_number

import multidraft
from multidraft.app.request_store import RequestStore
from multidraft.base.home import Home
from multidraft.formats.records import Decided, ToolBegan
from multidraft.topology.recipes.contracts import CONTRACTS

CALLING = ("react", "rewoo", "planner")
VOICES = ("planner", "react", "rewoo")  # ties go to the first
OPTIONS = {"planner": "questions = false"}  # nobody is there to reply
TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{json.dumps(k)} = {toml(v)}" for k, v in value.items() if v is not None)
        return f"{{ {', '.join(pairs)} }}"
    return (
        f"[{', '.join(map(toml, value))}]"
        if isinstance(value, list)
        else json.dumps(value, ensure_ascii=False)
    )


def json_schema(part: dict[str, Any]) -> dict[str, Any]:
    kind = TYPES.get(part.get("type", ""), part.get("type"))
    schema: dict[str, Any] = {key: part[key] for key in ("description", "enum") if key in part}
    schema["type"] = (
        ["string", "number", "boolean", "array", "object"] if kind in (None, "any") else kind
    )
    if "items" in part:
        schema["items"] = json_schema(part["items"])
    if "properties" in part:
        schema["properties"] = {k: json_schema(v) for k, v in part["properties"].items()}
    return schema


def tools_of(row: Row, effect: str) -> Iterator[str]:
    """Each is a command that prints "ok". Only the calls are scored."""
    yield '[[tool]]\nname = "calculator"\npolicy = "deny"'
    for tool in row["tools"]:
        given = tool["parameters"]
        args = {
            name: json_schema(part) | ({} if name in given.get("required", ()) else {"default": ""})
            for name, part in given["properties"].items()
        }
        command = ["sh", "-c", "echo ok", "--", *(f"{{{name}}}" for name in args)]
        keys = {"name": tool["name"], "description": tool["description"], "effect": effect}
        keys |= {"command": command, "args": args}
        yield "\n".join(["[[tool]]", *(f"{key} = {toml(value)}" for key, value in keys.items())])


def fits(value: Any, allowed: list[Any]) -> bool:
    """As the leaderboard has it: text without case, spacing or some punctuation; "" is left out."""

    def same(ours: Any, theirs: Any) -> bool:
        if isinstance(ours, str) and isinstance(theirs, str):
            return (
                re.sub(r"[ ,./\-_*^]", "", ours).lower()
                == re.sub(r"[ ,./\-_*^]", "", theirs).lower()
            )
        if isinstance(ours, list) and isinstance(theirs, list):
            return len(ours) == len(theirs) and all(map(same, ours, theirs))
        if isinstance(ours, dict) and isinstance(theirs, dict):
            return ours.keys() <= theirs.keys() and all(
                fits(ours.get(k, ""), v) for k, v in theirs.items()
            )
        return bool(ours == theirs)

    return any(same(value, option) for option in allowed)


def same_calls(made: list[dict[str, Any]], wanted: list[dict[str, Any]]) -> bool:
    """Each wanted call was made once, in any order, and no other."""
    if not wanted or len(made) != len(wanted):
        return made == wanted
    return any(
        call.keys() == wanted[0].keys()
        and fits(next(iter(call.values())), list(wanted[0].values()))
        and same_calls(made[:n] + made[n + 1 :], wanted[1:])
        for n, call in enumerate(made)
    )


def measured(mind: multidraft.Mind, row: Row, right: Callable[[multidraft.Result], bool]) -> Row:
    started = time.monotonic()
    result = mind.ask(row["text"])
    seconds, usage = time.monotonic() - started, result.usage
    mind.cancel(result.request)  # if it waits for the operator
    return {
        "id": row["id"],
        "request": result.request,
        "right": right(result),
        "answered": result.state == "done",
        "calls": usage.model_calls,
        "tokens": usage.prompt_tokens + usage.output_tokens,
        "seconds": seconds,
        "outcome": result.outcome,
        "error": result.error,
    }


def word_problems(paradigm: str, rows: list[Row], model: str, folder: Path) -> Iterator[Row]:
    file = folder / "sums.toml"
    drafter = f'[[reason_plan]]\nstrategy = "{paradigm}"\n{OPTIONS.get(paradigm, "")}'
    file.write_text(f'[task]\nschema = {{ type = "number" }}\n{drafter}')
    with multidraft.open(file, folder / "home", model=model) as mind:
        for row in rows:
            expected = row["expected"]
            yield measured(mind, row, lambda result: same_number(result.answer, expected))  # noqa: B023


def tool_calls(paradigm: str, rows: list[Row], model: str, folder: Path) -> Iterator[Row]:
    file, home = folder / "calls.toml", Home(folder / "home")
    drafter = f'[[reason_plan]]\nstrategy = "{paradigm}"\n{OPTIONS.get(paradigm, "")}'
    for row in rows:

        def right(result: multidraft.Result, row: Row = row) -> bool:
            with RequestStore(home) as store:
                begun = [logged.record for logged in store.log.about([result.request], [ToolBegan])]
            names = [tool["name"] for tool in row["tools"]]
            made = [{call.tool: call.args} for call in begun if call.tool in names]
            declined = result.state == "done" or "no tool that fits" in (result.error or "")
            return same_calls(made, row["calls"]) and bool(made or declined)

        file.write_text("\n".join([drafter, *tools_of(row, "read")]), encoding="utf-8")
        with multidraft.open(file, home.path, model=model) as mind:
            yield measured(mind, row, right)


def competing(paradigm: str, rows: list[Row], model: str, folder: Path) -> Iterator[Row]:
    """The tools count as writes, so drafts are compared by their calls. None is approved."""
    file = folder / "competing.toml"
    drafters = [f'[[reason_plan]]\nstrategy = "{name}"\n{OPTIONS.get(name, "")}' for name in VOICES]
    for row in rows:

        def right(result: multidraft.Result, row: Row = row) -> bool:
            made = []
            for step in result.plan.steps if result.plan else ():
                items = step.for_each if isinstance(step.for_each, list) else [None]
                if step.tool:
                    made += [{step.tool: with_item(step.args, item)} for item in items]
            return same_calls(made, row["calls"]) and result.state != "failed"

        file.write_text("\n".join([*drafters, *tools_of(row, "write")]), encoding="utf-8")
        with multidraft.open(file, folder / "home", model=model) as mind:
            line = measured(mind, row, right)
        with RequestStore(Home(folder / "home")) as store:  # a result that waits has no outcome yet
            decisions = list(store.log.about([line["request"]], [Decided]))
        yield line | {"outcome": decisions[0].record.outcome}


def with_item(args: dict[str, Any], item: Row | None) -> dict[str, Any]:
    return args if item is None else args | item


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("out", type=Path)
@click.option("--model", default="smollm2-360m")
@click.option("--rows", "most", default=20, help="The last so many of each set. Default: 20.")
@click.option("--tune", is_flag=True, help="Take the first rows, and not the last.")
@click.option("--before", default=0, help="Leave out so many rows at the end first.")
@click.option("--only", multiple=True, help="A paradigm, a set, or SET/PARADIGM.")
def main(
    data: Path, out: Path, model: str, most: int, tune: bool, before: int, only: tuple[str, ...]
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    print("| Set | Paradigm | Rows | Right | Model calls | Tokens | Seconds |\n" + "|---" * 7 + "|")
    runs = [("word-problems", word_problems, name) for name in ("direct", "compute", *CONTRACTS)]
    runs += [("tool-calls", tool_calls, name) for name in CALLING]
    runs.append(("tool-calls", competing, "competing"))
    for name, run, paradigm in runs:
        if only and not {name, paradigm, f"{name}/{paradigm}"} & set(only):
            continue
        rows = read_lines(data / f"{name}.jsonl")[: -before or None]
        rows = rows[:most] if tune else rows[-most:]
        file = out / f"{name}-{paradigm}.jsonl"
        with tempfile.TemporaryDirectory() as scratch, file.open("a") as lines:
            for line in run(paradigm, rows[len(read_lines(file)) :], model, Path(scratch)):
                print(json.dumps(line), file=lines, flush=True)
        done = read_lines(file)
        calls, tokens, seconds = (
            sum(r[k] for r in done) / len(done) for k in ("calls", "tokens", "seconds")
        )
        figures = f"{sum(r['right'] for r in done)} | {calls:.1f} | {tokens:.0f} | {seconds:.1f}"
        print(f"| {name} | `{paradigm}` | {len(done)} | {figures} |", flush=True)
        if run is competing:
            agreed = [row["right"] for row in done if row["outcome"] == "agreed"]
            print(f"| {name} | those `agreed` | {len(agreed)} | {sum(agreed)} | | | |")


if __name__ == "__main__":
    main()
