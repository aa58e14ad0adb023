"""Who may log in to the console and the API. Clients write these, on `input`."""

from typing import Literal

from multidraft.formats.records.base import Record

Role = Literal["viewer", "reviewer", "operator"]
ROLES: tuple[Role, ...] = ("viewer", "reviewer", "operator")  # each may do what those before may


class UserAdded(Record, frozen=True):
    kind = "user_added"
    name: str
    role: Role
    token_hash: str
    user: str | None = None  # who added them


class UserRemoved(Record, frozen=True):
    kind = "user_removed"
    name: str
    user: str | None = None
