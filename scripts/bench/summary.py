"""One set's figures, scored from the stored answers by data.py and not by the product."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from data import DataSet, Row, read_lines

ACCEPTED = ("agreed", "verified")
STRONGEST_FIRST = (*reversed(ACCEPTED), "unconfirmed", "disputed", None)


def _calibration(marks: list[tuple[float, bool]]) -> Row:
    """Expected calibration error, in ten equal bins."""
    bins: dict[int, float] = defaultdict(float)
    for confidence, right in marks:
        bins[min(9, int(confidence * 10))] += confidence - right
    error = round(sum(map(abs, bins.values())) / len(marks), 3) if marks else None
    return {"rows": len(marks), "error": error}


def _curve(results: list[Row], right: dict[str, bool]) -> list[tuple[float, float]]:
    """Share accepted and share right, as the bar falls: by outcome, then by agreeing voices."""
    levels: dict[tuple[int, int], list[bool]] = defaultdict(list)
    for each in results:
        same = [d for d in each["drafts"] if "same answer" in (d["lost_because"] or "")]
        same += [d for d in each["drafts"] if d["id"] and d["id"] == each["winner"]]
        level = (STRONGEST_FIRST.index(each["outcome"]), -len({d["voice"] for d in same}))
        levels[level].append(right[each["id"]])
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
        hits = [is_right(each["id"], each["answer"]) for each in results]
        taken = [
            hit
            for hit, each in zip(hits, results, strict=True)
            if each.get("accepted") or each.get("outcome") in ACCEPTED
        ]
        seconds = round(sum(each.get("seconds", 0) for each in results))
        counts = {"rows": len(results), "right": sum(hits), "model_seconds": seconds or None}
        return counts | ({"accepted": len(taken), "accepted_right": sum(taken)} if taken else {})

    def results_of(name: str) -> list[Row]:
        return [each for each in read_lines(out / f"{name}.jsonl") if each["id"] in expected]

    ours = results_of("multidraft")
    right = {each["id"]: is_right(each["id"], each["answer"]) for each in ours}
    voices: Counter[str] = Counter()
    for each in ours:
        for draft in each["drafts"]:
            voices[draft["by"]] += not draft["attempt"] and is_right(each["id"], draft["answer"])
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
            same_rows = {each["id"] for each in theirs}
            beside = scored([each for each in ours if each["id"] in same_rows])
            summary[name] = scored(theirs) | {"multidraft_on_these_rows": beside}
    return summary
