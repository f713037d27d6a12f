"""The share of rows outside the baseline's range, or in levels that it lacks."""

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.core.wording import number, quoted
from driftgauge.metrics.metric import (
    SAMPLES,
    WINDOWS,
    Comparison,
    Figure,
    Null,
    Statistic,
)
from driftgauge.metrics.nulls import share_quantile
from driftgauge.profile.bins import NumberBins
from driftgauge.profile.summary import ColumnSummary

# Nothing that wanders by chance lands this many widths of the range beyond it.
WILD_RANGES = 10
# Rows leave the range in the most extreme part of a window, taken as one of this many.
SWING_PARTS = 4
# An end is crowded if the percentile at this place is within so many standard deviations of it.
CROWD, CROWDED = 4, 0.25


class NewLevels(Statistic):
    name, label, phrase = "out_of_range", "out of range", "A share in new levels of"
    bounds, budget, is_share = (0.01, 0.05), 0.03, True
    kinds: tuple[str, ...] = ("levels",)
    option_help = "Rise in the share out of range"

    def measure(self, sides: Comparison) -> Figure:
        before, now = sides.before, sides.now
        new, error = before.new_in(now), before.unnamed / before.present or None
        detail = f"New: {quoted(new, 5, now.places)}." if new else ""
        if error:
            detail = "Approximate: it counts the rare levels that the snapshot did not keep."
        return Figure(sum(new.values()) / now.present, sides.baseline.novelty, None, error, detail)

    def null(self, sides: Comparison, figure: Figure, alert: float, risk: Array) -> Null:
        rows = sides.before.present, sides.now.present
        return Null(share_quantile(sides.baseline.novelty, *rows, risk), SAMPLES)

    def rise(self, sides: Comparison, live: ColumnSummary) -> tuple[Array, Array]:
        assert live.tally is not None
        pooled = sides.baseline.counts[-1] / sides.before.present
        return live.tally.outside - pooled * live.tally.present, live.tally.present


class OutOfRange(NewLevels):
    phrase, kinds = "A share out of range of", ("numbers",)

    def measure(self, sides: Comparison) -> Figure:
        before, now, tally = sides.before, sides.now, sides.window.tally
        rows = int(tally.outside.sum()) if tally else now.outside(before.low, before.high)
        error = None if tally or now.exact else now.rank_error / now.present
        detail = f"The range was {number(before.low)} to {number(before.high)}." if rows else ""
        return Figure(rows / now.present, error_bound=error, detail=detail)

    def null(self, sides: Comparison, figure: Figure, alert: float, risk: Array) -> Null:
        baseline, window, now = sides.baseline, sides.window, sides.now
        bins, sampling = baseline.bins, super().null(sides, figure, alert, risk).quantiles
        assert isinstance(bins, NumberBins)

        def beyond(margin: float) -> float:
            return now.outside(bins.low - margin, bins.high + margin) / now.present

        if beyond(WILD_RANGES * (bins.high - bins.low)) >= alert and baseline.values.present >= 100:
            return Null(np.minimum(sampling, alert), SAMPLES)
        temporal = baseline.temporal
        if temporal is None or window.tally is None:
            return Null(sampling, SAMPLES)
        if not temporal.signals.noise.learnt:
            return Null(sampling, SAMPLES, learnt=False)
        # The reference never leaves its own range, so its history cannot show how often a window
        # does. Instead, ask how many of its rows an ordinary swing of the centre would carry out.
        periods = max(len(window.tally.rows) // SWING_PARTS, 1)
        swings = [bins.expand(swing) for swing in temporal.signals.noise.bound(periods, risk)[0]]
        if beyond(bins.expand(temporal.signals.noise.bound(1, risk)[:, 1].sum())) >= max(
            alert, sampling[1]
        ):
            return Null(sampling, SAMPLES)  # further out than any one period swings
        inner = baseline.percentiles
        depths = np.array([inner - bins.low, bins.high - inner])
        if temporal.signals.noise.rolling_variance[0, 0] < temporal.signals.row_variance[0] / 2:
            # Periods mostly share one range, so an end that rows crowd against is a hard limit.
            depths[depths[[0, 1], [CROWD, -CROWD - 1]] < CROWDED * bins.scale] = 0
        carried = [((depths > 0) & (depths < swing)).sum(axis=1).max() / 100 for swing in swings]
        return Null(sampling + carried, WINDOWS)

    def rise(self, sides: Comparison, live: ColumnSummary) -> tuple[Array, Array]:
        assert live.tally is not None
        return live.tally.outside, live.tally.present
