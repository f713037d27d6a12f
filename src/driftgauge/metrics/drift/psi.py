"""The population stability index."""

import numpy as np
from scipy.special import ndtri

from driftgauge.core.arrays import Array
from driftgauge.metrics.binned import EMPTY_BIN_ROWS, pearson, shares
from driftgauge.metrics.metric import (
    SAMPLES,
    WINDOWS,
    Bounds,
    Comparison,
    Figure,
    Null,
    Statistic,
)
from driftgauge.metrics.nulls import chi_square_quantile, skewed_quantile
from driftgauge.profile.column_baseline import ColumnBaseline, TemporalProfile
from driftgauge.profile.summary import ColumnSummary

# A feature's WATCH bound when its KS or chi-square test rejects.
TESTED_BOUND = 0.02
# "More than the sampling noise" is at this risk.
SAMPLING_RISK = 0.05


def psi_terms(reference: Array, current: Array, epsilon: float | None = None) -> Array:
    """Each bin's part of the PSI, (q - p) ln(q / p): Jeffreys' (1946) divergence.

    `epsilon` is added to every share. A bin that is empty on both sides adds nothing.
    """
    sides = reference, current
    p, q = map(shares, sides) if epsilon is None else (s / s.sum() + epsilon for s in sides)
    return np.where(reference + current > 0, (q - p) * np.log(q / p), 0.0)


class Psi(Statistic):
    name, label, bounds, budget = "psi", "PSI", (0.10, 0.25), 0.74
    option_help = "A column's PSI"

    def measure(self, sides: Comparison) -> Figure:
        terms = psi_terms(sides.baseline.counts, sides.window.counts, sides.options.epsilon)
        return Figure(float(terms.sum()))

    def bounds_for(self, sides: Comparison, baseline: float) -> Bounds:
        options, usual = sides.options, self.convention(baseline, sides.options)
        tested = options.psi_tested
        if tested is None:
            # A user who sets a WATCH bound does not expect a lower one to apply.
            tested = TESTED_BOUND if usual.watch == self.bounds[0] else usual.watch
        p_values = [each.p_value for each in sides.figures.values() if each.p_value is not None]
        rejects = bool(p_values) and p_values[0] < options.significance
        # Under its own bound the test decides nothing, and a snapshot's p-value is approximate.
        decides = options.policy == "fixed" or (sides.figures[self.name].value or 0) >= tested
        if sides.baseline.column.role == "feature" and rejects and decides and tested < usual.watch:
            return Bounds(tested, usual.alert, " for a significant difference")
        return usual

    def null(self, sides: Comparison, figure: Figure, alert: float, risk: Array) -> Null:
        """The PSI that chance reaches.

        PSI is close to a sum of squared differences of shares, whose law is known, except that thin
        and empty bins inflate it. So bounds are found for that sum, then inflated as this PSI is.
        """
        baseline, window, psi = sides.baseline, sides.window, figure.value or 0.0
        before, now = _without_selection_bias(baseline, window), window.counts
        n, m = baseline.values.present, window.values.present
        unit = 1 / n + 1 / m
        sampling = chi_square_quantile(before, now, np.append(risk, SAMPLING_RISK)) * unit
        sampling *= _inflation(psi, pearson(before, now)[0] * unit)
        temporal = baseline.temporal
        if temporal is None or window.tally is None:
            return Null(sampling[:2], SAMPLES)
        if not temporal.shares.learnt:
            return Null(sampling[:2], SAMPLES, learnt=False)
        squares = float(
            ((now / m - before / n) ** 2 / np.maximum(before, EMPTY_BIN_ROWS)).sum() * n
        )
        periods = int(np.count_nonzero(window.tally.present))
        wander = _squares_reach(temporal, periods, m, risk) * _inflation(psi, squares)
        reach = np.maximum(wander, sampling[:2])
        return Null(reach, WINDOWS, large=float(max(sampling[0], alert + sampling[2])))


def _without_selection_bias(baseline: ColumnBaseline, window: ColumnSummary) -> Array:
    """The baseline's counts, less the growth of the pooled bin that its choice of levels causes."""
    counts, rows = baseline.counts, baseline.values.present
    grown = window.counts[-1] / window.values.present * rows - counts[-1]
    if not baseline.selection_bias or grown <= 0:
        return counts
    moved, errors = min(grown, baseline.selection_bias * rows), np.sqrt(counts[:-1])
    return np.append(np.maximum(counts[:-1] - moved * errors / errors.sum(), 0), counts[-1] + moved)


def _inflation(psi: float, squares: float) -> float:
    return max(psi / squares, 1.0) if squares > 1e-12 else 1.0


def _squares_reach(temporal: TemporalProfile, periods: int, rows: int, risk: Array) -> Array:
    variance, multiple = temporal.shares.spread(periods, risk / 2)
    variance = variance + max(1 / rows - 1 / (periods * temporal.signals.period_weight), 0)
    # Each component acts as a normal one that is as wide as its t is, this far out.
    wide = variance[:, None] * (multiple / ndtri(risk / 2)) ** 2
    mean = wide.sum(axis=0) + variance[0] * temporal.minor_components
    return skewed_quantile(mean, 2 * (wide**2).sum(axis=0), 8 * (wide**3).sum(axis=0), risk)
