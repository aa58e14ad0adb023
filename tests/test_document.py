"""A document's pages, lines and words, and the place of a stretch of its text."""

import msgspec

from multidraft.formats.document import Box, Document, Place, Word

TOTAL = [
    Word("Total", Box(0.1, 0.5, 0.2, 0.52), 0.99),
    Word("86.40", Box(0.8, 0.5, 0.9, 0.52), 0.7),
]
NAME = [Word("Larkspur", Box(0.1, 0.1, 0.2, 0.12)), Word("Ltd", Box(0.21, 0.1, 0.25, 0.12))]


def scan(*lines):
    return Document.of_lines(lines, "ocr", size=(600, 800))


def place_of(document, text):
    start = document.text.index(text)
    return document.place(start, start + len(text))


def test_plain_text_is_one_page_and_stays_as_it_is():
    (page,) = Document("a  b\n\nc").pages
    assert page.text == "a  b\n\nc"
    assert [[word.text for word in line.words] for line in page.lines] == [["a", "b"], ["c"]]


def test_a_value_keeps_its_page_box_and_score():
    document = Document.joined([scan(NAME), scan(), scan(TOTAL)])
    assert document.text == "Larkspur Ltd\n\nTotal 86.40"
    assert place_of(document, "86.40") == Place(3, Box(0.8, 0.5, 0.9, 0.52), 0.7)


def test_the_place_of_several_words_is_the_box_around_them():
    assert place_of(scan(NAME, TOTAL), "Larkspur Ltd") == Place(1, Box(0.1, 0.1, 0.25, 0.12), None)


def test_a_document_comes_back_whole_from_storage():
    document = Document.joined([Document.of_text("Hello"), scan(NAME, TOTAL).as_part("bill.pdf")])
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(document), type=Document)
    assert stored.pages == document.pages
    assert [page.part for page in stored.pages] == [None, "bill.pdf"]


def test_another_reading_tells_what_it_has_in_the_same_place():
    other = scan([Word("36.40", Box(0.79, 0.495, 0.9, 0.525))])
    assert other.text_at(place_of(scan(TOTAL), "86.40")) == "36.40"
    assert other.text_at(place_of(scan(TOTAL), "Total")) == ""


def test_a_wide_gap_is_told_from_a_space():
    document = scan(NAME, TOTAL)
    assert not document.is_column_gap(document.text.index(" Ltd"))
    assert document.is_column_gap(document.text.index(" 86.40"))
