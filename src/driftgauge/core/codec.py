"""Summaries as data-only bytes: MessagePack, with arrays as their raw numbers."""

from typing import Any, get_origin

import msgspec
import numpy as np

_DTYPES = ("<f8", "<i8")


def _encode_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(type(value))
    dtype = _DTYPES[value.dtype.kind != "f"]
    # Byte planes, not numbers, side by side: the high bytes barely change, so they compress.
    planes = np.ascontiguousarray(value, dtype).reshape(-1).view(np.uint8).reshape(-1, 8).T
    return dtype, value.shape, planes.tobytes()


def _decode_array(kind: Any, value: Any) -> Any:
    if np.ndarray not in (kind, get_origin(kind)):
        raise NotImplementedError(kind)
    dtype, shape, data = value
    if dtype not in _DTYPES:
        raise ValueError(f"unknown number type {dtype!r}")
    return np.frombuffer(data, np.uint8).reshape(8, -1).T.copy().view(dtype).reshape(shape)


def encode(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_encode_array)


def decode(data: bytes, kind: Any) -> Any:
    """Rebuild a value of this type, or raise `msgspec.DecodeError`."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_decode_array)


def convert(value: Any, kind: Any) -> Any:
    """A value as another type whose fields have the same names."""
    return decode(encode(value), kind)
