"""Where an input prints the value that a person gave for it."""

from multidraft.formats.values import Found, Kind, Source


def locate(source: Source, value: object, kind: Kind) -> list[Found]:
    """Each place that has the value. Failing that, the one that has nearly its letters."""
    if kind == "text" and not isinstance(value, str):
        kind = "number"
    places = source.find(value, kind)
    if not places and kind == "text":
        places = source.find(value, "name")
    return places
