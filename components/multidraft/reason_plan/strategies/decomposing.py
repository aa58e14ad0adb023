"""Searching for a way to do a task by a recipe's methods: depth first, with backtracking."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from multidraft.base.errors import Error, Halted
from multidraft.topology.recipes import contracts as c
from multidraft.topology.recipes import facts
from multidraft.topology.recipes.facts import Bindings, Fact
from multidraft.topology.spec import Recipe

MOST_NODES = 200_000
LONGEST_AGENDA = 1000
LONGEST_PLAN = 1000


@dataclass(frozen=True)
class Leaf:
    """A step with a tool, or a task that is left open."""

    task: Fact
    does: c.Primitive | c.Task
    bound: Bindings
    method: str


@dataclass(frozen=True)
class _Node:
    state: tuple[Fact, ...]  # in the order learned, so that a search is repeatable
    agenda: tuple[tuple[Fact, str], ...]  # each task with the method that asked for it
    leaves: tuple[Leaf, ...] = ()


class Domain:
    def __init__(self, recipe: Recipe) -> None:
        def parsed(texts: tuple[str, ...]) -> list[Fact]:
            return [facts.parse(text) for text in texts]

        self._tasks = [(facts.parse(t.name), t) for t in c.every(recipe, "task", c.Task)]
        self._methods = [
            (facts.parse(m.task), parsed(m.when), parsed(m.subtasks), m.name or m.task)
            for m in c.every(recipe, "method", c.Method)
        ]
        self._steps = [
            (facts.parse(s.name), parsed(s.when), parsed(s.add), parsed(s.remove), s)
            for s in c.every(recipe, "step", c.Primitive)
        ]

    def applies(self, task: Fact, state: list[Fact]) -> bool:
        return next(self._next(_Node(tuple(state), ((task, ""),))), None) is not None

    def solve(
        self, state: list[Fact], banned: Collection[str], cancelled: Callable[[], bool]
    ) -> tuple[Leaf, ...]:
        """The first complete decomposition of the first task. `banned` leaves are not taken."""
        root = self._tasks[0][0]
        stack, seen = [iter([_Node(tuple(state), ((root, ""),))])], set()
        stuck, cut = (-1, root), ""
        while stack:
            if cancelled():
                raise Halted
            if (node := next(stack[-1], None)) is None:
                stack.pop()
            elif node.leaves and in_words(node.leaves[-1].task) in banned:
                continue
            elif not node.agenda:
                return node.leaves
            elif (
                key := hash((frozenset(node.state), *(task for task, _ in node.agenda)))
            ) not in seen:
                seen.add(key)
                if len(seen) > MOST_NODES:
                    raise Error(f"its methods gave no plan in {MOST_NODES:,} tries. Tighten them")
                if len(node.agenda) <= LONGEST_AGENDA and len(node.leaves) <= LONGEST_PLAN:
                    stuck = max(stuck, (len(stack), node.agenda[0][0]), key=lambda each: each[0])
                    stack.append(self._next(node))
                else:
                    cut = f" within {LONGEST_PLAN:,} steps. A method may recur for ever"
        raise Error(f'its methods give no plan{cut}. It got furthest with "{in_words(stuck[1])}"')

    def _next(self, node: _Node) -> Iterator[_Node]:
        (task, asked_by), rest, state = node.agenda[0], node.agenda[1:], list(node.state)

        def ways(head: Fact, when: list[Fact]) -> Iterator[Bindings]:
            bound = facts.unify(head, task, {})
            return iter(()) if bound is None else facts.satisfy(when, state, bound)

        for head, when, add, remove, step in self._steps:
            for bound in ways(head, when):
                kept = [f for f in state if all(facts.unify(p, f, bound) is None for p in remove)]
                after = tuple(dict.fromkeys([*kept, *(facts.ground(p, bound) for p in add)]))
                made = (Leaf(task, step, bound, asked_by),) if step.tool else ()
                yield _Node(after, rest, node.leaves + made)
        for head, when, subtasks, name in self._methods:
            for bound in ways(head, when):
                first = tuple((facts.ground(each, bound), name) for each in subtasks)
                yield _Node(node.state, first + rest, node.leaves)
        for head, declared in self._tasks:
            for bound in ways(head, []) if declared.goal else ():
                yield _Node(node.state, rest, (*node.leaves, Leaf(task, declared, bound, asked_by)))


def in_words(task: Fact) -> str:
    return " ".join(map(str, task))
