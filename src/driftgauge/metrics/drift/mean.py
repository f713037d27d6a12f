"""A column's mean, for the reader."""

from driftgauge.metrics.metric import (
    Comparison,
    Figure,
    Statistic,
)


class Mean(Statistic):
    name, label, kinds = "mean", "mean", ("numbers",)

    def measure(self, sides: Comparison) -> Figure:
        return Figure(sides.now.mean, sides.baseline.mean)
