"""A supervisor's instruction: a text with the holes {roster}, {tools} and {task}."""

import re

from multidraft.base.errors import InputError, choices

HOLES = ("roster", "tools", "task")
_HOLE = re.compile(r"\{(\w+)\}")


def check_template(template: str) -> None:
    unknown = [hole for hole in _HOLE.findall(template) if hole not in HOLES]
    if unknown:
        raise InputError(f"the template has no {{{unknown[0]}}}. {choices(unknown[0], HOLES)}")


def filled(template: str, *, roster: str, tools: str, task: str) -> str:
    values = {"roster": roster, "tools": tools, "task": task}
    return _HOLE.sub(lambda hole: values[hole[1]], template)
