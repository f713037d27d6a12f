"""The metrics of a ranking: each is found within a period, and averaged over the periods."""

import numpy as np
import polars as pl

from driftgauge.metrics.metric import PerformanceMetric
from driftgauge.profile.scoring import Pairs
from driftgauge.profile.series import Series

SCORE, OUTCOME = pl.col("score"), pl.col("outcome")
FIFTH = 5


class _ByPeriod(PerformanceMetric):
    tasks, higher_is_better = ("ranking",), True
    needs = "a period in which the score and the outcome vary"
    # A period's value, and its variance were the score and the outcome unrelated.
    value: pl.Expr
    variance: pl.Expr

    def prepared(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows

    def summarise(self, pairs: Pairs) -> Series:
        rows = pl.DataFrame({name: getattr(pairs, name) for name in ("period", "score", "outcome")})
        found = (
            self.prepared(rows.set_sorted("period"))
            .group_by("period")
            .agg(value=self.value, variance=self.variance)
            .filter(pl.col("value").is_finite())
        )
        series = np.zeros((3, pairs.periods))
        where, value, variance = (column.to_numpy() for column in found)
        series[:, where] = np.ones(len(value)), value, variance
        return Series(*series)


class Ic(_ByPeriod):
    """The information coefficient: Spearman's correlation of score and outcome."""

    name, label, bounds, large_decay, lowest = "ic", "IC", (0.005, 0.01), 0.05, -1.0
    severe_decay = 0.5  # a window's IC is too noisy for any usual one
    value, variance = pl.corr(SCORE, OUTCOME, method="spearman"), 1 / (pl.len() - 1)

    def chance_terms(self, pairs: Pairs) -> float:
        return 0.0


class Spread(_ByPeriod):
    """The mean outcome of the fifth of the rows with the top scores, less the bottom fifth's."""

    name, label, default, lowest, large_decay = "spread", "spread", False, -np.inf, np.inf
    bounds, relative = (0.10, 0.25), True
    value = (OUTCOME * pl.col("side")).sum() / (pl.len() // FIFTH)
    variance = 2 * OUTCOME.var() / (pl.len() // FIFTH)

    def prepared(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows that tie at the edge of a fifth share its last places."""
        place, size = SCORE.rank("ordinal"), pl.len() // FIFTH
        side = (place > pl.len() - size).cast(pl.Float64) - (place <= size)
        return _shared_by_ties(rows, side=side)


class Ndcg(_ByPeriod):
    """Normalised discounted cumulative gain. Outcomes are raised until none is negative."""

    name, label, default, bounds = "ndcg", "NDCG", False, (0.005, 0.01)
    _gain = OUTCOME - OUTCOME.min().clip(upper_bound=0)
    _best = (_gain / (OUTCOME.rank("ordinal", descending=True) + 1).log(2)).sum()
    value = (_gain * pl.col("discount")).sum() / _best
    variance = (OUTCOME.var() * pl.col("discount").var()).fill_null(0) * pl.len() / _best**2

    def prepared(self, rows: pl.DataFrame) -> pl.DataFrame:
        place = SCORE.rank("ordinal", descending=True)
        return _shared_by_ties(rows, discount=1 / (place + 1).log(2))


def _shared_by_ties(rows: pl.DataFrame, **by_place: pl.Expr) -> pl.DataFrame:
    rows = rows.with_columns(**{name: each.over("period") for name, each in by_place.items()})
    return rows.with_columns(pl.col(*by_place).mean().over("period", "score"))
