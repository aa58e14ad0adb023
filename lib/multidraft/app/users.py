"""The people with a login of their own. The log has the hash of each one's token, and no token."""

import hashlib
import secrets
import threading
from typing import NamedTuple

from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, choices
from multidraft.base.people import checked_name
from multidraft.formats import records as r
from multidraft.log import Entry, Log
from multidraft.log.base import reached

SHARED_TOKEN = "shared token"  # the name on whatever is done with the home's own full token
_KINDS = (r.UserAdded, r.UserRemoved)


class User(NamedTuple):
    name: str
    role: r.Role
    token_hash: str
    added_at: float
    added_by: str | None


class Users:
    """Each call sees every change so far. Safe to share between threads."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._by_key: dict[str, User] = {}
        self._position = 0
        self._lock = threading.Lock()

    def all(self) -> list[User]:
        with self._lock:
            self._catch_up()
            return list(self._by_key.values())

    def named(self, name: str) -> User | None:
        return next((user for user in self.all() if _key(user.name) == _key(name)), None)

    def with_token(self, token: bytes) -> User | None:
        given = _hash(token)
        for user in self.all():
            if secrets.compare_digest(user.token_hash, given):
                return user
        return None

    def _catch_up(self) -> None:
        head = self._log.heads().get(r.INPUT, 0)
        while self._position < head:
            page = self._log.read(r.INPUT, self._position, kinds=_KINDS)
            for row in page:
                match row.record:
                    case r.UserAdded(name, role, token_hash, added_by):
                        self._by_key[_key(name)] = User(name, role, token_hash, row.at, added_by)
                    case r.UserRemoved(name):
                        self._by_key.pop(_key(name), None)
            self._position = reached(page, head)


def add_user(store: RequestStore, name: str, role: r.Role) -> str:
    """Returns the new token, which cannot be had again."""
    name = checked_name(name)
    if _key(name) == SHARED_TOKEN:
        raise InputError(f'"{SHARED_TOKEN}" stands for the home\'s own token. Give another name.')
    token = secrets.token_urlsafe(24)
    users = Users(store.log)
    with store.log.transaction(sync=True) as transaction:
        if existing := users.named(name):
            raise InputError(
                f'"{existing.name}" has a login already. '
                "For a new token or role, remove that one first."
            )
        added = r.UserAdded(name, role, _hash(token.encode()), store.user)
        transaction.append(Entry(r.INPUT, added))
    return token


def remove_user(store: RequestStore, name: str) -> User:
    """Their token stops working at once. What they did stays on record."""
    users = Users(store.log)
    user = users.named(checked_name(name))
    if user is None:
        known = [other.name for other in users.all()]
        fix = choices(name, known) if known else "Nobody has one yet."
        raise InputError(f'"{name}" has no login. {fix}')
    store.append(r.UserRemoved(user.name, store.user))
    return user


def _key(name: str) -> str:
    return name.casefold()


def _hash(token: bytes) -> str:
    """A token is 192 random bits, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(token).hexdigest()
