"""What a page draws beside its text, which shows whether the text can be all that it says."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

MOST_OF_THE_PAGE = 0.7
DEEPEST = 16


@dataclass
class Drawing:
    pictured: float = 0.0  # the share of the page that images cover
    segments: int = 0  # of paths: text that was turned into outlines has a great many
    has_invisible_text: bool = False
    has_buried_text: bool = False  # an image of most of the page is drawn over it


def survey(page: pdfium.PdfPage) -> Drawing:
    width, height = page.get_size()
    drawing = Drawing()
    has_text = False
    parts = (raw.FPDFPage_GetObject(page, i) for i in range(raw.FPDFPage_CountObjects(page)))
    for part, kind, scale in _flattened(parts, 1 / max(1, width * height), DEEPEST):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            has_text = True
            drawing.has_invisible_text |= is_invisible(part)
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            drawing.segments += raw.FPDFPath_CountSegments(part)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            share = scale * _area_scale(part)
            drawing.pictured += share
            drawing.has_buried_text |= has_text and share > MOST_OF_THE_PAGE
    return drawing


def is_invisible(text_object: Any) -> bool:
    mode: int = raw.FPDFTextObj_GetTextRenderMode(text_object)
    return mode == int(raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def _flattened(parts: Iterator[Any], scale: float, depth: int) -> Iterator[tuple[Any, int, float]]:
    """In the order of drawing, each with its kind and the factor by which its areas count."""
    for part in parts:
        kind = raw.FPDFPageObj_GetType(part)
        if kind != raw.FPDF_PAGEOBJ_FORM:
            yield part, kind, scale
        elif depth:
            count = raw.FPDFFormObj_CountObjects(part)
            inner = [raw.FPDFFormObj_GetObject(part, index) for index in range(count)]
            yield from _flattened(iter(inner), scale * _area_scale(part), depth - 1)


def _area_scale(part: Any) -> float:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(part, matrix)
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c))
