"""A step in its plan: where it came from, and what has replaced it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from multidraft.formats import records as r
from multidraft.formats.plan.shape import Step


class Membership(NamedTuple):
    """What a step that `for_each` made for one item has from its set."""

    of: str  # the id of the step with `for_each`
    sources: tuple[str, ...]  # the steps and inputs that its item came from
    approval: str | None = None  # the question that was asked for the whole set
    approved: str | None = None  # the binding of its own call in that question


@dataclass(frozen=True)
class PlanStep:
    """A step in its plan. Once it is revised it stays, for the record, but is no longer live."""

    step: Step
    scope: str  # the row that brought it in
    draft: str  # the last draft that changed it, or what it waits for
    author: str  # the draft that wrote it
    round: int
    live: bool = True
    successors: tuple[str, ...] = ()
    parent: str | None = None  # the delegated step whose specialist planned it
    guard: str | None = None  # what a repair took away, so that its writes need approval
    resumed: int = 0  # how often its specialist has answered with steps
    member: Membership | None = None
    gathers_for: "PlanStep | None" = None  # the step with `for_each` that it was

    @cached_property
    def place(self) -> r.StepId:
        return r.StepId(self.scope, self.step.id)

    @cached_property
    def needs(self) -> list[str]:
        return self.step.needs

    @property
    def as_written(self) -> Step:
        return (self.gathers_for or self).step

    @property
    def first_place(self) -> r.StepId:
        """Where the gate ruled on it, and the operator was asked."""
        return (self.gathers_for or self).place

    @property
    def sources(self) -> list[str]:
        """The steps and inputs whose values go into what it does."""
        return [*self.step.sources, *(self.member.sources if self.member else ())]
