"""What a page's style sheets say about each element, as far as it bears on the text."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cssselect2
import tinycss2
from lxml import etree

Style = dict[str, str]

_PROPERTIES = frozenset(
    {
        *("display", "visibility", "overflow", "height", "max-height"),
        *("font", "font-size", "vertical-align", "position"),
        *("text-decoration", "text-decoration-line"),
    }
)


class _Declaration(NamedTuple):
    name: str
    value: str
    is_important: bool


def styles_in(tree: etree._Element) -> dict[etree._Element, Style]:
    """Each element's own, without what it inherits. Rules such as those for print are left out."""
    matcher = cssselect2.Matcher()
    for sheet in tree.iter("style"):
        if sheet.get("media", "screen").strip().lower() in ("", "all", "screen"):
            for selector, declarations in _rules(sheet.text or ""):
                matcher.add_selector(selector, declarations)
    elements = cssselect2.ElementWrapper.from_html_root(tree).iter_subtree()
    return {element.etree_element: _style_of(element, matcher) for element in elements}


def _rules(sheet: str) -> Iterator[tuple[Any, list[_Declaration]]]:
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        if rule.type != "qualified-rule" or not (declarations := _declarations(rule.content)):
            continue
        try:
            selectors = cssselect2.compile_selector_list(rule.prelude)
        except cssselect2.SelectorError:
            continue  # as a browser passes over a rule that it does not understand
        yield from ((one, declarations) for one in selectors if not one.pseudo_element)


def _declarations(block: Any) -> list[_Declaration]:
    return [
        _Declaration(one.lower_name, tinycss2.serialize(one.value).strip().lower(), one.important)
        for one in tinycss2.parse_blocks_contents(block)
        if one.type == "declaration" and one.lower_name in _PROPERTIES
    ]


def _style_of(element: Any, matcher: Any) -> Style:
    """A later declaration wins: they go from the least specific to the inline and the important."""
    declarations = [one for *_, of_rule in matcher.match(element) for one in of_rule]
    declarations += _declarations(element.etree_element.get("style", ""))
    declarations.sort(key=lambda one: one.is_important)
    return {one.name: one.value for one in declarations}
