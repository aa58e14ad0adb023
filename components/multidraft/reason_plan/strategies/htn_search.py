"""Searching for a way to do a task by a recipe's methods: depth first, with backtracking."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from multidraft import Error
from multidraft.topology.recipes import contracts, facts
from multidraft.topology.recipes.contracts import directives
from multidraft.topology.recipes.facts import Bindings, Fact
from multidraft.topology.spec import Recipe

MOST_NODES = 200_000
LONGEST_AGENDA = 1000
LONGEST_PLAN = 1000

State = tuple[Fact, ...]  # in the order learned, so that a search is repeatable


@dataclass(frozen=True)
class Leaf:
    """A step with a tool, or a task that is left open, and the method that asked for it."""

    task: Fact
    declared: contracts.Primitive | contracts.Task
    bound: Bindings
    method: str

    @property
    def name(self) -> str:
        return in_words(self.task)


class _ToDo(NamedTuple):
    task: Fact
    method: str = ""


@dataclass(frozen=True)
class _Node:
    state: State
    agenda: tuple[_ToDo, ...]
    leaves: tuple[Leaf, ...] = ()

    def fingerprint(self) -> int:
        """The same for nodes that have the same future."""
        return hash((frozenset(self.state), *(to_do.task for to_do in self.agenda)))

    def is_too_long(self) -> bool:
        return len(self.agenda) > LONGEST_AGENDA or len(self.leaves) > LONGEST_PLAN


class _Step:
    def __init__(self, declared: contracts.Primitive) -> None:
        self._declared = declared
        self._head = facts.parse(declared.name)
        self._when = _parsed(declared.when)
        self._add = _parsed(declared.add)
        self._remove = _parsed(declared.remove)

    def successors(self, node: _Node) -> Iterator[_Node]:
        first = node.agenda[0]
        for bound in _ways(self._head, self._when, node):
            leaves = node.leaves
            if self._declared.tool:
                leaves += (Leaf(first.task, self._declared, bound, first.method),)
            yield _Node(self._state_after(node.state, bound), node.agenda[1:], leaves)

    def _state_after(self, state: State, bound: Bindings) -> State:
        kept = [fact for fact in state if not self._removes(fact, bound)]
        added = [facts.ground(pattern, bound) for pattern in self._add]
        return tuple(dict.fromkeys(kept + added))

    def _removes(self, fact: Fact, bound: Bindings) -> bool:
        return any(facts.unify(pattern, fact, bound) is not None for pattern in self._remove)


class _Method:
    def __init__(self, declared: contracts.Method) -> None:
        self._name = declared.name or declared.task
        self._head = facts.parse(declared.task)
        self._when = _parsed(declared.when)
        self._subtasks = _parsed(declared.subtasks)

    def successors(self, node: _Node) -> Iterator[_Node]:
        for bound in _ways(self._head, self._when, node):
            subtasks = [_ToDo(facts.ground(task, bound), self._name) for task in self._subtasks]
            yield _Node(node.state, (*subtasks, *node.agenda[1:]), node.leaves)


class _OpenTask:
    """A task with a goal, which can be left to `react`."""

    def __init__(self, declared: contracts.Task) -> None:
        self._declared = declared
        self._head = facts.parse(declared.name)

    def successors(self, node: _Node) -> Iterator[_Node]:
        first = node.agenda[0]
        for bound in _ways(self._head, [], node):
            leaf = Leaf(first.task, self._declared, bound, first.method)
            yield _Node(node.state, node.agenda[1:], (*node.leaves, leaf))


class Domain:
    """A recipe's tasks, methods and steps."""

    def __init__(self, recipe: Recipe) -> None:
        tasks = directives(recipe, "task", contracts.Task)
        self._root = facts.parse(tasks[0].name)
        self._rules: list[_Step | _Method | _OpenTask] = []  # in the order in which they are tried
        self._rules += map(_Step, directives(recipe, "step", contracts.Primitive))
        self._rules += map(_Method, directives(recipe, "method", contracts.Method))
        self._rules += [_OpenTask(task) for task in tasks if task.goal]

    def applies(self, task: Fact, state: State) -> bool:
        """Whether the task could be begun in this state."""
        node = _Node(state, (_ToDo(task),))
        return next(self._successors(node), None) is not None

    def solve(
        self, state: State, banned: Collection[str], stop_if_cancelled: Callable[[], None]
    ) -> tuple[Leaf, ...]:
        """The first complete decomposition of the first task. `banned` leaves are not taken."""
        stack = [iter([_Node(state, (_ToDo(self._root),))])]
        seen: set[int] = set()
        deepest = 0
        furthest_task = self._root
        was_cut_short = False
        while stack:
            stop_if_cancelled()
            node = next(stack[-1], None)
            if node is None:
                stack.pop()
                continue
            if node.leaves and node.leaves[-1].name in banned:
                continue
            if not node.agenda:
                return node.leaves
            fingerprint = node.fingerprint()
            if fingerprint in seen:
                continue
            seen.add(fingerprint)
            if len(seen) > MOST_NODES:
                raise Error(f"its methods gave no plan in {MOST_NODES:,} tries. Tighten them")
            if node.is_too_long():
                was_cut_short = True
                continue
            if len(stack) > deepest:
                deepest = len(stack)
                furthest_task = node.agenda[0].task
            stack.append(self._successors(node))
        raise _no_plan(furthest_task, was_cut_short)

    def _successors(self, node: _Node) -> Iterator[_Node]:
        for rule in self._rules:
            yield from rule.successors(node)


def in_words(task: Fact) -> str:
    return " ".join(map(str, task))


def _parsed(texts: Iterable[str]) -> list[Fact]:
    return [facts.parse(text) for text in texts]


def _ways(head: Fact, conditions: list[Fact], node: _Node) -> Iterator[Bindings]:
    """Each way in which the head is the node's next task and the conditions hold."""
    bound = facts.unify(head, node.agenda[0].task, {})
    if bound is not None:
        yield from facts.satisfy(conditions, node.state, bound)


def _no_plan(furthest_task: Fact, was_cut_short: bool) -> Error:
    cause = "its methods give no plan"
    if was_cut_short:
        cause += f" within {LONGEST_PLAN:,} steps. A method may recur for ever"
    return Error(f'{cause}. It got furthest with "{in_words(furthest_task)}"')
