"""The built-in readers."""

import pytest

from multidraft import InputError
from tests import files
from tests.extensions import read

PDF = "application/pdf"
FILLER = "The weather stayed mild that week. " * 500
REPORT = f"Annual report\n{FILLER}The vault code is 7341. {FILLER}\n\nWhat is the vault code?"


def test_an_excerpt_keeps_the_head_the_question_and_what_bears_on_it(world):
    excerpt = read(world, "excerpt", REPORT, characters=120, head=1)
    assert excerpt.startswith("Annual report\n")
    assert "The vault code is 7341." in excerpt
    assert excerpt.endswith("\n\nWhat is the vault code?")
    assert len(excerpt) < 150


def test_an_excerpt_keeps_what_a_pattern_matches_whatever_it_is_about(world):
    excerpt = read(world, "excerpt", REPORT, characters=60, about="weather", keep=["{number}"])
    assert "7341" in excerpt


def test_a_short_text_is_its_own_excerpt(world):
    assert read(world, "excerpt", "Short.\n\nWhy?") == "Short.\n\nWhy?"


def test_a_pdfs_text_is_read_with_its_question(world):
    text = read(world, "document", "How much?", PDF, files.pdf("Shop", "Total 5.00"))
    assert text == "Shop\nTotal 5.00\n\nHow much?"


@pytest.mark.parametrize(
    ("reader", "data", "message"),
    [
        pytest.param("document", files.pdf("x", password="secret"), "has a password", id="locked"),
        pytest.param("document", files.pdf("x")[:200], "cannot be read as a PDF", id="cut"),
        pytest.param("document", files.pdf(), "no text was found", id="blank"),
        pytest.param("verbatim", files.pdf("x"), 'Use reader = "document"', id="verbatim"),
    ],
)
def test_a_pdf_that_cannot_be_read_says_why(world, reader, data, message):
    with pytest.raises(InputError, match=message):
        read(world, reader, media=PDF, data=data)


@pytest.mark.parametrize(("form", "media"), [("PNG", "image/png"), ("PDF", PDF)])
def test_an_image_or_a_scan_is_read_by_ocr(world, form, media):
    scan = files.image("TOTAL 15.70", form=form)
    assert read(world, "document", media=media, data=scan) == "TOTAL 15.70"


def test_without_tesseract_the_message_says_how_to_get_it(world, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="Install tesseract-ocr"):
        read(world, "document", media="image/png", data=files.image("x"), engine="tesseract")


def test_the_vision_reader_shows_the_model_the_image(world, ollama):
    ollama.play("TOTAL 15.70")
    assert read(world, "vision", media="image/png", data=files.image("x")) == "TOTAL 15.70"
    (image,) = ollama.calls[0]["messages"][0]["images"]
    assert image.startswith("iVBOR")  # a PNG in base 64


def test_a_model_call_is_on_record_with_only_the_hash_of_its_image(world):
    read(world, "vision", media="image/png", data=files.image("x"))
    (call,) = world.rows("call.", "call")
    (image,) = call.record.messages[0]["images"]
    assert len(image) == 64
