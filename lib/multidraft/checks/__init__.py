"""Judging one answer: the task's schema, then each of the topology's checks."""

import copy
import json
import threading
from typing import Any

from multidraft.base.errors import Halted, InputError, describe
from multidraft.base.values import preview, storable
from multidraft.deciding.compare import Comparer
from multidraft.formats.extension_api import Reject, Request
from multidraft.formats.records import Feedback, Finding, Judged, Submitted
from multidraft.formats.schemas import violation
from multidraft.formats.typed_values import coerce
from multidraft.topology import Check, Topology
from multidraft.topology.extensions import Function, bind


def comparer(topology: Topology) -> Comparer:
    key = topology.decide.key
    return Comparer(topology.task, bind("key", key, topology.folder, {}) if key else None)


def label(topology: Topology, compare: Comparer, answer: Any, via: str) -> Feedback:
    """The right answer, with the key that says which drafts gave it."""
    answer = storable(coerce(storable(answer), topology.task.schema or {}))
    try:
        return Feedback(via, answer, compare.key(copy.deepcopy(answer)))
    except Exception as error:
        raise InputError(f"[decide] key raised {describe(error)}. Correct it.") from None


class Judge:
    """Loads the checks when it is made, and raises InputError for one that cannot be used."""

    def __init__(self, topology: Topology) -> None:
        self._topology, self._schema = topology, topology.task.schema
        self._comparer = comparer(topology)
        offered = {"topology": topology}
        self._checks = [
            (check, bind("check", check.use, topology.folder, check.options, offered))
            for check in topology.check
        ]
        self.is_bare = not (self._checks or topology.decide.key) and self._schema is None
        for check in topology.check:
            if check.proves and check.use in ("schema", "pattern"):
                raise InputError(
                    f'check "{check.use}" cannot prove: being well-formed proves nothing. '
                    "Remove `proves`."
                )

    def for_request(self, given: Submitted) -> "Judge":
        return self if given.schema is None else Judge(self._topology.for_request(given))

    def bare(self, answer: Any) -> Judged:
        """What `judge` gives if `is_bare`: no code of the user's runs."""
        return Judged(self._comparer.key(answer), fields=self._comparer.fields(answer))

    def judge(self, answer: Any, request: Request, halt: threading.Event | None = None) -> Judged:
        findings, fitted = [], answer
        if self._schema is not None:
            fitted = coerce(answer, self._schema)
            problem = violation(fitted, self._schema)
            findings.append(Finding("schema", problem is None, reason=problem))
        fits = all(finding.passed for finding in findings)
        for check, function in self._checks if fits else ():  # checks may rely on the schema
            if halt and halt.is_set():
                raise Halted
            findings.append(_finding(check, function, copy.deepcopy(fitted), request))
        try:
            key = self._comparer.key(copy.deepcopy(fitted))
        except Exception as error:
            failure = f"[decide] key raised {describe(error)}" if fits else None
            return Judged(checks=tuple(findings), error=failure)
        exact = fitted is answer or json.dumps(fitted) == json.dumps(answer)
        return Judged(key, tuple(findings), fields=self._comparer.fields(fitted), exact=exact)


def _finding(check: Check, function: Function, answer: Any, request: Request) -> Finding:
    passed: bool | None = False
    try:
        said = function(answer, request)
    except (Exception, SystemExit) as error:
        reason: str | None = f"it raised {describe(error)}"
    else:
        if said is True or said is None:
            passed, reason = said, None
        elif isinstance(said, Reject):
            reason = preview(str(said.reason).encode(errors="replace").decode(), 500)
        elif said is False:
            reason = "it did not pass"
        else:
            reason = f"it returned a {type(said).__name__}, not True, False, None or Reject"
    return Finding(check.name or check.use, passed, check.proves, reason)
