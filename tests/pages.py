"""PDFs and scans whose pages are made up piece by piece, and a stand-in for a slow OCR engine."""

import io
import zlib

from PIL import Image

from multidraft.formats.document import Box, Document, Word
from tests import files

SIDE = 300  # of a page, in points


def text(words, left=20, bottom=270, mode=0):
    """Drawing commands. Mode 3 is invisible."""
    return f"BT /F1 11 Tf {mode} Tr {left} {bottom} Td ({words}) Tj ET "


SCAN = f"q {SIDE} 0 0 {SIDE} 0 0 cm /Scan Do Q "  # draws the page's picture over all of it


def pdf(*pages, picture=None, page_keys="", root_keys=""):
    """Each page is its drawing commands."""
    picture = (picture or Image.new("L", (8, 8), "white")).convert("L")
    image_keys = f"/Subtype /Image /Width {picture.width} /Height {picture.height}"
    image_keys += " /ColorSpace /DeviceGray /BitsPerComponent 8"
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {root_keys} >>".encode(),
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        _stream(picture.tobytes(), image_keys),
    ]
    for commands in pages:
        page = f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {SIDE} {SIDE}] {page_keys}"
        page += " /Resources << /Font << /F1 3 0 R >> /XObject << /Scan 4 0 R >> >>"
        page += f" /Contents {len(objects) + 2} 0 R >>"
        objects += [page.encode(), _stream(commands.encode())]
    return _with_index(objects)


def _stream(content, keys=""):
    packed = zlib.compress(content)
    head = f"<< {keys} /Filter /FlateDecode /Length {len(packed)} >>\nstream\n"
    return head.encode() + packed + b"\nendstream"


def _with_index(objects):
    content = b"%PDF-1.7\n"
    index = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        index += f"{len(content):010} 00000 n \n"
        content += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    index += (
        f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(content)}\n%%EOF"
    )
    return content + index.encode()


def picture(*lines):
    return Image.open(io.BytesIO(files.image(*lines)))


def saved(image, form="PNG", **options):
    out = io.BytesIO()
    image.save(out, form, **options)
    return out.getvalue()


def seen(*lines, score=0.99, read_by="rapidocr"):
    """A page as OCR gives it, with its lines where `text` puts them if they are 15 points apart."""
    rows = []
    for number, line in enumerate(lines):
        top = (20 + 15 * number) / SIDE
        lefts = [(20 + 30 * index) / SIDE for index in range(len(line.split()))]
        boxes = [Box(left, top, left + 26 / SIDE, top + 12 / SIDE) for left in lefts]
        rows.append([Word(word, box, score) for word, box in zip(line.split(), boxes, strict=True)])
    return Document.of_lines(rows, read_by, (SIDE, SIDE))


class FakeEngine:
    """Sees `page` whatever it is shown, and keeps what it was shown."""

    method = "fake"

    def __init__(self, monkeypatch):
        self.page = seen("by OCR")
        self.shown = []
        for module in ("images", "pdf"):
            monkeypatch.setattr(f"multidraft.documents.{module}.engine_for", lambda options: self)

    def read(self, picture):
        self.shown.append(picture)
        return self.page
