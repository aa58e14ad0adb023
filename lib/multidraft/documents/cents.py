"""Cents that a page sets apart only by their look, as in a large $49 with a small 99."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from lxml import etree

from multidraft.documents.styles import Style
from multidraft.formats.values.words import FIGURE_ENDS, raised

Element = etree._Element

_INLINE = frozenset(
    {"a", "b", "bdi", "big", "em", "font", "i", "ins", "small", "span", "strong", "sub", "u"}
)
_FIXED_SIZE = re.compile(r"[0-9.]+p[tx]")
_TWO_DIGITS = re.compile(rf"[0-9]{{2}}{FIGURE_ENDS}")


class _Look(NamedTuple):
    size: str = ""  # the nearest fixed one
    changes: tuple[str, ...] = ()  # all else that may resize or move the text


class _Run(NamedTuple):
    element: Element
    part: Literal["text", "tail"]
    look: _Look


def raise_cents(tree: Element, styles: dict[Element, Style]) -> None:
    """Two digits that follow a digit, in another look, become superscripts and so stay apart."""
    look_of_last_digit = None
    for run in _runs(tree, styles, _Look()):
        if run is None:
            look_of_last_digit = None
        elif text := getattr(run.element, run.part):
            if look_of_last_digit not in (None, run.look) and _TWO_DIGITS.match(text):
                setattr(run.element, run.part, raised(text[:2]) + text[2:])
            look_of_last_digit = run.look if text[-1].isdigit() else None


def _runs(element: Element, styles: dict[Element, Style], outer: _Look) -> Iterator[_Run | None]:
    """In reading order, with None wherever a block or a cell begins or ends."""
    look = _look_of(element, styles[element], outer)
    edges = [] if element.tag in _INLINE else [None]
    yield from edges
    yield _Run(element, "text", look)
    for child in element:
        yield from _runs(child, styles, look)
        yield _Run(child, "tail", look)
    yield from edges


def _look_of(element: Element, style: Style, outer: _Look) -> _Look:
    size = style.get("font-size", "")
    is_fixed = _FIXED_SIZE.fullmatch(size) is not None
    changes = [
        "" if is_fixed else size,
        *(style.get(name) for name in ("font", "vertical-align", "position")),
        element.tag if element.tag in ("big", "small", "sub") else "",
        element.get("size"),
        element.get("class"),  # which a linked style sheet may give any look
    ]
    return _Look(size if is_fixed else outer.size, (*outer.changes, *filter(None, changes)))
