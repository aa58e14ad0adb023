"""Checking that a topology's tables fit together, as far as that runs none of its code."""

import re

from multidraft.base.errors import InputError, choices
from multidraft.formats.values import check_locale
from multidraft.topology.learned import check_learned_voices
from multidraft.topology.servers import check_servers
from multidraft.topology.spec import Drafter, Instance, Reader, Task, Topology
from multidraft.topology.tools import check_tools

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_WAY_OF_READING = ("reader", "model", "options")


def check_topology(topology: Topology) -> None:
    """Raises InputError for the first mistake."""
    _require_core_instances(topology)
    _check_names(topology.instances)
    check_servers(topology)
    for drafter in topology.reason_plan:
        _check_sources(drafter, [one.id for one in topology.perception if not one.shares_with])
    _check_sharing(topology.perception)
    _check_task(topology.task)
    check_learned_voices(topology)
    check_tools(topology)


def check_id(instance_id: str) -> str:
    """Returns the id, if it can be part of a file's name and a topic's."""
    if not _ID.fullmatch(instance_id):
        raise InputError(
            f'"{instance_id}" cannot be an id. Use up to 40 letters, digits, "_" and "-".'
        )
    return instance_id


def _require_core_instances(topology: Topology) -> None:
    if not topology.perception:
        raise _missing("perception")
    if not topology.reason_plan and not topology.tool:  # with tools, it can run written plans
        raise _missing("reason_plan")
    if not topology.action:
        raise _missing("action")


def _missing(kind: str) -> InputError:
    return InputError(f"there is no {kind} instance. Add the table [[{kind}]].")


def _check_names(instances: tuple[Instance, ...]) -> None:
    seen = set()
    for instance in instances:
        check_id(instance.id)
        name = instance.name.lower()  # it names files, and some file systems ignore case
        if name in seen:
            raise InputError(f"there are two instances named {instance.name}. Change one's id.")
        seen.add(name)


def _check_sources(drafter: Drafter, readers: list[str]) -> None:
    if drafter.sources is None:
        return
    if not drafter.sources:
        raise InputError(f"{drafter.name} has no sources. Name one, or remove the key.")
    unknown = [source for source in drafter.sources if source not in readers]
    if unknown:
        raise InputError(
            f'{drafter.name} has the unknown source "{unknown[0]}". '
            f"Use the id of a [[perception]]: {', '.join(readers)}."
        )


def _check_sharing(readers: tuple[Reader, ...]) -> None:
    """Which of them gets an input is chance, so that must not change what is read."""
    leaders = {reader.id: reader for reader in readers if reader.shares_with is None}
    for reader in readers:
        if reader.shares_with is None:
            continue
        leader = leaders.get(reader.shares_with)
        if leader is None:
            fix = choices(reader.shares_with, leaders)
            raise InputError(f'{reader.name} cannot share with "{reader.shares_with}". {fix}')
        if any(getattr(reader, key) != getattr(leader, key) for key in _WAY_OF_READING):
            raise InputError(
                f"{reader.name} shares with {leader.name}, but reads in another way. "
                "Give both the same reader, model and options."
            )


def _check_task(task: Task) -> None:
    if task.locale is not None:
        check_locale(task.locale)
    if task.schema is None:
        return
    # Imported here for start-up time: not every task has a schema.
    from multidraft.formats.schemas import check_schema, violation

    check_schema(task.schema, "[task] schema")
    for number, example in enumerate(task.examples, 1):
        if problem := violation(example.answer, task.schema):
            raise InputError(
                f"[task] example {number} does not fit the schema: {problem}. Correct its answer."
            )
