"""Bodies as msgpack, and the hash that chains each row to the one before it."""

import functools
import hashlib
from collections.abc import Callable, Sequence

import msgpack
import msgspec

from multidraft.base.errors import DamagedFile, StorageError
from multidraft.formats.records import KINDS, Record

GENESIS = bytes(32)  # stands for the hash before a topic's first row

pack: Callable[[Record], bytes] = msgspec.msgpack.Encoder().encode


def unpack(topic: str, offset: int, kind: str, version: int, body: bytes) -> Record:
    """The record in a row's body. `topic` and `offset` serve only to name the row in an error."""
    try:
        decode = _decoder(kind, version)  # which fails too, if `version` is damaged
        if decode:
            return decode(body)
    except (ValueError, TypeError, msgspec.DecodeError) as error:
        raise damaged(topic, offset, error) from None
    raise StorageError(f"row {topic}:{offset} was written by a later release. Upgrade multidraft.")


@functools.cache
def _decoder(kind: str, version: int) -> Callable[[bytes], Record] | None:
    """None for a kind or a version that this release does not know."""
    record_type = KINDS.get(kind)
    if record_type is None or version > record_type.version:
        return None
    return msgspec.msgpack.Decoder(record_type).decode


def damaged(topic: str, offset: int, why: object) -> StorageError:
    return StorageError(f"row {topic}:{offset} is damaged ({why}). Restore the log from a backup.")


def damaged_file(file_hash: str, what: str) -> DamagedFile:
    return DamagedFile(
        f"the stored file {file_hash[:12]} {what}. "
        "Submit the same file again, or restore the log from a backup."
    )


def body_hash(body: bytes) -> bytes:
    return hashlib.sha256(body).digest()


def row_hash(previous_hash: bytes, envelope: Sequence[object], body_hash: bytes) -> bytes:
    """A row's link in the chain. It takes the body's hash, so it holds once the body is pruned."""
    return hashlib.sha256(previous_hash + msgpack.packb(envelope) + body_hash).digest()
