"""What readers, strategies and checks are given and may return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from multidraft.formats.document import Document, PageLayout


def _nothing_known(*names: str) -> list[Any]:
    return []


LoadFile = Callable[[], bytes]


class _LoadedOnUse:
    """A field that is given bytes, or a function that is called when they are first wanted."""

    def __get__(self, request: object, owner: type | None = None) -> bytes | None:
        if request is None:
            return None  # which dataclasses takes as the field's default
        given: bytes | LoadFile | None = vars(request)["data"]
        if callable(given):
            given = vars(request)["data"] = given()
        return given

    def __set__(self, request: object, given: bytes | LoadFile | None) -> None:
        vars(request)["data"] = given


@dataclass(frozen=True)
class Request:
    """One submitted input. For a PDF or an image, `data` is the file and `media` its type.

    The file is fetched from the log when `data` is first used (rule 19).
    """

    id: str
    text: str
    name: str | None = None
    media: str | None = None
    data: _LoadedOnUse = _LoadedOnUse()
    workspace: Path | None = None  # for a check: where the plan's effects are to be found
    known: Callable[..., list[Any]] = field(default=_nothing_known, compare=False, repr=False)
    is_turn: bool = False  # of a conversation, so that its text may lean on earlier turns
    layout: tuple[PageLayout, ...] = field(default=(), repr=False)  # for a check: that of `text`

    @property
    def document(self) -> Document:
        """`text`, with its pages, lines and words."""
        return Document(self.text, self.layout)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the bytes, since another process could not fetch them."""
        return vars(self) | {"data": self.data}


def amended(request: Request, **changes: Any) -> Request:
    """As `dataclasses.replace`, which would fetch the file."""
    return Request(**vars(request) | changes)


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
    """A draft that is an answer, with the working that led to it.

    `sureness` is the voice's own chance, from 0 to 1, that each field is right. An answer that is
    no object has the one field "answer". `learned` names the version that a learned voice used.
    `likelihood` is how likely a model found each field's words, which is no chance of being right.
    """

    value: Any
    working: str | None = None
    sureness: dict[str, float] | None = None
    learned: str | None = None
    likelihood: dict[str, float] | None = None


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
    returns: dict[str, Any] = field(default_factory=dict)  # its result's schema, if it has one
