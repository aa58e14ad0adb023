"""What readers, strategies and checks are given and may return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from multidraft.formats.document import Document, PageLayout


def _nothing_known(*names: str) -> list[Any]:
    return []


@dataclass(frozen=True)
class Request:
    """One submitted input. For a PDF or an image, `data` is the file and `media` its type."""

    id: str
    text: str
    name: str | None = None
    media: str | None = None
    data: bytes | None = None
    workspace: Path | None = None  # for a check: where the plan's effects are to be found
    known: Callable[..., list[Any]] = field(default=_nothing_known, compare=False, repr=False)
    is_turn: bool = False  # of a conversation, so that its text may lean on earlier turns
    layout: tuple[PageLayout, ...] = field(default=(), repr=False)  # for a check: that of `text`

    @property
    def document(self) -> Document:
        """`text`, with its pages, lines and words."""
        return Document(self.text, self.layout)


@dataclass(frozen=True)
class Percept:
    """One reading of an input. `raw` is the input's own words; `intent` is a restatement.

    `document` is all that was read, with its pages, lines and words. A strategy always gets one.
    """

    text: str
    raw: str | None = None
    intent: str | None = None
    document: Document | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Answer:
    """A draft that is an answer, with the working that led to it."""

    value: Any
    working: str | None = None


@dataclass(frozen=True)
class Prompt:
    """A draft that Action has the model answer, following the task."""

    text: str


@dataclass(frozen=True)
class Reject:
    """A check's refusal of an answer."""

    reason: str

    def __bool__(self) -> bool:
        return False


@dataclass(frozen=True)
class ToolInfo:
    """A tool as a strategy sees it. `schema` is that of its arguments."""

    name: str
    description: str
    schema: dict[str, Any]
    effect: str
    free: bool  # a strategy may call it. Any other tool must be a plan's step
