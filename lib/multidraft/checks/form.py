"""The checks that an answer is well-formed. Passing one proves nothing."""

from typing import Any

from multidraft.base.values import as_text
from multidraft.checks.values import leaves, named_fields, require_fields
from multidraft.formats.extension_api import Reject, Request
from multidraft.formats.patterns import Pattern, PatternTimeout
from multidraft.formats.schemas import Schema, check_schema, violation
from multidraft.formats.traits import declare
from multidraft.topology import Topology


def _validate_schema(schema: Schema) -> None:
    check_schema(schema, "its schema")


@declare(can_prove=False, validate=_validate_schema)
def schema(answer: Any, request: Request, *, schema: Schema) -> bool | Reject:
    """The answer fits a JSON Schema, beside the task's own."""
    problem = violation(answer, schema)
    return Reject(problem) if problem else True


def _validate_pattern(topology: Topology, pattern: str, field: str | None = None) -> None:
    Pattern(pattern)
    require_fields(topology.task, named_fields(field))


@declare(can_prove=False, validate=_validate_pattern)
def pattern(
    answer: Any, request: Request, *, topology: Topology, pattern: str, field: str | None = None
) -> bool | Reject | None:
    """The whole of each value matches a regular expression."""
    values = leaves(answer, topology.task, named_fields(field))
    if not values:
        return None
    compiled = Pattern(pattern)
    for leaf in values:
        try:
            found = compiled.fullmatch(as_text(leaf.value))
        except PatternTimeout as timeout:
            return Reject(f"{leaf.in_words()}: {timeout}")
        if not found:
            return Reject(f"{leaf.in_words()} does not match {pattern}")
    return True
