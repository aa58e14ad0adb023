"""The same fan-out in LangGraph, with SqliteSaver as it ships. In its own environment: FOLDER N

Two readers, four drafts and a vote. It prints its figures as JSON.
"""

import json
import operator
import statistics
import sys
import time
import uuid
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    percepts: Annotated[dict[str, str], operator.or_]
    drafts: Annotated[list[int], operator.add]
    answer: int


def reader(name: str) -> Any:
    return lambda state: {"percepts": {name: state["text"]}}


def drafter(source: str) -> Any:
    return lambda state: {"drafts": [len(state["percepts"][source])]}


def thread() -> dict[str, Any]:
    return {"configurable": {"thread_id": uuid.uuid4().hex[:16]}}


built, drafts = StateGraph(State), []
for source in ("perception_1", "perception_2"):
    built.add_node(source, reader(source))
    built.add_edge(START, source)
    for voice in ("1", "2"):
        drafts.append(name := f"draft_{voice}_of_{source}")
        built.add_node(name, drafter(source))
        built.add_edge(source, name)
built.add_node("action", lambda state: {"answer": Counter(state["drafts"]).most_common(1)[0][0]})
built.add_edge(drafts, "action")
built.add_edge("action", END)

file, count = Path(sys.argv[1], f"{uuid.uuid4().hex}.db"), int(sys.argv[2])
inputs, times = [{"text": f"What is {n} plus 2?"} for n in range(count)], []
with SqliteSaver.from_conn_string(str(file)) as saver:
    graph = built.compile(checkpointer=saver)
    for given in inputs:
        started = time.perf_counter()
        ended = graph.invoke(given, thread(), durability="sync")
        times.append(time.perf_counter() - started)
        assert (ended["answer"], len(ended["drafts"])) == (len(given["text"]), 4)
    started = time.perf_counter()
    graph.batch(inputs, [thread() for _ in inputs], durability="sync")
    together = time.perf_counter() - started
figures = {
    "latency_ms": statistics.median(times) * 1000,
    "requests_a_second": count / min(together, sum(times)),  # whichever way suits it better
    "bytes_a_request": file.stat().st_size / (2 * count),
}
print(json.dumps(figures))
