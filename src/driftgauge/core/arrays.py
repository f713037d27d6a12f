"""The array type that the stages share, and two quick ways to order one."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]


def stable_order(codes: Array) -> Array:
    """The order that sorts codes from -1 up. NumPy sorts 16-bit keys by radix, in linear time."""
    return np.argsort(
        codes.astype(np.int16) if codes.max(initial=0) < 2**15 else codes, kind="stable"
    )


def distinct(values: Array) -> Array:
    """The distinct values in order. For integers, `np.unique` hashes, which is far slower."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]
