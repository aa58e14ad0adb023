"""Which recipe a drafter follows for one request, and why."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from multidraft.base.errors import InputError, choices
from multidraft.formats.records import Submitted
from multidraft.topology.spec import Drafter, Recipe, Topology


class Choice(NamedTuple):
    """With no recipe, the strategy works as it does by default."""

    recipe: Recipe | None = None
    reason: str | None = None


def choose(topology: Topology, drafter: Drafter, given: Submitted) -> Choice | None:
    """None if the request named a recipe or a family that leaves this drafter out."""
    candidates = [recipe for recipe in topology.loaded if recipe.paradigm == drafter.strategy]
    if given.recipe:
        pinned = [recipe for recipe in candidates if recipe.name == given.recipe]
        return Choice(pinned[0], "it was pinned") if pinned else None
    if drafter.recipe:
        candidates = [recipe for recipe in candidates if recipe.name == drafter.recipe]
    if given.family:
        candidates = [recipe for recipe in candidates if given.family in recipe.family]
    if not candidates:
        return None if given.family else Choice()
    if drafter.recipe:
        return Choice(candidates[0], f"the topology gives it to {drafter.name}")
    if by_keyword := _best_match(candidates, given.text, "keyword", lambda r: r.keywords):
        return by_keyword
    if given.family:
        return Choice(candidates[0], f'it is the first of the family "{given.family}"')
    return _best_match(candidates, given.text, "family", lambda r: r.family) or Choice()


def _best_match(
    candidates: list[Recipe], text: str, noun: str, phrases_of: Callable[[Recipe], tuple[str, ...]]
) -> Choice | None:
    """The first recipe whose phrases cover the most characters of the text, if any cover some."""
    folded = _folded(text)
    best = None
    most_covered = 0
    for recipe in candidates:
        found = [phrase for phrase in dict.fromkeys(phrases_of(recipe)) if _has(folded, phrase)]
        covered = sum(map(len, found))
        if covered > most_covered:
            best = Choice(recipe, f'the request has its {noun} "{max(found, key=len)}"')
            most_covered = covered
    return best


def _folded(text: str) -> str:
    composed = unicodedata.normalize("NFC", text)  # macOS may store an accent apart from its letter
    return " ".join(composed.casefold().split())


def _has(folded_text: str, phrase: str) -> bool:
    words = re.escape(_folded(phrase))
    return bool(words and re.search(rf"(?<!\w){words}(?!\w)", folded_text))


def check_wish(topology: Topology, recipe: str | None, family: str | None) -> None:
    """Refuses a pin or a family that no drafter of the topology could follow."""
    if not recipe and not family:
        return
    wanted = _recipes_wished_for(topology.loaded, recipe, family)
    wish = Submitted("", "", recipe=recipe, family=family)
    if not any(choose(topology, drafter, wish) for drafter in topology.reason_plan):
        raise InputError(
            f'no drafter can follow "{wanted[0].name}". '
            f'Add [[reason_plan]] strategy = "{wanted[0].paradigm}".'
        )


def _recipes_wished_for(
    known: tuple[Recipe, ...], name: str | None, family: str | None
) -> list[Recipe]:
    if not known:
        raise InputError('the topology has no recipes. Name them with recipes = ["FOLDER"].')
    by_name = {recipe.name: recipe for recipe in known}
    if name and name not in by_name:
        raise InputError(f'there is no recipe "{name}". {choices(name, by_name)}')
    members = [recipe for recipe in known if family in recipe.family]
    if family and not members:
        families = set[str]().union(*(recipe.family for recipe in known))
        raise InputError(f'there is no family "{family}". {choices(family, families)}')
    if not name:
        return members
    if family and by_name[name] not in members:
        raise InputError(f'"{name}" is not of the family "{family}". Leave out one of the two.')
    return [by_name[name]]
