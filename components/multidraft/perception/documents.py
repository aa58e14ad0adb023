"""The words in a PDF or an image."""

import io
import logging
from collections.abc import Callable

from multidraft import InputError, Request
from multidraft.base.errors import describe

Transcribe = Callable[[bytes], str]
OCR_SECONDS = 120
NEEDS_OCR = (
    "reading an image needs Tesseract and two more packages. Install tesseract-ocr, "
    'and in the checkout run: pip install ".[ocr]"'
)


def text_of(request: Request, transcribe: Transcribe) -> str:
    """The file's words, then any question that came with it."""
    if request.data is None:
        return request.text
    name = request.name or "the file"
    if request.media == "application/pdf":
        words = _pdf(request.data, name, transcribe)
    else:
        words = transcribe(request.data)
    if not words.strip():
        raise InputError(f"no text was found in {name}. Scan it again, or type it in.")
    # A PDF's character map can yield half of a surrogate pair, which no store takes.
    return f"{words.strip()}\n\n{request.text}".strip().encode(errors="replace").decode()


def _pdf(data: bytes, name: str, transcribe: Transcribe) -> str:
    """A page with no text of its own is a scan, so its images are read."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    pages = []
    try:
        for page in pypdf.PdfReader(io.BytesIO(data)).pages:
            text = page.extract_text().strip()
            pages.append((text, [] if text else [each.data or b"" for each in page.images]))
    except ImportError:
        raise InputError(NEEDS_OCR) from None
    except pypdf.errors.FileNotDecryptedError:
        raise InputError(f"{name} has a password. Save a copy without one.") from None
    except Exception as error:
        raise InputError(
            f"{name} cannot be read as a PDF ({describe(error)[:200]}). Save or print it again."
        ) from None
    return "\n\n".join(text or "\n".join(map(transcribe, images)) for text, images in pages)


def ocr(data: bytes, language: str) -> str:
    try:
        import pytesseract
        from PIL import Image, ImageOps, ImageSequence
    except ImportError:
        raise InputError(NEEDS_OCR) from None
    try:
        with Image.open(io.BytesIO(data)) as image:
            pages = [ImageOps.exif_transpose(page) for page in ImageSequence.Iterator(image)]
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"the image cannot be read ({describe(error)}). Save it again.") from None
    try:
        # Mode 4 keeps a label on one line with the amount at the far side of the page.
        return "\n".join(
            pytesseract.image_to_string(page, language, "--psm 4", timeout=OCR_SECONDS)
            for page in (each.convert("RGBA") for each in pages)
        )
    except pytesseract.TesseractNotFoundError:
        raise InputError(NEEDS_OCR) from None
    except RuntimeError as error:
        raise InputError(
            f"Tesseract failed: {describe(error)[:300]}. Check the reader's language and the image."
        ) from None
