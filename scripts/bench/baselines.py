"""What a user would do without multidraft: one plain call, or the majority of five samples."""

import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ollama
from data import NUMBER, Row, last_number, read_lines

RECEIPT_PROMPT = (
    "Extract the company that issued this receipt, the date of the sale, and the total paid. "
    "Copy each value exactly as it is printed. Reply in JSON."
)
RECEIPT_SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("company", "date", "total")},
    "required": ["company", "date", "total"],
}
PASSAGE_PROMPT = (
    "Answer the question with the shortest phrase from the passage that answers it. Reply in JSON."
)
PASSAGE_SCHEMA = {
    "type": "object",
    "properties": {"answer": {"type": "string"}},
    "required": ["answer"],
}
STEPS_PROMPT = "Solve it step by step. End with 'Answer: <number>'."


def _call(model: str, prompt: str, schema: Row | None, temperature: float, seed: int) -> Row:
    reply = ollama.Client(timeout=600).chat(
        model,
        [{"role": "user", "content": prompt}],
        format=schema,
        options={"temperature": temperature, "seed": seed, "num_predict": 400, "num_ctx": 4096},
    )
    return {
        "reply": reply.message.content or "",
        "seconds": ((reply.total_duration or 0) - (reply.load_duration or 0)) / 1e9,
    }


def _final_number(reply: str) -> float | None:
    """The stated answer, read generously: a box, else the answer line, else the last number."""
    for stated in (re.findall(r"\\boxed\{(.*)", reply), re.findall(r"(?i)answer\W*:(.*)", reply)):
        if stated and (first := NUMBER.search(stated[-1].split("=")[-1])):
            return last_number(first[0])
    return last_number(reply)


def as_json(reply: str) -> Any:
    try:
        return json.loads(reply)
    except ValueError:
        return {}


def plain(name: str, model: str, text: str, temperature: float = 0, seed: int = 0) -> Row:
    if name == "word-problems":
        call = _call(model, f"{text}\n{STEPS_PROMPT}", None, temperature, seed)
        return {**call, "answer": _final_number(call["reply"])}
    if name == "receipts":
        call = _call(model, f"{text}\n\n{RECEIPT_PROMPT}", RECEIPT_SCHEMA, temperature, seed)
        return {**call, "answer": as_json(call["reply"])}
    call = _call(model, f"{text}\n\n{PASSAGE_PROMPT}", PASSAGE_SCHEMA, temperature, seed)
    return {**call, "answer": as_json(call["reply"]).get("answer")}


def majority_of_five(name: str, model: str, text: str) -> Row:
    samples = [plain(name, model, text, 0.7, seed) for seed in range(1, 6)]
    votes = Counter(sample["answer"] for sample in samples if sample["answer"] is not None)
    return {
        "answer": votes.most_common(1)[0][0] if votes else None,
        "samples": [sample["answer"] for sample in samples],
        "seconds": sum(sample["seconds"] for sample in samples),
    }


def run(method: Callable[[str], Row], rows: list[Row], out: Path) -> None:
    """Append one result a row to `out`, passing over the rows that it already has."""
    done = {result["id"] for result in read_lines(out)}
    with out.open("a", encoding="utf-8") as results:
        for row in rows:
            if row["id"] not in done:
                print(
                    json.dumps({"id": row["id"], **method(row["text"])}), file=results, flush=True
                )
