"""Without current outcomes: is the current window the baseline's classes, in a new mix?"""

from typing import NamedTuple

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.diagnose.basis import build_basis, held_out_fit, standardise
from driftgauge.diagnose.contrast import Gap, Gaps, normal_scale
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
    """Estimate the rates by black-box shift estimation (Lipton, Wang and Smola), and test them.

    None unless the baseline has a few classes, each with enough rows.
    """
    later, (_, values, levels) = sample.later, sample.variables[outcome]
    codes, counts = np.unique(values[~later], return_counts=True)
    if not levels or not 2 <= len(codes) <= MOST_CLASSES or counts.min() < FEWEST_CLASS_ROWS:
        return None
    member = np.asarray(values[~later, None] == codes, float)
    before = member.mean(axis=0)
    aims = np.zeros((len(later), len(codes) - 1))
    aims[~later] = (member - before)[:, 1:]
    inputs = [one for name, one in sample.variables.items() if name != outcome]
    basis = build_basis(inputs, later, aims, MOST_COLUMNS)

    # Each half is scored by a fit on the other half's baseline rows.
    half = sample.clusters % 2 == 0
    signal = standardise(held_out_fit(basis.columns, aims, half, ~later))
    terms = np.hstack([signal, basis.columns])
    centres = member.T @ terms[~later] / counts[:, None]
    current = terms[later].mean(axis=0)
    leading = slice(signal.shape[1])
    unmix = np.linalg.pinv(np.vstack([np.ones(len(codes)), centres[:, leading].T]))
    now = np.maximum(unmix @ np.append(1, current[leading]), RAREST)
    now /= now.sum()

    def influence(rates: Array) -> Array:
        """Each cluster's part in the error of the gap that these rates leave."""
        parts = np.empty_like(terms)
        parts[later] = (terms[later] - current) / later.sum()
        parts[~later] = (member @ centres - terms[~later]) * (member @ (rates / counts))[:, None]
        return np.array([np.bincount(sample.clusters, column) for column in parts.T]).T

    def gap(rates: Array) -> Gap:
        sizes, parts = current - rates @ centres, influence(rates)
        within = 1 / later.sum() + (rates**2 / counts).sum()
        z = normal_scale(sizes, np.maximum((parts**2).sum(axis=0), within), len(parts))
        return Gaps(sizes, z).largest()

    errors = np.sqrt(((influence(now)[:, leading] @ unmix[:, 1:].T) ** 2).sum(axis=0))
    classes = [levels[int(code)] for code in codes]
    return Mixture(classes, before, now, errors, gap(before), gap(now))
