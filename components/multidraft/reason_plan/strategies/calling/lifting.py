"""From the arguments that a model wrote to calls. It never writes a `for_each` itself.

Where it gives a list, a pattern or a field's name for a single value, that is what it means.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.paths import role_of
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import ITEM
from multidraft.reason_plan.strategies.calling.arguments import Arguments
from multidraft.reason_plan.strategies.calling.made import Call, Offer
from multidraft.reason_plan.strategies.calling.workspace import LIST_ALL_FILES, PEEK_AT_ANSWERS

_AT_ANY_DEPTH = re.compile(r"\b(?:its|their|including|all) sub-?(?:folders|dir)|recursive", re.I)
_FIELD = re.compile(r"\$\{([^{}]+)\}")


def calls_for(
    written: Sequence[dict[str, Any]],
    arguments: Arguments,
    tools: Mapping[str, ToolInfo],
    ids: Iterator[str],
) -> list[Call]:
    """Calls that need approval become one set where they can, so that one approval covers them."""
    calls = [call for args in written for call in _lifted(args, arguments, tools, ids)]
    tool = arguments.tool
    if tool.free or len(calls) < 2 or any(call.for_each or call.sources for call in calls):
        return calls
    return _as_one_set(calls)


def _as_one_set(calls: list[Call]) -> list[Call]:
    """Plain calls of one tool. They stay apart if they do not have the same arguments."""
    first = calls[0]
    if any(call.args.keys() != first.args.keys() for call in calls):
        return calls
    args, items = over_items([call.args for call in calls])
    varying = items[0]
    if not varying or any("." in name for name in varying):
        return calls
    return [replace(first, args=args, for_each=items)]


def over_items(calls: Sequence[dict[str, Any]]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The `args` and `for_each` of one step that makes these calls. An item has what varies."""
    first = calls[0]
    varying = [name for name in first if any(call[name] != first[name] for call in calls)]
    args = first | {name: references.to(f"{ITEM}.{name}") for name in varying}
    items = [{name: call[name] for name in varying} for call in calls]
    return args, items


def _lifted(
    args: dict[str, Any], arguments: Arguments, tools: Mapping[str, ToolInfo], ids: Iterator[str]
) -> list[Call]:
    """The call, after the read that lists its items if it needs one."""
    filled: dict[str, Any] = {}
    for_each = None
    for name, value in args.items():
        offers = arguments.offers.get(name, ())
        filled[name] = _with_only_offers(value, offers)
        if offer := _offer_for_each(value, offers):
            if _writes_one_file(args, arguments):
                filled[name] = f"{offer.each_of}\n"  # among other text, a list is written out
            elif for_each in (None, offer.each_of):
                filled[name] = offer.in_item
                for_each = offer.each_of

    chosen = {name: value for name, value in args.items() if value in arguments.paths.get(name, ())}
    pattern = next((name for name, path in chosen.items() if "*" in path), None)
    if pattern is None or for_each:
        return [Call(next(ids), arguments.tool, filled, for_each)]
    folder, names = posixpath.split(chosen[pattern])
    by_answers = {name: path for name, path in chosen.items() if _FIELD.search(path)}
    read: dict[str, Any] = {"folder" if by_answers else "path": folder or "."}
    if names != "*":
        read |= {"pattern": names, "any_case": True}
    if by_answers:
        listing = Call(next(ids), tools[PEEK_AT_ANSWERS.tool], read, lists_a_pattern=True)
        filled[pattern] = references.to(f"{ITEM}.path")
        for name, path in by_answers.items():
            filled[name] = _FIELD.sub(lambda field: references.to(f"{ITEM}.names.{field[1]}"), path)
        for_each = references.to(listing.id)
    else:
        if _AT_ANY_DEPTH.search(arguments.material.request):
            read["recursive"] = True
        listing = Call(next(ids), tools[LIST_ALL_FILES.tool], read, lists_a_pattern=True)
        filled[pattern] = references.to(ITEM)
        for_each = references.to(f"{listing.id}.files")
    return [listing, Call(next(ids), arguments.tool, filled, for_each)]


def _offer_for_each(value: Any, offers: Sequence[Offer]) -> Offer | None:
    """None if the argument can take the value whole."""
    meant = [offer for offer in offers if offer.reference == value]
    return meant[0] if meant and all(offer.each_of for offer in meant) else None


def _writes_one_file(args: dict[str, Any], arguments: Arguments) -> bool:
    """Once for each item, each write would replace the last."""
    parameters = arguments.parameters
    files = [name for name in args if role_of(parameters.get(name, {})) == "new file"]
    return any(not _FIELD.search(args[name]) for name in files if isinstance(args[name], str))


def _with_only_offers(value: Any, offers: Sequence[Offer]) -> Any:
    """Whatever else looks like a reference is text."""
    literal = references.escaped(value)
    if isinstance(literal, str):
        for reference in {offer.reference for offer in offers}:
            literal = literal.replace(references.escaped(reference), reference)
    return literal
