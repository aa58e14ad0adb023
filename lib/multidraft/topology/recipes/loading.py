"""Loading the recipes that a topology names."""

from pathlib import Path

from msgspec.structs import replace

from multidraft.base.errors import InputError, choices
from multidraft.topology.recipes.checking import load
from multidraft.topology.spec import Drafter, Recipe, Topology


def with_recipes(topology: Topology) -> Topology:
    """The topology with its recipes loaded, and with each drafter's own given by its name."""
    loaded: dict[str, Recipe] = {}
    for file in _recipe_files(topology):
        recipe, findings = load(file)
        if recipe is None or findings.mistakes:
            raise InputError(findings.mistakes[0])
        if recipe.name in loaded:
            other = loaded[recipe.name].file
            raise InputError(f'{other} and {file} are both named "{recipe.name}". Rename one.')
        loaded[recipe.name] = recipe
    folder = Path(topology.folder)
    drafters = [_with_recipe_name(drafter, loaded, folder) for drafter in topology.reason_plan]
    return replace(topology, loaded=tuple(loaded.values()), reason_plan=tuple(drafters))


def _recipe_files(topology: Topology) -> list[Path]:
    """Each once, though it be named both by a folder and by a drafter."""
    names = list(topology.recipes)
    for drafter in topology.reason_plan:
        if drafter.recipe and drafter.recipe.endswith(".toml"):
            names.append(drafter.recipe)
    files: list[Path] = []
    for name in names:
        path = Path(topology.folder, name)
        if path.is_dir():
            files += sorted(path.glob("[!.]*.toml"))
        else:
            files.append(path)
    return list(dict.fromkeys(file.resolve() for file in files))


def _with_recipe_name(drafter: Drafter, loaded: dict[str, Recipe], folder: Path) -> Drafter:
    if drafter.recipe is None:
        return drafter
    by_file = {recipe.file: recipe for recipe in loaded.values()}
    file = str((folder / drafter.recipe).resolve())
    recipe = loaded.get(drafter.recipe) or by_file.get(file)
    if recipe is None:
        fix = choices(drafter.recipe, loaded) if loaded else "Give its file, ending in .toml."
        raise InputError(f'{drafter.name} has the unknown recipe "{drafter.recipe}". {fix}')
    if recipe.paradigm != drafter.strategy:
        raise InputError(
            f'"{recipe.name}" is not for {drafter.name}. Use strategy = "{recipe.paradigm}".'
        )
    return replace(drafter, recipe=recipe.name)
