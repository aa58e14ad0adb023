"""The real OCR engines, on small pages."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from multidraft import InputError
from multidraft.documents.ocr import engine_for
from multidraft.documents.ocr.languages import is_built_in
from multidraft.documents.options import ReadOptions
from tests.pages import picture
from tests.world import need

LINES = ("Larkspur Joinery Ltd", "Total 86.40")


@pytest.fixture
def tesseract():
    need(shutil.which("tesseract"), "Tesseract is not installed")


def read(degrees=0, **options):
    page = picture(*LINES).convert("RGB").rotate(degrees, expand=True, fillcolor="white")
    return engine_for(ReadOptions(**options)).read(page)


def assert_is_upright(document, degrees, engine):
    (page,) = document.pages
    assert (page.text, page.turned, page.read_by) == ("\n".join(LINES), degrees, engine)
    total = page.words[-1]
    pixels = [edge * side for edge, side in zip(total.box, page.size * 2, strict=True)]
    assert pixels == pytest.approx([105, 80, 185, 103], abs=10)
    assert total.score > 0.9


@pytest.mark.parametrize(
    "degrees", [0, 270, *(pytest.param(other, marks=pytest.mark.slow) for other in (90, 180))]
)
def test_rapidocr_reads_a_page_that_is_any_way_up(degrees):
    assert_is_upright(read(degrees), degrees, "rapidocr")


@pytest.mark.parametrize(
    "degrees", [0, *(pytest.param(other, marks=pytest.mark.slow) for other in (90, 180, 270))]
)
def test_tesseract_reads_a_page_that_is_any_way_up(tesseract, degrees):
    assert_is_upright(read(degrees, engine="tesseract"), degrees, "tesseract")


@pytest.mark.slow
def test_a_crooked_page_keeps_its_lines():
    assert read(6).text == "\n".join(LINES)


@pytest.mark.parametrize("language", ["eng", "de", "eng+fra", "chi_sim", "jpn"])
def test_rapidocrs_own_model_is_used_for_the_scripts_that_it_has(language):
    assert engine_for(ReadOptions(language=language)).method.startswith("rapidocr")


@pytest.mark.parametrize(
    "language", ["rus", "eng+ara", "hin", "kor", "vie", "aze_cyrl", "nonsense"]
)
def test_other_scripts_are_not_left_to_it(language):
    assert not is_built_in(language)
    with pytest.raises(InputError, match="cannot read the language"):
        engine_for(ReadOptions(engine="rapidocr", language=language))


def test_a_language_that_tesseract_lacks_is_named(tesseract):
    with pytest.raises(InputError, match='no data for the language "chr"'):
        engine_for(ReadOptions(language="chr"))


def test_tesseract_takes_the_users_own_data(tesseract, tmp_path):
    listing = subprocess.check_output(["tesseract", "--list-langs"], text=True)
    installed = Path(re.findall('"(.*)"', listing)[0])
    folder = tmp_path / "my models"
    folder.mkdir()
    shutil.copy(installed / "eng.traineddata", folder / "till.traineddata")
    assert read(language="till", models=folder).text == "\n".join(LINES)


@pytest.mark.slow
def test_rapidocr_takes_the_users_own_model(tmp_path):
    """This one's list of characters has 8 and 6 swapped."""
    from multidraft.documents.ocr.networks import ModelFiles

    model = ModelFiles.of(None).recognition.read_bytes()
    (tmp_path / "mine_rec.onnx").write_bytes(model.replace(b"\n6\n7\n8\n", b"\n8\n7\n6\n"))
    assert read(models=tmp_path).text.endswith("Total 68.40")
    assert engine_for(ReadOptions(models=tmp_path)).method != engine_for(ReadOptions()).method


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "has no OCR model"),
        (["a_rec.onnx", "b_rec.onnx"], "has both a_rec.onnx and b_rec.onnx"),
        (["a_det.onnx"], "a_det.onnx cannot be loaded"),
    ],
)
def test_a_folder_of_models_that_cannot_be_used_says_why(tmp_path, names, message):
    for name in names:
        (tmp_path / name).write_text("no model")
    with pytest.raises(InputError, match=message):
        read(models=tmp_path)
