"""A binary classifier's current performance, estimated from its scores alone."""

import numpy as np
from scipy.special import expit, logit

from driftgauge.classifier.logistic import fit_logistic
from driftgauge.core.arrays import Array, standardise
from driftgauge.core.result import Estimate
from driftgauge.diagnose.basis import build_basis
from driftgauge.diagnose.mixture import FEWEST_CLASS_ROWS, Mixture
from driftgauge.diagnose.relation import rising_scores
from driftgauge.profile.ranks import auc, midranks, normal_scores
from driftgauge.profile.sample import Sample
from driftgauge.table.model import Model

# The interval covers 90%.
DRAWS, INTERVAL_ERRORS = 120, 1.645
# The calibration curve may bend at these normal scores of the score.
KNOTS = np.array([-1.5, -0.5, 0.5, 1.5])
FREE, HINGE_PENALTY = 0.01, 10.0
# Features join the calibration under the penalty that the baseline favours, if it favours any.
FEATURE_PENALTIES, FEATURE_COLUMNS = (300.0, 20.0), 50
SMALLEST_CHANCE = 1e-6


def estimate(
    sample: Sample, model: Model, threshold: float, mixture: Mixture | None, exact: dict[str, float]
) -> tuple[Estimate, ...]:
    """Calibrate on the baseline, and take each current row's outcome to follow its calibration.

    Intervals come from simulation: coefficients from their normal posterior, then outcomes.
    `mixture` is given if the class rate moved, and `exact` holds the baseline's own figures.
    """
    later, score = sample.later, rising_scores(sample, model)
    positive = sample.variables[model.outcome.name].equals(model.positive)[~later]
    if min(positive.sum(), (~positive).sum()) < FEWEST_CLASS_ROWS:
        return ()
    design, penalty = _score_terms(score)
    fits = [fit_logistic(design[~later], positive, penalty)]
    features = sample.without(model.score.name, model.outcome.name)
    if features.variables:
        residuals = np.zeros((len(later), 1))
        residuals[~later, 0] = positive - expit(design[~later] @ fits[0].coefficients)
        extra = build_basis(features, residuals, FEATURE_COLUMNS).columns
        design = np.hstack([design, extra])
        for weight in FEATURE_PENALTIES:
            penalties = np.append(penalty, np.full(extra.shape[1], weight))
            fits.append(fit_logistic(design[~later], positive, penalties))
    coefficients, precision, _ = max(fits, key=lambda fit: fit.evidence)

    # The first column is the best guess. The others are draws of the calibration and the outcomes.
    random = np.random.default_rng(0)
    noise = random.standard_normal((len(coefficients), DRAWS))
    noise[:, 0] = 0
    drawn = coefficients[:, None] + np.linalg.solve(np.linalg.cholesky(precision).T, noise)
    odds = design[later, : len(coefficients)] @ drawn
    if mixture:
        place = mixture.classes.index(model.positive or "")
        rates = mixture.now[place] + mixture.errors[place] * random.standard_normal(DRAWS)
        rates[0] = mixture.now[place]
        odds += logit(rates.clip(SMALLEST_CHANCE, 1 - SMALLEST_CHANCE)) - logit(positive.mean())
    outcomes = expit(odds)
    outcomes[:, 1:] = random.random((len(odds), DRAWS - 1)) < outcomes[:, 1:]

    predicted, rate = score >= model.oriented(threshold), outcomes.mean(axis=0)
    rank_covariance = (midranks(score[later]) - 0.5) @ outcomes / len(outcomes)
    # The Mann-Whitney identity: AUC = 1/2 + cov(rank, y) / var(y), with ranks from 0 to 1.
    areas = 0.5 + rank_covariance / np.maximum(rate * (1 - rate), 1e-12)
    correct = np.where(predicted[later, None], outcomes, 1 - outcomes)
    figures = {
        "auc": (auc(score[~later], positive), areas),
        "accuracy": ((predicted[~later] == positive).mean(), correct.mean(axis=0)),
        "class_rate": (positive.mean(), rates if mixture else rate),
    }
    if "accuracy" not in exact and not 0 <= score.min() <= score.max() <= 1:
        del figures["accuracy"]  # points have no threshold
    estimates = []
    for metric, (sampled, draws) in figures.items():
        # The sample gives the change. The baseline itself is known from all its rows.
        baseline = exact.get(metric, float(sampled))
        draws = np.clip(draws - sampled + baseline, 0, 1)
        value, margin = float(draws[0]), INTERVAL_ERRORS * float(draws[1:].std())
        low, high = max(value - margin, 0), min(value + margin, 1)
        estimates.append(Estimate(metric, baseline, value, low, high))
    return tuple(estimates)


def _score_terms(score: Array) -> tuple[Array, Array]:
    """A line in the score's log-odds, or in the score if it is no probability, and its hinges."""
    normal = normal_scores(score, score)
    line = normal
    if score.min() >= 0 and score.max() <= 1:
        line = logit(score.clip(SMALLEST_CHANCE, 1 - SMALLEST_CHANCE))
    spline = np.maximum((normal[:, None] - KNOTS) * np.sign(KNOTS), 0)
    design = np.column_stack([np.ones(len(score)), standardise(line[:, None]), normal, spline])
    return design, np.array([FREE, FREE, *[HINGE_PENALTY] * (1 + len(KNOTS))])
