"""The head digest: one line, kept elsewhere, by which a later audit shows that a log only grew.

It is "md1.HASH.LENGTHS". LENGTHS has each topic's length, and HASH covers the rows up to there.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping
from typing import Annotated, NamedTuple

import msgspec

from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.log import Log

PREFIX = "md1"
HASH_LENGTH = 64
MOST_UNPACKED_BYTES = 10**6

Offset = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]  # what the stores can hold


class HeadDigest(NamedTuple):
    hash: str
    heads: dict[str, int]  # each topic's last offset


def head_digest(log: Log, heads: Mapping[str, int]) -> str:
    """The digest of the log as it was when its topics had these lengths."""
    return f"{PREFIX}.{_hash_up_to(log, heads)}.{_pack(heads)}"


def read_digest(line: str) -> HeadDigest:
    """The parts of a line that `head_digest` wrote, or InputError."""
    refusal = InputError(
        f'that is no head digest. Give the whole line that starts with "{PREFIX}.".'
    )
    try:
        prefix, hash_, packed_heads = line.strip().split(".")
        heads = _unpack(packed_heads)
    except (ValueError, zlib.error, msgspec.DecodeError):
        raise refusal from None
    if prefix != PREFIX or len(hash_) != HASH_LENGTH:
        raise refusal
    return HeadDigest(hash_, heads)


def changes_since(log: Log, digest: HeadDigest) -> list[r.Flagged]:
    """How the rows that the digest covers differ from what they were."""
    removed = [
        r.Flagged("removed", topic, f"its row {head}, the last, is gone")
        for topic, head in digest.heads.items()
        if log.hash_at(topic, head) is None
    ]
    if removed:
        return removed
    if _hash_up_to(log, digest.heads) != digest.hash:
        message = "rows that the digest covers are not as they were"
        return [r.Flagged("rewritten", "the log", message)]
    return []


def _hash_up_to(log: Log, heads: Mapping[str, int]) -> str:
    """Each row's hash covers all before it in its topic, so the heads cover the log."""
    parts = []
    for topic, head in sorted(heads.items()):
        last_hash = log.hash_at(topic, head) or b""
        parts.append([topic, head, last_hash.hex()])
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _pack(heads: Mapping[str, int]) -> str:
    text = json.dumps(dict(heads), separators=(",", ":"))
    compressed = zlib.compress(text.encode(), level=9)
    return base64.urlsafe_b64encode(compressed).decode().rstrip("=")


def _unpack(packed: str) -> dict[str, int]:
    compressed = base64.urlsafe_b64decode(f"{packed}===")
    text = zlib.decompressobj().decompress(compressed, MOST_UNPACKED_BYTES)
    return msgspec.json.decode(text, type=dict[str, Offset])
