"""A mean over rows, kept period by period so that it can be merged, judged and dated."""

import numpy as np
from msgspec import Struct

from driftgauge.core.arrays import Array


class Series(Struct, frozen=True):
    """A metric as `total / weight` per period, with each total's variance over independent rows."""

    weight: Array
    total: Array
    variance: Array

    @classmethod
    def of(cls, values: Array, period: Array, periods: int) -> "Series":
        """From one value for each row, and the rows' periods."""
        deviation = values - values.mean() if len(values) else values
        sums = (np.bincount(period, each, periods) for each in (None, values, deviation**2))
        return cls(*(each.astype(float) for each in sums))

    @classmethod
    def of_ratio(cls, over: Array, under: Array, period: Array, periods: int) -> "Series":
        """The ratio of two sums over rows, with its variance by the delta method."""
        deviation = over - under * (over.sum() / (under.sum() or 1))
        sums = (np.bincount(period, each, periods) for each in (under, over, deviation**2))
        return cls(*(each.astype(float) for each in sums))

    @property
    def mean(self) -> float | None:
        weight = self.weight.sum()
        return float(self.total.sum() / weight) if weight else None

    @property
    def sampling_variance(self) -> float:
        """The variance of the mean, were the rows independent."""
        return float(self.variance.sum() / self.weight.sum() ** 2)

    def by_period(self) -> "Series":
        """The same, weighing each period alike whatever its rows."""
        rows = np.maximum(self.weight, 1)
        return Series(self.weight / rows, self.total / rows, self.variance / rows**2)

    def merge(self, other: "Series") -> "Series":
        return Series(
            self.weight + other.weight, self.total + other.total, self.variance + other.variance
        )


def merge_each(mine: dict[str, Series], theirs: dict[str, Series]) -> dict[str, Series]:
    return {name: series.merge(theirs[name]) for name, series in mine.items()}
