"""An e-mail, taken apart: who wrote what, what is attached, and when it was sent."""

import email.policy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import EmailMessage, MIMEPart
from email.parser import BytesParser

from multidraft.base.errors import InputError, describe
from multidraft.base.text import decode
from multidraft.documents.limits import MOST_PARTS, OverLimit
from multidraft.documents.markup import html_text
from multidraft.formats import media

SHOWN_HEADERS = ("From", "To", "Cc", "Subject")
LARGEST_LOGO = 30_000  # bytes. A larger picture in the body may be a photo of the document

_SIGNATURES = (
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
    "application/pgp-signature",
)
# Charsets that programs state when they do not know, or in place of a wider one.
_OFTEN_UNTRUE = (None, "us-ascii", "iso-8859-1", "gb2312", "unknown-8bit", "x-unknown")
_PART_HEADER = re.compile(rb"^content-type:", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Mail:
    text: str  # the headers that a reader of mail is shown, and the body
    attachments: list["Attachment"]
    sent: str | None


@dataclass(frozen=True)
class Attachment:
    name: str
    content: bytes | Mail


def read_mail(data: bytes, name: str) -> Mail | None:
    """None for text that only begins like a mail, as a letter may: it has nothing to decode."""
    # Counted before parsing, whose time grows with the square of the depth.
    if len(_PART_HEADER.findall(data)) > MOST_PARTS:
        raise OverLimit(f"{name} has over {MOST_PARTS} parts. Save its attachments as files.")
    try:
        message = BytesParser(EmailMessage, policy=email.policy.default).parsebytes(data)
        if "MIME-Version" not in message and "Content-Type" not in message:
            return None
        return _mail(message, name)
    except (ValueError, LookupError, AttributeError, RecursionError) as error:
        # The parser raises these on some malformed headers.
        raise InputError(
            f"{name} cannot be read as an e-mail ({describe(error)[:200]}). Save it again."
        ) from None


def _mail(message: MIMEPart, name: str) -> Mail:
    headers = [f"{key}: {_storable(message[key])}" for key in SHOWN_HEADERS if message[key]]
    texts = ["\n".join(headers)]
    attachments: list[Attachment] = []
    for part in _leaves(message):
        if _is_body(part):
            texts.append(_body_text(part, name))
        elif not _is_trimming(part):
            attachments.append(_attachment(part, len(attachments) + 1, name))
    sent = message["Date"] and message["Date"].datetime
    text = "\n\n".join(text for text in texts if text)
    return Mail(text, attachments, sent.isoformat(" ", "minutes") if sent else None)


def _leaves(part: MIMEPart) -> Iterator[MIMEPart]:
    """Of alternatives, only the last that is not empty gives its text: that is what people see."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    children = [list(_leaves(child)) for child in part.iter_parts()]
    if part.get_content_subtype() != "alternative":
        yield from (leaf for leaves in children for leaf in leaves)
        return
    with_text = [leaves for leaves in children if any(map(_has_text, leaves))]
    for leaves in children:
        is_chosen = bool(with_text) and leaves is with_text[-1]
        yield from (leaf for leaf in leaves if is_chosen or not _is_body(leaf))


def _is_body(part: MIMEPart) -> bool:
    is_text = part.get_content_type() in ("text/plain", media.HTML)
    return is_text and not part.is_attachment() and not part.get_filename()


def _has_text(part: MIMEPart) -> bool:
    return _is_body(part) and bool(_content(part).strip())


def _is_trimming(part: MIMEPart) -> bool:
    """A digital signature, or a logo."""
    if part.get_content_type() in _SIGNATURES:
        return True
    is_in_body = "Content-ID" in part and not part.is_attachment()
    is_picture = part.get_content_maintype() == "image"
    return is_picture and is_in_body and len(_content(part)) <= LARGEST_LOGO


def _body_text(part: MIMEPart, name: str) -> str:
    charset = part.get_content_charset()
    if charset in _OFTEN_UNTRUE:
        text = decode(_content(part), name)
    else:
        text = "\n".join(part.get_content().splitlines())
    return html_text(text, name) if part.get_content_type() == media.HTML else text.strip()


def _attachment(part: MIMEPart, number: int, mail_name: str) -> Attachment:
    name = _storable(part.get_filename() or f"attachment {number}")
    if part.get_content_type() == media.MAIL:
        return Attachment(name, _mail(part.get_content(), mail_name))
    return Attachment(name, _content(part))


def _content(part: MIMEPart) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _storable(header: str) -> str:
    """The parser keeps the bytes of a header that is not ASCII as lone surrogates."""
    return " ".join(header.encode(errors="surrogateescape").decode(errors="replace").split())
