"""PDFs, a page at a time: from the text layer where that tells all, and else by OCR."""

import logging
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from multidraft.base.errors import InputError
from multidraft.documents.ocr import engine_for
from multidraft.documents.ocr.errors import NoEngine
from multidraft.documents.options import KeptPages, ReadOptions
from multidraft.documents.pdf import text_layer
from multidraft.documents.pdf.file import PdfFile
from multidraft.documents.pdf.merging import merged
from multidraft.documents.pdf.text_layer import TextLayer
from multidraft.formats.document import Document

ENOUGH_WORDS = 12  # more than a scanner's stamp or footer has

logger = logging.getLogger(__name__)


def read_pdf(data: bytes, name: str, options: ReadOptions) -> Document:
    with closing(PdfFile(data, name)) as pdf:
        reader = _PageReader(pdf, options, KeptPages(data, options))
        return Document.joined(map(reader.read, range(1, pdf.page_count + 1)))


def attachments_of(data: bytes, name: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file that is embedded in the PDF."""
    with closing(PdfFile(data, name)) as pdf:
        yield from pdf.attachments()


class _PageReader:
    def __init__(self, pdf: PdfFile, options: ReadOptions, kept: KeptPages) -> None:
        self._pdf = pdf
        self._options = options
        self._kept = kept

    def read(self, number: int) -> Document:
        if self._options.ocr == "always":
            return self._by_ocr(number)
        read_layer = partial(self._text_layer, number)
        layer = self._kept.read(number, text_layer.METHOD, read_layer, TextLayer)
        if layer.state == "whole" or self._options.ocr == "never":
            return layer.page
        will_do = layer.state != "junk" and len(layer.page.text.split()) >= ENOUGH_WORDS
        if will_do and self._options.transcribe:  # a model copies less exactly than the layer
            return layer.page
        try:
            seen = self._by_ocr(number)
        except NoEngine as error:
            if not will_do:
                raise InputError(f"page {number} of {self._pdf.name}: {error}") from None
            logger.warning("only the text layer of page %d was read: %s", number, error)
            return layer.page
        return merged(layer.page, seen) if layer.state == "partial" else seen

    def _text_layer(self, number: int) -> TextLayer:
        with self._pdf.page(number) as page:
            return text_layer.read(page)

    def _by_ocr(self, number: int) -> Document:
        engine = engine_for(self._options)
        return self._kept.read(
            number, engine.method, lambda: engine.read(self._pdf.picture(number)), Document
        )
