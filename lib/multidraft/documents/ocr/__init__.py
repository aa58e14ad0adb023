"""Reading the picture of a page: which engine does it."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Protocol

from PIL import Image

from multidraft.base.errors import InputError
from multidraft.documents.ocr.errors import INSTALL, NoEngine
from multidraft.documents.ocr.languages import is_built_in
from multidraft.documents.options import EngineName, ReadOptions
from multidraft.formats.document import Document

MOST_PIXELS = 9_000_000  # A4 at 300 dots an inch


class Engine(Protocol):
    @property
    def method(self) -> str | None:
        """All that a reading depends on beside the page. None if it may differ each time."""

    def read(self, picture: Image.Image) -> Document:
        """One page, from an RGB picture that may be any way up."""


@dataclass(frozen=True)
class _Transcriber:
    transcribe: Callable[[bytes], str]
    method = None

    def read(self, picture: Image.Image) -> Document:
        png = io.BytesIO()
        picture.save(png, "PNG")
        return Document.of_text(self.transcribe(png.getvalue()).strip(), "vision")


def engine_for(options: ReadOptions) -> Engine:
    """Raises NoEngine if it is not installed. The engines are imported late, as they are heavy."""
    if options.transcribe:
        return _Transcriber(options.transcribe)
    if options.models and not options.models.is_dir():
        raise InputError(f"models names {options.models}, which is not a folder.")
    if (options.engine or _default_engine(options)) == "tesseract":
        _require("pytesseract")
        from multidraft.documents.ocr.tesseract import Tesseract

        return Tesseract(options.language, options.models)
    if not options.models and not is_built_in(options.language):
        raise InputError(
            f'RapidOCR\'s own model cannot read the language "{options.language}". '
            'Name a folder with one that can in models, or use engine = "tesseract".'
        )
    _require("rapidocr", "onnxruntime")
    from multidraft.documents.ocr.rapid import Rapid

    return Rapid(options.models)


def has_an_engine() -> bool:
    return any(map(find_spec, ("rapidocr", "pytesseract")))


def _default_engine(options: ReadOptions) -> EngineName:
    if options.models:
        return "tesseract" if any(options.models.glob("*.traineddata")) else "rapidocr"
    has_only_tesseract = find_spec("pytesseract") and not find_spec("rapidocr")
    return "rapidocr" if is_built_in(options.language) and not has_only_tesseract else "tesseract"


def _require(*packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise NoEngine(f"reading a scan or a photograph needs OCR. {INSTALL}")
