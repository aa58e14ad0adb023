"""What an answer claims, as named facts, and when two names or two values are the same."""

import re
from typing import Any

from multidraft.base.values import as_text, digest, preview
from multidraft.formats import records as r
from multidraft.formats.answers import normalise
from multidraft.topology.spec import Representation

LONGEST_QUESTION = 200

_NUMBER = r"[0-9]+(?:[.,][0-9]+)*"
_WORD = r"[^\W\d_]+"
_OPERATOR = r"[-+*/^%<>=](?= ?[0-9(])"
_PART_OF_A_NAME = re.compile(f"{_NUMBER}|{_WORD}|{_OPERATOR}")


def key_of(name: str) -> str:
    """Case and spacing do not count, nor does punctuation, except as part of a number or a sum."""
    return " ".join(_PART_OF_A_NAME.findall(name.casefold())) or name


def same_key(value: Any) -> str:
    """Equal for values that are the same where no schema says more, such as 4 and "4.0"."""
    return digest(normalise(value, None))


def claims_in(answer: Any, question: str | None, settings: Representation) -> dict[str, Any]:
    """With a subject, each of its fields; else, for a short question, the answer to that."""
    if settings.subject:
        return _claims_about(answer, settings.subject, settings.fields)
    if question and len(question) <= LONGEST_QUESTION:
        return {question.strip(): answer}
    return {}


def _claims_about(answer: Any, subject_field: str, fields: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(answer, dict) or answer.get(subject_field) in (None, ""):
        return {}
    subject = as_text(answer[subject_field]).rstrip(".")
    names = fields or [name for name in answer if name != subject_field]
    return {f"{subject}.{name}": answer[name] for name in names if answer.get(name) is not None}


def in_words(fact: r.Fact) -> str:
    """Such as `Acme.city = Oslo (from the user and 2 more)`."""
    first, *others = dict.fromkeys(witness.source for witness in fact.support)
    sources = f"{first} and {len(others)} more" if others else first
    return f"{fact.name} = {preview(fact.value, 300)} (from {sources})"
