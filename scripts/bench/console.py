"""The console's speed in a large home: .venv/bin/python scripts/bench/console.py DATA

It needs Chromium and the test extra. docs/reference/performance.md has the method.
"""

import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from piles import copies, multidraft, rows_of, write_job, write_rows
from playwright.sync_api import Page, sync_playwright
from workload import COMMAND

SCANS = 10
VISITS = 5
SECONDS_A_ROW = 2.0
PATIENCE_MS = 1_800_000

# Each page's address, and what shows that it has loaded.
PAGES = {
    "overview": ("", ".figure"),
    "rows": ("rows", "tbody tr"),
    "rows, searched": ("rows?search=no+such+words", "p.empty"),
    "rows, filtered": ("rows?status=to+review", "tbody tr, p.empty"),
    "requests": ("requests", "tbody tr"),
    "requests, searched": ("requests?search=no+such+words", "p.empty"),
    "history": ("history", "tbody tr"),
    "questions": ("questions", "p.empty"),
    "components": ("components", ".node"),
}
# These time what happens in the page by the page's own clock.
_UNTIL = """
    const started = performance.now();
    const until = (holds) => new Promise((done) => {
        const look = () => (holds() ? done(performance.now() - started) : setTimeout(look, 2));
        look();
    });
    const isShown = () => {
        const picture = document.querySelector(".sheet img");
        return Boolean(document.querySelector(".words") || picture?.naturalWidth);
    };
"""
_OPEN = f"""([address, selector]) => {{
    {_UNTIL}
    location.hash = "#/" + address;
    return until(() => selector ? document.querySelector(selector) : isShown());
}}"""
_SAVE = f"""() => {{
    {_UNTIL}
    const before = location.hash;
    const sheet = document.querySelector(".sheet");
    document.querySelector(".actions .primary").click();
    const isDone = () => document.querySelector(".empty .primary");
    return until(() => location.hash !== before && !sheet.isConnected && (isShown() || isDone()));
}}"""


def build(job: str, data: Path, folder: Path, count: int) -> None:
    """It goes on where an earlier run stopped."""
    rows = write_job(job, data, folder)
    if job == "receipts":
        (folder / "scans").mkdir(exist_ok=True)
        for scan in sorted((data / "scans/inbox").iterdir())[:SCANS]:
            shutil.copy(scan, folder / "scans")
        multidraft(folder, "batch", "scans")
    write_rows(folder / "rows.jsonl", copies(rows, count))
    multidraft(folder, "batch", "rows.jsonl")


@contextmanager
def console(folder: Path) -> Iterator[Page]:
    command = [str(COMMAND), "serve", "--port", "0"]
    server = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    try:
        link = next(line for line in server.stderr or () if "#token=" in line).split()[-1]
        with sync_playwright() as playwright:
            path = shutil.which("chromium") or shutil.which("google-chrome")
            browser = playwright.chromium.launch(executable_path=path, args=["--no-proxy-server"])
            page = browser.new_page()
            page.set_default_timeout(PATIENCE_MS)
            page.goto(link)
            page.wait_for_selector("nav a")
            yield page
    finally:
        server.terminate()
        server.wait()


def time_to_open(page: Page, address: str, selector: str | None) -> float:
    page.evaluate(_OPEN, ["upload", ".drop"])
    return float(page.evaluate(_OPEN, [address, selector]))


def time_the_review(
    page: Page, count: int, expected: dict[str, Any] | None
) -> dict[str, list[float]]:
    """From the press that saves one row, until the next one's document is on screen."""
    times = defaultdict(list)
    for _ in range(count):
        if not page.locator(".workspace").count():
            break
        time.sleep(SECONDS_A_ROW)
        if expected:
            page.get_by_label("answer", exact=True).fill(expected[page.locator("h1").inner_text()])
        for box in page.get_by_role("checkbox").all():
            box.check()
        page.wait_for_selector(".actions .primary[aria-disabled=false]")
        taken = float(page.evaluate(_SAVE))
        times["a scan" if page.locator(".sheet img").count() else "text"].append(taken)
    return times


def show(name: str, times: list[float]) -> None:
    slow = sum(one >= 200 for one in times)
    figures = f"median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms"
    print(f"{name}: {figures}; {slow} of {len(times)} took 200 ms or more", flush=True)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path, resolve_path=True))
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--job", type=click.Choice(["messages", "receipts"]), default="messages")
@click.option("--rows", "count", default=50_000)
@click.option("--reviewed", default=100)
@click.option("--built", is_flag=True, help="FOLDER has the home from an earlier run.")
def main(data: Path, folder: Path, job: str, count: int, reviewed: int, built: bool) -> None:
    """Build a home in FOLDER, and time its console."""
    if not built:
        build(job, data, folder, count)
    expected = None
    if job == "messages":
        expected = {row["id"]: row["expected"] for row in rows_of(folder / "rows.jsonl")}
    started = time.monotonic()
    multidraft(folder, "list", "-n", 1)
    print(f"the row index catches up: {time.monotonic() - started:.1f} s", flush=True)
    with console(folder) as page:
        show("the first row after a start", [time_to_open(page, "review", None)])
        for kind, times in time_the_review(page, reviewed, expected).items():
            show(f"the next row, {kind}", times)
        if job == "receipts":
            show(
                "a scan, from the table",
                [time_to_open(page, f"rows/{n}", None) for n in range(1, SCANS + 1)],
            )
        show("the overview's estimates", [time_to_open(page, "", ".rates table")])
        for name, (address, selector) in PAGES.items():
            show(name, [time_to_open(page, address, selector) for _ in range(VISITS)])


if __name__ == "__main__":
    main()
