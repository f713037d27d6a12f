"""The share of rows with no usable value."""

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.metrics.metric import (
    SAMPLES,
    Comparison,
    Figure,
    Null,
    Statistic,
)
from driftgauge.metrics.nulls import share_quantile
from driftgauge.profile.series import Series


class MissingRate(Statistic):
    name, label, phrase = "missing_rate", "missing rate", "A missing share of"
    bounds, budget, is_share = (0.01, 0.05), 0.03, True
    # Outcomes come late, so their absence has a feed rule of its own.
    roles, needs_values = ("feature", "score"), False

    def measure(self, sides: Comparison) -> Figure:
        if not (sides.before.rows and sides.now.rows):
            return Figure(None, None, detail="A side has no rows.")
        before, now = (1 - side.present / side.rows for side in (sides.before, sides.now))
        infinite = sides.now.absent - sides.now.missing
        detail = f"It counts {sides.now.missing:,} missing and {infinite:,} infinite values."
        return Figure(now, before, detail=detail if infinite else "")

    def null(self, sides: Comparison, figure: Figure, alert: float, risk: Array) -> Null:
        usual, temporal = figure.baseline or 0.0, sides.baseline.temporal
        sampling = share_quantile(usual, sides.before.rows, sides.now.rows, risk)
        if temporal is None or sides.window.tally is None:
            return Null(sampling, SAMPLES)
        null = self.null_of_mean(temporal.missing, _series(sides), sides.ticks, risk)
        sampling += (null.expected or 0.0) - usual
        return null._replace(quantiles=np.maximum(null.quantiles, sampling))

    def rise(self, sides: Comparison, live: Comparison) -> tuple[Array, Array]:
        if sides.baseline.temporal:
            return self.excess(sides.baseline.temporal.missing, _series(live), live.ticks)
        series, usual = _series(live), 1 - sides.before.present / sides.before.rows
        return series.total - usual * series.weight, series.weight


def _series(sides: Comparison) -> Series:
    tally = sides.window.tally
    assert tally is not None
    return Series(tally.rows, tally.rows - tally.present, 0 * tally.rows)
