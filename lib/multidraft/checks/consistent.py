"""The check of an answer against the facts that Representation keeps."""

from typing import Any

from multidraft.base.errors import InputError, Unanswered
from multidraft.base.values import preview
from multidraft.checks.values import named_fields, require_fields
from multidraft.deciding.claims import claims_in, in_words, same_key
from multidraft.formats.extension_api import Reject, Request
from multidraft.formats.traits import declare
from multidraft.topology import Topology


def _validate(topology: Topology, fact: str | None = None, field: str | None = None) -> None:
    if not topology.representation:
        raise InputError("it needs something to know. Add a [[representation]] table.")
    require_fields(topology.task, named_fields(field))


@declare(validate=_validate)
def consistent(
    answer: Any,
    request: Request,
    *,
    topology: Topology,
    fact: str | None = None,
    field: str | None = None,
) -> bool | Reject | None:
    """The answer contradicts nothing that Representation knows."""
    if not fact:
        claims = _claims(answer, request, topology)
    elif field and isinstance(answer, dict):
        claims = {fact: answer.get(field)}
    else:
        claims = {fact: answer}
    if not claims:
        return None
    try:
        known = request.known(*claims)
    except Unanswered:
        return None
    if not known:
        return None
    for name, value in claims.items():
        facts = [known_fact for known_fact in known if known_fact.name == name]
        known_values = [same_key(known_fact.value) for known_fact in facts]
        if facts and same_key(value) not in known_values:
            return Reject(f"{preview(value)} contradicts {'; '.join(map(in_words, facts))}")
    return True


def _claims(answer: Any, request: Request, topology: Topology) -> dict[str, Any]:
    """What the answer states, by the name of the fact. Each of its fields states one too."""
    question = None if request.is_turn else request.text
    claims = claims_in(answer, question, topology.representation[0])
    if isinstance(answer, dict):
        claims |= {name: value for name, value in answer.items() if value is not None}
    return claims
