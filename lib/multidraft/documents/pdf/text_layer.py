"""The text that a PDF's page holds as characters, and whether it can be trusted to be the page."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Literal, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from msgspec import Struct

from multidraft.documents.pdf.drawing import Drawing, is_invisible, survey
from multidraft.documents.pdf.fields import fields_of, laid_out
from multidraft.documents.reading_order import Size, as_page, in_lines, turn, turn_size
from multidraft.formats.document import COLUMN_GAP, Box, Document, Word
from multidraft.formats.values.words import raised

NAME = "text layer"
METHOD = f"{NAME} r2 {pdfium.PDFIUM_INFO}"  # raise r when a page is read differently
LARGE_PICTURES = 0.1  # of the page: more than a logo
SEGMENTS_PER_CHARACTER = 20
WORD_GAP = 0.4  # in heights of a character. PDFium puts in the spaces of narrower gaps itself
SUPERSCRIPT = 0.8  # of the height of the type on the line, at most
CROOKED = 10  # degrees
DAMAGED_WORDS = 0.05
UNKNOWN = "\ufffd"

_LINE_END_HYPHEN = 2  # PDFium's code for one
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_UNREADABLE = re.compile("[\0-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff\U000f0000-\U0010ffff]")
_BLANK_TO_FILL = re.compile("_{3,}")

# "partial": the page may show more. "second-hand": it is some other program's OCR of a scan.
State = Literal["whole", "partial", "second-hand", "junk"]


class TextLayer(Struct, frozen=True):
    page: Document
    state: State


class _Character(NamedTuple):
    text: str  # a space stands for any break between words
    box: Box  # on the page as it is stored, before its /Rotate
    needs_turn: int  # degrees clockwise


def read(page: pdfium.PdfPage) -> TextLayer:
    drawing = survey(page)
    is_scan = drawing.pictured > LARGE_PICTURES
    is_second_hand = drawing.has_buried_text or (drawing.has_invisible_text and is_scan)
    sheet = _Sheet(page)
    drops_invisible = drawing.has_invisible_text and not is_scan
    with closing(page.get_textpage()) as text_page:
        characters = list(_characters(text_page.raw, sheet, drops_invisible))
    turns = Counter(character.needs_turn for character in characters if character.text != " ")
    level = (degrees for degrees, _ in turns.most_common() if degrees % 90 == 0)
    upright = next(level, page.get_rotation())

    runs = _runs([character for character in characters if character.needs_turn == upright], sheet)
    for field in fields_of(page):
        runs += laid_out(field.text, turn(sheet.box_of(field.area), sheet.size, upright))
    lines = in_lines(runs)
    for degrees in sorted(turns.keys() - {upright}):
        lines += _aslant([c for c in characters if c.needs_turn == degrees], sheet, upright)

    words = [word.text for line in lines for word in line]
    turned = (upright - page.get_rotation()) % 360
    legible = ([_legible(word) for word in line] for line in lines)
    document = as_page(legible, NAME, turn_size(sheet.size, upright), turned)
    if _is_junk(words):
        return TextLayer(document, "junk")
    if is_second_hand:
        return TextLayer(document, "second-hand")
    return TextLayer(document, "partial" if _may_show_more(drawing, words) else "whole")


class _Sheet:
    """The visible part of a page, measured from its top left corner."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self._left, bottom, right, self._top = page.get_bbox()
        self.size: Size = (max(1, right - self._left), max(1, self._top - bottom))

    def box_of(self, area: Any) -> Box:
        left, right = sorted((area.left - self._left, area.right - self._left))
        top, bottom = sorted((self._top - area.top, self._top - area.bottom))
        return Box(left, top, right, bottom)

    def shows(self, box: Box) -> bool:
        width, height = self.size
        return box.right >= 0 and box.bottom >= 0 and box.left <= width and box.top <= height


def _characters(text_page: Any, sheet: _Sheet, drops_invisible: bool) -> Iterator[_Character]:
    area = raw.FS_RECTF()
    latest = None
    for index in range(raw.FPDFText_CountChars(text_page)):
        code = raw.FPDFText_GetUnicode(text_page, index)
        text = "-" if code == _LINE_END_HYPHEN else chr(min(code, 0x10FFFF))
        if text in " \r\n\t" or (code > 0x7F and text.isspace()):
            if latest:
                yield _Character(" ", latest.box, latest.needs_turn)
            continue
        if drops_invisible and is_invisible(raw.FPDFText_GetTextObject(text_page, index)):
            continue
        raw.FPDFText_GetLooseCharBox(text_page, index, area)
        box = sheet.box_of(area)
        if sheet.shows(box):
            if raw.FPDFText_HasUnicodeMapError(text_page, index) == 1:
                text = UNKNOWN
            latest = _Character(text, box, _needs_turn(text_page, index))
            yield latest


def _needs_turn(text_page: Any, index: int) -> int:
    """By its baseline: PDFium's own angle takes slanted type for turned type."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text_page, index, matrix)
    degrees = math.degrees(math.atan2(matrix.b, matrix.a))
    nearest = round(degrees / 90) * 90
    return (nearest if abs(degrees - nearest) < CROOKED else round(degrees)) % 360


def _runs(characters: list[_Character], sheet: _Sheet) -> list[list[Word]]:
    """Of characters that all need the same turn: the words that are drawn one beside the other."""
    runs: list[list[list[_Character]]] = []
    before = None
    is_spaced = False
    for character in characters:
        if character.text == " ":
            is_spaced = True
            continue
        if character.needs_turn:
            character = character._replace(
                box=turn(character.box, sheet.size, character.needs_turn)
            )
        gap = _gap(before, character.box) if before else math.inf
        if before and gap <= COLUMN_GAP and _is_raised(character, runs[-1][-1][-1]):
            character = _Character(raised(character.text), _lowered(character.box, before), 0)
        if gap > COLUMN_GAP:
            runs.append([[]])
        elif is_spaced or gap > WORD_GAP:
            runs[-1].append([])
        runs[-1][-1].append(character)
        before = character.box
        is_spaced = False
    words = ([_word(letters) for letters in run] for run in runs)
    return [[word for word in run if not _BLANK_TO_FILL.fullmatch(word.text)] for run in words]


def _is_raised(character: _Character, before: _Character) -> bool:
    """Whether it is a small, high digit behind a digit, as cents and footnote marks are."""
    height = before.box.bottom - before.box.top
    is_small = character.box.bottom - character.box.top < SUPERSCRIPT * height
    is_high = before.box.bottom - character.box.bottom > (1 - SUPERSCRIPT) * height
    return character.text.isdigit() and before.text.isdigit() and is_small and is_high


def _lowered(box: Box, before: Box) -> Box:
    return Box(box.left, before.top, box.right, before.bottom)


def _gap(before: Box, after: Box) -> float:
    """In heights of a character, either way round, as some scripts run leftwards."""
    height = max(before.bottom - before.top, after.bottom - after.top, 1e-6)
    if abs(before.top + before.bottom - after.top - after.bottom) > height:
        return math.inf
    return max(after.left - before.right, before.left - after.right) / height


def _word(letters: list[_Character]) -> Word:
    text = "".join(letter.text for letter in letters)
    if not text.isascii():
        paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = unicodedata.normalize("NFC", paired.translate(_LIGATURES))
    return Word(text, Box.around(letter.box for letter in letters))


def _aslant(characters: list[_Character], sheet: _Sheet, upright: int) -> list[list[Word]]:
    """Text up a margin or across the page, which is no part of the lines that it passes."""
    degrees = characters[0].needs_turn
    if degrees % 90:
        degrees = 0
        words: list[list[_Character]] = [[]]
        for character in characters:
            if character.text == " ":
                words.append([])
            else:
                words[-1].append(character)
        lines = [[_word(letters) for letters in words if letters]]
    else:
        lines = in_lines(_runs(characters, sheet))
    size = turn_size(sheet.size, degrees)
    return [
        [Word(word.text, turn(word.box, size, upright - degrees)) for word in line if word.box]
        for line in lines
    ]


def _legible(word: Word) -> Word:
    """A symbol font's bullet is dropped. Any other character with no meaning leaves a mark."""
    if not _UNREADABLE.search(word.text):
        return word
    text = _UNREADABLE.sub(UNKNOWN, word.text)
    return word._replace(text="" if text == UNKNOWN else text)


def _is_junk(words: list[str]) -> bool:
    """Its fonts do not say what their characters are. One spoiled figure is enough."""
    damaged = [word for word in words if len(word) > 1 and _UNREADABLE.search(word)]
    if any(not any(map(str.isalpha, word)) for word in damaged):
        return True
    return len(damaged) > DAMAGED_WORDS * len(words)


def _may_show_more(drawing: Drawing, words: list[str]) -> bool:
    if not words:
        return drawing.pictured > 0 or drawing.segments > 0
    has_outlines = drawing.segments > SEGMENTS_PER_CHARACTER * sum(map(len, words))
    return drawing.pictured > LARGE_PICTURES or has_outlines
