"""Which voice a drafter is: its strategy, model, options, recipe and task, all resolved.

A voice's name, such as `react/survey@qwen3:4b#1a2b3c`, holds within one job. Drafters that come to
the same call get the same name however they are written, and so share one vote and one record.

Rounds on record name their voices in one of two ways, which `Opened.naming` gives. In the first,
a name was made of the values as written. `Voices.present_names` translates those.
"""

import inspect
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from multidraft.base.errors import InputError
from multidraft.base.values import digest
from multidraft.formats.records import Opened, Seat
from multidraft.formats.traits import Traits, traits_of
from multidraft.topology.extensions import Function, find, registered, typed_option
from multidraft.topology.models import canonical_model
from multidraft.topology.spec import Drafter, Recipe, Topology

NAMING = 2

_as_json = msgspec.json.Encoder(order="sorted").encode


@dataclass(frozen=True)
class _Strategy:
    traits: Traits
    options: dict[str, Any]  # without those that only repeat a default


def strategy_in(voice: str) -> str:
    """A voice's strategy and recipe, such as `react/survey`: its short name for the screen."""
    return re.split("[@#]", voice)[0]


class Voices:
    """The voices of one topology.

    It imports each strategy that it is asked about, to see its defaults and its traits. With
    `own_modules=False` it imports only installed ones. A strategy that is not imported, or that
    cannot be, counts as declaring nothing: its own process reports what is wrong with it.
    """

    def __init__(self, topology: Topology, *, own_modules: bool = True) -> None:
        self._topology = topology
        self._own_modules = own_modules
        self._task = msgspec.to_builtins(topology.task)
        self._strategies: dict[tuple[str, str], _Strategy] = {}

    def traits(self, drafter: Drafter) -> Traits:
        return self._strategy(drafter).traits

    def name(self, drafter: Drafter, recipe: Recipe | None = None) -> str:
        strategy = self._strategy(drafter)
        called = strategy.traits.same_as or drafter.strategy
        options = strategy.options
        if drafter.thinking_tokens:
            options = options | {"thinking_tokens": drafter.thinking_tokens}
        return self._spell(called, self._model_in_name(drafter), options, recipe)

    def seat(
        self,
        drafter: Drafter,
        readers: tuple[str, ...],
        recipe: Recipe | None = None,
        recipe_reason: str | None = None,
    ) -> Seat:
        """A drafter's place on a roster that has these Perception instances."""
        redrafts = drafter.redrafts
        if redrafts is None:
            redrafts = self._topology.decide.redrafts
        return Seat(
            by=drafter.name,
            voice=self.name(drafter, recipe),
            sources=drafter.sources_among(readers, self._topology.perception),
            tier=drafter.tier,
            samples=drafter.samples,
            redrafts=redrafts,
            model=self._model(drafter),
            temperature=drafter.temperature,
            recipe=recipe.name if recipe else None,
            recipe_reason=recipe_reason,
            server=drafter.server,
            thinking_tokens=drafter.thinking_tokens,
        )

    def present_names(self, opened: Opened) -> dict[str, str]:
        """For a round that was opened under this topology, what each voice is called now."""
        if opened.naming == NAMING:
            return {seat.voice: seat.voice for seat in opened.seats}
        return {seat.voice: self._present_name(seat) for seat in opened.seats}

    def renamed_by_defaults(self) -> dict[str, str]:
        """The voices of a job's own functions whose options repeat a default.

        Each key is the name that the voice gets where its module is not imported.
        """
        unimported = Voices(self._topology, own_modules=False)
        names = {}
        for drafter in self._topology.reason_plan:
            is_own = drafter.strategy not in registered("strategy")
            if is_own and digest(drafter.options) != digest(self._strategy(drafter).options):
                names[unimported.name(drafter)] = self.name(drafter)
        return names

    def _present_name(self, seat: Seat) -> str:
        recipe = self._topology.recipe(seat.recipe)
        started_by_hand = Drafter(id="0", strategy=strategy_in(seat.voice).partition("/")[0])
        for drafter in (*self._topology.reason_plan, started_by_hand):
            if self._spell(drafter.strategy, seat.model, drafter.options, recipe) == seat.voice:
                return self.name(replace(drafter, model=seat.model), recipe)
        return seat.voice

    def _model(self, drafter: Drafter) -> str | None:
        if self.traits(drafter).uses_model is False:
            return None
        return drafter.model or self._topology.model

    def _model_in_name(self, drafter: Drafter) -> str | None:
        """A function that may call no model keeps its voice when the job's default changes."""
        model = self._model(drafter)
        if model is None:
            return None
        is_default = canonical_model(model) == canonical_model(self._topology.model or "")
        if is_default and self.traits(drafter).uses_model is None:
            return None
        return canonical_model(model)

    def _spell(
        self, strategy: str, model: str | None, options: dict[str, Any], recipe: Recipe | None
    ) -> str:
        name = strategy
        values = [options, self._task]
        if recipe:
            name += f"/{recipe.name}"
            values.append([recipe.tools, recipe.directives])
        if model:
            name += f"@{model}"
        return f"{name}#{digest(values, 6)}"

    def _strategy(self, drafter: Drafter) -> _Strategy:
        key = (drafter.strategy, digest(drafter.options))
        if key not in self._strategies:
            self._strategies[key] = self._resolve(drafter)
        return self._strategies[key]

    def _resolve(self, drafter: Drafter) -> _Strategy:
        as_written = _Strategy(Traits(), drafter.options)
        if not self._own_modules and drafter.strategy not in registered("strategy"):
            return as_written
        try:
            function = find("strategy", drafter.strategy, Path(self._topology.folder))
            return _Strategy(traits_of(function), _without_defaults(function, drafter.options))
        except InputError:
            return as_written


def _without_defaults(function: Function, options: dict[str, Any]) -> dict[str, Any]:
    """Each option as the function gets it, so that 1 and 1.0 are one value for a float."""
    parameters = inspect.signature(function).parameters
    resolved = {}
    for name, written in options.items():
        value = typed_option(function, name, written, "the strategy")
        if name not in parameters or not _is_same(value, parameters[name].default):
            resolved[name] = msgspec.to_builtins(value, order="deterministic")
    return resolved


def _is_same(value: object, default: object) -> bool:
    """Unlike `==`, it tells `true` from 1, and takes a list for the tuple of the same items."""
    if isinstance(value, float) and type(default) is int:
        return value == default
    try:
        return _as_json(value) == _as_json(default)
    except TypeError:  # there is no default, or none that a topology could spell
        return False
