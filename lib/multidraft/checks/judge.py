"""Judging one answer: the task's schema, then each of the topology's checks."""

import copy
import json
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from multidraft.base.environment import keep_secret
from multidraft.base.errors import Halted, InputError, describe
from multidraft.base.values import preview, storable
from multidraft.deciding.compare import Comparer
from multidraft.formats.answers import as_the_source_means_it, coerce, misfit
from multidraft.formats.extension_api import Reject, Request
from multidraft.formats.records import Feedback, Finding, Judged, Submitted
from multidraft.formats.traits import traits_of
from multidraft.formats.values import source_of
from multidraft.topology import Check, Topology
from multidraft.topology.extensions import Function, bind, find

_REASON_CHARACTERS = 500


def comparer(topology: Topology) -> Comparer:
    """What tells whether two answers to this topology's task are the same."""
    if not topology.decide.key:
        return Comparer(topology.task, None)
    return Comparer(topology.task, bind("key", topology.decide.key, topology.folder, {}))


def label(topology: Topology, compare: Comparer, answer: Any, via: str) -> Feedback:
    """The right answer, with the key that says which drafts gave it."""
    answer = storable(
        coerce(storable(answer), topology.task.schema or {}, topology.task.conventions)
    )
    try:
        return Feedback(via, answer, compare.key(copy.deepcopy(answer)))
    except Exception as error:
        raise InputError(f"[decide] key raised {describe(error)}. Correct it.") from None


class Judge:
    """Loads the checks when it is made, and raises InputError for one that cannot be used."""

    def __init__(self, topology: Topology) -> None:
        keep_secret(topology.key_variables)
        self._topology = topology
        self._schema = topology.task.schema
        self._comparer = comparer(topology)
        self._checks = [_load(check, topology) for check in topology.check]
        self.is_bare = not self._checks and not topology.decide.key and self._schema is None

    def judge_resolved(
        self, answer: Any, request: Request, halt: threading.Event | None = None
    ) -> Judged:
        """For the answer that a prompt or a plan came to, which the findings must then hold."""
        judged = self.judge(answer, request, halt)
        return replace(judged, resolved=answer) if judged.resolved is None else judged

    def for_request(self, given: Submitted) -> "Judge":
        """A judge that holds answers to the request's own schema, if it brought one."""
        if given.schema is None and not given.delivers:
            return self
        return Judge(self._topology.for_request(given))

    def bare(self, answer: Any) -> Judged:
        """What `judge` gives if `is_bare`: no code of the user's runs."""
        return Judged(self._comparer.key(answer), fields=self._comparer.fields(answer))

    def judge(self, answer: Any, request: Request, halt: threading.Event | None = None) -> Judged:
        """Raises Halted, between two checks, once `halt` is set."""
        meant = answer
        fitted = answer
        problem = None
        findings = []
        if self._schema is not None:
            conventions = self._topology.task.conventions
            source = source_of(request.document, conventions)
            meant = as_the_source_means_it(answer, self._schema, source)
            fitted = coerce(meant, self._schema, conventions)
            problem = misfit(fitted, self._schema, conventions)
            findings.append(Finding("schema", problem is None, reason=problem))
        if problem is None:  # checks may rely on the schema
            findings += self._run_checks(fitted, request, halt)
        try:
            key = self._comparer.key(copy.deepcopy(fitted))
        except Exception as error:
            failure = None if problem else f"[decide] key raised {describe(error)}"
            return Judged(checks=tuple(findings), error=failure)
        return Judged(
            key,
            tuple(findings),
            resolved=None if meant == answer else meant,
            fields=self._comparer.fields(fitted),
            exact=fitted is answer or json.dumps(fitted) == json.dumps(meant),
        )

    def _run_checks(
        self, answer: Any, request: Request, halt: threading.Event | None
    ) -> list[Finding]:
        findings = []
        for check in self._checks:
            if halt and halt.is_set():
                raise Halted
            findings.append(check.run(copy.deepcopy(answer), request))
        return findings


@dataclass(frozen=True)
class _LoadedCheck:
    name: str
    proves: bool
    function: Function

    def run(self, answer: Any, request: Request) -> Finding:
        try:
            verdict = self.function(answer, request)
        except (Exception, SystemExit) as error:
            return Finding(self.name, False, self.proves, f"it raised {describe(error)}")
        if verdict is True or verdict is None:
            return Finding(self.name, verdict, self.proves)
        return Finding(self.name, False, self.proves, _reason(verdict))


def _load(check: Check, topology: Topology) -> _LoadedCheck:
    function = bind("check", check.use, topology.folder, check.options, {"topology": topology})
    traits = traits_of(find("check", check.use, Path(topology.folder)))
    if check.proves and not traits.can_prove:
        raise InputError(
            f'check "{check.use}" cannot prove: being well-formed proves nothing. Remove `proves`.'
        )
    return _LoadedCheck(check.name or check.use, check.proves, function)


def _reason(verdict: object) -> str:
    """Why whatever a check returned, other than True or None, rejects the answer."""
    if isinstance(verdict, Reject):
        encodable = str(verdict.reason).encode(errors="replace").decode()
        return preview(encodable, _REASON_CHARACTERS)
    if verdict is False:
        return "it did not pass"
    return f"it returned a {type(verdict).__name__}, not True, False, None or Reject"
