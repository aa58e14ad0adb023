"""The chores' data tools, as a user would write them."""

import csv
from pathlib import Path


def append_line(path: Path, line: str) -> str:
    """Add a line to the end of a file."""
    with path.open("a") as file:
        file.write(line + "\n")
    return "ok"


def count_lines(path: Path) -> int:
    """Count the lines of a file."""
    return len(path.read_text().splitlines())


def csv_total(path: Path, column: str) -> float:
    """Add up one column of a CSV file."""
    return sum(float(row[column]) for row in csv.DictReader(path.read_text().splitlines()))


def csv_rows(path: Path, column: str, value: str) -> str:
    """Get the rows of a CSV file in which a column has a value."""
    header, *rows = path.read_text().splitlines()
    place = header.split(",").index(column)
    return "\n".join([header, *(row for row in rows if row.split(",")[place] == value)])
