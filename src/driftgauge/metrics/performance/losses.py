"""The losses that are a mean over rows."""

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
