"""Whether a well-formed recipe makes sense by itself."""

from pathlib import Path
from typing import NamedTuple

from multidraft.base.errors import InputError, choices
from multidraft.base.text import read_text
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import ID, Plan, check_graph
from multidraft.formats.schemas import check_schema
from multidraft.topology.recipes import board
from multidraft.topology.recipes.contracts import (
    CLOSING_STEP_ID,
    Instruction,
    Planning,
    Source,
    directive,
    directives,
)
from multidraft.topology.recipes.findings import Findings, Location
from multidraft.topology.recipes.htn_checking import check_htn
from multidraft.topology.recipes.reading import read
from multidraft.topology.recipes.templates import check_template
from multidraft.topology.recipes.tool_uses import tool_uses
from multidraft.topology.spec import Recipe


class Loaded(NamedTuple):
    recipe: Recipe | None  # None if its shape is wrong
    findings: Findings


def load(path: Path) -> Loaded:
    """Raises InputError only for a file that cannot be read. Any other mistake is a finding."""
    findings = Findings(path, read_text(path))
    recipe = read(findings)
    if recipe is None:
        return Loaded(None, findings)
    match recipe.paradigm:
        case "htn":
            check_htn(recipe, findings)
        case "blackboard":
            _check_sources(recipe, findings)
        case "supervisor":
            _check_instruction(recipe, findings)
        case _:
            _check_steps(recipe, findings)
    _check_own_tools(recipe, findings)
    return Loaded(recipe, findings)


def _check_own_tools(recipe: Recipe, findings: Findings) -> None:
    if recipe.tools is None:
        return
    for use in tool_uses(recipe):
        if use.tool not in recipe.tools:
            mistake = f'the tool "{use.tool}" is not among its tools. Add it to tools.'
            findings.add_mistake(use.place, mistake)


def _check_steps(recipe: Recipe, findings: Findings) -> None:
    steps = recipe.directives.get("step", [])
    for position, step in enumerate(steps):
        if CLOSING_STEP_ID.fullmatch(step["id"]):
            mistake = "the paradigm gives that id to a step of its own. Choose another."
            findings.add_mistake(Location("step", position, step["id"]), mistake)
    if steps:
        with findings.at(Location("step")):
            plan = Plan.from_dict({"steps": steps, "inputs": {board.REQUEST: ""}})
            check_graph(plan.steps, plan.inputs, None)
    if planning := directive(recipe, "plan", Planning):
        with findings.at(Location("plan")):
            check_graph((), [board.REQUEST], [call.args for call in planning.look])


def _check_instruction(recipe: Recipe, findings: Findings) -> None:
    if instruction := directive(recipe, "instruction", Instruction):
        with findings.at(Location("instruction")):
            check_template(instruction.template)


def _check_sources(recipe: Recipe, findings: Findings) -> None:
    sources = directives(recipe, "source", Source)
    for position, source in enumerate(sources):
        place = Location("source", position, source.name)
        earlier = sources[:position]
        with findings.at(place):
            _require_sound_source(source, earlier)
            for warning in _doubtful_reads(source, earlier, sources):
                findings.add_warning(place, warning)


def _require_sound_source(source: Source, earlier: list[Source]) -> None:
    if not ID.fullmatch(source.write) or source.write == board.REQUEST:
        raise InputError(f'"{source.write}" cannot be written. Name a key, such as "notes".')
    if any(other.name == source.name for other in earlier):
        raise InputError("another source has that name. Rename one.")
    if source.tool and source.prompt:
        raise InputError("it has a tool and a prompt. Make them two sources.")
    if source.schema is not None:
        check_schema(source.schema, "its schema")


def _doubtful_reads(source: Source, earlier: list[Source], sources: list[Source]) -> list[str]:
    """To test a key that is written further down is how a source waits, so that is no doubt."""
    tested = [board.key_of(condition) for condition in source.when]
    written = _keys_written_by(sources)
    written_earlier = _keys_written_by(earlier)
    warnings = []
    for key in dict.fromkeys([*source.read, *references.names(source.args), *tested]):
        if key not in written:
            fix = choices(key, written - {source.write})
            warnings.append(f'it reads "{key}", which no source writes. {fix}')
        elif key not in written_earlier and key not in tested:
            fix = "Move it below the source that does."
            warnings.append(f'it reads "{key}", which nothing wrote before it. {fix}')
    return warnings


def _keys_written_by(sources: list[Source]) -> set[str]:
    return {board.REQUEST} | {source.write for source in sources}
