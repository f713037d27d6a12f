"""The coefficient of determination."""

from collections.abc import Callable, Mapping

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.metrics.metric import Figure, PerformanceMetric
from driftgauge.metrics.performance.losses import Mse
from driftgauge.profile.scoring import Pairs, PerformanceSummary
from driftgauge.profile.series import Series
from driftgauge.table.model import Model

MEAN, SQUARE = "(outcome)", "(outcome squared)"


class R2(PerformanceMetric):
    name, label, tasks, default = "r2", "R²", ("regression",), False
    higher_is_better, bounds, lowest, needs = True, (0.02, 0.05), -np.inf, "outcomes that vary"

    def parts(self, model: Model) -> Mapping[str, Callable[[Pairs], Series]]:
        return {Mse.name: Mse().summarise, MEAN: _outcome, SQUARE: _square}

    def terms(self, pairs: Pairs) -> Array:
        """R² and each row's influence on it."""
        if not len(pairs.outcome) or not (variance := pairs.outcome.var()):
            return np.zeros(len(pairs.outcome))
        errors, spreads = pairs.error**2, (pairs.outcome - pairs.outcome.mean()) ** 2
        left = errors.mean() / variance
        return np.asarray(1 - left - (errors - left * spreads) / variance)

    def measure(self, window: PerformanceSummary) -> Figure:
        outcome = window.metrics[MEAN]
        mse, square, mean = window.metrics[Mse.name].mean, window.metrics[SQUARE].mean, outcome.mean
        if mse is None or square is None or mean is None:
            return Figure(None)
        # The variance within chunks is exact. That between them may be lost in rounding.
        within = outcome.variance.sum() / outcome.weight.sum()
        between = square - mean**2 - within
        variance = within + (between if between > 1e-12 * square else 0)
        return Figure(float(1 - mse / variance) if variance else None)


def _outcome(pairs: Pairs) -> Series:
    return pairs.series(pairs.outcome)


def _square(pairs: Pairs) -> Series:
    return pairs.series(pairs.outcome**2)
