"""Writing the files of a new project."""

import json
from pathlib import Path

from multidraft.app.inputs import file_name
from multidraft.app.starting.job_file import SCHEMA_FILE, JobOutline, toml, topology_text
from multidraft.base.errors import InputError
from multidraft.story.job_identity import JOB_FILE
from multidraft.topology.given_schemas import read_schema
from multidraft.topology.load import DEFAULT

MODULE_FILE = "mine.py"

_OWN_CODE_HINT = """
# Your own strategy and check, from mine.py beside this file:
#
# [[reason_plan]]
# id = "5"
# strategy = "mine:draft"
#
# [[check]]
# use = "mine:is_short"
"""
_MODULE = '''"""Strategies and checks for multidraft.toml. Name them there as "mine:draft"."""

import multidraft


def draft(percept, context):
    """Return an answer (any JSON value), a multidraft.Prompt, or None to abstain."""
    return context.ask(f"{percept.text}\\n\\nReply in one word or one number.")


def is_short(answer, request):
    """Return True, False or multidraft.Reject(reason), or None to abstain."""
    return len(str(answer)) <= 200 or multidraft.Reject("it is over 200 characters")
'''


def write_starter(folder: Path) -> list[Path]:
    """Write a project for short questions, and return the paths of its files."""
    _title, _name, tables = DEFAULT.read_text(encoding="utf-8").split("\n", 2)
    contents = {JOB_FILE: f"name = {toml(_job_name(folder))}\n{tables}{_OWN_CODE_HINT}"}
    if not (folder / MODULE_FILE).exists():
        contents[MODULE_FILE] = _MODULE
    return _write(folder, contents)


def write_job(folder: Path, job: JobOutline) -> list[Path]:
    """Write a job that learns, and return the paths of its files."""
    contents = {JOB_FILE: topology_text(_job_name(folder), job)}
    if job.schema_apart and not _has_schema(folder, job):
        contents[SCHEMA_FILE] = json.dumps(job.schema, ensure_ascii=False, indent=2) + "\n"
    return _write(folder, contents)


def _has_schema(folder: Path, job: JobOutline) -> bool:
    """As where `--schema` named that very file."""
    path = folder / SCHEMA_FILE
    return path.exists() and read_schema(str(path)) == job.schema


def _job_name(folder: Path) -> str:
    return file_name(folder.resolve().name) or "job"


def _write(folder: Path, contents: dict[str, str]) -> list[Path]:
    """No file is overwritten."""
    texts = {folder / name: text for name, text in contents.items()}
    if existing := [path for path in texts if path.exists()]:
        raise InputError(f"{existing[0]} already exists. Edit it, or name another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}. Name another.") from None
    return list(texts)
