"""What an answer claims, as named facts, and when two names or two values are the same."""

import re
from typing import Any

from multidraft.base.values import as_text, digest, preview
from multidraft.formats import records as r
from multidraft.formats.typed_values import normalise
from multidraft.topology.spec import Representation

LONGEST_QUESTION = 200


def key_of(name: str) -> str:
    """Case and spacing do not count, nor does punctuation, except as part of a number or a sum."""
    parts = re.findall(r"[0-9]+(?:[.,][0-9]+)*|[^\W\d_]+|[-+*/^%<>=](?= ?[0-9(])", name.casefold())
    return " ".join(parts) or name


def same_key(value: Any) -> str:
    return digest(normalise(value, None))


def claims_in(answer: Any, question: str | None, settings: Representation) -> dict[str, Any]:
    """With a subject, each of its fields; else, for a short question, the answer to that."""
    if settings.subject:
        if not isinstance(answer, dict) or answer.get(settings.subject) in (None, ""):
            return {}
        fields = settings.fields or [name for name in answer if name != settings.subject]
        subject = as_text(answer[settings.subject]).rstrip(".")
        return {
            f"{subject}.{name}": answer[name] for name in fields if answer.get(name) is not None
        }
    return {question.strip(): answer} if question and len(question) <= LONGEST_QUESTION else {}


def in_words(fact: r.Fact) -> str:
    sources = list(dict.fromkeys(each.source for each in fact.support))
    more = f" and {len(sources) - 1} more" * (len(sources) > 1)
    return f"{fact.name} = {preview(fact.value, 300)} (from {sources[0]}{more})"
