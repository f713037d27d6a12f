"""Logistic regression on a few columns, with its uncertainty."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from driftgauge.core.arrays import Array

MOST_STEPS = 40
TOLERANCE = 1e-4


class Logistic(NamedTuple):
    """The coefficients, their inverse covariance, and the log evidence for the penalty."""

    coefficients: Array
    precision: Array
    evidence: float


def fit_logistic(design: Array, positive: Array, penalty: Array) -> Logistic:
    """Newton's method, where each coefficient has a normal prior of precision `penalty`.

    The evidence is Laplace's approximation: -loss - (log det precision - sum log penalty) / 2.
    scikit-learn has no penalty per coefficient, and gives neither precision nor evidence.
    """

    def loss(coefficients: Array) -> float:
        odds = design @ coefficients
        log_likelihood = odds @ positive - np.logaddexp(0, odds).sum()
        return float(penalty @ coefficients**2 / 2 - log_likelihood)

    coefficients = np.zeros(design.shape[1])
    lowest = loss(coefficients)
    for _ in range(MOST_STEPS):
        chance = expit(design @ coefficients)
        precision = (design.T * (chance * (1 - chance))) @ design + np.diag(penalty)
        gradient = design.T @ (positive - chance) - penalty * coefficients
        step = np.linalg.solve(precision, gradient)
        while (reached := loss(coefficients + step)) > lowest + TOLERANCE:
            step /= 2
        coefficients += step
        gain, lowest = lowest - reached, reached
        if gain < TOLERANCE:
            break
    complexity = np.linalg.slogdet(precision)[1] - np.log(penalty).sum()
    return Logistic(coefficients, precision, float(-lowest - complexity / 2))
