"""What was filled in on a page: its form's fields, and text that was typed on top of it."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from multidraft.formats.document import Box, Word

TICKED = "☒"
UNTICKED = "☐"
LINE_HEIGHT = 14.0  # points, at most

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PASSWORD = 1 << 13  # a text field's flag


class Field(NamedTuple):
    text: str
    area: Any  # PDFium's rectangle


def fields_of(page: pdfium.PdfPage) -> Iterator[Field]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            area = raw.FS_RECTF()
            raw.FPDFAnnot_GetRect(annotation, area)
            text = _shown_by(annotation, page.formenv)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
        if text.strip():
            yield Field(text, area)


def laid_out(text: str, area: Box) -> Iterator[list[Word]]:
    """Its lines. A field does not say where in it each word is, so that is an estimate."""
    lines = text.strip().splitlines()
    height = min(LINE_HEIGHT, (area.bottom - area.top) / len(lines))
    top = area.top if len(lines) > 1 else (area.top + area.bottom - height) / 2
    for line in lines:
        advance = min(height / 2, (area.right - area.left) / max(1, len(line)))
        left = area.left
        words = []
        for word in line.split():
            right = left + advance * len(word)
            words.append(Word(word, Box(left, top, right, top + height)))
            left = right + advance
        yield words
        top += height


def _shown_by(annotation: Any, form: Any) -> str:
    if raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
        return ""
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return _text(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
    if kind < 0:  # merging PDFs often keeps the fields and loses the form
        return _text(partial(raw.FPDFAnnot_GetStringValue, annotation, b"V"))
    if kind in _BOXES:
        return TICKED if raw.FPDFAnnot_IsChecked(form, annotation) else UNTICKED
    if kind in _CHOICES and (chosen := _chosen(annotation, form)):
        return chosen
    if kind in (raw.FPDF_FORMFIELD_PUSHBUTTON, raw.FPDF_FORMFIELD_SIGNATURE):
        return ""
    if raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & _PASSWORD:
        return ""
    return _text(partial(raw.FPDFAnnot_GetFormFieldValue, form, annotation))


def _chosen(annotation: Any, form: Any) -> str:
    """The labels, since the field's value may be a code that the page never shows."""
    return ", ".join(
        _text(partial(raw.FPDFAnnot_GetOptionLabel, form, annotation, index))
        for index in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, index)
    )


def _text(fill: Callable[[Any, int], int]) -> str:
    """From a function of PDFium's that fills a buffer and returns the size that it needs."""
    size = fill(None, 0)
    buffer = ctypes.create_string_buffer(size)
    fill(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", errors="replace").rstrip("\0")
