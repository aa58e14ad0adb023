"""The terms of a request: all that a caller can say about it, beside its input."""

from typing import Annotated, Any

import msgspec

from multidraft.app import memory
from multidraft.base.errors import InputError
from multidraft.base.values import storable
from multidraft.formats import records as r
from multidraft.formats.validation import convert
from multidraft.topology import Topology
from multidraft.topology.recipes.choice import check_wish

LONGEST_CONVERSATION_NAME = 200

Confidence = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Terms(msgspec.Struct, frozen=True, kw_only=True):
    """Each of these is stored in the field of the same name of the request's submitted row."""

    to: str | None = None  # the one Perception instance that is to read it
    require: r.Outcome | None = None
    min_confidence: Confidence | None = None
    read_only: bool = False
    plan_only: bool = False
    recipe: str | None = None
    family: str | None = None
    conversation: str | None = None
    via: str | None = None  # a way in by which its text may be anyone's
    instruction: str | None = None  # added to the task's
    history: tuple[tuple[str, str], ...] = ()  # earlier turns, each a question and its answer
    schema: dict[str, Any] | None = None  # for a task that has none


def check_terms(terms: Terms, topology: Topology) -> None:
    """Raise InputError unless the terms are well formed and the topology can meet them.

    A Struct does not check its own fields, and a row with a wrong one could not be read back.
    """
    fields = {name: storable(value, name) for name, value in msgspec.structs.asdict(terms).items()}
    convert(fields, Terms, "")
    check_wish(topology, terms.recipe, terms.family)
    if terms.conversation is not None:
        _check_conversation_name(terms.conversation)
        memory.require_short_term(topology)


def _check_conversation_name(name: str) -> None:
    if not 0 < len(name) <= LONGEST_CONVERSATION_NAME:
        raise InputError(
            f"a conversation's name is text of up to {LONGEST_CONVERSATION_NAME} characters. "
            "Give one."
        )
