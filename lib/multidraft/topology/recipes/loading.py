"""Loading the recipes that a topology names."""

from pathlib import Path

from msgspec.structs import replace

from multidraft.base.errors import InputError, choices
from multidraft.topology.recipes.checking import load
from multidraft.topology.spec import Drafter, Recipe, Topology


def with_recipes(topology: Topology) -> Topology:
    folder, files = Path(topology.folder), list[Path]()
    named = [d.recipe for d in topology.reason_plan if d.recipe and d.recipe.endswith(".toml")]
    for place in (folder / each for each in (*topology.recipes, *named)):
        files += sorted(place.glob("[!.]*.toml")) if place.is_dir() else [place]
    loaded: dict[str, Recipe] = {}
    for file in dict.fromkeys(file.resolve() for file in files):
        recipe, found = load(file)
        if recipe is None or found.mistakes:
            raise InputError(found.mistakes[0])
        if other := loaded.get(recipe.name):
            raise InputError(f'{other.file} and {file} are both named "{recipe.name}". Rename one.')
        loaded[recipe.name] = recipe
    drafters = tuple(_by_name(each, loaded, folder) for each in topology.reason_plan)
    return replace(topology, loaded=tuple(loaded.values()), reason_plan=drafters)


def _by_name(drafter: Drafter, loaded: dict[str, Recipe], folder: Path) -> Drafter:
    if drafter.recipe is None:
        return drafter
    file = str((folder / drafter.recipe).resolve())
    recipe = loaded.get(drafter.recipe) or next(
        (r for r in loaded.values() if r.file == file), None
    )
    if recipe is None:
        fix = choices(drafter.recipe, loaded) if loaded else "Give its file, ending in .toml."
        raise InputError(f'{drafter.name} has the unknown recipe "{drafter.recipe}". {fix}')
    if recipe.paradigm != drafter.strategy:
        raise InputError(
            f'"{recipe.name}" is not for {drafter.name}. Use strategy = "{recipe.paradigm}".'
        )
    return replace(drafter, recipe=recipe.name)
