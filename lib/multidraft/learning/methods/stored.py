"""What was learned, as bytes. It is plain data, so loading it runs no code (rule 21)."""

import io
from typing import Any

import msgspec
import numpy as np

_ARRAY = 1  # msgpack's code for a type of our own


def pack(value: Any) -> bytes:
    """Takes whatever msgspec does, such as a Struct, with NumPy arrays anywhere inside it."""
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def unpack(packed: bytes) -> Any:
    """A Struct comes back as a dictionary, and a tuple as a list."""
    return msgspec.msgpack.Decoder(ext_hook=_unpack_array).decode(packed)


def _pack_array(value: object) -> msgspec.msgpack.Ext:
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(f"a {type(value).__name__} cannot be stored")
    written = io.BytesIO()
    np.save(written, value, allow_pickle=False)
    return msgspec.msgpack.Ext(_ARRAY, written.getvalue())


def _unpack_array(code: int, written: memoryview) -> Any:
    return np.load(io.BytesIO(written), allow_pickle=False)
