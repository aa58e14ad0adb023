"""A row's input as a reviewer sees it: sheets, their words, and where the answer's values stand.

A sheet is a page, or a part of a page of text that is too long to be shown at once.
"""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from statistics import median
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from multidraft.app.forms import Field, joined, two_readings
from multidraft.formats import media
from multidraft.formats.document import Box, Document, PageLayout
from multidraft.formats.values import Found, Kind, Source
from multidraft.formats.values.amounts import in_plain_digits

SHEET_CHARACTERS = 20_000
MOST_MARKED_VALUES = 500
MOST_PLACES = 5  # of one value
_WORD = re.compile(r"(\s*)(\S+)")
_PICKED_WHOLE: tuple[Literal["date", "number"], ...] = ("date", "number")
_SOUGHT_AS: dict[str, Kind] = {
    "date": "date",
    "money": "money",
    "number": "number",
    "integer": "number",
    "identifier": "identifier",
    "name": "name",
    "text": "text",
}


class Picture(Struct, frozen=True):
    """Which page of which part of the file a sheet shows."""

    part: str | None
    number: int  # within that part, from 1
    turned: int = 0
    size: tuple[int, int] | None = None
    text_height: float | None = None  # that of most of its words, as a share of its width
    printed: Box | None = None  # around all of its words


class Sheet(Struct, frozen=True):
    """Its text is the document's, from `start` to `end`."""

    page: int
    start: int
    end: int
    part: str | None = None
    picture: Picture | None = None


class SheetWord(Struct, frozen=True):
    text: str
    start: int
    end: int
    space: str  # what stands between it and the word before
    box: Box | None


class PrintedValue(Struct, frozen=True):
    """What a click on any part of a date or a number fills in."""

    kind: Literal["date", "number"]
    start: int
    end: int
    text: str


class Mark(Struct, frozen=True):
    """One place where a value of the answer is printed."""

    path: str
    start: int
    end: int


def has_pages(file_type: str | None) -> bool:
    return file_type == media.PDF or file_type in media.IMAGES


def sheets_of(document: Document, file_type: str | None) -> list[Sheet]:
    sheets = []
    pictures: Counter[str | None] = Counter()
    for number, layout in enumerate(document.page_layouts, 1):
        is_own_page = bool(document.layout) and layout.part is None and has_pages(file_type)
        if is_own_page or layout.size:
            pictures[layout.part] += 1
            picture = _picture_of(layout, pictures[layout.part])
            sheets.append(Sheet(number, layout.start, layout.end, layout.part, picture))
        else:
            sheets += _text_sheets(document, number, layout)
    return sheets


def _picture_of(layout: PageLayout, number: int) -> Picture:
    picture = Picture(layout.part, number, layout.turned, layout.size)
    boxes = layout.boxes
    if not boxes or not layout.size or not all(layout.size):
        return picture
    width, height = layout.size
    text_height = median(box.bottom - box.top for box in boxes) * height / width
    return replace(picture, text_height=text_height, printed=Box.around(boxes))


def unread_sheets(pages: int) -> list[Sheet]:
    """For a file whose reading says nothing of its pages."""
    return [Sheet(number, 0, 0, picture=Picture(None, number)) for number in range(1, pages + 1)]


def _text_sheets(document: Document, number: int, layout: PageLayout) -> Iterator[Sheet]:
    start = layout.start
    while start < layout.end:
        end = min(layout.end, start + SHEET_CHARACTERS)
        if end < layout.end:
            end = document.text.rfind("\n", start, end) + 1 or end
        yield Sheet(number, start, end, layout.part)
        start = end


def words_on(document: Document, sheet: Sheet) -> list[SheetWord]:
    boxes = {}
    if sheet.picture and sheet.end > sheet.start:
        boxes = {word.start: word.box for word in document.page(sheet.page).words}
    end = sheet.start + len(document.text[sheet.start : sheet.end].rstrip())
    return [
        SheetWord(found[2], found.start(2), found.end(2), found[1], boxes.get(found.start(2)))
        for found in _WORD.finditer(document.text, sheet.start, end)
    ]


def values_on(source: Source, sheet: Sheet) -> list[PrintedValue]:
    return [
        PrintedValue(kind, found.start, found.end, _to_fill_in(found, source))
        for kind in _PICKED_WHOLE
        for found in source.of_kind(kind)
        if sheet.start <= found.start < sheet.end
    ]


def _to_fill_in(found: Found, source: Source) -> str:
    if found.is_ambiguous:
        return found.text
    spelling = source.spelling(found)
    if isinstance(found.value, Decimal) and two_readings(spelling, source.conventions, True):
        return in_plain_digits(found.value)
    return spelling


def marks_of(answer: Any, form: Field, source: Source) -> list[Mark]:
    marks = []
    for count, (path, places) in enumerate(_places(answer, form, "", source)):
        if count == MOST_MARKED_VALUES:
            break
        marks += [Mark(path, found.start, found.end) for found in places[:MOST_PLACES]]
    return marks


def _places(
    value: Any, form: Field, path: str, source: Source
) -> Iterator[tuple[str, list[Found]]]:
    if form.kind == "object" and isinstance(value, dict):
        for field in form.fields:
            yield from _places(value.get(field.name), field, joined(path, field.name), source)
    elif form.item and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _together(list(_places(item, form.item, joined(path, str(index)), source)))
    elif form.kind in _SOUGHT_AS and isinstance(value, str | int | float) and str(value).strip():
        yield path, source.find(value, _SOUGHT_AS[form.kind])


def _together(item: list[tuple[str, list[Found]]]) -> Iterator[tuple[str, list[Found]]]:
    """Of an item's values, the places next to the one that is printed least often."""
    printed = [places for _, places in item if places]
    if not printed:
        return
    anchor = min(printed, key=len)[0].start
    for path, places in item:
        yield path, sorted(places, key=lambda found: abs(found.start - anchor))[:1]
