"""Whose a token is: a named person's, or one of the two that the home has for anyone."""

import hmac
from dataclasses import dataclass

from multidraft.app.users import SHARED_TOKEN, Users
from multidraft.base import tokens
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import Log


@dataclass(frozen=True)
class Caller:
    name: str
    role: r.Role

    def may(self, needed: r.Role) -> bool:
        return r.ROLES.index(self.role) >= r.ROLES.index(needed)


class Logins:
    def __init__(self, home: Home, log: Log) -> None:
        self._full = tokens.FULL.value(home)
        self._read_only = tokens.READ_ONLY.value(home)
        if self._full == self._read_only:
            raise InputError(
                f"{tokens.FULL.variable} and {tokens.READ_ONLY.variable} are the same. Change one."
            )
        self._users = Users(log)

    def caller(self, token: bytes) -> Caller | None:
        if hmac.compare_digest(token, self._full.encode()):
            return Caller(SHARED_TOKEN, "operator")
        if hmac.compare_digest(token, self._read_only.encode()):
            return Caller(SHARED_TOKEN, "viewer")
        user = self._users.with_token(token) if token else None
        return Caller(user.name, user.role) if user else None
