"""Specialists: strategies that are handed one self-contained goal, within the request's budget."""

from multidraft.topology import Topology
from multidraft.topology.spec import Specialist

ANSWERER = "answer"
_BUILT_IN = (
    Specialist(name="model", description="Replies to the goal, with no tools."),
    Specialist(name=ANSWERER, description="Replies as the task's instruction and schema say."),
    Specialist(name="react", description="Works on the goal with the tools.", strategy="react"),
)


def roster(topology: Topology) -> dict[str, Specialist]:
    """The topology's own, in its order, then the built-in ones."""
    own = {each.name: each for each in topology.specialist}
    return own | {each.name: each for each in _BUILT_IN if each.name not in own}


def narrowed(allowed: tuple[str, ...] | None, specialist: Specialist) -> tuple[str, ...] | None:
    """The tools that a specialist may use, working for someone who may use `allowed`."""
    if specialist.tools is None:
        return allowed
    return tuple(name for name in specialist.tools if allowed is None or name in allowed)
