"""The two-sample Kolmogorov-Smirnov test."""

from math import gcd, isqrt, sqrt
from warnings import catch_warnings

import numpy as np
from scipy.special import kolmogorov

from driftgauge.core.borrowing import Borrowed
from driftgauge.metrics.metric import Comparison, Figure, Statistic
from driftgauge.profile.numbers import Numbers

# SciPy counts lattice paths up to this many rows a side, and uses a one-sample law beyond.
SCIPY_EXACT_ROWS = 10_000
# From this many rows a side, the closed forms below are within 0.02 of SciPy's p-value.
CLOSED_FORM_ROWS = 50
REFINEMENT = 10
# SciPy warns of its own change of method.
_UNANNOUNCED = Borrowed(lambda: catch_warnings(action="ignore", category=RuntimeWarning))


class Ks(Statistic):
    name, label, kinds = "ks", "KS", ("numbers",)

    def measure(self, sides: Comparison) -> Figure:
        before, now = sides.before, sides.now
        gap = statistic(before, now)
        error = sum(side.rank_error / side.present for side in (before, now))
        return Figure(gap, p_value=p_value(gap, before, now)).approximate(error)


def statistic(reference: Numbers, current: Numbers) -> float:
    """The largest gap between the two empirical CDFs, sup |F - G| (Smirnov, 1939).

    The gap is measured at a few values of the smaller side. That bounds it in between, so only
    the stretches that could hold a larger one are searched, each in the same way.
    """
    small, large = sorted((current, reference), key=lambda side: len(side.values))
    last = len(small.values) - 1
    starts, length, largest = np.zeros(1, np.int64), last, 0.0
    step = isqrt(last) // 2 + 1
    while len(starts):
        knots = np.minimum(
            starts[:, None] + np.minimum(np.arange(0, length + step, step), length), last
        )
        values = small.values[knots]
        # Within a run of ties, the first and the last one show the whole gap.
        before, through = (small.before(knots + past) / small.present for past in (0, 1))
        # Values that differ only in their last bits are one value.
        slack = np.minimum(4 * np.spacing(np.abs(values)), 1e-9 * large.scale)
        left, right = large.below(values - slack), large.below(values + slack, "right")
        above, under = through - right / large.present, left / large.present - before
        largest = max(largest, above.max(), under.max())
        if step == 1:
            break
        reach = np.maximum(above[:, :-1], under[:, 1:]) + (before[:, 1:] - through[:, :-1])
        starts, length, step = knots[:, :-1][reach > largest], step, -(-step // REFINEMENT)
    return float(largest)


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
        with _UNANNOUNCED:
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
