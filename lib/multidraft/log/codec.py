"""Bodies as msgpack, and the hash that chains each row to the one before it."""

import functools
import hashlib
from collections.abc import Callable, Sequence

import msgpack
import msgspec

from multidraft.base.errors import StorageError
from multidraft.formats.records import KINDS, Record

GENESIS = bytes(32)


pack: Callable[[Record], bytes] = msgspec.msgpack.Encoder().encode


@functools.cache
def _decoder(kind: str, version: int) -> Callable[[bytes], Record] | None:
    record = KINDS.get(kind)
    return msgspec.msgpack.Decoder(record).decode if record and version <= record.version else None


def unpack(topic: str, offset: int, kind: str, version: int, body: bytes) -> Record:
    try:
        if decode := _decoder(kind, version):
            return decode(body)
    except (ValueError, TypeError, msgspec.DecodeError) as error:
        raise damaged(topic, offset, error) from None
    raise StorageError(f"row {topic}:{offset} was written by a later release. Upgrade multidraft.")


def damaged(topic: str, offset: int, why: object) -> StorageError:
    return StorageError(f"row {topic}:{offset} is damaged ({why}). Restore the log from a backup.")


def body_hash(body: bytes) -> bytes:
    return hashlib.sha256(body).digest()


def link(previous: bytes, envelope: Sequence[object], body: bytes) -> bytes:
    """A row's hash. It takes the body's hash, so the chain holds once a body is pruned."""
    return hashlib.sha256(previous + msgpack.packb(envelope) + body).digest()
