"""Parsing XML that anyone may have written, and HTML as the text that a browser shows."""

import re
from collections.abc import Callable
from contextlib import suppress

from inscriptis.css_profiles import CSS_PROFILES
from inscriptis.html_engine import Inscriptis
from inscriptis.model.config import ParserConfig
from lxml import etree

from multidraft.base.errors import InputError
from multidraft.base.text import decode
from multidraft.documents.cents import raise_cents
from multidraft.documents.styles import Style, styles_in
from multidraft.formats.values.words import raised

Element = etree._Element

_STYLE = ParserConfig(css=CSS_PROFILES["strict"])  # which puts no spaces around a <span>
_PADDING = re.compile(r" {2,}")
_CODE_PAGE = re.compile(rb"""charset=["']?(windows-125\d|iso-8859-[2-9]|koi8-r)\b""", re.IGNORECASE)
_END_OF_PAGE = re.compile(r"</(body|html)\s*>", re.IGNORECASE)  # a browser reads on past it
_ZERO = re.compile(r"0[a-z%]*")
_INHERITED = ("visibility", "font-size")  # which an element inside can undo
_STRUCK_OUT = ("del", "s", "strike")
_TYPED_IN = ("text", "number", "date", "email", "tel")


def parse_xml(data: bytes) -> Element:
    """Entities are left unresolved, so that a file cannot pull in another."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    return etree.fromstring(data, parser)


def local_name(element: Element) -> str:
    """Its tag with no namespace. An unresolved entity has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def decode_html(data: bytes, name: str) -> str:
    """By the code page that it declares, unless it has been saved as UTF-8 since."""
    declared = _CODE_PAGE.search(data[:2000])
    if declared and data.decode(errors="ignore").encode() != data:
        with suppress(LookupError):
            return data.decode(declared[1].decode(), errors="replace")
    return decode(data, name)


def html_text(html: str, name: str) -> str:
    """A table's row is a line, with a tab between its cells."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    tree = etree.HTML(_END_OF_PAGE.sub("", html).encode(), parser)
    if fatal := parser.error_log.filter_from_fatals():  # the parser has dropped all that follows
        cause = fatal[0].message.partition(",")[0][:200]
        raise InputError(f"{name} cannot be read whole ({cause}). Save it as PDF.")
    if tree is None:
        return ""
    styles = styles_in(tree)
    _leave_what_shows(tree, styles, {})
    raise_cents(tree, styles)
    lines = (line.strip() for line in Inscriptis(tree, _STYLE).get_text().split("\n"))
    return "\n".join(_PADDING.sub("\t", line) for line in lines if line)


def _leave_what_shows(element: Element, styles: dict[Element, Style], inherited: Style) -> None:
    own = styles[element]
    if _is_left_out(element, own):
        tail = element.tail
        element.clear()
        element.tail = tail
        return
    inherited = inherited | {name: own[name] for name in _INHERITED if name in own}
    if element.tag == "input" and element.get("type", "text") in _TYPED_IN:
        element.text = element.get("value")
    if _is_invisible(inherited):
        _change_own_text(element, lambda text: "")
    if element.tag == "sup" or own.get("vertical-align") == "super":
        for part in element.iter():
            _change_own_text(part, raised)
    for child in element:
        _leave_what_shows(child, styles, inherited)


def _change_own_text(element: Element, change: Callable[[str], str]) -> None:
    element.text = change(element.text or "")
    for child in element:
        child.tail = change(child.tail or "")


def _is_left_out(element: Element, style: Style) -> bool:
    is_hidden = "hidden" in element.attrib or element.get("type") == "hidden"
    has_no_height = any(_ZERO.fullmatch(style.get(name, "")) for name in ("height", "max-height"))
    is_folded = has_no_height and style.get("overflow") == "hidden"
    lines = style.get("text-decoration-line") or style.get("text-decoration", "")
    is_struck_out = element.tag in _STRUCK_OUT or "line-through" in lines
    is_not_displayed = element.tag == "template" or style.get("display") == "none"
    return is_hidden or is_folded or is_struck_out or is_not_displayed


def _is_invisible(style: Style) -> bool:
    has_no_size = _ZERO.fullmatch(style.get("font-size", "")) is not None
    return has_no_size or style.get("visibility") in ("hidden", "collapse")
