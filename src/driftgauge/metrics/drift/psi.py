"""The population stability index."""

import numpy as np
from scipy.special import ndtri

from driftgauge.core.arrays import Array
from driftgauge.metrics.binned import pearson, shares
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
from driftgauge.profile.noise import PRECEDENTED
from driftgauge.profile.summary import ColumnSummary

# A feature's WATCH bound when its KS or chi-square test rejects, by convention.
TESTED_BOUND = 0.02
# PSI saturates, so its bounds stay within these parts of the most that it can be.
REACHABLE = np.array([0.6, 0.9])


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
        return Figure(self._value(sides, sides.window.counts))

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
        """PSI is close to a sum of squared differences of shares, whose law is known.

        Thin and empty bins inflate it, so bounds are found for that sum, then inflated as it is.
        """
        baseline, window, psi = sides.baseline, sides.window, figure.value or 0.0
        before, now = _without_selection_bias(baseline, window), window.counts
        n, m = baseline.values.present, window.values.present
        unit = 1 / n + 1 / m
        sampling = chi_square_quantile(before, now, risk) * unit
        sampling *= _inflation(psi, pearson(before, now)[0] * unit)
        temporal = baseline.temporal
        if temporal is None or window.tally is None:
            return Null(sampling, SAMPLES)
        if not temporal.shares.learnt:
            return Null(sampling, SAMPLES, learnt=False)
        expected = before / n if sides.expected_shares is None else sides.expected_shares
        periods = int(np.count_nonzero(window.tally.present))
        wander = _squares_reach(temporal, periods, m, risk)
        wander *= _inflation(psi, _squares(now, expected, before))
        limit = self._limit(sides)
        if sides.expected_shares is None:
            wander = np.minimum(wander, REACHABLE * limit)
        else:
            # At the height of a season the rows crowd into few bins, whose shares then vary more.
            crowding = max(
                (1 + _squares(expected, before / n, before)) / (1 + temporal.season_psi), 1
            )
            sampling, wander = crowding * sampling, np.minimum(crowding * wander, REACHABLE * limit)
            wander = np.maximum(wander, PRECEDENTED * temporal.largest_psi(periods))
        drift = temporal.signals.over(window.tally.present, sides.ticks).drift[0]
        if drift**2 > alert:
            wander[1] = np.inf  # the trend alone would pass it, so `level` must tell
        return Null(np.maximum(wander, sampling), WINDOWS, limit=limit)

    def _limit(self, sides: Comparison) -> float:
        """Its value were all the rows in the rarest bin that has any."""
        before = sides.baseline.counts
        now = np.zeros(len(before))
        now[np.where(before > 0, before, np.inf).argmin()] = sides.now.present
        return self._value(sides, now)

    def _value(self, sides: Comparison, counts: Array) -> float:
        return float(psi_terms(sides.baseline.counts, counts, sides.options.epsilon).sum())


class SeasonalPsi(Psi):
    """Against the shares e expected for this time: sum((q - e)^2 / p), PSI's second-order form.

    Dividing by the reference's own shares p keeps a bin that is thin in this season from ruling.
    """

    name, label, conventional, budget = "seasonal_psi", "seasonal PSI", False, Psi.budget
    option = "psi"

    def applies(self, sides: Comparison) -> bool:
        return sides.expected_shares is not None

    def bounds_for(self, sides: Comparison, baseline: float) -> Bounds:
        return self.convention(baseline, sides.options)

    def _value(self, sides: Comparison, counts: Array) -> float:
        assert sides.expected_shares is not None
        return _squares(counts, sides.expected_shares, sides.baseline.counts)


def _squares(counts: Array, expected: Array, reference: Array) -> float:
    return float(((counts / counts.sum() - expected) ** 2 / shares(reference)).sum())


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
    modelled = skewed_quantile(mean, 2 * (wide**2).sum(axis=0), 8 * (wide**3).sum(axis=0), risk)
    return np.minimum(modelled, (temporal.shares.ceiling(periods) ** 2).sum(axis=0))
