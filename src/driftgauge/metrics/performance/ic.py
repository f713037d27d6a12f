"""The information coefficient."""

import numpy as np
import polars as pl

from driftgauge.metrics.metric import (
    PerformanceMetric,
)
from driftgauge.profile.scoring import Pairs
from driftgauge.profile.series import Series


class Ic(PerformanceMetric):
    """The mean over periods of Spearman's correlation of score and outcome."""

    name, label, tasks = "ic", "IC", ("ranking",)
    higher_is_better, bounds, large_decay = True, (0.005, 0.01), 0.05
    lowest = -1.0
    severe_decay = 0.5  # a window's IC is too noisy for any usual one

    def chance_terms(self, pairs: Pairs) -> float:
        return 0.0

    def summarise(self, pairs: Pairs) -> Series:
        """A period counts where both sides vary. With no relation, its variance is 1 / (n - 1)."""
        rows = pl.DataFrame({name: getattr(pairs, name) for name in ("period", "score", "outcome")})
        found = (
            rows.set_sorted("period")
            .group_by("period")
            .agg(pl.len(), ic=pl.corr("score", "outcome", method="spearman"))
            .filter(pl.col("ic").is_finite())
        )
        series = np.zeros((3, pairs.periods))
        where, size, ic = (column.to_numpy() for column in found)
        series[:, where] = np.ones(len(ic)), ic, 1 / (size - 1)
        return Series(*series)
