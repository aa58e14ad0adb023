"""Which recipe a drafter follows for one request, and why."""

import re

from multidraft.base.errors import InputError, choices
from multidraft.formats import records as r
from multidraft.topology.spec import Drafter, Recipe, Topology

Choice = tuple[Recipe | None, str | None]


def _found(phrases: tuple[str, ...], text: str) -> list[str]:
    words = " ".join(text.casefold().split())
    plain = {phrase: re.escape(" ".join(phrase.casefold().split())) for phrase in phrases}
    return [
        phrase for phrase, own in plain.items() if own and re.search(rf"(?<!\w){own}(?!\w)", words)
    ]


def choose(topology: Topology, drafter: Drafter, given: r.Submitted) -> Choice | None:
    """None if the request named a recipe or a family that leaves this drafter out."""
    own = [each for each in topology.loaded if each.paradigm == drafter.strategy]
    if given.recipe:
        return next(((each, "it was pinned") for each in own if each.name == given.recipe), None)
    own = [each for each in own if drafter.recipe in (None, each.name)]
    if given.family and not (own := [each for each in own if given.family in each.family]):
        return None
    if drafter.recipe and own:
        return own[0], f"the topology gives it to {drafter.name}"
    for key, noun in (("keywords", "keyword"), ("family", "family")):
        matches = [(each, _found(getattr(each, key), given.text)) for each in own]
        best, words = max(matches, key=lambda m: len("".join(m[1])), default=(None, []))
        if words:
            return best, f'the request has its {noun} "{max(words, key=len)}"'
        if given.family:
            return own[0], f'it is the first of the family "{given.family}"'
    return None, None


def check_wish(topology: Topology, recipe: str | None, family: str | None) -> None:
    """Refuses a pin or a family that no drafter of the topology could follow."""
    known = topology.loaded
    if (recipe or family) and not known:
        raise InputError('the topology has no recipes. Name them with recipes = ["FOLDER"].')
    if recipe and recipe not in (names := [each.name for each in known]):
        raise InputError(f'there is no recipe "{recipe}". {choices(recipe, names)}')
    if family and family not in (names := [name for each in known for name in each.family]):
        raise InputError(f'there is no family "{family}". {choices(family, set(names))}')
    if family and any(each.name == recipe and family not in each.family for each in known):
        raise InputError(f'"{recipe}" is not of the family "{family}". Leave out one of the two.')
    wish = r.Submitted("", "", recipe=recipe, family=family)
    if (recipe or family) and not any(choose(topology, d, wish) for d in topology.reason_plan):
        wanted = next(each for each in known if each.name == recipe or family in each.family)
        raise InputError(
            f'no drafter can follow "{wanted.name}". '
            f'Add [[reason_plan]] strategy = "{wanted.paradigm}".'
        )
