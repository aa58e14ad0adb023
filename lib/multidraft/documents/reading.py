"""Reading any file: the one entry point, which picks a reader by media type."""

from collections.abc import Iterator

from lxml import etree

from multidraft.base.errors import InputError, describe
from multidraft.base.text import decode
from multidraft.documents.e_invoice import e_invoice_text, names_an_e_invoice
from multidraft.documents.file_types import plain_text, type_of
from multidraft.documents.images import read_image
from multidraft.documents.limits import DEEPEST_MAIL, OverLimit
from multidraft.documents.mail import Attachment, Mail, read_mail
from multidraft.documents.markup import decode_html, html_text
from multidraft.documents.options import ReadOptions
from multidraft.documents.pdf import attachments_of, read_pdf
from multidraft.documents.word import word_pictures, word_text
from multidraft.formats import media as types
from multidraft.formats.document import E_INVOICE, UNREAD, Document


def read_file(data: bytes, name: str, media: str, options: ReadOptions) -> Document:
    """Raises InputError, naming the file, if it is damaged, blank or of a type not supported."""
    document = _read(data, name, media, options, depth=0)
    if not document.text.strip():
        raise InputError(f"no text was found in {name}. Scan it again, or type it in.")
    return document


def _read(data: bytes, name: str, media: str, options: ReadOptions, depth: int) -> Document:
    match media:
        case types.PDF:
            return _pdf(data, name, options)
        case _ if media in types.IMAGES:
            return read_image(data, name, options)
        case types.WORD:
            return _word(data, name, options)
        case types.WORKBOOK:
            return _workbook(data, name)
        case types.HTML | types.XHTML:
            return Document.of_text(html_text(decode_html(data, name), name))
        case types.XML:
            return _xml(data, name)
        case types.MAIL if mail := read_mail(data, name):
            return _mail(mail, name, options, depth)
    return Document.of_text(plain_text(data, name).strip())


def _pdf(data: bytes, name: str, options: ReadOptions) -> Document:
    pages = read_pdf(data, name, options)
    return Document.joined([pages, *_embedded_invoices(data, name)])


def _embedded_invoices(data: bytes, name: str) -> Iterator[Document]:
    for part, content in attachments_of(data, name):
        if not part.lower().endswith(".xml"):  # as each of the standards names it
            continue
        try:
            text = e_invoice_text(content)
        except etree.XMLSyntaxError as error:
            yield _unread(part, _damaged_xml(part, error))
        else:
            if text:
                yield Document.of_text(text, E_INVOICE).as_part(part)


def _xml(data: bytes, name: str) -> Document:
    try:
        text = e_invoice_text(data)
    except etree.XMLSyntaxError as error:
        if names_an_e_invoice(decode(data, name)):
            raise _damaged_xml(name, error) from None
        text = None  # its text is still there to be read, as that of any other XML is
    if text is None:
        return Document.of_text(decode(data, name).strip())
    return Document.of_text(text, E_INVOICE)


def _damaged_xml(name: str, error: etree.XMLSyntaxError) -> InputError:
    return InputError(f"{name} is damaged XML ({describe(error)[:200]}). Ask for it again.")


def _word(data: bytes, name: str, options: ReadOptions) -> Document:
    """One with no text of its own may be a scan that was pasted in."""
    if text := word_text(data, name):
        return Document.of_text(text)
    pictures = [Attachment(part, content) for part, content in word_pictures(data, name)]
    return Document.joined(_attachment(picture, options, DEEPEST_MAIL) for picture in pictures)


def _workbook(data: bytes, name: str) -> Document:
    from multidraft.documents import workbook  # openpyxl is slow to import

    sheets = [sheet for sheet in workbook.read_sheets(data, name, as_shown=True) if sheet.rows]
    pages = (Document.of_text(workbook.sheet_text(sheet)).as_part(sheet.name) for sheet in sheets)
    return Document.joined(pages)


def _mail(mail: Mail, name: str, options: ReadOptions, depth: int) -> Document:
    """The day of sending comes last, since it is seldom the date of what was sent."""
    if depth > DEEPEST_MAIL:
        raise OverLimit(
            f"{name} is inside over {DEEPEST_MAIL} other e-mails. Save it as a file of its own."
        )
    pages = [Document.of_text(mail.text)]
    pages += [_attachment(attachment, options, depth + 1) for attachment in mail.attachments]
    if mail.sent:
        pages.append(Document.of_text(f"Sent: {mail.sent}"))
    return Document.joined(pages)


def _attachment(attachment: Attachment, options: ReadOptions, depth: int) -> Document:
    """One that cannot be read spoils no other, and leaves a page that says so."""
    name, content = attachment.name, attachment.content
    if not content:
        return _unread(name, InputError(f"{name} is empty. Ask for it again."))
    try:
        if isinstance(content, Mail):
            return _mail(content, name, options, depth).as_part(name)
        return _read(content, name, type_of(content, name).media, options, depth).as_part(name)
    except OverLimit:
        raise
    except InputError as error:
        return _unread(name, error)


def _unread(part: str, error: InputError) -> Document:
    return Document.of_text(f"[Not read: {error}]", UNREAD).as_part(part)
