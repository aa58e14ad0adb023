"""The text of the topology for a job that learns. It is for people to read and change."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from multidraft.app.starting.embedder import Embedder
from multidraft.formats.schemas import Schema, types_of
from multidraft.learning.methods.catalogue import METHODS, methods_for
from multidraft.topology import Task
from multidraft.topology.fields import WHOLE, innermost_fields

SCHEMA_FILE = "schema.json"
CHECKED_KINDS = ("date", "money", "identifier")

_READER = """
[[perception]]
id = "document"
reader = "document"             # text as it is, a PDF's text, or a scan by OCR
"""
_LEARNER = """
# The Learner trains two unlike voices on what you confirm, correct and teach.
[[learner]]
"""
_MODEL = """
# The model carries the job while there are no labels. Later it is called only where they doubt.
"""
_SELECT = """[[reason_plan]]
id = "select"
strategy = "select"             # it picks among the values that are printed
shortlist = true
tier = 1
"""
_DIRECT = """[[reason_plan]]
id = "direct"
strategy = "direct"
tier = 1
"""
_ACCEPT = """
# A row goes through unseen only once a random audit has shown that at most this share is wrong.
"""


@dataclass(frozen=True)
class JobOutline:
    schema: Schema
    schema_apart: bool = False  # in SCHEMA_FILE, since TOML has no null
    unprinted: set[str] = field(default_factory=set)
    locale: str | None = None
    max_error: float | None = None
    uses_model: bool = True
    embedder: Embedder | None = None

    @property
    def task(self) -> Task:
        return Task(schema=self.schema, locale=self.locale)

    @property
    def extracts(self) -> bool:
        return METHODS[methods_for(self.task)[0]].extracts


def topology_text(name: str, job: JobOutline) -> str:
    parts = [f"name = {toml(name)}\n", *_task(job), _READER, _LEARNER, *_learned_voices(job)]
    if job.uses_model:
        parts += [_MODEL, _SELECT if job.extracts else _DIRECT]
    parts.append("\n[[action]]\n")
    if checked := _checked_fields(job):
        parts.append(f'\n[[check]]\nuse = "in_source"\nfields = {toml(checked)}\n')
    if job.max_error is None:
        parts.append(f"{_ACCEPT}# [accept]\n# max_error = 0.05\n")
    else:
        parts.append(f"{_ACCEPT}[accept]\nmax_error = {job.max_error}\n")
    return "".join(parts)


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {toml(item)}' for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml(name)


def _task(job: JobOutline) -> Iterator[str]:
    yield "\n[task]\n"
    if job.uses_model:
        instruction = "Read this document." if job.extracts else "Say which label fits the text."
        yield f"instruction = {toml(instruction)}\n"
    if job.locale:
        yield f"locale = {toml(job.locale)}\n"
    elif job.extracts:
        yield '# locale = "en_GB"              # settles a date such as 03/04/2025\n'
    if job.schema_apart:
        yield f"schema = {toml(SCHEMA_FILE)}\n"
        return
    yield "\n[task.schema]\n"
    for keyword, value in job.schema.items():
        if keyword == "properties":
            yield from (f"properties.{_key(name)} = {toml(part)}\n" for name, part in value.items())
        else:
            yield f"{keyword} = {toml(value)}\n"


def _learned_voices(job: JobOutline) -> Iterator[str]:
    for method in methods_for(job.task):
        yield f'\n[[reason_plan]]\nid = "{method}"\nstrategy = "learned"\nmethod = "{method}"\n'
        if job.embedder:
            comment = "# " if job.embedder.is_installed is False else ""
            yield f"{comment}embeddings = {toml(job.embedder.model)}\n"


def _checked_fields(job: JobOutline) -> list[str]:
    """Not names: a sender's known name may rightly stand in for a misread one."""
    return [
        wanted.name
        for wanted in innermost_fields(job.task)
        if wanted.kind in CHECKED_KINDS and "array" not in types_of(wanted.schema)
        if wanted.name != WHOLE and wanted.name not in job.unprinted
    ]
