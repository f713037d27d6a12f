"""The area under the ROC curve."""

import numpy as np

from driftgauge.metrics.metric import (
    Figure,
    PerformanceMetric,
)
from driftgauge.profile.ranks import auc_terms
from driftgauge.profile.scoring import Pairs, PerformanceSummary
from driftgauge.profile.series import Series


class Auc(PerformanceMetric):
    name, label, tasks, needs = "auc", "AUC", ("binary",), "rows of both classes"
    higher_is_better, bounds = True, (0.01, 0.02)

    def chance_terms(self, pairs: Pairs) -> float:
        return 0.5

    def summarise(self, pairs: Pairs) -> Series:
        if pairs.outcome.all() or not pairs.outcome.any():
            return Series(*np.zeros((3, pairs.periods)))
        return Series.of(auc_terms(pairs.score, pairs.outcome), pairs.period, pairs.periods)

    def measure(self, window: PerformanceSummary) -> Figure:
        """The share of negative rows that a positive one outscores, a tie counting half.

        It compares all pairs of rows, so chunks give it through each class's distribution.
        """
        negatives, positives = window.classes
        if not (negatives.present and positives.present):
            return Figure(None)
        beaten = np.add(*negatives.around(positives.values)) / (2 * negatives.present)
        error = sum(side.rank_error / side.present for side in window.classes)
        return Figure(
            float(np.average(beaten, weights=positives.weights)), error_bound=error or None
        )
