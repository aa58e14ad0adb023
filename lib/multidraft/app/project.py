"""Writing a new project: a starter topology, and a module for the user's own code."""

import json
from pathlib import Path

from multidraft.app.inputs import file_name
from multidraft.base.errors import InputError
from multidraft.topology.load import DEFAULT

TOPOLOGY_FILE = "multidraft.toml"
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


def write_project(folder: Path) -> list[Path]:
    """Write the files of a starter project, and return their paths. None is overwritten."""
    topology_file = folder / TOPOLOGY_FILE
    if topology_file.exists():
        raise InputError(f"{topology_file} already exists. Edit it, or name another folder.")
    job = file_name(folder.resolve().name) or "job"
    contents = {topology_file: _starter_topology(job)}
    if not (folder / MODULE_FILE).exists():
        contents[folder / MODULE_FILE] = _MODULE

    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in contents.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}. Name another.") from None
    return list(contents)


def _starter_topology(job: str) -> str:
    """The built-in topology under another name."""
    _title, _name, tables = DEFAULT.read_text(encoding="utf-8").split("\n", 2)
    return f"name = {json.dumps(job, ensure_ascii=False)}\n{tables}{_OWN_CODE_HINT}"
