"""Keep a log as a fixture: python -m tests.released NAME [COMMAND]

COMMAND is the `multidraft` of the release that is to write it. Never change a fixture.
"""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.fake_ollama import FakeOllama
from tests.plans import appending, sums, tool, write
from tests.world import World, drafter

target, program = Path(__file__).resolve().with_name(sys.argv[1]), (*sys.argv[2:], "multidraft")[0]
os.environ["OLLAMA_HOST"] = FakeOllama().host
os.chdir(tempfile.mkdtemp(prefix="job-"))
world = World(Path.cwd())


def run(*arguments):
    return subprocess.run([program, *arguments], stdout=subprocess.PIPE, text=True).stdout


has_plans = "prune" in run("--help")
parts = ['model = "tiny"', '[task]\nschema = { type = "number" }', drafter("direct")]
parts += [drafter("mine:gated", on="slow"), '[[check]]\nuse = "mine:is_four"']
parts += [tool("mine:append"), "[[episodic]]\n[[representation]]\n[[short_term]]"] * has_plans
topology = world.topology(*parts).read_text()
run("spawn", "--detach")
if has_plans:
    run("ask", "this one is pruned")
    run("prune", "--older-than", "0s")
    run("tell", "web.port", "8080")
    run("ask", "and the web port?", "--conversation", "talk")
    for line in ("done", "waits"):
        write(world, sums("s", "2 + 2"), appending("a", line), answer="${s}")
        asked = json.loads(run("run", "plan.json", "--json"))
        if line == "done":
            run("respond", asked["request"], "yes")
world.write("rows.jsonl", '{"id": "a", "text": "twice two, é"}\n{"id": "b"}')
run("batch", "rows.jsonl")
run("feedback", "a", "--right")
run("cancel", run("ask", "slow, and cancelled", "--no-wait").strip())
run("ask", "slow, and unfinished", "--no-wait")
run("quit")
results = [
    json.loads(run("explain", e["request"], "--json")) for e in json.loads(run("list", "--json"))
]
finished = [each for each in results if each["state"] in ("done", "failed", "cancelled")]
kept = {"topology": topology, "rows": len(run("log", "--json").splitlines()), "finished": finished}
kept["unfinished"] = [each["request"] for each in results if each not in finished]
with closing(sqlite3.connect(world.home.database)) as db:
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
target.with_suffix(".db.gz").write_bytes(gzip.compress(world.home.database.read_bytes(), mtime=0))
target.with_suffix(".json").write_text(json.dumps(kept) + "\n")
