"""The base of what results are made of."""

from collections.abc import Iterator
from typing import Any

import msgspec


class Item(msgspec.Struct, frozen=True, kw_only=True):
    """Read by attribute, or like a dict by the names that it has in JSON."""

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __iter__(self) -> Iterator[str]:
        """Without this, `in` and `for` would call `__getitem__` with 0."""
        return iter(self.to_dict())
