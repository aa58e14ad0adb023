"""One set's figures, scored from the stored answers by data.py and not by the product."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from data import DataSet, Row, read_lines

STRONGEST_FIRST = ("verified", "agreed", "unconfirmed", "disputed", None)


def _calibration(marks: list[tuple[float, bool]]) -> Row:
    """Expected calibration error, in ten equal bins."""
    bins: dict[int, float] = defaultdict(float)
    for confidence, right in marks:
        bins[min(9, int(confidence * 10))] += confidence - right
    error = round(sum(map(abs, bins.values())) / len(marks), 3) if marks else None
    return {"rows": len(marks), "error": error}


def _supporters(result: Row) -> set[str]:
    """The voices that gave the winning answer."""
    return {
        draft["voice"]
        for draft in result["drafts"]
        if (draft["id"] and draft["id"] == result["winner"])
        or "same answer" in (draft["lost_because"] or "")
    }


def _curve(results: list[Row], right: dict[str, bool]) -> list[tuple[float, float]]:
    """Share accepted and share right, as the bar falls: by outcome, then by agreeing voices."""
    levels: dict[tuple[int, int], list[bool]] = defaultdict(list)
    for result in results:
        level = (STRONGEST_FIRST.index(result["outcome"]), -len(_supporters(result)))
        levels[level].append(right[result["id"]])
    points: list[tuple[float, float]] = []
    taken: list[bool] = []
    for level in sorted(levels):
        taken += levels[level]
        points.append((round(len(taken) / len(results), 3), round(sum(taken) / len(taken), 3)))
    return points


def summarise(data: DataSet, rows: list[Row], out: Path) -> Row:
    expected = {row["id"]: row["expected"] for row in rows}

    def is_right(row: str, answer: Any) -> bool:
        return answer is not None and data.right(answer, expected[row])

    def scored(results: list[Row]) -> Row:
        hits = [is_right(result["id"], result["answer"]) for result in results]
        taken = [hit for hit, result in zip(hits, results, strict=True) if result.get("accepted")]
        seconds = round(sum(result.get("seconds", 0) for result in results))
        counts = {"rows": len(results), "right": sum(hits), "model_seconds": seconds or None}
        return counts | ({"accepted": len(taken), "accepted_right": sum(taken)} if taken else {})

    def results_of(name: str) -> list[Row]:
        return [result for result in read_lines(out / f"{name}.jsonl") if result["id"] in expected]

    ours = results_of("multidraft")
    right = {result["id"]: is_right(result["id"], result["answer"]) for result in ours}
    voices: Counter[str] = Counter()
    for result in ours:
        for draft in result["drafts"]:
            voices[draft["by"]] += not draft["attempt"] and is_right(result["id"], draft["answer"])
    summary = {
        "multidraft": scored(ours),
        "voices": voices,
        "ceiling": sum(any(is_right(e["id"], d["answer"]) for d in e["drafts"]) for e in ours),
        "calibration": _calibration(
            [(e["confidence"], right[e["id"]]) for e in ours if e["confidence"] is not None]
        ),
        "curve": _curve(ours, right),
    }
    for name in ("plain", "majority-of-five", "mellea"):
        if theirs := results_of(name):
            same_rows = {result["id"] for result in theirs}
            beside = scored([result for result in ours if result["id"] in same_rows])
            summary[name] = scored(theirs) | {"multidraft_on_these_rows": beside}
    return summary
