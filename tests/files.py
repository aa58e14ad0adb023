"""PDFs, images and mail for tests, made from lines of text."""

import io
from email.message import EmailMessage

import openpyxl
import pypdf
from PIL import Image, ImageDraw, ImageFont
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def _dictionary(**entries):
    named = {k: NameObject(v) if isinstance(v, str) else v for k, v in entries.items()}
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in named.items()})


def pdf(*lines, password=None):
    writer, content, out = pypdf.PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = writer.add_blank_page(300, 300)
    font = _dictionary(Type="/Font", Subtype="/Type1", BaseFont="/Courier")
    page[NameObject("/Resources")] = _dictionary(Font=_dictionary(F1=font))
    shown = " ".join(f"({line}) Tj T*" for line in lines)
    content.set_data(f"BT /F1 11 Tf 15 TL 20 270 Td {shown} ET".encode())
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(out)
    return out.getvalue()


def image(*lines, form="PNG"):
    picture, out = Image.new("L", (620, 60 + 44 * len(lines)), "white"), io.BytesIO()
    font = ImageFont.load_default(30)
    ImageDraw.Draw(picture).multiline_text((30, 30), "\n".join(lines), "black", font, spacing=14)
    picture.save(out, form)
    return out.getvalue()


def mail(body="See attached.", **attachments):
    message = EmailMessage()
    message["From"] = "billing@example.com"
    message["Subject"] = "Your bill"
    message.set_content(body)
    for name, content in attachments.items():
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message.as_bytes()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(written := io.BytesIO())
    return written.getvalue()
