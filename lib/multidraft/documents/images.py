"""Scans and photographs, a page at a time."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count

import numpy as np
import pi_heif
from PIL import Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from multidraft.base.errors import InputError, describe
from multidraft.documents.ocr import MOST_PIXELS, engine_for
from multidraft.documents.options import KeptPages, ReadOptions
from multidraft.formats.document import Document

# Pillow knows more, and hands some of them to other programs.
FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP", "JPEG2000", "AVIF", "HEIF", "PPM")
_SUBFILE_TYPE = 254  # a TIFF tag, whose lowest bit marks a thumbnail

pi_heif.register_heif_opener()
warnings.filterwarnings("ignore", module=r"PIL\.")  # of odd metadata, and of sizes under its limit


def read_image(data: bytes, name: str, options: ReadOptions) -> Document:
    if options.ocr == "never":
        raise InputError(f'{name} is an image, and this reader has ocr = "never".')
    with _explained(name):
        image = Image.open(io.BytesIO(data), formats=FORMATS)
    with image:
        engine = engine_for(options)
        kept = KeptPages(data, options)

        def read_page() -> Document:
            with _explained(name):
                picture = _as_seen(image)
            return engine.read(picture)

        read = partial(kept.read, method=engine.method, read=read_page, kind=Document)
        return Document.joined(read(number) for number, _ in enumerate(_pages(image, name), 1))


def page_pictures(data: bytes, name: str) -> Iterator[Callable[[int], Image.Image]]:
    """For each page, what draws it at about some width. That works until the next is asked for."""
    with _explained(name):
        image = Image.open(io.BytesIO(data), formats=FORMATS)

    def draw(width: int) -> Image.Image:
        with _explained(name):
            return _as_seen(image, min(MOST_PIXELS, _pixels_at(width, image.size)))

    with image:
        for _ in _pages(image, name):
            yield draw


def _pixels_at(width: int, size: tuple[int, int]) -> int:
    """Enough for that width, whichever way the page is turned."""
    return width * width * max(size) // max(1, min(size))


def _pages(image: Image.Image, name: str) -> Iterator[None]:
    """Moves the image to each page in turn. Only in a TIFF are more frames more pages."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        yield
        return
    for frame in count():
        with _explained(name):
            try:
                image.seek(frame)
            except EOFError:
                return
        is_thumbnail = image.is_animated and image.tag_v2.get(_SUBFILE_TYPE, 0) & 1
        if not is_thumbnail:
            yield


def _as_seen(image: Image.Image, most_pixels: int = MOST_PIXELS) -> Image.Image:
    """In RGB, as a viewer shows it, and no larger than OCR has use for."""
    across, down = (float(dots) for dots in image.info.get("dpi", (1, 1)))
    stretch = across / down if down and 0.2 < across / down < 5 else 1.0  # a fax's dots are tall
    shrink = min(1.0, (most_pixels / (image.width * image.height * stretch)) ** 0.5)
    size = (max(1, round(image.width * shrink)), max(1, round(image.height * shrink * stretch)))
    is_wide = image.width > image.height
    image.draft(None, size)
    picture = _on_white(_in_eight_bits(ImageOps.exif_transpose(image)))
    if (picture.width > picture.height) != is_wide:
        size = (size[1], size[0])
    return picture.resize(size, Image.Resampling.LANCZOS).convert("RGB")


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips, which leaves a deep scan white."""
    if image.mode not in ("I", "F") and not image.mode.startswith("I;16"):
        return image
    levels = np.asarray(image, dtype=np.float32)
    levels = levels - levels.min()
    return Image.fromarray((levels * (255 / (levels.max() or 1))).astype(np.uint8))


def _on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image.convert("L" if image.mode in ("1", "L") else "RGB")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        most = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 1_000_000
        raise InputError(f"{name} has over {most} million pixels. Save a smaller copy.") from None
    except UnidentifiedImageError:
        raise InputError(f"{name} cannot be read as an image. Save it again.") from None
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise InputError(
            f"{name} cannot be read as an image ({describe(error)[:200]}). Save it again."
        ) from None
