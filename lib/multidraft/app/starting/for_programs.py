"""The job for a program that gives a schema and no topology. Its files are in the home."""

import json
import re
from dataclasses import replace
from pathlib import Path

from multidraft.app.starting.embedder import find_embedder
from multidraft.app.starting.job_file import SCHEMA_FILE, JobOutline, topology_text
from multidraft.base.home import Home
from multidraft.base.text import replace_file
from multidraft.runtime.peers import Peers
from multidraft.story.job_identity import JOB_FILE

_NOTICE = "# multidraft.open writes this anew each time. To change it, copy it and name the copy.\n"


def has_a_topology(home: Home) -> bool:
    """Whether one that a person wrote runs in the home, or is in the current folder."""
    running = Peers(home).running()
    if running:
        return not Path(running.topology.folder).is_relative_to(home.path)
    return Path(JOB_FILE).exists()


def write_job(home: Home, job: JobOutline) -> Path:
    """Returns the topology's file. The job is named after the schema's title."""
    words = re.findall(r"[^\W_]+", str(job.schema.get("title", "")).lower())
    name = "-".join(words)[:60] or "job"
    if job.uses_model and not job.extracts:
        embedder = find_embedder()
        job = replace(job, embedder=embedder if embedder.is_installed else None)
    folder = home.create().path / "jobs" / name
    folder.mkdir(parents=True, exist_ok=True)
    replace_file(folder / SCHEMA_FILE, json.dumps(job.schema, indent=2).encode())
    text = _NOTICE + topology_text(name, replace(job, schema_apart=True))
    replace_file(folder / JOB_FILE, text.encode())
    return folder / JOB_FILE
