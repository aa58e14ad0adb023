"""Keep a job's folder, with its home, as a fixture: python -m tests.released.home NAME [COMMAND]

COMMAND is the `multidraft` of the release that is to write it. Never change a fixture.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.archives import pack
from tests.fake_ollama import FakeOllama

EXAMPLE_PDF = Path(__file__).resolve().parents[2] / "examples/receipts-rules/inbox/hardware.pdf"
TOPOLOGY = """
name = "bills"
model = "tiny"

[task]
instruction = "Give the total."
schema = { type = "number" }

[[perception]]
reader = "document"

[[reason_plan]]
strategy = "direct"

[[reason_plan]]
strategy = "mine:last_number"

[[reason_plan]]
strategy = "mine:first_number"

[[tool]]
use = "file_write"

[[episodic]]
"""
MINE = """
import re

def last_number(percept, context):
    return float(re.findall(r"[0-9]+(?:[.][0-9]+)?", percept.text)[-1])

def first_number(percept, context):
    return float(re.findall(r"[0-9]+(?:[.][0-9]+)?", percept.text)[0])
"""
BILLS = {
    "rent.txt": "Rent, flat 2: 950",
    "rent-copy.txt": "Rent, flat 2: 950",
    "water.txt": "Water, meter 7: 31.50",
    "power.txt": "Power: 4",
    "gas.txt": "Gas, 12 units: 60",
    "empty.txt": "",
}
NOTE = {"path": "note.txt", "content": "filed"}
PLAN = {
    "objective": "Leave a note",
    "steps": [{"id": "note", "goal": "write the note", "tool": "file_write", "args": NOTE}],
}


def write_job(job):
    (job / "inbox").mkdir(parents=True)
    (job / "multidraft.toml").write_text(TOPOLOGY)
    (job / "mine.py").write_text(MINE)
    (job / "plan.json").write_text(json.dumps(PLAN))
    (job / "lines.csv").write_text("id,text\nphone,Phone 3 lines: 45\n,Stamps: 4\n")
    shutil.copy(EXAMPLE_PDF, job / "inbox")
    for name, text in BILLS.items():
        (job / "inbox" / name).write_text(text)


def use_job(job, program):
    """Returns what the release then says of its home."""

    def run(*arguments):
        command = [program, *arguments]
        return subprocess.run(command, cwd=job, stdout=subprocess.PIPE, text=True).stdout

    run("spawn", "--detach")
    run("batch", "inbox")
    run("batch", "lines.csv")
    run("feedback", "rent.txt", "950")
    run("feedback", "water.txt", "31.5")
    run("feedback", "power.txt", "--right")
    run("feedback", "gas.txt", "--wrong")
    run("batch", "lines.csv", "--fresh")
    run("feedback", "phone", "45")
    run("ask", "What is the total?", "--file", "inbox/hardware.pdf")
    run("run", "plan.json", "--json")
    run("quit")
    requests = [listed["request"] for listed in json.loads(run("list", "--json"))]
    run("export", "-o", "../export.jsonl")
    exported = (job.parent / "export.jsonl").read_text().splitlines()
    return {
        "results": [json.loads(run("explain", request, "--json")) for request in requests],
        "export": [json.loads(line) for line in exported],
        "questions": json.loads(run("questions", "--json")),
        "stats": json.loads(run("stats", "--json")),
        "rows": len(run("log", "--json").splitlines()),
    }


def main(name, program="multidraft"):
    os.environ["OLLAMA_HOST"] = FakeOllama().host
    fixture = Path(__file__).resolve().with_name(name)
    with tempfile.TemporaryDirectory(prefix="job-") as folder:
        job = Path(folder, "bills")
        write_job(job)
        said = use_job(job, program)
        pack(job, f"{fixture}.home.tar.xz")
    Path(f"{fixture}.home.json").write_text(json.dumps(said) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
