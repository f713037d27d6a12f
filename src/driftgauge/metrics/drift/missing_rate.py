"""The share of rows with no usable value."""

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.metrics.metric import (
    SAMPLES,
    WINDOWS,
    Comparison,
    Figure,
    Null,
    Statistic,
)
from driftgauge.metrics.nulls import share_quantile
from driftgauge.profile.summary import ColumnSummary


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
        baseline, window, share = sides.baseline, sides.window, figure.baseline or 0.0
        sampling = share_quantile(share, baseline.values.rows, window.values.rows, risk)
        temporal = baseline.temporal
        if temporal is None or window.tally is None:
            return Null(sampling, SAMPLES)
        if not temporal.missing.learnt:
            return Null(sampling, SAMPLES, learnt=False)
        wander = share + temporal.missing.bound(len(window.tally.rows), risk)[0]
        return Null(np.maximum(wander, sampling), WINDOWS, large=float(alert + sampling[0] - share))

    def rise(self, sides: Comparison, live: ColumnSummary) -> tuple[Array, Array]:
        assert live.tally is not None
        rows, usual = live.tally.rows, 1 - sides.before.present / sides.before.rows
        return rows - live.tally.present - usual * rows, rows
