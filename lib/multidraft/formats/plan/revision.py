"""What a repair does to the steps that a plan already has (rule 15)."""

import graphlib
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Step


class Revision:
    """Each step that a surprise affects is rewritten under its own id, dropped, or carried over.

    Say that 3 failed, 4 waits for it, and the repair is 3a and then 3b. Then 3 is dropped, and 4
    is carried over to wait for 3b, which is the heir. A first plan is a revision that only adds.
    Making one raises InputError if the repair oversteps.
    """

    def __init__(
        self, new_steps: Sequence[Step], replaces: Sequence[str] | None, why: r.Observation | None
    ) -> None:
        affected = why.affected if why else ()
        failed = {why.step} if why and why.step else set()
        unaffected = [name for name in replaces or () if name not in affected]
        if unaffected:
            raise InputError(
                f'"replaces" names "{unaffected[0]}", which is not an affected step. Remove it.'
            )
        if failed and not new_steps and replaces is None:
            raise InputError('the repair has no new step. Add one, or drop steps with "replaces".')

        new_ids = {step.id for step in new_steps}
        self.rewritten = new_ids.intersection(affected)
        self.dropped = failed.union(replaces or ()) - new_ids
        self.carried = set(affected) - new_ids - self.dropped
        self.new_steps = new_steps
        self._downstream = self.carried | (self.rewritten - failed)
        self._heirs = _last_steps(new_steps, self._downstream) if self.dropped else []
        self._items = self._items_of_the_heir(why) if why else {}

    @property
    def added(self) -> list[Step]:
        return [
            self.rewired(step) if step.id in self._downstream else step for step in self.new_steps
        ]

    @property
    def successors(self) -> dict[str, tuple[str, ...]]:
        """For each step that is rewritten or dropped, the steps that take its place."""
        repair = tuple(step.id for step in self.new_steps if step.id not in self._downstream)
        return dict.fromkeys(self.dropped, repair) | {name: (name,) for name in self.rewritten}

    def rewired(self, step: Step) -> Step:
        """A step that needed a dropped one now waits for the heirs, and refers to the last."""
        after = [name for name in step.after if name not in self.dropped]
        if self.dropped.intersection(step.needs):
            after += self._heirs
        args = references.renamed(step.args, self._items)
        goal = references.renamed(step.goal, self._items) if step.delegate else step.goal
        rewired = replace(step, after=tuple(dict.fromkeys(after)), args=args, goal=goal)
        return rewired.renamed(self._new_names)

    def rewired_answer(self, answer: Any) -> Any:
        """None if it refers to a step that is dropped and has no heir."""
        if not self._heirs and self.dropped.intersection(references.names(answer)):
            return None
        return references.renamed(answer, {**self._new_names, **self._items})

    def _items_of_the_heir(self, why: r.Observation) -> dict[str, str]:
        """Where a set mends several siblings, an item each, their results are its items'."""
        mended = [name for name in (why.step, *why.alike) if name and name in self.dropped]
        heir = next((step for step in self.new_steps if [step.id] == self._heirs[-1:]), None)
        if len(mended) < 2 or heir is None or not isinstance(heir.for_each, list):
            return {}
        if len(heir.for_each) != len(mended):
            return {}
        return {name: f"{heir.id}.{number}" for number, name in enumerate(mended)}

    @property
    def _new_names(self) -> Mapping[str, str]:
        return dict.fromkeys(self.dropped, self._heirs[-1]) if self._heirs else {}


def _last_steps(new_steps: Sequence[Step], downstream: set[str]) -> list[str]:
    """Of the new steps that wait for nothing downstream, those that no other of them waits for."""
    graph = {step.id: step.needs for step in new_steps}
    later = set(downstream)
    for name in graphlib.TopologicalSorter(graph).static_order():
        if later.intersection(graph.get(name, ())):
            later.add(name)
    early = [name for name in graph if name not in later]
    waited_for = {name for other in early for name in graph[other]}
    return [name for name in early if name not in waited_for]
