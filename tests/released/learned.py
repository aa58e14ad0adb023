"""Keep two jobs that have learned as fixtures: python -m tests.released.learned NAME [COMMAND]

Each has taught rows, a certified audit, a dismissal, deliveries, a user, and a row that waits.
COMMAND is the `multidraft` of the release that is to write them. Never change a fixture.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from tests.archives import pack
from tests.learning import INVOICE, TOPICS, invoices, messages, write

JOBS = {
    "invoices": (("--fields", INVOICE), invoices),
    "messages": (("--labels", ",".join(TOPICS)), messages),
}
DELIVERY = """
[deliver]
plan = "plan.json"

[[tool]]
use = "mine:send"
policy = "allow"
when_untrusted = "allow"
"""
MINE = """
def send(line: str) -> str:
    "Add a line to out.txt."
    with open("out.txt", "a") as out:
        out.write(line + "\\n")
    return "ok"
"""
PLAN = {"steps": [{"id": "send", "tool": "send", "args": {"line": "${row.event} ${row.id}"}}]}
TAUGHT = 30
PILE = 60
UNLIKE_THE_REST = {"id": "odd", "text": "Zzz", "expected": None}


def use_job(program, what_to_find, make_rows):
    """In the job's folder. Returns what the release then says of its home."""

    def run(*arguments):
        return subprocess.run([program, *arguments], stdout=subprocess.PIPE, text=True).stdout

    def run_json(*arguments):
        return json.loads(run(*arguments, "--json"))

    def exported():
        run("export", "-o", "../export.jsonl")
        return [json.loads(line) for line in Path("../export.jsonl").read_text().splitlines()]

    run("init", *what_to_find, "--no-model", "--max-error", "0.2")
    with Path("multidraft.toml").open("a") as topology:
        topology.write(DELIVERY)
    Path("mine.py").write_text(MINE)
    Path("plan.json").write_text(json.dumps(PLAN))
    rows = [row | {"desk": "north"} for row in make_rows(PILE)]
    expected = {row["id"]: row["expected"] for row in rows}

    run("spawn", "--detach")
    token = run("user", "add", "clerk", "--role", "reviewer").strip()
    run("teach", write("known.jsonl", make_rows(TAUGHT, seed=1)))
    run("batch", write("rows.jsonl", rows))
    while served := run_json("review", "--next", "20"):
        labels = [{"id": item["id"], "expected": expected[item["id"]]} for item in served]
        run("feedback", "--from", write("labels.jsonl", labels), "--by", "clerk")
    run("deliver")
    unseen = next(row for row in exported() if row["status"] == "accepted")
    run("feedback", unseen["id"], "--dismiss", "--by", "clerk")
    run("batch", write("later.jsonl", [UNLIKE_THE_REST]))
    run("review", "--next", "1")
    run("deliver")
    run("quit")
    return {
        "export": exported(),
        "report": run_json("report"),
        "history": run_json("history"),
        "token": token,
        "rows": len(run("log", "--json").splitlines()),
    }


def main(name, program="multidraft"):
    os.environ["LOGNAME"] = "operator"
    for job, (what_to_find, make_rows) in JOBS.items():
        fixture = Path(__file__).resolve().with_name(f"{name}-{job}")
        with tempfile.TemporaryDirectory(prefix="job-") as scratch:
            folder = Path(scratch, job)
            folder.mkdir()
            with chdir(folder):
                said = use_job(program, what_to_find, make_rows)
            pack(folder, f"{fixture}.learned.tar.xz")
        Path(f"{fixture}.learned.json").write_text(json.dumps({"job": job, **said}) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
