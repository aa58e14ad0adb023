"""Whether a step's `requires` holds, of earlier results and of what Representation knows."""

from collections.abc import Mapping
from typing import Any

from multidraft.base.errors import Unanswered
from multidraft.checks.request import Known
from multidraft.deciding.claims import in_words
from multidraft.formats import records as r
from multidraft.formats.plan import conditions, references
from multidraft.formats.schemas import Schema


def precondition_failure(requires: Schema, values: Mapping[str, Any], known: Known) -> str | None:
    """Why the step may not run, or None if it may."""
    names = conditions.subjects(requires)
    subjects = {
        name: references.look_up([name], values) for name in names if name != conditions.KNOWN
    }
    if conditions.KNOWN in names:
        try:
            facts = known(*conditions.facts_named(requires))
        except Unanswered as error:
            return f"its precondition cannot be checked: {error}"
        facts = sorted(facts, key=lambda fact: -len(fact.name))
        if conflict := _conflict(facts):
            return f"its precondition rests on facts that conflict: {conflict}"
        subjects[conditions.KNOWN] = _as_tree(facts)

    problem = conditions.unmet(subjects, requires, values)
    if problem is None:
        return None
    failure = f"its precondition does not hold: {problem}"
    if missing := _missing_facts(conditions.facts_named(requires), subjects.get(conditions.KNOWN)):
        failure += f". Nothing is known of {', '.join(missing)}"
    return failure


def _conflict(facts: list[r.Fact]) -> str | None:
    for fact in facts:
        rivals = [other for other in facts if other.name == fact.name]
        if len(rivals) > 1:
            return "; ".join(map(in_words, rivals))
    return None


def _as_tree(facts: list[r.Fact]) -> dict[str, Any]:
    """`service.port` is `{"service": {"port": ...}}`. Longer names must come first."""
    tree: dict[str, Any] = {}
    for fact in facts:
        *branches, leaf = fact.name.split(".")
        node = tree
        for branch in branches:
            node = node.setdefault(branch, {})
        node[leaf] = fact.value
    return tree


def _missing_facts(names: list[str], tree: Any) -> list[str]:
    """Of `service` and `service.port`, only the fuller name is given."""
    missing = []
    for name in names:
        node = tree
        for part in name.split("."):
            node = node.get(part) if isinstance(node, dict) else None
        if node is None and not any(other.startswith(f"{name}.") for other in names):
            missing.append(name)
    return missing
