"""In a wide table, the features that are worth growing trees on."""

from collections.abc import Sequence

import numpy as np

from driftgauge.classifier.discriminants import Indices
from driftgauge.core.arrays import Array
from driftgauge.profile.variables import Variable, balanced, spread

# This many features always go on, and so does every other whose change is this many errors.
ALWAYS, CLEAR = 50, 3.0
BINS, GLANCE = 8, 500
# Pairs are looked for in about this many cells of each side.
PAIR_CELLS = 1_000_000


def shortlist(features: Sequence[Variable], rows: Array, later: Array) -> Array:
    """The places of the features that differ most on these rows, alone or in a pair."""
    if len(features) <= ALWAYS or later.all() or not later.any():
        return np.arange(len(features))
    change = np.array([_change(feature.at(rows), later) for feature in features])
    numeric = np.flatnonzero([feature.levels is None for feature in features])
    if len(numeric):
        few = balanced(later, PAIR_CELLS // len(numeric))
        matrix = np.array([features[place].values[rows[few]] for place in numeric.tolist()]).T
        indices = Indices(matrix, np.arange(len(numeric)), later[few])
        change[numeric[indices.columns[indices.curves.any(axis=0)]]] = np.inf
    return np.sort(np.argsort(-change, kind="stable")[: max(ALWAYS, (change > CLEAR).sum())])


def _change(feature: Variable, later: Array) -> float:
    """The chi-square of a feature's bins or levels against the side, as a rough z."""
    codes = feature.values
    if feature.levels is None:
        glance = np.sort(codes[spread(len(codes), GLANCE)])
        edges = glance[spread(len(glance), BINS)]
        codes = np.where(codes == codes, (codes > edges[:, None]).sum(axis=0), np.nan)
    codes = np.nan_to_num(codes + 1).astype(int)
    rows, rate = np.bincount(codes), later.mean()
    excess = (np.bincount(codes, later) - rate * rows)[rows > 0]
    chi_square = (excess**2 / rows[rows > 0]).sum() / (rate * (1 - rate))
    return float(np.sqrt(2 * chi_square) - np.sqrt(2 * len(excess) - 2))
