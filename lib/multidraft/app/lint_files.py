"""Linting a file, whichever of the three kinds it is: a topology, a recipe or a plan."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from multidraft.app import lint
from multidraft.app.processes import topology_for
from multidraft.app.written_plans import check_written
from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.execution.recipe_vetting import check_against
from multidraft.formats.plan.written import read_plan
from multidraft.story.job_identity import JOB_FILE
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology, load
from multidraft.topology.load import DEFAULT
from multidraft.topology.recipes import checking
from multidraft.topology.recipes.reading import is_recipe


@dataclass(frozen=True)
class LintReport:
    """A file with a mistake cannot be used. One with only warnings can."""

    mistakes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def lint_file(file: Path, topology_file: Path | None, home: Home) -> LintReport:
    """What is wrong with a file. A plan or a recipe is checked against the topology's tools."""
    try:
        if file.suffix.lower() == ".json":
            return _lint_plan(file, topology_file, home)
        if file.is_file() and is_recipe(file):
            return _lint_recipe(file, topology_file, home)
        return _lint_topology(file)
    except Error as error:
        return LintReport(mistakes=[str(error)])


def topology_to_inspect(file: Path | None, home: Home) -> Topology:
    """The topology in `file`, even while another one runs. With no file, the usual choice."""
    return load(file) if file else topology_for(home, None)


def _lint_topology(file: Path) -> LintReport:
    topology = load(file)
    return LintReport(
        mistakes=[f"{file}: {mistake}" for mistake in lint.mistakes(topology)],
        warnings=[f"{file}: {warning}" for warning in lint.warnings(topology)],
    )


def _lint_plan(file: Path, topology_file: Path | None, home: Home) -> LintReport:
    plan = read_plan(file)
    topology = topology_to_inspect(topology_file, home)
    try:
        check_written(plan, topology, home)
    except InputError as error:
        return LintReport(mistakes=[f"{file}: {error}"])
    return LintReport()


def _lint_recipe(file: Path, topology_file: Path | None, home: Home) -> LintReport:
    recipe, findings = checking.load(file)
    if recipe is None or findings.mistakes:
        return LintReport(findings.mistakes, findings.warnings)

    topology_file = topology_file or _topology_near(file)
    unchecked = f"{file}: its tools were not checked"
    try:
        with closing(Toolbox(load(topology_file or DEFAULT), home, calling=False)) as toolbox:
            tool_mistakes = check_against(recipe, toolbox)
    except InputError as error:
        return LintReport(warnings=[*findings.warnings, f"{unchecked}, since {error}"])
    if tool_mistakes and topology_file is None:  # it may well be meant for other tools than these
        return LintReport(warnings=[*findings.warnings, f"{unchecked}. Name a topology with -t."])
    return LintReport(tool_mistakes, findings.warnings)


def _topology_near(recipe_file: Path) -> Path | None:
    """The topology beside a recipe, or one folder up, or in the working folder."""
    for folder in (*recipe_file.resolve().parents[:2], Path()):
        if (folder / JOB_FILE).is_file():
            return folder / JOB_FILE
    return None
