"""The base of what results are made of."""

from typing import Any

import msgspec


class Item(msgspec.Struct, frozen=True, kw_only=True):
    """Read by attribute, or by the name that it has in JSON."""

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]
