"""Parsing XML that anyone may have written, and HTML as the text that a browser shows."""

import re

import inscriptis
from inscriptis.css_profiles import CSS_PROFILES
from inscriptis.model.config import ParserConfig
from lxml import etree

Element = etree._Element

_STYLE = ParserConfig(css=CSS_PROFILES["strict"])  # which puts no spaces around a <span>
_PADDING = re.compile(r" {2,}")


def parse_xml(data: bytes) -> Element:
    """Entities are left unresolved, so that a file cannot pull in another."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    return etree.fromstring(data, parser)


def local_name(element: Element) -> str:
    """Its tag with no namespace. An unresolved entity has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def html_text(html: str) -> str:
    """A table's row is a line, with a tab between its cells."""
    lines = (line.strip() for line in inscriptis.get_text(html, _STYLE).split("\n"))
    return "\n".join(_PADDING.sub("\t", line) for line in lines if line)
