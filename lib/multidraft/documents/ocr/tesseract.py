"""OCR by Tesseract, which is a system package."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytesseract
from PIL import Image

from multidraft.base.errors import InputError, describe
from multidraft.documents.ocr.errors import NoEngine
from multidraft.documents.ocr.languages import language_of
from multidraft.documents.ocr.model_files import fingerprint
from multidraft.documents.reading_order import as_page
from multidraft.formats.document import Box, Document, Word

NAME = "tesseract"
REVISION = 1  # raise it when this module reads differently, so that kept readings are not used
SECONDS = 120
LEGIBLE = 0.7  # a word's score. A page with few such words may be the wrong way up


class Tesseract:
    def __init__(self, languages: str, models: Path | None) -> None:
        self._config = f"--tessdata-dir {shlex.quote(str(models))}" if models else ""
        with _explained():
            version = pytesseract.get_tesseract_version(cached=True)
            installed = pytesseract.get_languages(self._config)
        own_files = sorted(models.glob("*.traineddata")) if models else []
        installed = [path.stem for path in own_files] or installed
        self._languages = "+".join(_code(name, installed) for name in languages.split("+"))
        self.method = f"{NAME} {version} r{REVISION} {self._languages} {fingerprint(own_files)}"

    def read(self, picture: Image.Image) -> Document:
        """Tesseract's own test of orientation gives up on a short page, so each way is tried."""
        pages = [self._read_turned(picture, 0)]
        for degrees in (180, 90, 270):
            if _is_legible(pages[-1]):
                return pages[-1]
            pages.append(self._read_turned(picture, degrees))
        return max(pages, key=_legible_characters)

    def _read_turned(self, picture: Image.Image, degrees: int) -> Document:
        picture = picture.rotate(-degrees, expand=True)
        # Mode 4 keeps a label on one line with the amount at the far side of the page.
        config = f"{self._config} --psm 4 -c tessedit_create_tsv=1"
        with _explained():
            table = pytesseract.run_and_get_output(
                picture, "tsv", self._languages, config, 0, SECONDS
            )
        lines = defaultdict(list)
        for row in table.splitlines()[1:]:
            _, _, block, paragraph, line, _, *place, score, text = row.split("\t", 11)
            if text.strip():
                left, top, width, height = map(int, place)
                box = Box(left, top, left + width, top + height)
                lines[block, paragraph, line].append(Word(text, box, max(0, float(score)) / 100))
        return as_page(lines.values(), NAME, picture.size, degrees)


def _legible_characters(page: Document) -> int:
    """Tesseract reads some lines that run down the page, but then their order is wrong."""
    width, height = page.page(1).size or (1, 1)
    return sum(
        len(word.text)
        for word in page.page(1).words
        if word.box
        and (word.score or 0) >= LEGIBLE
        and (word.box.right - word.box.left) * width > (word.box.bottom - word.box.top) * height
    )


def _is_legible(page: Document) -> bool:
    return _legible_characters(page) > len("".join(page.text.split())) / 2


def _code(name: str, installed: list[str]) -> str:
    if name in installed:
        return name
    if "_" not in name:
        for code in installed:
            if language_of(code) == language_of(name):
                return code
    raise InputError(
        f'Tesseract has no data for the language "{name}", only for {", ".join(installed)}. '
        "Install it (Debian's tesseract-ocr-rus is Russian), or name its folder in models."
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except pytesseract.TesseractNotFoundError:
        raise NoEngine(
            "this reader's engine or language needs Tesseract. Install tesseract-ocr."
        ) from None
    except RuntimeError as error:
        raise InputError(
            f"Tesseract failed: {describe(error)[:300]}. Check the reader's language and the image."
        ) from None
