"""Telling a file's type from its content, and naming one that cannot be read."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath
from typing import BinaryIO

from pure_magic_rs import MagicDb

from multidraft.base.errors import InputError
from multidraft.base.text import NotText, decode, decoded_lines
from multidraft.formats import media

# The library knows these for mail, and says so only in its description of them.
_MAIL_DESCRIPTIONS = ("MIME entity", "multipart/", "Mailbox text")
_TEXTS_BY_SUFFIX = {".eml": media.MAIL, ".xml": media.XML, ".html": media.HTML, ".htm": media.HTML}
_RICH_TEXT = "text/rtf"
_ADVICE = {
    _RICH_TEXT: "Save it as .docx or PDF.",
    "application/zip": "Unpack it, and give the files in it.",
    "application/gzip": "Unpack it, and give the files in it.",
    "application/x-7z-compressed": "Unpack it, and give the files in it.",
    "application/vnd.rar": "Unpack it, and give the files in it.",
    "application/x-tar": "Unpack it, and give the files in it.",
    "application/x-ole-storage": "Save it as .docx, .xlsx or .eml, with no password.",
    "application/vnd.ms-outlook": "Save the message as .eml.",
    "application/msword": "Save it as .docx or PDF.",
    "application/vnd.oasis.opendocument.text": "Save it as .docx or PDF.",
    "application/vnd.ms-excel": "Save it as .xlsx.",
    "application/vnd.oasis.opendocument.spreadsheet": "Save it as .xlsx.",
}
_GENERAL_ADVICE = "Save it as PDF, an image, .docx, .xlsx, .eml, HTML or UTF-8 text."


@dataclass(frozen=True)
class FileType:
    media: str
    description: str  # such as "Zip archive data"


def type_of(data: bytes, name: str = "") -> FileType:
    """A scan that was saved with no suffix is still a scan. The name only tells texts apart."""
    found = _signatures().best_magic_buffer(data.removeprefix(codecs.BOM_UTF8))
    if found.message.startswith(_MAIL_DESCRIPTIONS):
        return FileType(media.MAIL, "mail")
    by_name = _TEXTS_BY_SUFFIX.get(PurePath(name).suffix.lower())
    if by_name and found.mime_type.startswith(("text/", "application/octet-stream")):
        return FileType(by_name, "text")
    return FileType(found.mime_type, found.message.split(",")[0][:60])


def plain_text(data: bytes, name: str, language: str | None = None) -> str:
    """The text of a file whose type has no reader. If it is not text, the error names its type."""
    found = type_of(data)
    if found.media != _RICH_TEXT:
        with suppress(NotText):
            return decode(data, name, language)
    raise _unsupported(name, found)


def plain_lines(file: BinaryIO, found: FileType, name: str, language: str | None) -> Iterator[str]:
    """As `plain_text`, a line at a time."""
    if found.media == _RICH_TEXT:
        raise _unsupported(name, found)
    try:
        yield from decoded_lines(file, name, language)
    except NotText:
        if found.media.startswith("text/") and found.media not in _ADVICE:
            raise
        raise _unsupported(name, found) from None


def _unsupported(name: str, found: FileType) -> InputError:
    advice = _ADVICE.get(found.media, _GENERAL_ADVICE)
    return InputError(
        f"{name} is {found.description} ({found.media}), which is not supported. {advice}"
    )


@cache
def _signatures() -> MagicDb:
    return MagicDb()
