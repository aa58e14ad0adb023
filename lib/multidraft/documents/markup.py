"""Parsing XML that anyone may have written, and HTML as the text that a browser shows."""

import re
from contextlib import suppress

from inscriptis.css_profiles import CSS_PROFILES
from inscriptis.html_engine import Inscriptis
from inscriptis.model.config import ParserConfig
from lxml import etree

from multidraft.base.text import decode
from multidraft.formats.values.words import raised

Element = etree._Element

_STYLE = ParserConfig(css=CSS_PROFILES["strict"])  # which puts no spaces around a <span>
_PADDING = re.compile(r" {2,}")
_CODE_PAGE = re.compile(rb"""charset=["']?(windows-125\d|iso-8859-[2-9]|koi8-r)\b""", re.IGNORECASE)
_AT_RULE = re.compile(r"@[^{}@]*\{(?:[^{}]*\{[^{}]*\})*[^{}]*\}")  # such as for print, or a phone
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


def html_text(html: str) -> str:
    """A table's row is a line, with a tab between its cells."""
    tree = etree.HTML(html.encode(), etree.HTMLParser(encoding="utf-8"))
    if tree is None:
        return ""
    _as_a_browser_shows_it(tree)
    lines = (line.strip() for line in Inscriptis(tree, _STYLE).get_text().split("\n"))
    return "\n".join(_PADDING.sub("\t", line) for line in lines if line)


def _as_a_browser_shows_it(tree: Element) -> None:
    sheets = _AT_RULE.sub("", " ".join(style.text or "" for style in tree.iter("style")))
    hidden_classes = {
        selector.strip()[1:]
        for selectors, rules in (rule.partition("{")[::2] for rule in sheets.split("}"))
        if re.search(r"display\s*:\s*none", rules)
        for selector in selectors.split(",")
        if selector.strip().startswith(".")
    }
    for element in list(tree.iter(etree.Element)):
        is_hidden = "hidden" in element.attrib or element.get("type") == "hidden"
        has_hidden_class = not hidden_classes.isdisjoint(element.get("class", "").split())
        if is_hidden or has_hidden_class or element.tag in _STRUCK_OUT:
            tail = element.tail
            element.clear()
            element.tail = tail
        elif element.tag == "sup":
            element.text = raised(element.text or "")
        elif element.tag == "input" and element.get("type", "text") in _TYPED_IN:
            element.text = element.get("value")
