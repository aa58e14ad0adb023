"""Bodies as msgpack, and the hash that chains each row to the one before it."""

import hashlib
from collections.abc import Sequence

import msgpack
import msgspec

from multidraft.errors import StorageError
from multidraft.records import KINDS, Record

GENESIS = bytes(32)


def pack(record: Record) -> bytes:
    body: bytes = msgpack.packb(msgspec.to_builtins(record, builtin_types=[bytes]))
    return body


def unpack(row_id: str, kind: str, version: int, body: bytes) -> Record:
    record = KINDS.get(kind)
    if record is None or version > record.version:
        raise StorageError(f"row {row_id} was written by a later release. Upgrade multidraft.")
    try:
        return msgspec.convert(msgpack.unpackb(body), record, builtin_types=[bytes])
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise StorageError(
            f"row {row_id} is damaged ({error}). Restore the log from a backup."
        ) from None


def body_hash(body: bytes) -> bytes:
    return hashlib.sha256(body).digest()


def link(previous: bytes, envelope: Sequence[object], body: bytes) -> bytes:
    """A row's hash. It takes the body's hash, so the chain holds once a body is pruned."""
    return hashlib.sha256(previous + msgpack.packb(list(envelope)) + body).digest()
