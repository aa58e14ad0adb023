"""Two jobs that need no model, and large piles for them, of numbered copies of the public rows."""

import json
import subprocess
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from workload import COMMAND

TAUGHT = 300

# One job learns and has a bound. In the other, two functions dispute about half of the totals.
RECEIPTS = """
perception = [{ reader = "document" }]
reason_plan = [{ strategy = "mine:read" }, { strategy = "mine:read", largest = true }]

[task.schema]
type = "object"
required = ["company", "total"]
properties.company = { type = "string", format = "name" }
properties.total = { type = "number", format = "money" }
"""
MINE = r"""
import re
def read(percept, context, largest=False):
    amounts = [float(found) for found in re.findall(r"\d+\.\d\d", percept.text)] or [0]
    middle = amounts[len(amounts) // 2]
    return dict(company=percept.text.split("\n")[0], total=max(amounts) if largest else middle)
"""


def multidraft(folder: Path, *arguments: object) -> None:
    command = [str(COMMAND), *map(str, arguments)]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False)


def rows_of(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def write_rows(file: Path, rows: list[dict[str, Any]]) -> None:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


def copies(rows: list[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    """A number at its end makes each copy an input of its own."""
    numbered = enumerate(islice(cycle(rows), count))
    return [row | {"id": f"r{n}", "text": f"{row['text']}\n#{n}"} for n, row in numbered]


def write_job(job: str, data: Path, folder: Path) -> list[dict[str, Any]]:
    """Returns the public rows that it has not been taught."""
    folder.mkdir(parents=True, exist_ok=True)
    if job == "receipts":
        (folder / "multidraft.toml").write_text(RECEIPTS)
        (folder / "mine.py").write_text(MINE)
        return rows_of(data / "receipts.jsonl")
    rows = rows_of(data / "categories.jsonl")
    write_rows(folder / "known.jsonl", rows[:TAUGHT])
    if not (folder / "multidraft.toml").exists():
        multidraft(folder, "init", "--from", "known.jsonl", "--no-model", "--max-error", 0.1)
    multidraft(folder, "teach", "known.jsonl")
    return rows[TAUGHT:]
