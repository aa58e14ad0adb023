"""A file's pages as pictures, for a person to look at.

A picture is drawn anew, so nothing of the file but its pixels reaches whoever is shown it.
"""

import io
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial

from PIL import Image

from multidraft.base.errors import InputError
from multidraft.documents.file_types import type_of
from multidraft.documents.images import page_pictures
from multidraft.documents.limits import DEEPEST_MAIL
from multidraft.documents.mail import Mail, read_mail
from multidraft.documents.pdf.file import PdfFile
from multidraft.documents.word import word_pictures
from multidraft.formats import media

QUALITY = 88
Draw = Callable[[int], Image.Image]  # is given the width, in pixels, that is enough


def count_pages(data: bytes, name: str) -> int:
    """Of a PDF or an image. Raises InputError if it cannot be opened."""
    return sum(1 for _ in _own_pages(data, name))


def page_as_jpeg(
    data: bytes, name: str, part: str | None, number: int, turned: int, width: int
) -> bytes:
    """One page of the file, or of its attachment `part`, upright and no wider than `width`."""
    pages = _own_pages(data, name) if part is None else _pages_of_part(data, name, part)
    with closing(pages):
        for count, draw in enumerate(pages, 1):
            if count == number:
                return _as_jpeg(draw(width).rotate(-turned, expand=True), width)
    raise InputError(f"{part or name} has no page {number}.")


def _as_jpeg(picture: Image.Image, width: int) -> bytes:
    picture.thumbnail((width, 65_000))  # the most that JPEG holds
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=QUALITY)
    return out.getvalue()


def _own_pages(data: bytes, name: str) -> Generator[Draw, None, None]:
    """Each can be drawn until the next is asked for."""
    file_type = type_of(data, name).media
    if file_type == media.PDF:
        with closing(PdfFile(data, name)) as pdf:
            for number in range(1, pdf.page_count + 1):
                yield partial(pdf.picture, number)
    elif file_type in media.IMAGES:
        yield from page_pictures(data, name)


def _pages_of_part(data: bytes, name: str, part: str) -> Generator[Draw, None, None]:
    """Attachments that share a name count their pages on, as their reading does."""
    for own_name, content in _parts(data, name, depth=0):
        if own_name == part:
            yield from _own_pages(content, part)


def _parts(content: bytes | Mail, name: str, depth: int) -> Iterator[tuple[str, bytes]]:
    mail = content if isinstance(content, Mail) else None
    if isinstance(content, bytes):
        file_type = type_of(content, name).media
        if file_type == media.WORD:
            yield from word_pictures(content, name)
        elif file_type == media.MAIL:
            mail = read_mail(content, name)
        else:
            yield name, content
    if mail and depth <= DEEPEST_MAIL:
        for attachment in mail.attachments:
            yield from _parts(attachment.content, attachment.name, depth + 1)
