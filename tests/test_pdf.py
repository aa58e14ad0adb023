"""Reading a PDF: its text by position, its form, and which pages go to OCR."""

import pytest

from multidraft import InputError
from multidraft.base.errors import Halted
from multidraft.documents.options import ReadOptions
from multidraft.documents.pdf import read_pdf
from tests.pages import SCAN, FakeEngine, pdf, seen, text

TOTAL = text("Total") + text("86.40", left=200)
A_DOZEN_WORDS = "".join(text("one two three four", bottom=bottom) for bottom in (60, 40, 20))


@pytest.fixture
def engine(monkeypatch):
    return FakeEngine(monkeypatch)


@pytest.fixture
def no_engine(monkeypatch):
    monkeypatch.setattr("multidraft.documents.ocr.find_spec", lambda name: None)


def read(data, **options):
    return read_pdf(data, "a.pdf", ReadOptions(**options))


def field(keys, bottom=266):
    widget = f"<< /Subtype /Widget /T (a) /Rect [100 {bottom} 200 {bottom + 14}] {keys} >>"
    return f"/Annots [{widget}]"


def test_text_is_read_by_position_and_not_in_the_order_of_drawing():
    drawn = text("86.40", 200, 250) + text("A-1", 200) + text("Total", 20, 250) + text("Number")
    assert read(pdf(drawn)).text == "Number A-1\nTotal 86.40"


def test_a_value_keeps_its_page_and_box():
    document = read(pdf(text("Cover"), TOTAL))
    start = document.text.index("86.40")
    place = document.place(start, start + 5)
    assert (place.page, place.score) == (2, None)
    assert [edge * 300 for edge in place.box] == pytest.approx([200, 20, 227.5, 32], abs=1.5)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rotated_page_is_read_upright(degrees):
    (page,) = read(pdf(TOTAL, page_keys=f"/Rotate {degrees}")).pages
    assert (page.text, page.turned) == ("Total 86.40", 360 - degrees)


def test_text_up_the_margin_breaks_no_line():
    margin = "BT /F1 11 Tf 0 1 -1 0 120 262 Tm (copy) Tj ET"
    assert read(pdf(TOTAL + margin)).text == "Total 86.40\ncopy"


@pytest.mark.parametrize(
    "hidden",
    [text("99.00", 100, mode=3), text("99.00", 400)],
    ids=["invisible", "off the page"],
)
def test_text_that_the_page_does_not_show_is_left_out(hidden):
    assert read(pdf(TOTAL + hidden)).text == "Total 86.40"


def test_a_filled_field_stands_beside_its_label():
    assert read(pdf(text("Total"), page_keys=field("/FT /Tx /V (86.40)"))).text == "Total 86.40"


def test_a_hidden_field_is_left_out():
    assert read(pdf(text("Total"), page_keys=field("/FT /Tx /F 2 /V (86.40)"))).text == "Total"


def test_only_the_pages_that_need_it_go_to_ocr(engine):
    pages = read(pdf(TOTAL, SCAN, "")).pages
    assert [(page.text, page.read_by) for page in pages] == [
        ("Total 86.40", "text layer"),
        ("by OCR", "rapidocr"),
        ("", "text layer"),
    ]
    assert len(engine.shown) == 1


def test_a_scan_with_a_typed_footer_has_both_and_the_footer_once(engine):
    engine.page = seen("Total 86.40", "5canned")
    document = read(pdf(SCAN + text("Scanned", bottom=255)))
    assert document.text == "Total 86.40\nScanned"


@pytest.mark.parametrize(
    "drawn",
    [SCAN + text("Total 38.60", mode=3), text("Total 38.60") + SCAN, text(r"\001\002 \003\004")],
    ids=["another program's OCR", "text under the scan", "no character map"],
)
def test_a_text_layer_that_cannot_be_trusted_gives_way_to_ocr(engine, drawn):
    assert read(pdf(drawn)).text == "by OCR"


def test_ocr_can_be_demanded_or_forbidden(engine):
    assert read(pdf(TOTAL), ocr="always").text == "by OCR"
    assert read(pdf(SCAN + text("Total 38.60", mode=3)), ocr="never").text == "Total 38.60"


def test_without_ocr_a_scanned_page_says_what_to_install(no_engine):
    with pytest.raises(InputError, match=r"page 2 of a.pdf: .* pip install \"\.\[ocr\]\""):
        read(pdf(TOTAL, SCAN))


def test_without_ocr_a_page_with_a_picture_and_much_text_is_still_read(no_engine):
    assert len(read(pdf(SCAN + A_DOZEN_WORDS)).text.split()) == 12


def test_a_long_file_is_read_to_its_last_page():
    document = read(pdf(*(text(f"page {number}") for number in range(1, 41))))
    assert [page.text for page in document.pages] == [f"page {n}" for n in range(1, 41)]


def test_a_cancel_is_heeded_between_pages(engine):
    def stop_after_a_page():
        if engine.shown:
            raise Halted

    with pytest.raises(Halted):
        read(pdf(SCAN, SCAN), stop_if_cancelled=stop_after_a_page)
    assert len(engine.shown) == 1
