"""How well documents are read: .venv/bin/python scripts/bench/documents.py COMMAND ...

A FOLDER has inbox/ and expected.jsonl. A run that was stopped goes on from what is in OUT.
docs/reference/documents.md has the method.
"""

import hashlib
import re
import resource
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
from data import Row, last_number, letters, read_lines, same_receipt
from runtime import ROOT, show
from workload import COMMAND

from multidraft import Request
from multidraft.checks.in_source import in_source
from multidraft.documents.images import read_image
from multidraft.documents.options import EngineName, ReadOptions
from multidraft.documents.pdf import read_pdf
from multidraft.formats.document import Document
from multidraft.log.readings import ReadOnce
from multidraft.topology import Task, Topology

HERE = Path(__file__).resolve().parent
INVOICE = {
    "supplier": {"type": "string", "format": "name"},
    "invoice_number": {"type": "string", "format": "identifier"},
    "date": {"type": "string", "format": "date"},
    "total": {"type": "number", "format": "money"},
}
FIGURE = re.compile(r"\d+(?:[.,/-]\d+)+")  # an amount or a date
THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)

folder_argument = click.argument("folder", type=click.Path(exists=True, path_type=Path))
out_argument = click.argument("out", type=Path)
engine_option = click.option("--engine", type=click.Choice(["rapidocr", "tesseract"]))


def _labels(folder: Path) -> dict[str, Row]:
    rows = read_lines(folder / "expected.jsonl")
    if not rows:
        raise SystemExit(f"{folder} has no expected.jsonl. Name the folder that has.")
    return {row["id"]: row["expected"] for row in sorted(rows, key=lambda row: row["id"])}


def _kept_in(out: Path, data: bytes) -> ReadOnce:
    def once(page: int, method: str, read: Callable[[], bytes]) -> bytes:
        path = out / "readings" / hashlib.sha256(data + f"{page} {method}".encode()).hexdigest()
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".part").write_bytes(read())
            path.with_suffix(".part").rename(path)
        return path.read_bytes()

    return once


def _read(path: Path, options: ReadOptions) -> Document:
    """The pages alone, without any XML in the file."""
    read = read_pdf if path.suffix.lower() == ".pdf" else read_image
    return read(path.read_bytes(), path.name, options)


def _scans(folder: Path, out: Path, engine: EngineName | None) -> Iterator[tuple[str, Document]]:
    options = ReadOptions(engine=engine, readings=partial(_kept_in, out))
    for name in _labels(folder):
        yield name, _read(folder / "inbox" / name, options)


def _batch(topology: Path, folder: Path, out: Path, fresh: bool) -> dict[str, Row]:
    """Each file's result. `batch` is given no label."""
    out.mkdir(parents=True, exist_ok=True)
    written = out / "results.jsonl"
    flags = ["--fresh"] if fresh else []
    batch = ["batch", str(folder / "inbox"), "-t", str(topology), "-o", str(written), *flags]
    subprocess.run([COMMAND, "--home", out / "home", *batch], stdout=subprocess.DEVNULL)
    results = {result["id"]: result for result in read_lines(written)}
    if not results:
        raise SystemExit("The batch failed; the cause is above.")
    return results


def _exported_answers(out: Path) -> dict[str, Any]:
    """With each date as the day that the product takes it for."""
    written = out / "export.jsonl"
    export = ["export", "--iso-dates", "-o", str(written)]
    subprocess.run([COMMAND, "--home", out / "home", *export], check=True)
    return {row["id"]: row["answer"] for row in read_lines(written)}


def _scored(results: dict[str, Row], labels: dict[str, Row], right: set[str]) -> dict[str, Any]:
    accepted = {name for name in results if results[name].get("accepted")}
    doubted = {name for name in results if results[name].get("doubts")}
    return {
        "files": len(labels),
        "right": len(right),
        "accepted": len(accepted),
        "wrong yet accepted": sorted(accepted - right),
        "wrong and doubted": len(doubted - right),
        "right yet doubted": sorted(doubted & right),
        "not right": sorted(labels.keys() - right),
    }


def _same_case(answer: Any, expected: Row) -> bool:
    return isinstance(answer, dict) and all(answer[field] == expected[field] for field in expected)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@folder_argument
@out_argument
@click.option("--fresh", is_flag=True, help="Draft again, from the readings that are kept.")
def cases(folder: Path, out: Path, fresh: bool) -> None:
    """Files of many kinds, through the plain {date} and {money} patterns."""
    labels = _labels(folder)
    results = _batch(HERE / "cases" / "multidraft.toml", folder, out, fresh)
    answers = _exported_answers(out)
    right = {name for name in answers if _same_case(answers[name], labels[name])}
    show(_scored(results, labels, right))


@main.command()
@folder_argument
@out_argument
@click.option("-t", "--topology", type=Path, help="Default: examples/receipts.")
@click.option("--fresh", is_flag=True, help="Draft again, from the readings that are kept.")
def receipts(folder: Path, out: Path, topology: Path | None, fresh: bool) -> None:
    """Scanned receipts through a whole topology. MULTIDRAFT_MODEL names its model."""
    topology = topology or ROOT / "examples" / "receipts" / "multidraft.toml"
    labels = _labels(folder)
    results = _batch(topology, folder, out, fresh)
    right = {name for name in results if same_receipt(results[name]["answer"], labels[name])}
    show(_scored(results, labels, right))


@main.command()
@folder_argument
@out_argument
@engine_option
def scans(folder: Path, out: Path, engine: EngineName | None) -> None:
    """Whether the text of each scanned receipt holds its company, date and total."""
    labels = _labels(folder)
    missing = {
        name: _missing(read.text, labels[name]) for name, read in _scans(folder, out, engine)
    }
    whole = sum(not fields for fields in missing.values())
    misses = {name: ", ".join(fields) for name, fields in missing.items() if fields}
    show({"scans": len(labels), "hold all three": whole, "missing": misses})


def _missing(text: str, expected: Row) -> list[str]:
    amounts = re.findall(r"\d+\.\d+", re.sub(r"(?<=\d),(?=\d{3})", "", text))
    holds = {
        "company": letters(expected["company"]) in letters(text),
        "date": letters(expected["date"]) in letters(text),
        "total": last_number(expected["total"]) in [float(amount) for amount in amounts],
    }
    return [field for field in holds if not holds[field]]


@main.command()
@folder_argument
def invoices(folder: Path) -> None:
    """Whether `in_source` passes each invoice's true values, from its pages alone."""
    topology = Topology(
        name="invoices", folder=".", task=Task(schema={"type": "object", "properties": INVOICE})
    )
    labels = _labels(folder)
    failures = {}
    for name, expected in labels.items():
        read = _read(folder / "inbox" / name, ReadOptions())
        request = Request(name, read.text, layout=read.layout)
        for field in INVOICE:
            if in_source({field: expected[field]}, request, topology=topology) is not True:
                failures[name] = f"{field} {expected[field]}"
    show({"invoices": len(labels), "pass": len(labels) - len(failures), "failures": failures})


@main.command()
@folder_argument
@click.argument("transcripts", type=click.Path(exists=True, path_type=Path))
@out_argument
@engine_option
def sureness(folder: Path, transcripts: Path, out: Path, engine: EngineName | None) -> None:
    """How many misread and rightly read figures each threshold on OCR's score would doubt.

    TRANSCRIPTS has each scan's true `text`, under an `id` that ends in the scan's name. The first
    half of the scans is to tune on, and the second to report.
    """
    texts = {row["id"].rpartition("-")[2]: row["text"] for row in read_lines(transcripts)}
    documents = list(_scans(folder, out, engine))
    middle = len(documents) // 2
    figures = {}
    for half, own in (("tune", documents[:middle]), ("report", documents[middle:])):
        counts: dict[str, Counter[str]] = {"right": Counter(), "misread": Counter()}
        for name, document in own:
            true = set(FIGURE.findall(texts[Path(name).stem]))
            for figure in FIGURE.finditer(document.text):
                score = document.place(*figure.span()).score or 0
                below = [f"below {threshold}" for threshold in THRESHOLDS if score < threshold]
                counts["right" if figure[0] in true else "misread"].update(["all", *below])
        figures[half] = {kind: dict(sorted(count.items())) for kind, count in counts.items()}
    show(figures)


@main.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@engine_option
def speed(folders: tuple[Path, ...], engine: EngineName | None) -> None:
    """The time for a page, with nothing kept. Run it on an idle machine."""
    options = ReadOptions(engine=engine)
    figures = {}
    for folder in folders:
        paths = [folder / "inbox" / name for name in _labels(folder)]
        first = _seconds_a_page(paths[0], options)  # which loads the libraries and the models
        seconds = sorted(_seconds_a_page(path, options) for path in paths)
        figures[folder.name] = {
            "first": first,
            "median": statistics.median(seconds),
            "mean": statistics.fmean(seconds),
            "slowest": seconds[-1],
        }
    show(figures)


def _seconds_a_page(path: Path, options: ReadOptions) -> float:
    started = time.perf_counter()
    pages = len(_read(path, options).page_layouts)
    return (time.perf_counter() - started) / pages


@main.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@engine_option
def memory(file: Path, engine: EngineName | None) -> None:
    """The peak memory after reading so many pages of one long PDF or TIFF. It needs Linux."""
    peaks = []

    def note_peak() -> None:
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6)

    def noting(page: int, method: str, read: Callable[[], bytes]) -> bytes:
        reading = read()
        del peaks[page - 1 :]  # a PDF's page may be read in two ways
        note_peak()
        return reading

    _read(file, ReadOptions(engine=engine, readings=lambda data: noting))
    note_peak()
    pages = [page for page in (1, 10, 100, 1000) if page < len(peaks)]
    show({f"MB after page {page}": peaks[page - 1] for page in pages} | {"MB in all": peaks[-1]})


if __name__ == "__main__":
    main()
