"""What the routes' handlers can ask the framework for."""

from typing import Annotated, Any

import msgspec
from litestar.di import NamedDependency
from litestar.params import HeaderParameter, QueryParameter

from multidraft.app.request_store import RequestStore
from multidraft.gateway.service import Service

TheService = NamedDependency[Service]  # by the name `service`
Store = NamedDependency[RequestStore]  # by the name `store`. It writes under the caller's name

Before = Annotated[int | None, QueryParameter(ge=1, le=2**62)]
Limit = Annotated[int, QueryParameter(ge=1, le=200)]
IdempotencyKey = Annotated[
    str | None,
    HeaderParameter(
        name="Idempotency-Key",
        description="The same key gives the same request, and with another body a 409.",
    ),
]


class Body(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The base of what is posted."""


class Filled(Body):
    """A form, as `forms.read_form` takes it."""

    filled: Any
