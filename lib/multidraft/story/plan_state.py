"""A request's plan as it stands: the first one, with each revision laid over it in turn."""

import graphlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import structs

from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.formats.plan import references
from multidraft.formats.plan.revision import Revision
from multidraft.formats.plan.shape import Plan, Step, check_graph
from multidraft.story import expansion
from multidraft.story.frontier import Frontier
from multidraft.story.plan_step import PlanStep
from multidraft.story.step_history import StepHistory

StepState = Literal["pending", "running", "blocked", "unknown", "failed", "done", "revised"]


class Trouble(NamedTuple):
    """A step that failed or was blocked."""

    plan_step: PlanStep
    ending: r.StepEnded


@dataclass
class PlanState(Mapping[str, Any]):
    """As a mapping, it gives the inputs and the results of the steps that are done."""

    step_history: StepHistory
    objective: str = ""
    inputs: dict[str, Any] = field(default_factory=dict)
    history: list[PlanStep] = field(default_factory=list)  # revised steps too
    steps: dict[str, PlanStep] = field(default_factory=dict)  # the live ones
    answer: Any = None
    open: bool = False
    drafts: list[str] = field(default_factory=list)
    _by_position: list[PlanStep] = field(default_factory=list)  # the live ones
    _frontier: Frontier | None = None

    def __getitem__(self, name: str) -> Any:
        if name in self.steps and self.is_done(name):
            return self.step_history.seen(self.steps[name].place)
        return self.inputs[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*self.inputs, *filter(self.is_done, self.steps)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        """Whether there is a plan at all."""
        return bool(self.drafts)

    def ending(self, plan_step: PlanStep) -> r.StepEnded | None:
        row = self.step_history.ended.get(plan_step.place)
        return row.record if row else None

    def is_done(self, name: str) -> bool:
        """Whether this step or input has its value."""
        ending = self.ending(self.steps[name]) if name in self.steps else None
        return ending.state == "done" if ending else name in self.inputs

    @property
    def finished(self) -> bool:
        return self._current_frontier().done == len(self.steps)

    def unended(self) -> list[PlanStep]:
        ended = self.step_history.ended
        return [plan_step for plan_step in self.steps.values() if plan_step.place not in ended]

    def ready(self) -> Iterator[PlanStep]:
        """The steps that wait for no other step and no reply."""
        for position in self._current_frontier().unblocked:
            plan_step = self._by_position[position]
            if not self.step_history.asking(plan_step.place):
                yield plan_step

    def troubles(self) -> list[Trouble]:
        troubled = [self._by_position[position] for position in self._current_frontier().troubled]
        return [Trouble(one, self.step_history.ended[one.place].record) for one in troubled]

    def _current_frontier(self) -> Frontier:
        if self._frontier is None:
            steps = [(plan_step.place, plan_step.needs) for plan_step in self._by_position]
            self._frontier = Frontier(steps, self.inputs, self.step_history)
        return self._frontier.catch_up()

    def state(self, plan_step: PlanStep) -> StepState:
        if not plan_step.live:
            return "revised"
        if ending := self.ending(plan_step):
            return ending.state
        if question := self.step_history.asking(plan_step.place):
            return "unknown" if question.record.about == "unknown" else "blocked"
        return "running" if self.has_begun(plan_step) else "pending"

    def has_begun(self, plan_step: PlanStep) -> bool:
        """Whether any call has been made for the step."""
        return bool(self.step_history.at(plan_step.place, r.ToolBegan))

    def in_order(self) -> list[PlanStep]:
        """The live steps, each after all that it needs."""
        graph = {name: plan_step.needs for name, plan_step in self.steps.items()}
        order = graphlib.TopologicalSorter(graph).static_order()
        return [self.steps[name] for name in order if name in self.steps]

    def affected_by(self, *names: str) -> tuple[str, ...]:
        """The steps, and all that wait for them."""
        affected = set(names)
        for plan_step in self.in_order():
            if affected.intersection(plan_step.needs):
                affected.add(plan_step.step.id)
        return tuple(step_id for step_id in self.steps if step_id in affected)

    def result(self) -> Any:
        """The answer of a finished plan. A result that was lost is null in it."""
        values = {}
        for name in references.names(self.answer):
            values[name] = None if self[name] is references.LOST else self[name]
        return references.filled(self.answer, values)

    def lay(self, plan: Plan, draft: str, round_: int, why: r.Observation | None) -> None:
        """Take in a first plan or a revision. Raises InputError if it oversteps (rule 15)."""
        if why and (siblings := set(why.alike).intersection(plan.replaces or ())):
            widened = dict.fromkeys([*why.affected, *self.affected_by(*siblings)])
            why = structs.replace(why, affected=tuple(widened))
        affected = why.affected if why else ()
        plan = self._with_fresh_question_id(plan, affected)
        new_steps = [step for step in plan.steps if self._is_new(step, affected)]
        revision = Revision(new_steps, plan.replaces, why)
        self._revise_steps(revision, draft, round_)

        is_repair = why is not None and why.surprise
        if is_repair and plan.answer is None:
            self.answer = revision.rewired_answer(self.answer)
        else:
            self.answer = plan.result
        self.open = plan.open or (self.open and is_repair)
        self.objective = self.objective or plan.objective
        new_inputs = {name: value for name, value in plan.inputs.items() if name not in self.steps}
        self.inputs = new_inputs | self.inputs
        self.drafts.append(draft)

        check_graph((plan_step.step for plan_step in self.steps.values()), self.inputs, self.answer)
        self.expand()

    def expand(self) -> None:
        """Put in the steps that specialists gave in place of a result, and those for items."""
        history = self.step_history
        while due := [one for one in (*history.expansions, *history.sets) if self._is_live(one)]:
            for place in due:
                plan_step = self.steps[place.step]
                if place in history.sets:
                    expanded = expansion.of_set(plan_step, history.sets[place])
                else:
                    row = history.expansions[place]
                    plan = msgspec.convert(row.record.plan, Plan)
                    expanded = expansion.of_delegated(plan_step, plan, row.id, self.steps)
                self.inputs |= expanded.inputs
                self._put_in_place_of(plan_step, expanded.steps)

    def _is_live(self, place: r.StepId) -> bool:
        return place.step in self.steps and self.steps[place.step].place == place

    def _with_fresh_question_id(self, plan: Plan, affected: tuple[str, ...]) -> Plan:
        """Each `Plan.question` has the same id, which an earlier one may have taken."""
        is_a_question = [step.id for step in plan.steps] == ["ask"]
        is_taken = "ask" in self.steps and "ask" not in affected
        if not (is_a_question and is_taken):
            return plan
        question = structs.replace(plan.steps[0], id=f"ask-{len(self.drafts) + 1}")
        return structs.replace(plan, steps=(question,))

    def _is_new(self, step: Step, affected: tuple[str, ...]) -> bool:
        """A revision may repeat a step that it has no right to change. It may not change one."""
        if step.id in self.inputs:
            raise InputError(f'"{step.id}" names an input of the plan. Give the step another id.')
        if step.id not in self.steps or step.id in affected:
            return True
        existing = self.steps[step.id]
        if existing.resumed or step.does_the_same(existing.as_written):
            return False
        raise InputError(
            f'step "{step.id}" is finished or was not affected, so it cannot be changed. '
            "Give the new step an id of its own."
        )

    def _revise_steps(self, revision: Revision, draft: str, round_: int) -> None:
        """New steps stand right after the first step that they replace, or else at the end."""
        guard = self._guard_lost_by(revision)
        successors = revision.successors
        unplaced = [
            PlanStep(step, scope=draft, draft=draft, author=draft, round=round_, guard=guard)
            for step in revision.added
        ]
        history: list[PlanStep] = []
        for old in self.history:
            if old.live and old.step.id in successors:
                history.append(replace(old, live=False, successors=successors[old.step.id]))
                history += unplaced
                unplaced = []
            elif old.live and old.step.id in revision.carried:
                step = revision.rewired(old.step)
                history.append(
                    replace(old, step=step, scope=draft, draft=draft, guard=guard or old.guard)
                )
            else:
                history.append(old)
        self._set_history(history + unplaced)

    def _guard_lost_by(self, revision: Revision) -> str | None:
        """A repair may not shed a question, or a precondition that is not known to have held."""
        replaced = revision.dropped | revision.rewritten
        new_steps = {step.id: step for step in revision.new_steps}
        for name, old in self.steps.items():
            if name not in replaced:
                continue
            if old.guard:
                return old.guard
            new = new_steps.get(name, Step(id=name))
            if old.step.ask and new.ask != old.step.ask:
                return f"it replaces step {name}, which was to ask: {old.step.ask}"
            if old.step.requires and new.requires != old.step.requires and not self.has_begun(old):
                return f"it replaces step {name}, without that step's precondition"
        return None

    def _put_in_place_of(self, old: PlanStep, new: list[PlanStep]) -> None:
        index = next(index for index, one in enumerate(self.history) if one is old)
        self._set_history([*self.history[:index], *new, *self.history[index + 1 :]])

    def _set_history(self, history: list[PlanStep]) -> None:
        self.history = history
        self.steps = {plan_step.step.id: plan_step for plan_step in history if plan_step.live}
        self._by_position = list(self.steps.values())
        self._frontier = None
