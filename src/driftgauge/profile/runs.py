"""Runs of consecutive periods."""

import numpy as np

from driftgauge.core.arrays import Array


def longest_run(holds: Array) -> range:
    """The longest run over which a condition holds; of equal ones, the last."""
    edges = np.flatnonzero(np.diff(np.concatenate([[False], holds, [False]])))
    if not len(edges):
        return range(0)
    starts, stops = edges[-2::-2], edges[::-2]
    longest = (stops - starts).argmax()
    return range(starts[longest], stops[longest])


def final_run(holds: Array) -> range:
    """The run that lasts to the end, which may be empty."""
    breaks = np.flatnonzero(~holds)
    return range(breaks[-1] + 1 if len(breaks) else 0, len(holds))


def despike(series: Array) -> Array:
    """A running median of three, which drops single odd periods and keeps steps."""
    if series.shape[-1] < 3:
        return series
    before, here, after = series[..., :-2], series[..., 1:-1], series[..., 2:]
    middle = np.minimum(np.maximum(here, np.minimum(before, after)), np.maximum(before, after))
    return np.concatenate([middle[..., :1], middle, middle[..., -1:]], axis=-1)


def rolling_mean(series: Array, length: int) -> Array:
    """The mean over each run of this many periods."""
    sums = np.cumsum(series, axis=-1)
    runs = sums[..., length - 1 :].copy()
    runs[..., 1:] -= sums[..., :-length]
    return runs / length
