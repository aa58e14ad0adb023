"""The cells of an .xlsx file, as text."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from multidraft.base.decimals import WithDecimals, may_group_thousands
from multidraft.base.errors import InputError, describe
from multidraft.documents.limits import MOST_CELLS, OverLimit, open_archive

_SIGNIFICANT_DIGITS = 15  # all that a spreadsheet shows, which hides the noise of binary sums
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)  # room for the largest float
_NOT_DIGITS = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')  # literals, colours and padding
_NEVER_WORKED_OUT = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*(</f>)?(<v ?/>|<v></v>)?</c>')
_CURRENCY = re.compile(r'\[\$([^\]-]+)|"\s*([A-Z]{3})\s*"|(?<!\[)([$€£¥₹])')


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: dict[int, list[str]]  # by the number that the sheet shows. Blank rows are left out


def read_sheets(data: bytes, name: str, as_shown: bool) -> list[Sheet]:
    """The sheets that are not hidden. A formula gives the value that was last worked out for it.

    `as_shown` rounds a number as its cell does, and adds the cell's currency. Without it, a number
    keeps all its digits.
    """
    try:
        with open_archive(data, name) as archive:
            sheets = [path for path in archive.namelist() if path.startswith("xl/worksheets/")]
            if as_shown and any(_NEVER_WORKED_OUT.search(archive.read(path)) for path in sheets):
                raise InputError(
                    f"{name} has formulas with no stored result. "
                    "Open it in a spreadsheet program, and save it."
                )
        with warnings.catch_warnings(action="ignore"):  # about styles and such, which are not read
            return list(_sheets(data, name, as_shown))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise InputError(
            f"{name} cannot be read as a workbook ({describe(error)[:200]}). Save it again."
        ) from None


def sheet_text(sheet: Sheet) -> str:
    """A line for each row, with a tab between its cells."""
    return "\n".join("\t".join(filter(None, cells)) for cells in sheet.rows.values())


def _sheets(data: bytes, name: str, as_shown: bool) -> Iterator[Sheet]:
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    cells_read = 0
    with closing(book):
        sheet: Any
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # some programs state them wrongly, which would lose rows
            rows = {}
            for number, row in enumerate(sheet.iter_rows(), 1):
                cells_read += max(1, len(row))
                if cells_read > MOST_CELLS:
                    raise OverLimit(f"{name} has over {MOST_CELLS:,} cells. Split it.")
                cells = [_cell_text(cell.value, cell.number_format, as_shown) for cell in row]
                if any(cell.strip() for cell in cells):
                    rows[number] = cells
            yield Sheet(sheet.title, rows)


def _cell_text(value: object, number_format: str | None, as_shown: bool) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float():
            return _number_text(value, number_format or "", as_shown)
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case datetime():
            return value.isoformat(" ", "seconds")
        case date():
            return value.isoformat()
    return unescape(str(value)).replace("\r\n", "\n").replace("\r", "\n")


def _number_text(value: float, number_format: str, as_shown: bool) -> str:
    """With a point and no grouping, whatever the locale of the program that saved it."""
    number = Decimal(value if isinstance(value, int) else f"{value:.{_SIGNIFICANT_DIGITS}g}")
    first_section = number_format.split(";")[0]
    digits = _NOT_DIGITS.sub("", first_section)
    if re.fullmatch("00+", digits) and number == number.to_integral_value():
        return f"{int(number):0{len(digits)}}"  # such as a postcode
    if not as_shown or not re.search("[0#]", digits) or re.search("[Ee/]", digits):
        return _settled(f"{number:f}", as_shown)
    if "%" in digits:
        return f"{_settled(_rounded(number * 100, digits), as_shown)}%"
    figure = _settled(_rounded(number, digits), as_shown)
    if currency := _CURRENCY.search(first_section):
        return f"{figure} {''.join(filter(None, currency.groups()))}"
    return figure


def _settled(figure: str, as_shown: bool) -> str:
    """So that no locale takes 3.142 for thousands. A table's cell has to keep its very text."""
    if not may_group_thousands(figure):
        return figure
    return f"{figure}0" if as_shown else WithDecimals(figure)


def _rounded(number: Decimal, digits: str) -> str:
    decimals = digits.partition(".")[2]
    least = decimals.count("0")
    most = least + decimals.count("#")
    whole, _, fraction = f"{_EXACT.quantize(number, Decimal(10) ** -most):f}".partition(".")
    fraction = fraction.rstrip("0").ljust(least, "0")
    return f"{whole}.{fraction}" if fraction else whole
