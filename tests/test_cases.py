"""Small invented files of the kinds that land in an inbox, read with the plainest patterns."""

import json
from pathlib import Path

import pytest

from multidraft.formats.values import Conventions, read_date
from tests.pipeline import Pipeline
from tests.world import ROOT

CASES = Path(__file__).with_name("cases")
EXPECTED = {
    row["id"]: row["expected"]
    for row in map(json.loads, (CASES / "expected.jsonl").read_text().splitlines())
}
FORM = "filled-form--claim.pdf"  # its last amount is not its total
NEED_OCR = ("heic", "junk-text-layer", "office-scanner-pdf", "partial-text-layer", "sideways-scan")


@pytest.fixture(scope="module")
def pipeline(module_world):
    module_world.write(
        "multidraft.toml", (ROOT / "scripts/bench/cases/multidraft.toml").read_text()
    )
    with Pipeline(module_world) as running:
        yield running


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if name.startswith(NEED_OCR) else [])
        for name in sorted(EXPECTED.keys() - {FORM})
    ],
)
def test_the_file_gives_the_values_that_it_prints(pipeline, name):
    answer = pipeline.ask("", file=CASES / "inbox" / name).answer
    (day,) = read_date(answer["date"], Conventions(day_first=True))
    read = answer | {"date": day.isoformat()}
    assert {field: read[field] for field in EXPECTED[name]} == EXPECTED[name]


def test_a_forms_values_stand_beside_their_labels(pipeline):
    (reading,) = pipeline.ask("", file=CASES / "inbox" / FORM).percepts
    assert "Date: 15/03/2024\nTotal 86.40\n" in reading.text
