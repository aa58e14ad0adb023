"""A plan that a person wrote: reading its file, and setting its inputs."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from multidraft.base.errors import InputError, choices
from multidraft.base.text import read_text
from multidraft.base.values import as_text, storable
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan

_INPUT_IN_OBJECTIVE = re.compile(r"\$\{(?P<name>[\w-]+)\}")


def read_plan(path: Path) -> Plan:
    text = read_text(path)
    try:
        return Plan.from_dict(json.loads(text, object_pairs_hook=_without_repeated_keys))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct it there.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def with_inputs(plan: Plan, values: Mapping[str, Any]) -> Plan:
    """The plan with these inputs set. Every input must then have a value."""
    known = _input_names(plan)
    unknown = [name for name in values if name not in known]
    if unknown:
        raise InputError(f'the plan has no input "{unknown[0]}". {choices(unknown[0], known)}')
    inputs = plan.inputs | storable(values)
    unset = [name for name, value in inputs.items() if value is None]
    if unset:
        name = unset[0]
        raise InputError(f'the input "{name}" has no value. Give it with --set {name}=VALUE.')
    objective = _INPUT_IN_OBJECTIVE.sub(
        lambda found: as_text(inputs.get(found["name"], found[0])), plan.objective
    )
    return replace(plan, objective=objective, inputs=inputs)


def _input_names(plan: Plan) -> set[str]:
    """Those that it declares, and whatever else it refers to that is no step."""
    names = {*plan.inputs, *references.names(plan.answer)}
    for step in plan.steps:
        names.update(step.needs)
    return names - {step.id for step in plan.steps}


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise InputError(f'the key "{key}" is there twice. Remove one.')
        table[key] = value
    return table
