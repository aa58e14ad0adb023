"""The check that a comparison between an answer's fields holds."""

from typing import Any

from multidraft.base.values import preview
from multidraft.checks import relations
from multidraft.checks.values import require_fields
from multidraft.formats.extension_api import Reject, Request
from multidraft.formats.traits import declare
from multidraft.topology import Topology


def _validate(topology: Topology, holds: str, **other_options: object) -> None:
    require_fields(topology.task, sorted(relations.fields_in(holds) - {"answer"}))


@declare(validate=_validate)
def relation(
    answer: Any, request: Request, *, topology: Topology, holds: str, tolerance: float = 0.005
) -> bool | Reject | None:
    """A comparison between fields holds, such as `net + tax == total`."""
    held = relations.holds(holds, answer, topology.task, tolerance)
    if held is False:
        return Reject(f"{holds} does not hold for {preview(answer, 200)}")
    return held
