"""How far a column's statistics get with nothing wrong."""

import numpy as np
from scipy.special import ndtri

from driftgauge.checks.grade import Chance
from driftgauge.core.arrays import Array
from driftgauge.metrics.binned import EMPTY_BIN_ROWS, chi_square
from driftgauge.metrics.nulls import chi_square_quantile, share_quantile, skewed_quantile
from driftgauge.profile.bins import NumberBins
from driftgauge.profile.column_baseline import ColumnBaseline, Habits
from driftgauge.profile.numbers import Numbers
from driftgauge.profile.summary import ColumnSummary

SAMPLES = "samples of this size"
WINDOWS = "quiet windows of this column"
# "More than the sampling noise" is at this risk.
SAMPLING_RISK = 0.05
# Nothing that wanders by chance lands this many widths of the range beyond it.
WILD_RANGES = 10
# Rows leave the range in the most extreme part of a window, taken as one of this many.
SWING_PARTS = 4
# An end is crowded if the percentile at this place is within so many standard deviations of it.
CROWD, CROWDED = 4, 0.25


def psi_chance(
    baseline: ColumnBaseline, window: ColumnSummary, psi: float, large: float, risk: Array
) -> Chance:
    """The PSI that chance reaches. `large` is the conventional ALERT bound.

    PSI is close to a sum of squared differences of shares, whose law is known, except that thin
    and empty bins inflate it. So bounds are found for that sum, then inflated as this PSI is.
    """
    before, now = _without_luck(baseline, window), window.counts
    n, m = baseline.values.present, window.values.present
    unit = 1 / n + 1 / m
    sampling = chi_square_quantile(before, now, np.append(risk, SAMPLING_RISK)) * unit
    sampling *= _inflation(psi, chi_square(before, now)[0] * unit)
    habits = baseline.habits
    if habits is None or window.tally is None:
        return Chance(sampling[:2], SAMPLES)
    if not habits.shares.learnt:
        return Chance(sampling[:2], SAMPLES, learnt=False)
    squares = float(((now / m - before / n) ** 2 / np.maximum(before, EMPTY_BIN_ROWS)).sum() * n)
    periods = int(np.count_nonzero(window.tally.present))
    wander = _squares_reach(habits, periods, m, risk) * _inflation(psi, squares)
    reach = np.maximum(wander, sampling[:2])
    return Chance(reach, WINDOWS, large=float(max(sampling[0], large + sampling[2])))


def _without_luck(baseline: ColumnBaseline, window: ColumnSummary) -> Array:
    """The baseline's counts, less the growth of the pooled bin that its choice of levels causes."""
    counts, rows = baseline.counts, baseline.values.present
    grown = window.counts[-1] / window.values.present * rows - counts[-1]
    if not baseline.luck or grown <= 0:
        return counts
    moved, errors = min(grown, baseline.luck * rows), np.sqrt(counts[:-1])
    return np.append(np.maximum(counts[:-1] - moved * errors / errors.sum(), 0), counts[-1] + moved)


def _inflation(psi: float, squares: float) -> float:
    return max(psi / squares, 1.0) if squares > 1e-12 else 1.0


def _squares_reach(habits: Habits, periods: int, rows: int, risk: Array) -> Array:
    variance, multiple = habits.shares.spread(periods, risk / 2)
    variance = variance + max(1 / rows - 1 / (periods * habits.rows_per_period), 0)
    # Each component acts as a normal one that is as wide as its t is, this far out.
    wide = variance[:, None] * (multiple / ndtri(risk / 2)) ** 2
    mean = wide.sum(axis=0) + variance[0] * habits.minor_components
    return skewed_quantile(mean, 2 * (wide**2).sum(axis=0), 8 * (wide**3).sum(axis=0), risk)


def missing_chance(
    baseline: ColumnBaseline, window: ColumnSummary, share: float, large: float, risk: Array
) -> Chance:
    """The missing share that chance reaches, from the baseline's `share`."""
    sampling = share_quantile(share, baseline.values.rows, window.values.rows, risk)
    habits = baseline.habits
    if habits is None or window.tally is None:
        return Chance(sampling, SAMPLES)
    if not habits.missing.learnt:
        return Chance(sampling, SAMPLES, learnt=False)
    wander = share + habits.missing.bound(len(window.tally.rows), risk)[0]
    return Chance(np.maximum(wander, sampling), WINDOWS, large=float(large + sampling[0] - share))


def range_chance(
    baseline: ColumnBaseline, window: ColumnSummary, share: float, alert: float, risk: Array
) -> Chance:
    """The share outside the range that chance reaches. `alert` is the conventional bound."""
    bins, now = baseline.bins, window.values
    expected = max(share, baseline.novelty)
    sampling = share_quantile(expected, baseline.values.present, now.present, risk)
    if not (isinstance(bins, NumberBins) and isinstance(now, Numbers)):
        return Chance(sampling, SAMPLES)

    def beyond(margin: float) -> float:
        return now.outside(bins.low - margin, bins.high + margin) / now.present

    if beyond(WILD_RANGES * (bins.high - bins.low)) >= alert and baseline.values.present >= 100:
        return Chance(np.minimum(sampling, alert), SAMPLES)
    habits = baseline.habits
    if habits is None or window.tally is None:
        return Chance(sampling, SAMPLES)
    if not habits.signals.learnt:
        return Chance(sampling, SAMPLES, learnt=False)
    # The reference never leaves its own range, so its history cannot show how often a window
    # does. Instead, ask how many of its rows an ordinary swing of the centre would carry out.
    periods = max(len(window.tally.rows) // SWING_PARTS, 1)
    swings = [bins.expand(swing) for swing in habits.signals.bound(periods, risk)[0]]
    if beyond(bins.expand(habits.signals.bound(1, risk)[:, 1].sum())) >= max(alert, sampling[1]):
        return Chance(sampling, SAMPLES)  # further out than any one period swings
    inner = baseline.percentiles
    depths = np.array([inner - bins.low, bins.high - inner])
    if habits.signals.rolling_variance[0, 0] < habits.signal_variance[0] / 2:
        # Periods mostly share one range, so an end that rows crowd against is a hard limit.
        depths[depths[[0, 1], [CROWD, -CROWD - 1]] < CROWDED * bins.scale] = 0
    carried = [((depths > 0) & (depths < swing)).sum(axis=1).max() / 100 for swing in swings]
    return Chance(sampling + carried, WINDOWS)
