"""Running a tool, and saying in a record what came of it."""

import time
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from multidraft.base.errors import Error, Halted, ModelUnavailable, StorageError, describe
from multidraft.base.values import as_text
from multidraft.formats import records as r
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan
from multidraft.tools.invocation import Invocation, Run, Unknown


def observe(run: Run, call: Invocation) -> r.ToolEnded:
    """The tool's failures are in the record. Only the log's own are raised."""
    started = time.monotonic()
    observed = _run(run, call)
    return replace(observed, seconds=round(time.monotonic() - started, 3))


def _run(run: Run, call: Invocation) -> r.ToolEnded:
    try:
        call.workspace.refuse_if_moved(call.destinations)
        result = run(call)
        if isinstance(result, Plan):
            return r.ToolEnded(plan=result.to_dict())
        return r.ToolEnded(result=result)
    except StorageError:
        raise
    except Halted:
        return r.ToolEnded(error="it was stopped", unknown=True)
    except Exception as error:
        # Only an Error is the tool's own word. After any other, what it did is not known.
        unknown = isinstance(error, Unknown) or not isinstance(error, Error)
        outage = isinstance(error, ModelUnavailable)
        return r.ToolEnded(error=describe(error), unknown=unknown, outage=outage)


def facts_shown(declared: dict[str, Any], args: dict[str, Any], result: Any) -> dict[str, Any]:
    """Those of a tool's declared facts that this call and result have the parts for."""
    values = {"args": args, "result": result}
    facts = {}
    for name, value in declared.items():
        with suppress(references.Unresolved):
            facts[as_text(references.filled(name, values))] = references.filled(value, values)
    return facts
