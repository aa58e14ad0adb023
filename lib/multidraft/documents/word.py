"""The text of a .docx file: headers, body, notes and footers, with tracked changes accepted.

python-docx would leave out text boxes, content controls and insertions, where invoice templates
keep their values, so the XML is walked here.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator

from lxml import etree

from multidraft.base.errors import InputError, describe
from multidraft.documents.limits import open_archive
from multidraft.documents.markup import Element, local_name, parse_xml
from multidraft.formats.values.words import raised

_PARTS_IN_ORDER = ("header", "document", "footnotes", "endnotes", "footer")
# Deleted text, settings such as tab stops, and a second copy of a text box for older programs.
_NOT_SHOWN = frozenset({"del", "moveFrom", "pPr", "rPr", "sdtPr", "Fallback"})
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_OFF = ("0", "false", "off")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, etree.XMLSyntaxError)


def word_text(data: bytes, name: str) -> str:
    try:
        with open_archive(data, name) as archive:
            texts = [_tidy(_text(parse_xml(archive.read(part)))) for part in _parts(archive)]
    except _DAMAGE as error:
        raise InputError(
            f"{name} cannot be read as a Word file ({describe(error)[:200]}). Save it again."
        ) from None
    return "\n".join(dict.fromkeys(filter(None, texts)))  # sections often repeat one header


def word_pictures(data: bytes, name: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each picture, in the order in which they were put in."""
    with open_archive(data, name) as archive:
        paths = [path for path in archive.namelist() if path.startswith("word/media/")]
        for path in sorted(paths, key=_numeric_order):
            yield path.rpartition("/")[2], archive.read(path)


def _parts(archive: zipfile.ZipFile) -> Iterator[str]:
    paths = sorted(archive.namelist(), key=_numeric_order)
    for part in _PARTS_IN_ORDER:
        yield from (path for path in paths if re.fullmatch(rf"word/{part}\d*\.xml", path))


def _numeric_order(path: str) -> tuple[int, str]:
    return len(path), path


def _text(element: Element) -> str:
    tag = local_name(element)
    if tag == "t":
        return element.text or ""
    if tag in _CHARACTERS:
        return _CHARACTERS[tag]
    if tag in _NOT_SHOWN or (tag == "r" and _is_hidden(element)):
        return ""
    if tag == "tr":
        return _row(element)
    inside = "".join(map(_text, element))
    if tag == "r" and (_is_superscript(element) or _is_raised_cents(element, inside)):
        return raised(inside)
    if tag == "p":
        return f"{inside}\n"
    if tag == "txbxContent":
        return f"\n{inside}"
    return inside


def _row(row: Element) -> str:
    """One line, with tabs between the cells, unless a cell has several lines of its own."""
    cells = [text for cell in row if (text := _tidy(_text(cell)))]
    is_one_line = not any("\n" in cell for cell in cells)
    return ("\t" if is_one_line else "\n").join(cells) + "\n"


def _is_hidden(run: Element) -> bool:
    mark = run.find("{*}rPr/{*}vanish")
    return mark is not None and not any(value in _OFF for value in mark.attrib.values())


def _is_superscript(run: Element) -> bool:
    mark = run.find("{*}rPr/{*}vertAlign")
    return mark is not None and "superscript" in mark.attrib.values()


def _is_raised_cents(run: Element, text: str) -> bool:
    """Two digits that were moved off the line of the run before."""
    if not re.fullmatch("[0-9]{2}", text.strip()):
        return False
    before = next(run.itersiblings("{*}r", preceding=True), None)
    return before is not None and _height(run) not in ("0", _height(before))


def _height(run: Element) -> str:
    mark = run.find("{*}rPr/{*}position")
    return "0" if mark is None else "".join(map(str, mark.attrib.values()))


def _tidy(text: str) -> str:
    return "\n".join(line.strip() for line in text.split("\n") if line.strip())
