"""The check that each value of an answer is written in the input."""

from multidraft.checks.values import leaves, named_fields, require_fields
from multidraft.formats.answers import Leaf
from multidraft.formats.extension_api import Reject, Request
from multidraft.formats.traits import declare
from multidraft.formats.values import Source, source_of
from multidraft.formats.values.blind_spots import trace_of, unread_value
from multidraft.topology import Topology


def _validate(topology: Topology, field: str | None = None, fields: tuple[str, ...] = ()) -> None:
    require_fields(topology.task, named_fields(field, fields))


@declare(validate=_validate)
def in_source(
    answer: object,
    request: Request,
    *,
    topology: Topology,
    field: str | None = None,
    fields: tuple[str, ...] = (),
) -> bool | Reject | None:
    """Each value is written in the input. Dates and numbers may be written another way.

    It abstains where a value may be in a part of the input that it cannot read (rule 20).
    """
    values = leaves(answer, topology.task, named_fields(field, fields))
    if not values:
        return None
    source = source_of(request.document, topology.task.conventions)
    missing = [leaf for leaf in values if not source.find(leaf.value, leaf.kind)]
    absent = [leaf for leaf in missing if not _may_be_unread(leaf, source)]
    if absent:
        return Reject("; ".join(f"{leaf.in_words()} is not in the source" for leaf in absent))
    return None if missing else True


def _may_be_unread(leaf: Leaf, source: Source) -> bool:
    if leaf.kind not in ("date", "money"):
        return False
    sign = trace_of(leaf.value, source, leaf.kind) or unread_value(source, leaf.kind, leaf.path, [])
    return sign is not None
