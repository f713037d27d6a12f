"""The losses that are a mean over rows."""

from dataclasses import replace

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.metrics.metric import (
    Loss,
)
from driftgauge.profile.scoring import Pairs

SMALLEST_PROBABILITY = float(np.finfo(float).eps)


class Mse(Loss):
    name, label, tasks = "mse", "MSE", ("ranking", "regression")

    def terms(self, pairs: Pairs) -> Array:
        return pairs.error**2

    def chance_terms(self, pairs: Pairs) -> Array:
        """Those of always forecasting the mean."""
        return self.terms(replace(pairs, score=pairs.outcome.sum() / max(len(pairs.outcome), 1)))


class Mae(Loss):
    name, label, tasks = "mae", "MAE", ("regression",)

    def terms(self, pairs: Pairs) -> Array:
        return np.abs(pairs.error)


class LogLoss(Loss):
    name, label, tasks, needs_probabilities = "log_loss", "log loss", ("binary",), True

    def terms(self, pairs: Pairs) -> Array:
        return -np.log(np.maximum(pairs.likelihood, SMALLEST_PROBABILITY))


class Brier(Loss):
    name, label, tasks, needs_probabilities = "brier", "Brier score", ("binary",), True

    def terms(self, pairs: Pairs) -> Array:
        return (1 - pairs.likelihood) ** 2
