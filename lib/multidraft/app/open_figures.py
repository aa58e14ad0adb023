"""A figure such as 1.200 in a person's answer. Its point may group thousands, or begin decimals."""

from decimal import Decimal
from typing import Any

from multidraft.base.decimals import may_group_thousands
from multidraft.base.errors import InputError
from multidraft.formats.answers import Leaf, as_the_source_means_it, changing_leaves
from multidraft.formats.schemas import Schema, plain, types_of
from multidraft.formats.values import Conventions, Source, as_json_number, read_number


def is_an_open_figure(value: object, schema: Schema | None) -> bool:
    """Such text, for a number. A document or a locale settles it, and not JSON's grammar."""
    if not isinstance(value, str) or not may_group_thousands(value):
        return False
    return bool(_types(schema) & {"number", "integer"})


def is_read_as_thousands(figure: str, conventions: Conventions) -> bool:
    return read_number(figure, conventions) != Decimal(figure)


def with_decimals(figure: str) -> int | float:
    return as_json_number(Decimal(figure))


def as_meant(answer: Any, schema: Schema, source: Source) -> Any:
    """A person who copies a value from the document means it as the document does.

    An open figure also has decimals if the document has that value, and not the other.
    """

    def meant(leaf: Leaf) -> Any:
        if not is_an_open_figure(leaf.value, leaf.schema):
            return leaf.value
        has_decimals = _printed_readings(leaf.value, source) == {abs(Decimal(leaf.value))}
        return with_decimals(leaf.value) if has_decimals else leaf.value

    return as_the_source_means_it(changing_leaves(answer, schema, meant), schema, source)


def require_settled(figure: str, schema: Schema | None, source: Source) -> None:
    """For one that was typed beside answers that are shown with a decimal point.

    The locale alone cannot then make thousands of it.
    """
    is_unsettled = len(_printed_readings(figure, source)) != 1
    if is_unsettled and is_read_as_thousands(figure, source.conventions):
        _refuse_unless_whole(figure, schema)


def require_decimals(figure: str, schema: Schema, source: Source) -> None:
    """For one that a program may have written. Not even the document can make thousands of it."""
    meant = read_number(as_meant(figure, schema, source), source.conventions)
    if meant != Decimal(figure):
        _refuse_unless_whole(figure, schema)


def _refuse_unless_whole(figure: str, schema: Schema | None) -> None:
    if "number" in _types(schema):
        thousands = figure.replace(".", "")
        raise InputError(f'"{figure}" can be read in two ways. Write {thousands} or {figure}0.')


def _printed_readings(figure: str, source: Source) -> set[Decimal]:
    """Those of its two values that the document has, with any sign."""
    both = {abs(Decimal(figure)), abs(Decimal(figure.replace(".", "")))}
    printed = [reading for found in source.numbers for reading in found.readings]
    return {value for value in both if value in printed or -value in printed}


def _types(schema: Schema | None) -> set[str]:
    return set(types_of(plain(schema or {}, schema or {})))
