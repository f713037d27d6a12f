"""The array type that the stages share, and a few helpers for it."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]


def stable_order(codes: Array) -> Array:
    """The order that sorts codes from -1 up. NumPy sorts 16-bit keys by radix, in linear time."""
    return np.argsort(
        codes.astype(np.int16) if codes.max(initial=0) < 2**15 else codes, kind="stable"
    )


def coarse(values: Array) -> Array:
    """Figures at single precision, which halves what they take in a snapshot."""
    mantissa, exponent = np.frexp(values)
    return np.ldexp(mantissa.astype(np.float32).astype(float), exponent)


def distinct(values: Array) -> Array:
    """The distinct values in order. For integers, `np.unique` hashes, which is far slower."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]


def standardise(columns: Array) -> Array:
    """Columns with a mean of 0 and a variance of 1. A constant one becomes zeros."""
    centred = columns - columns.mean(axis=0)
    scale = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    varies = scale > 1e-12 * np.abs(columns[0])
    return centred / np.where(varies, scale, np.inf)
