"""The Wasserstein distance of order 1: the area between two quantile functions."""

from math import isqrt

import numpy as np

from driftgauge.arrays import Array
from driftgauge.summary.numbers import Numbers

# No slice of a sketch holds more than this share of the rows, unless it is one tied value.
HEAVIEST_SLICE = 1e-3


def distance(reference: Numbers, current: Numbers) -> tuple[float, float | None]:
    """The distance, in the column's own units, and its error bound where a side is a sketch."""
    if reference.weights is None and current.weights is None:
        return _of_sorted(*sorted((reference.values, current.values), key=len)), None
    return _of_sketch(*sorted((reference, current), key=lambda side: side.weights is None))


def _of_sorted(small: Array, large: Array) -> float:
    """Over a stretch where one side stays above the other, the area is a difference of sums."""
    m, n = len(small), len(large)
    step = max(isqrt(n) // 16, -(-n // m), 8)
    starts = np.arange(0, n, step)
    whole, part = np.divmod(starts * m, n)
    ends = np.append(whole[1:], m - 1)
    crossing = (large[starts] < small[ends]) & (
        small[whole] < np.append(large[starts[1:]], large[-1])
    )
    overhang = np.append(small[whole] * (part / n), 0)
    areas = (np.add.reduceat(small, whole) + np.diff(overhang)) / m
    plain = np.abs(np.add.reduceat(large, starts) / n - areas)[~crossing].sum()

    # Each value of the larger side faces at most two of the smaller one.
    index = (starts[crossing, None] + np.arange(step)).ravel()
    index = index[index < n]
    position = index * (m / n)
    faced = position.astype(np.int64)
    share = np.minimum((faced + 1 - position) * (n / m), 1)
    values = large[index]
    first = np.abs(values - small[faced])
    second = np.abs(values - small.take(faced + 1, mode="clip"))
    return float(plain + (first * share + second * (1 - share)).sum() / n)


def _of_sketch(sketch: Numbers, other: Numbers) -> tuple[float, float | None]:
    """Compare the two sides' means over the sketch's slices: exact unless they cross in one."""
    cuts = sketch.ranks / sketch.present
    crossings = sketch.values[sketch.exact | (np.diff(cuts) > HEAVIEST_SLICE)]
    cuts = np.union1d(cuts, other.below(crossings) / other.present)
    origin = float(sketch.percentiles[49])
    gaps = np.diff(_areas(sketch, cuts, origin) - _areas(other, cuts, origin))
    error = sum(side.value_error / side.present for side in (sketch, other))
    if not sketch.exact:
        error += sketch.value_error / sketch.present
    return float(np.abs(gaps).sum()), error or None


def _areas(side: Numbers, shares: Array, origin: float) -> Array:
    """The area under the quantile function, from 0 to each share."""
    heights = side.values - origin
    sums = np.cumsum(heights if side.weights is None else heights * side.weights)
    return np.asarray(
        np.interp(shares * side.present, side.ranks, np.append(0, sums)) / side.present
    )
