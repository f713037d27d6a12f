"""The two-sample Kolmogorov-Smirnov test."""

from math import gcd, isqrt, sqrt
from warnings import catch_warnings

import numpy as np
from scipy.special import kolmogorov

from driftgauge.arrays import Array
from driftgauge.summary.numbers import Numbers

# SciPy counts lattice paths up to this many rows a side, and uses a one-sample law beyond.
SCIPY_EXACT_ROWS = 10_000
# From this many rows a side, the closed forms below are within 0.02 of SciPy's p-value.
CLOSED_FORM_ROWS = 50


def statistic(reference: Numbers, current: Numbers) -> float:
    """The largest gap between the two empirical CDFs.

    The gap is measured at every few values of the smaller side. That bounds it in between, so
    only the few stretches that could hold a larger one are searched.
    """
    small, large = sorted((current, reference), key=lambda side: len(side.values))
    count = len(small.values)
    step = isqrt(count) // 6 + 1
    knots = np.append(small.values[::step], small.values[-1])
    before, through = _cdfs(small, large, knots)
    largest = _largest_gap(before, through)
    reach = np.maximum(before[0, 1:] - through[1, :-1], before[1, 1:] - through[0, :-1])
    inside = (np.flatnonzero(reach > largest)[:, None] * step + np.arange(1, step)).ravel()
    return max(largest, _largest_gap(*_cdfs(small, large, small.values[inside[inside < count]])))


def _cdfs(first: Numbers, second: Numbers, points: Array) -> tuple[Array, Array]:
    """Both sides' CDFs just before the points, and at them."""
    return (
        np.array([side.below(points, "left") / side.present for side in (first, second)]),
        np.array([side.below(points, "right") / side.present for side in (first, second)]),
    )


def _largest_gap(*cdfs: Array) -> float:
    return max(float(np.abs(first - second).max(initial=0)) for first, second in cdfs)


def p_value(
    gap: float, reference: Numbers, current: Numbers, closed_form_rows: int = CLOSED_FORM_ROWS
) -> float:
    """The two-sided p-value. With a side under `closed_form_rows` rows, it is SciPy's own."""
    small, large = sorted((reference.present, current.present))
    if gap == 0:
        return 1.0
    if small < closed_form_rows:
        from scipy import stats  # slow to import, so kept off the usual path

        if large > SCIPY_EXACT_ROWS or not (reference.exact and current.exact):
            return float(stats.kstwo.sf(gap, max(1, round(small * large / (small + large)))))
        sides = (np.repeat(side.values, np.diff(side.ranks)) for side in (reference, current))
        with catch_warnings(action="ignore"):  # SciPy announces its own change of method
            return float(stats.ks_2samp(*sides).pvalue)
    size = small * large / (small + large)
    if large > SCIPY_EXACT_ROWS:
        size = round(size)
        z = gap * sqrt(size)
        return float(kolmogorov(z + 1 / (6 * sqrt(size)) + (z - 1) / (4 * size)))
    # A continuity correction for the lattice of step gcd / (small * large) on which the gap lies.
    shift = (large + 2 * small - 3 * gcd(small, large)) / (
        6 * sqrt(small * large * (small + large))
    )
    return float(kolmogorov(gap * sqrt(size) + shift))
