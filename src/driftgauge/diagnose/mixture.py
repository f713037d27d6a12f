"""Without current outcomes: is the current window the baseline's classes, in a new mix?"""

from typing import NamedTuple

import numpy as np

from driftgauge.core.arrays import Array, standardise
from driftgauge.diagnose.basis import build_basis, cross_fit
from driftgauge.diagnose.contrast import Gap, Gaps, t_to_z
from driftgauge.diagnose.relation import MOST_CLASSES
from driftgauge.profile.sample import Sample

FEWEST_CLASS_ROWS = 20
MOST_COLUMNS = 60
# No class is estimated to be rarer than this.
RAREST = 1e-4


class Mixture(NamedTuple):
    """The class rates that best explain the inputs, and how well they do."""

    classes: list[str]
    before: Array
    now: Array
    errors: Array
    # The inputs' largest move, and the largest that the new rates leave, in standard deviations.
    moved: Gap
    unexplained: Gap


def fit_mixture(sample: Sample, outcome: str) -> Mixture | None:
    """Estimate the rates by black-box shift estimation (Lipton, Wang and Smola, 2018).

    The rates q sum to 1, and solve: current mean of f = sum of q[k] * (baseline mean of f in
    class k), for a predictor f of the class. The same equation for each input tests them.
    None unless the baseline has a few classes, each with enough rows.
    """
    later, (_, values, levels) = sample.later, sample.variables[outcome]
    codes, counts = np.unique(values[~later], return_counts=True)
    if not levels or not 2 <= len(codes) <= MOST_CLASSES or counts.min() < FEWEST_CLASS_ROWS:
        return None
    member = np.asarray(values[~later, None] == codes, float)
    before = member.mean(axis=0)
    targets = np.zeros((len(later), len(codes) - 1))
    targets[~later] = (member - before)[:, 1:]
    basis = build_basis(sample.without(outcome), targets, MOST_COLUMNS)

    # Each half is scored by a fit on the other half's baseline rows.
    half = sample.clusters % 2 == 0
    signal = standardise(cross_fit(basis.columns, targets, half, ~later))
    terms = np.hstack([signal, basis.columns])
    class_means = member.T @ terms[~later] / counts[:, None]
    current = terms[later].mean(axis=0)
    leading = slice(signal.shape[1])
    inverse = np.linalg.pinv(np.vstack([np.ones(len(codes)), class_means[:, leading].T]))
    now = np.maximum(inverse @ np.append(1, current[leading]), RAREST)
    now /= now.sum()

    def influence(rates: Array) -> Array:
        """Each cluster's part in the error of the gap that these rates leave."""
        parts = np.empty_like(terms)
        parts[later] = (terms[later] - current) / later.sum()
        weights = member @ (rates / counts)
        parts[~later] = (member @ class_means - terms[~later]) * weights[:, None]
        return np.array([np.bincount(sample.clusters, column) for column in parts.T]).T

    def gap(rates: Array) -> Gap:
        sizes, parts = current - rates @ class_means, influence(rates)
        within = 1 / later.sum() + (rates**2 / counts).sum()
        z = t_to_z(sizes, np.maximum((parts**2).sum(axis=0), within), len(parts))
        return Gaps(sizes, z).largest()

    # The delta method: the rates are linear in the predictor's means.
    errors = np.linalg.norm(influence(now)[:, leading] @ inverse[:, 1:].T, axis=0)
    classes = [levels[int(code)] for code in codes]
    return Mixture(classes, before, now, errors, gap(before), gap(now))
