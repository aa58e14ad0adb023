"""A request's plan as it stands: the first one, with each revision laid over it in turn."""

import graphlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from dataclasses import replace as changed
from functools import cached_property
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan, Step, check_graph
from multidraft.story.step_history import StepHistory

StepState = Literal["pending", "running", "blocked", "unknown", "failed", "done", "revised"]


@dataclass(frozen=True)
class PlanStep:
    """A step in its plan. Once it is revised it stays, for the record, but is no longer live."""

    step: Step
    scope: str
    draft: str  # the last draft that changed it, or what it waits for
    author: str  # the draft that wrote it
    round: int
    live: bool = True
    successors: tuple[str, ...] = ()
    parent: str | None = None  # the delegated step whose specialist planned it
    guard: str | None = None  # what a repair took away, so that its writes need approval
    resumed: int = 0  # how often its specialist has answered with steps

    @cached_property
    def place(self) -> r.StepId:
        return r.StepId(self.scope, self.step.id)

    @cached_property
    def needs(self) -> list[str]:
        return self.step.needs


@dataclass
class PlanState(Mapping[str, Any]):
    """As a mapping, it gives the inputs and the results of the steps that are done."""

    step_history: StepHistory
    objective: str = ""
    inputs: dict[str, Any] = field(default_factory=dict)
    history: list[PlanStep] = field(default_factory=list)
    steps: dict[str, PlanStep] = field(default_factory=dict)  # the live ones
    answer: Any = None
    open: bool = False
    drafts: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> Any:
        if name in self.steps and self.is_done(name):
            return self.step_history.seen(self.steps[name].place)
        return self.inputs[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*self.inputs, *filter(self.is_done, self.steps)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return bool(self.drafts)

    def ending(self, plan_step: PlanStep) -> r.StepEnded | None:
        row = self.step_history.ended.get(plan_step.place)
        return row.record if row else None

    def is_done(self, name: str) -> bool:
        ending = self.ending(self.steps[name]) if name in self.steps else None
        return ending.state == "done" if ending else name in self.inputs

    @property
    def finished(self) -> bool:
        return all(map(self.is_done, self.steps))

    def unended(self) -> list[PlanStep]:
        return [each for each in self.steps.values() if each.place not in self.step_history.ended]

    def ready(self) -> Iterator[PlanStep]:
        """The steps that wait for no other step and no reply."""
        for each in self.unended():
            if all(map(self.is_done, each.needs)) and not self.step_history.asking(each.place):
                yield each

    def troubles(self) -> list[tuple[PlanStep, r.StepEnded]]:
        endings = ((each, self.ending(each)) for each in self.steps.values())
        return [(each, ending) for each, ending in endings if ending and ending.state != "done"]

    def state(self, plan_step: PlanStep) -> StepState:
        if not plan_step.live:
            return "revised"
        if ending := self.ending(plan_step):
            return ending.state
        if question := self.step_history.asking(plan_step.place):
            return "unknown" if question.record.about == "unknown" else "blocked"
        return "running" if self.step_history.at(plan_step.place, r.ToolBegan) else "pending"

    def in_order(self) -> list[PlanStep]:
        """The live steps, each after all that it needs."""
        order = graphlib.TopologicalSorter({k: v.needs for k, v in self.steps.items()})
        return [self.steps[name] for name in order.static_order() if name in self.steps]

    def affected_by(self, name: str) -> tuple[str, ...]:
        """The step, and all that wait for it."""
        reached = {name}
        for each in self.in_order():
            if not reached.isdisjoint(each.needs):
                reached.add(each.step.id)
        return tuple(each for each in self.steps if each in reached)

    def result(self) -> Any:
        """The answer of a finished plan. A result that was lost is null in it."""
        found = {name: self[name] for name in references.names(self.answer)}
        known = {k: None if v is references.LOST else v for k, v in found.items()}
        return references.filled(self.answer, known)

    def lay(self, plan: Plan, draft: str, round_: int, why: r.Observation | None) -> None:
        """Take in a first plan or a revision. Raises InputError if it oversteps (rule 15)."""
        affected = why.affected if why else ()
        plan = self._with_fresh_questions(plan, affected)
        new = [step for step in plan.steps if self._is_new(step, affected)]
        given = {step.id for step in new}
        gone = self._replaced(plan, why, new)
        carried = [self.steps[name] for name in affected if name not in given | gone]
        later = {each.step.id for each in carried} | (given & {*affected}) - {why and why.step}
        heirs = _last_of(new, later) if gone else []
        stand_in = {name: heirs[-1] for name in gone if heirs}

        def rewired(step: Step) -> Step:
            waits = [name for name in step.after if name not in gone]
            waits += heirs if gone.intersection(step.needs) else []
            return replace(step, after=tuple(dict.fromkeys(waits))).renamed(stand_in)

        kept = {
            each.step.id: changed(each, step=rewired(each.step), scope=draft, draft=draft)
            for each in carried
        }
        added = [
            PlanStep(rewired(step) if step.id in later else step, draft, draft, draft, round_)
            for step in new
        ]
        if guard := self._lost_guard(gone | (given & {*affected}), new):
            kept = {name: changed(each, guard=guard) for name, each in kept.items()}
            added = [changed(each, guard=guard) for each in added]
        successors = {name: tuple(step.id for step in new if step.id not in later) for name in gone}
        self._rewrite(kept, successors | {name: (name,) for name in given & {*affected}}, added)
        if plan.answer is not None or not (why and why.surprise):
            self.answer = plan.result
        elif heirs or gone.isdisjoint(references.names(self.answer)):
            self.answer = references.renamed(self.answer, stand_in)
        else:
            self.answer = None
        self.open = plan.open or (self.open and bool(why and why.surprise))
        self.objective = self.objective or plan.objective
        self.inputs = {k: v for k, v in plan.inputs.items() if k not in self.steps} | self.inputs
        self.drafts.append(draft)
        check_graph((each.step for each in self.steps.values()), self.inputs, self.answer)
        self.expand()

    def _lost_guard(self, replaced: set[str], new: list[Step]) -> str | None:
        """A repair may not shed a question, or a precondition that is not known to have held."""
        for name in (name for name in self.steps if name in replaced):
            old = self.steps[name]
            heir = next((step for step in new if step.id == name), None)
            if old.guard:
                return old.guard
            if old.step.ask and not (heir and heir.ask == old.step.ask):
                return f"it replaces step {name}, which was to ask: {old.step.ask}"
            is_kept = heir and heir.requires == old.step.requires
            if old.step.requires and not (is_kept or self.step_history.at(old.place, r.ToolBegan)):
                return f"it replaces step {name}, without that step's precondition"
        return None

    def _with_fresh_questions(self, plan: Plan, affected: tuple[str, ...]) -> Plan:
        """Each `Plan.question` has the same id, which an earlier one may have taken."""
        if [step.id for step in plan.steps] != ["ask"] or "ask" not in self.steps.keys() - affected:
            return plan
        name = f"ask-{len(self.drafts) + 1}"
        return replace(plan, steps=(replace(plan.steps[0], id=name),))

    def _is_new(self, step: Step, affected: tuple[str, ...]) -> bool:
        if step.id in self.inputs:
            raise InputError(f'"{step.id}" names an input of the plan. Give the step another id.')
        if step.id not in self.steps or step.id in affected:
            return True
        if self.steps[step.id].resumed or step.does_the_same(self.steps[step.id].step):
            return False
        raise InputError(
            f'step "{step.id}" is finished or was not affected, so it cannot be changed. '
            "Give the new step an id of its own."
        )

    @staticmethod
    def _replaced(plan: Plan, why: r.Observation | None, new: list[Step]) -> set[str]:
        surprised = {why.step} if why and why.step else set()
        for name in set(plan.replaces or ()) - set(why.affected if why else ()):
            raise InputError(
                f'"replaces" names "{name}", which is not an affected step. Remove it.'
            )
        if surprised and not new and plan.replaces is None:
            raise InputError('the repair has no new step. Add one, or drop steps with "replaces".')
        return (surprised | set(plan.replaces or ())) - {step.id for step in new}

    def _rewrite(
        self, kept: dict[str, PlanStep], revised: dict[str, tuple[str, ...]], added: list[PlanStep]
    ) -> None:
        """New steps stand right after the first step that they replace."""
        history: list[PlanStep] = []
        for each in self.history:
            name = each.step.id if each.live else None
            if name is not None and name in revised:
                history += [changed(each, live=False, successors=revised[name]), *added]
                added = []
            else:
                history.append(kept.get(name or "", each))
        self.history = history + added
        self.steps = {each.step.id: each for each in self.history if each.live}

    def expand(self) -> None:
        """Put in the steps that specialists gave in place of a result."""
        found = self.step_history.expansions
        while found and (due := [each for each in self.steps.values() if each.place in found]):
            for each in due:
                row = found[each.place]
                self._expand(each, msgspec.convert(row.record.plan, Plan), row.id)

    def _expand(self, parent: PlanStep, plan: Plan, scope: str) -> None:
        """The delegated step keeps its id, waits for them, and goes on or takes their answer."""
        name, start = parent.step.id, f"{parent.step.id}/{parent.resumed + 1}"
        earlier = {k.rpartition("/")[2]: k for k, v in self.steps.items() if v.parent == name}
        ids = earlier | {
            own: f"{start}/{own}" for own in (*plan.inputs, *(s.id for s in plan.steps))
        }
        self.inputs |= {ids[own]: value for own, value in plan.inputs.items()}
        base = changed(parent, scope=scope, parent=name, resumed=0)
        added = [changed(base, step=replace(s.renamed(ids), id=ids[s.id])) for s in plan.steps]
        step = replace(parent.step, after=(*parent.step.after, *(each.step.id for each in added)))
        if not plan.open:
            value = {"value": references.renamed(plan.result, ids)}
            step = replace(step, delegate=None, ask=None, args=value, requires=None)
        added.append(changed(parent, step=step, scope=scope, resumed=parent.resumed + 1))
        at = self.history.index(parent)
        self.history[at : at + 1] = added
        self.steps = {each.step.id: each for each in self.history if each.live}


def _last_of(new: list[Step], later: set[str]) -> list[str]:
    """The new steps that take the replaced ones' place: those that no other of them waits for."""
    graph = {step.id: step.needs for step in new}
    later = set(later)
    for name in graphlib.TopologicalSorter(graph).static_order():
        if not later.isdisjoint(graph.get(name, ())):
            later.add(name)
    early = [name for name in graph if name not in later]
    return [name for name in early if not any(name in graph[other] for other in early)]
