"""Specialists: strategies that are handed one self-contained goal, within the request's budget."""

from multidraft.topology import Topology
from multidraft.topology.spec import Specialist

ANSWERER = "answer"
SUMMARIZER = "summary"
_BUILT_IN = (
    Specialist(name="model", description="Replies to the goal, with no tools."),
    Specialist(name=ANSWERER, description="Replies as the task's instruction and schema say."),
    Specialist(
        name=SUMMARIZER,
        description="Replies from the results of calls, as the task's instruction and schema say.",
        strategy="multidraft.reason_plan.strategies.summing_up:summing_up",
    ),
    Specialist(name="react", description="Works on the goal with the tools.", strategy="react"),
)
# Whom a supervisor is told of, and how, where the topology has no specialists of its own.
DEFAULT_TEAM = {"react": "Works things out with the tools.", "model": "Answers from what it knows."}


def roster(topology: Topology) -> dict[str, Specialist]:
    """The topology's own, in its order, then the built-in ones."""
    by_name = {specialist.name: specialist for specialist in topology.specialist}
    for specialist in _BUILT_IN:
        by_name.setdefault(specialist.name, specialist)
    return by_name


def narrowed(allowed: tuple[str, ...] | None, specialist: Specialist) -> tuple[str, ...] | None:
    """The tools that a specialist may use, working for someone who may use `allowed`."""
    if specialist.tools is None:
        return allowed
    if allowed is None:
        return specialist.tools
    return tuple(name for name in specialist.tools if name in allowed)
