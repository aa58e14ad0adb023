"""An open PDF. PDFium is not safe for threads, so all use of it is under one lock."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from multidraft.base.errors import InputError
from multidraft.documents.ocr import MOST_PIXELS

DOTS_PER_POINT = 250 / 72
PAGES_PER_OPENING = 16  # PDFium keeps what it has parsed, images too, until the file is closed

_lock = threading.RLock()


class PdfFile:
    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._data = data
        self._pages_loaded = 0
        with self._in_pdfium():
            self._document = self._open()
            self.page_count = len(self._document)

    def close(self) -> None:
        with _lock:
            self._document.close()

    @contextmanager
    def page(self, number: int) -> Iterator[pdfium.PdfPage]:
        with self._in_pdfium():
            self._pages_loaded += 1
            if self._pages_loaded % PAGES_PER_OPENING == 0:
                self._document.close()
                self._document = self._open()
            with closing(self._document[number - 1]) as page:
                yield page

    def picture(self, number: int, pixels_across: int | None = None) -> Image.Image:
        """The page as a viewer shows it, with its form filled in. By default it is fit for OCR."""
        with self.page(number) as page:
            width, height = page.get_size()
            wanted = pixels_across / max(1, min(width, height)) if pixels_across else DOTS_PER_POINT
            scale = min(wanted, (MOST_PIXELS / max(1, width * height)) ** 0.5)
            with closing(page.render(scale)) as bitmap:
                picture: Image.Image = bitmap.to_pil().convert("RGB")
                return picture

    def attachments(self) -> Iterator[tuple[str, bytes]]:
        with self._in_pdfium():
            count = self._document.count_attachments()
        for index in range(count):
            with _lock:
                try:
                    attachment = self._document.get_attachment(index)
                    named = (attachment.get_name(), bytes(attachment.get_data()))
                except pdfium.PdfiumError:  # it is empty, or only a link to a file elsewhere
                    continue
            yield named

    def _open(self) -> pdfium.PdfDocument:
        document = pdfium.PdfDocument(self._data)
        form = document.get_formtype()
        if form == raw.FORMTYPE_XFA_FULL:  # its one page only asks for another viewer
            document.close()
            raise InputError(
                f"{self.name} is an XFA form, which only Adobe's programs show. "
                "Print it to a PDF from one of those."
            )
        if form != raw.FORMTYPE_NONE:
            document.init_forms()
        if document.formenv:
            raw.FPDF_RemoveFormFieldHighlight(document.formenv)
        return document

    @contextmanager
    def _in_pdfium(self) -> Iterator[None]:
        with _lock:
            try:
                yield
            except pdfium.PdfiumError as error:
                if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                    raise InputError(
                        f"{self.name} has a password. Save a copy without one."
                    ) from None
                raise InputError(
                    f"{self.name} cannot be read as a PDF ({str(error).rstrip('.')}). "
                    "Save or print it again."
                ) from None
