"""The small figures that pictures are drawn from."""

import numpy as np

from driftgauge.baseline.column import ColumnBaseline
from driftgauge.result import Density, Histogram
from driftgauge.stats.binned import psi_terms
from driftgauge.summary.columns import ColumnSummary
from driftgauge.summary.numbers import Numbers

DENSITY_BINS = 40


def histogram(baseline: ColumnBaseline, window: ColumnSummary, epsilon: float | None) -> Histogram:
    """Both sides' shares and the PSI's parts, over the bins that hold rows."""
    before, now = baseline.counts, window.counts
    used = before + now > 0
    return Histogram(
        baseline.column.name,
        baseline.column.role,
        baseline.column.numeric,
        [label for label, holds in zip(baseline.bins.labels(), used, strict=True) if holds],
        (before[used] / before.sum()).tolist(),
        (now[used] / now.sum()).tolist(),
        psi_terms(before, now, epsilon)[used].tolist(),
    )


def density(baseline: ColumnBaseline, window: ColumnSummary) -> Density | None:
    """Both sides on equal bins that span the middle 98% of each."""
    before, now = baseline.values, window.values
    if not (isinstance(before, Numbers) and isinstance(now, Numbers)):
        return None
    ends = np.concatenate([before.percentiles, now.percentiles])
    margin = 0.1 * (np.ptp(ends) or before.scale)
    low = max(ends.min() - margin, min(before.low, now.low) - margin / 10)
    high = min(ends.max() + margin, max(before.high, now.high) + margin / 10)
    edges = np.linspace(low, high, DENSITY_BINS + 1)
    shares = (
        np.diff(side.below(edges[1:-1]), prepend=0, append=side.present) / side.present
        for side in (before, now)
    )
    return Density(edges.tolist(), next(shares).tolist(), next(shares).tolist())
