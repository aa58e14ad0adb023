"""What OCR is shown of an image file."""

import numpy as np
import pytest
from PIL import Image

from multidraft import InputError
from multidraft.documents.images import read_image
from multidraft.documents.ocr import MOST_PIXELS
from multidraft.documents.options import ReadOptions
from tests.pages import FakeEngine, saved

BLACK = (0, 0, 0)
WHITE = (255, 255, 255)
ORIENTATION = 0x0112


@pytest.fixture
def shown(monkeypatch):
    engine = FakeEngine(monkeypatch)

    def read(data):
        read_image(data, "scan", ReadOptions())
        return engine.shown

    return read


def marked(width=40, height=20):
    """White, with a black top left corner."""
    image = Image.new("L", (width, height), "white")
    image.paste(0, (0, 0, 8, 8))
    return image


def corners(picture):
    return picture.getpixel((0, 0)), picture.getpixel((picture.width - 1, 0))


@pytest.mark.parametrize("form", ["PNG", "JPEG", "TIFF", "WEBP"])
def test_a_photograph_is_turned_as_its_camera_says(shown, form):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    (picture,) = shown(saved(marked(), form, exif=exif))
    left, right = corners(picture)
    assert picture.size == (20, 40)
    assert (left[0] > 240, right[0] < 15) == (True, True)


def test_a_scan_of_sixteen_bits_keeps_its_ink(shown):
    levels = np.asarray(marked()).astype(np.uint16) * 200 + 9000
    (picture,) = shown(saved(Image.fromarray(levels)))
    assert corners(picture) == (BLACK, WHITE)


def test_what_is_transparent_is_white(shown):
    image = Image.new("RGBA", (40, 20))
    image.paste((0, 0, 0, 255), (0, 0, 8, 8))
    (picture,) = shown(saved(image))
    assert corners(picture) == (BLACK, WHITE)


@pytest.mark.parametrize("form", ["MPO", "GIF"])
def test_a_second_frame_that_is_no_page_is_not_read(shown, form):
    assert len(shown(saved(marked(), form, save_all=True, append_images=[marked(20)]))) == 1


def test_each_frame_of_a_tiff_is_a_page(shown):
    fax = saved(marked(40), "TIFF", save_all=True, append_images=[marked(50), marked(60)])
    assert [picture.width for picture in shown(fax)] == [40, 50, 60]


def test_a_faxs_tall_dots_are_made_square(shown):
    (picture,) = shown(saved(marked().convert("1"), "TIFF", dpi=(200, 100), compression="group4"))
    assert picture.size == (40, 40)


def test_a_large_image_is_shrunk(shown):
    (picture,) = shown(saved(Image.new("1", (6000, 6000))))
    assert picture.width * picture.height == MOST_PIXELS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        pytest.param(saved(marked())[:60], "cannot be read as an image", id="cut"),
        pytest.param(b"P4 20000 20000 ", "has over 178 million pixels", id="huge"),
    ],
)
def test_an_image_that_cannot_be_read_says_why(shown, data, message):
    with pytest.raises(InputError, match=f"scan {message}"):
        shown(data)
