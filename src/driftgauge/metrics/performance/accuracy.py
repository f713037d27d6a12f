"""The share of rows whose class was predicted."""

from driftgauge.core.arrays import Array
from driftgauge.metrics.metric import (
    PerformanceMetric,
)
from driftgauge.profile.scoring import Pairs


class Accuracy(PerformanceMetric):
    name, label, tasks = "accuracy", "accuracy", ("binary", "multiclass")
    higher_is_better, bounds, huge_decays = True, (0.01, 0.02), 1.5

    def terms(self, pairs: Pairs) -> Array:
        predicted = pairs.score >= pairs.threshold if pairs.task == "binary" else pairs.score
        return predicted == pairs.outcome
