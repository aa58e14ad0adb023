"""A caller's own schema, as a view of a job's answers. The job drafts and checks by its own."""

from typing import Any

from multidraft.formats.answers import Leaf, changing_leaves, coerce, with_iso_dates
from multidraft.formats.schemas import Schema, fields_of, plain, types_of
from multidraft.formats.values import Conventions

DEEPEST = 8  # a schema may refer to itself


def unviewable(view: Schema, own: Schema) -> str | None:
    """Why answers that fit `own` cannot be given as `view` wants them, if they cannot."""
    if box := box_in(view, own):
        return _mismatch(fields_of(view)[box], own, view, own, box, DEEPEST)
    return _mismatch(view, own, view, own, "", DEEPEST)


def viewed(answer: Any, view: Schema, own: Schema, conventions: Conventions) -> Any:
    """With the view's fields alone, and dates as ISO 8601 where they can be only one day."""
    answer = with_iso_dates(coerce(answer, own, conventions), own, conventions)
    if box := box_in(view, own):
        answer = {box: answer}
    if view == own:
        return answer
    narrowed = coerce(_narrowed(answer, view, view), view, conventions)
    return with_iso_dates(changing_leaves(narrowed, view, _spelled), view, conventions)


def widened(answer: Any, whole: Any, view: Schema, root: Schema | None = None) -> Any:
    """An answer in the view's form, with what the view leaves out taken from `whole`."""
    root = root or view
    view = plain(view, root)
    if isinstance(answer, list) and isinstance(whole, list) and len(answer) == len(whole):
        pairs = zip(answer, whole, strict=True)
        return [widened(item, other, view.get("items", {}), root) for item, other in pairs]
    fields = fields_of(view, root)
    if not (fields and isinstance(answer, dict) and isinstance(whole, dict)):
        return answer
    unseen = {name: value for name, value in whole.items() if name not in fields}
    return unseen | {
        name: widened(value, whole.get(name), fields.get(name, {}), root)
        for name, value in answer.items()
    }


def _spelled(leaf: Leaf) -> Any:
    """A view may want an amount as text."""
    wants_text = types_of(leaf.schema) - {"null"} == {"string"}
    return str(leaf.value) if wants_text and type(leaf.value) in (int, float) else leaf.value


def box_in(view: Schema, own: Schema) -> str | None:
    """Some clients can only ask for an object. Its one field then holds a label or a number."""
    names = list(fields_of(view))
    is_an_object = "object" in types_of(plain(own, own))
    return names[0] if len(names) == 1 and not is_an_object else None


def _mismatch(
    wanted: Schema, given: Schema, view: Schema, own: Schema, path: str, depth: int
) -> str | None:
    wanted = plain(wanted, view)
    given = plain(given, own)
    place = f'"{path}"' if path else "the answer"
    wanted_types = _types(wanted)
    given_types = _types(given)
    if wanted_types and given_types and wanted_types.isdisjoint(given_types):
        return f"{place} is of the type {' or '.join(sorted(given_types))} in the job"
    if "enum" in wanted:
        labels = [label for label in given.get("enum", ()) if label is not None]
        if lacking := [label for label in labels if label not in wanted["enum"]]:
            return f'{place} may be "{lacking[0]}" in the job'
    if depth == 0:
        return None
    if "items" in wanted and "items" in given:
        return _mismatch(wanted["items"], given["items"], view, own, path, depth - 1)
    fields = fields_of(given, own)
    for name, field in fields_of(wanted, view).items() if fields else ():
        inner_path = f"{path}.{name}" if path else name
        if name not in fields:
            return f'the job has no field "{inner_path}", only {", ".join(fields)}'
        if problem := _mismatch(field, fields[name], view, own, inner_path, depth - 1):
            return problem
    return None


def _types(schema: Schema) -> set[str]:
    types = {"number" if name == "integer" else name for name in types_of(schema)} - {"null"}
    return types | {"number", "string"} if schema.get("format") == "money" else types


def _narrowed(value: Any, wanted: Any, view: Schema) -> Any:
    wanted = plain(wanted, view)
    if isinstance(value, list):
        return [_narrowed(item, wanted.get("items", {}), view) for item in value]
    fields = fields_of(wanted or {"type": "object"}, view)
    if not isinstance(value, dict) or not fields:
        return value
    return {name: _narrowed(value[name], fields[name], view) for name in fields if name in value}
