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

# Rows leave the range in the most extreme part of a window, taken as one of this many.
SWING_PARTS = 4
# A column whose least value is within this many standard deviations above zero is an amount.
NEAR_ZERO = 0.1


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

    def rise(self, sides: Comparison, live: Comparison) -> tuple[Array, Array]:
        assert live.window.tally is not None
        pooled = sides.baseline.counts[-1] / sides.before.present
        return (
            live.window.tally.outside - pooled * live.window.tally.present,
            live.window.tally.present,
        )


class OutOfRange(NewLevels):
    phrase, kinds = "A share out of range of", ("numbers",)

    def measure(self, sides: Comparison) -> Figure:
        before, now, tally = sides.before, sides.now, sides.window.tally
        bins = sides.baseline.bins
        assert isinstance(bins, NumberBins)
        rows = int(tally.outside.sum()) if tally else now.outside(bins.low, bins.high)
        error = None if tally or now.exact else now.rank_error / now.present
        detail = f"The range was {number(before.low)} to {number(before.high)}." if rows else ""
        return Figure(rows / now.present, error_bound=error, detail=detail)

    def null(self, sides: Comparison, figure: Figure, alert: float, risk: Array) -> Null:
        """A reference never leaves its own range, so it cannot show how often a window does.

        Instead, the rows are excused that an ordinary swing of the centre could have carried out.
        """
        null, bins = super().null(sides, figure, alert, risk), sides.baseline.bins
        temporal, tally, now = sides.baseline.temporal, sides.window.tally, sides.now
        if temporal is None or tally is None or not figure.value:
            return null
        assert isinstance(bins, NumberBins)
        part = max(len(tally.rows) // SWING_PARTS, 1)
        swings = temporal.signals.reach(part, part * tally.present.mean(), risk)[0]
        swings[1] += abs(temporal.signals.over(tally.present, sides.ticks).drift[0])
        # An amount that comes close to zero stops there.
        floor = 0 if 0 <= sides.before.low < NEAR_ZERO * bins.scale else -np.inf
        edges = (
            (max(bins.low - by, min(floor, bins.low)), bins.high + by)
            for by in map(bins.expand, swings)
        )
        beyond = np.array([now.outside(*each) for each in edges])
        excused = np.maximum(figure.value - beyond / now.present, 0)
        return Null(np.maximum(null.quantiles, self.steps(sides.options)) + excused, WINDOWS)

    def rise(self, sides: Comparison, live: Comparison) -> tuple[Array, Array]:
        assert live.window.tally is not None
        return live.window.tally.outside, live.window.tally.present
