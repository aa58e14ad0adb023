"""Format 1 had a request's file inside the body of its `submitted` row.

The upgrade swaps the value of `data` for the file's name, and leaves every other byte of the body
and both of the row's hashes alone. So the body that was hashed can be put together again, and
chains and digests from before the upgrade still hold.
"""

import io

import msgpack
import msgspec

from multidraft.formats import records as r

ROW_VERSION = 1  # of a `submitted` row that was written in format 1


def take_file_out(body: bytes) -> tuple[bytes, r.StoredFile, bytes] | None:
    """The body that names its file, that name, and the file. None if the body holds no file."""
    submitted = _decoded(body)
    if submitted is None or not isinstance(submitted.data, bytes):
        return None
    file = r.StoredFile.of(submitted.text, submitted.data)
    return _with_data(body, file), file, submitted.data


def file_named_by(body: bytes) -> r.StoredFile | None:
    """None if the body names no file, or cannot be read."""
    submitted = _decoded(body)
    return submitted.file if submitted else None


def as_written(body: bytes, data: bytes) -> bytes | None:
    """The body with its file put back. None if the upgrade would not have made `body` of that."""
    written = _with_data(body, data)
    moved = take_file_out(written)
    return written if moved and moved[0] == body else None


def _decoded(body: bytes) -> r.Submitted | None:
    try:
        return msgspec.msgpack.decode(body, type=r.Submitted)
    except (ValueError, TypeError, msgspec.DecodeError):
        return None


def _with_data(body: bytes, value: bytes | r.StoredFile) -> bytes:
    """Decoding and encoding again would not do: msgpack can write one map in several ways."""
    fields = msgpack.Unpacker(io.BytesIO(body), max_buffer_size=len(body))
    for _ in range(fields.read_map_header()):
        name = fields.unpack()
        start = fields.tell()
        fields.skip()
        if name == "data":
            return b"".join([body[:start], msgspec.msgpack.encode(value), body[fields.tell() :]])
    raise ValueError("the body has no data")
