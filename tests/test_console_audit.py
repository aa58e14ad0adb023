"""A whole job in Chromium: from an upload to an audited download, with two reviewers at once."""

import openpyxl
import pytest
from playwright.sync_api import expect

from tests import files
from tests.browser import button, go_to, link_for, row_on
from tests.clerks import BILL_READER, BILLS
from tests.command_line import run_json
from tests.serving import Served
from tests.world import drafter

pytestmark = pytest.mark.slow


def test_two_reviewers_go_from_an_upload_to_an_audited_download(world, visit):
    world.mine(BILL_READER)
    voices = drafter("mine:reads") + drafter("mine:reads", tag=2)
    world.topology(BILLS, voices, "[accept]\nmax_error = 0.3")
    world.write("inbox/empty.pdf", "")
    for number in range(30):
        bill = files.pdf(f"Shop {number}", "Tape 4.50", f"Total {number + 5}.25")
        (world.path / f"inbox/{number}.pdf").write_bytes(bill)
    served = Served(world)
    pages = {name: visit(link_for(served, name)) for name in ("ann", "ben")}
    ann = pages["ann"]

    go_to(ann, "Upload")
    ann.locator("input[name=folder]").set_input_files(world.path / "inbox")
    expect(ann.get_by_text("Drafted 30 of 30 rows")).to_be_visible()
    button(ann, "Dismiss").click()
    expect(ann.get_by_text("inbox/empty.pdf: dismissed.")).to_be_visible()

    for page in pages.values():
        go_to(page, "Review")
    last = dict.fromkeys(pages)
    while ann.get_by_text("Nothing needs review.").count() == 0:
        shown = {name: row_on(page, last[name]) for name, page in pages.items()}
        assert shown["ann"] is None or shown["ann"] != shown["ben"]
        last = shown
        for page in (pages[name] for name in pages if shown[name]):
            expect(page.locator(".why .badge")).to_have_text("audit")
            page.keyboard.press("Control+Enter")
            expect(page.get_by_text("This row is checked whole.")).to_be_visible()
            for _ in ("shop", "total", "item", "amount", "the button"):
                page.keyboard.press("Enter")

    (audit,) = run_json("report")["audits"]
    assert {act["user"] for act in run_json("history") if act["act"] == "confirmed"} == set(pages)
    go_to(ann, "Overview")
    expect(ann.locator(".badge", has_text="certified")).to_be_visible()
    go_to(ann, "Rows")
    ann.get_by_label("Only settled rows").check()
    with ann.expect_download() as download:
        button(ann, "Download .xlsx").click()
    download.value.save_as("rows.xlsx")
    book = openpyxl.load_workbook("rows.xlsx")
    header, *lines = book["rows"].values
    rows = [dict(zip(header, line, strict=True)) for line in lines]
    assert sorted(row["total"] for row in rows) == [number + 5.25 for number in range(30)]
    assert sum(row["accept.audit"] == audit["id"] for row in rows) == 30 - audit["checked"]
    assert book["lines"].max_row == 31
