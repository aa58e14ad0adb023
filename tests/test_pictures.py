"""A file's pages as pictures, and the process that draws them."""

import io
import os
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from multidraft import Error, InputError
from multidraft.app import drawing
from multidraft.app.background import WorkerProcess
from multidraft.app.reviewing.sheets import SHEET_CHARACTERS, sheets_of, words_on
from multidraft.documents.file_types import type_of
from multidraft.documents.options import ReadOptions
from multidraft.documents.reading import read_file
from multidraft.formats.document import Document
from tests import files, pages

CASES = Path(__file__).with_name("cases") / "inbox"


def shown(data, name):
    """Each sheet that has a picture, with where its ink is as shares of it."""
    file_type = type_of(data, name).media
    document = read_file(data, name, file_type, ReadOptions())
    for sheet in sheets_of(document, file_type):
        if sheet.picture:
            picture = Image.open(io.BytesIO(drawing.as_jpeg(data, name, sheet.picture, 600)))
            ink = ImageOps.invert(picture.convert("L")).point(lambda level: level > 100).getbbox()
            yield sheet, [edge / picture.size[side % 2] for side, edge in enumerate(ink)]


@pytest.mark.parametrize(
    "data",
    [
        files.pdf("Total 88.60"),
        pages.pdf(pages.text("Total 88.60"), page_keys="/Rotate 90"),
        pages.pdf("0 1 -1 0 300 0 cm " + pages.text("Total 88.60")),
        files.mail(**{"bill.pdf": pages.pdf(pages.text("One"), pages.text("Two", 200, 20))}),
        pytest.param((CASES / "sideways-scan--right.png").read_bytes(), marks=pytest.mark.slow),
    ],
    ids=["upright", "rotated", "drawn sideways", "attached", "scanned sideways"],
)
def test_the_boxes_lie_on_the_words_of_the_picture(data):
    sheets = list(shown(data, "file"))
    assert sheets
    for sheet, ink in sheets:
        assert list(sheet.picture.printed) == pytest.approx(ink, abs=0.03)


def test_a_long_text_is_shown_in_parts_that_lose_no_word():
    document = Document("a line of words\n" * SHEET_CHARACTERS)
    sheets = sheets_of(document, None)
    assert max(sheet.end - sheet.start for sheet in sheets) <= SHEET_CHARACTERS
    assert [
        word.text for one in sheets for word in words_on(document, one)
    ] == document.text.split()


def test_a_damaged_file_says_so():
    with pytest.raises(InputError, match="cannot be read as a PDF"):
        drawing.count_pages(b"%PDF-1.7 cut off", "bad.pdf")


def test_work_that_kills_its_process_fails_alone():
    worker = WorkerProcess()
    with pytest.raises(Error, match="died"):
        worker.submit(os._exit, 1).result()
    assert worker.submit(abs, -1).result() == 1
    worker.abandon()
