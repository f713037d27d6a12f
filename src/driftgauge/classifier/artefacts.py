"""Features that tell two tables apart almost alone: ids, dates, counters and source flags."""

from collections.abc import Iterable

import numpy as np

from driftgauge.classifier.folds import Folds, groups_of
from driftgauge.core.arrays import Array
from driftgauge.profile.ranks import auc, midranks
from driftgauge.profile.variables import Variable, balanced

# The held-out AUC from which one feature is an artefact. An amount needs more than a label or a
# flag, since a true shift of three standard deviations reaches 0.98.
LABEL_AUC, AMOUNT_AUC = 0.95, 0.99
MOST_FLAG_VALUES = 4
# Rows of each side that settle the question, unless the feature has many values that repeat.
GLANCE, MANY_VALUES = 3_000, 100
MOST_BINS, ROWS_PER_BIN = 64, 15


def is_flag(variable: Variable) -> bool:
    """Whether a feature holds labels, or numbers that take only a few values."""
    return variable.levels is not None or len(np.unique(variable.values)) <= MOST_FLAG_VALUES


def is_measured(variable: Variable) -> bool:
    """Whether a feature holds fractions, as ids, dates and counters do not."""
    return bool((variable.values % 1 > 0).any())


def find_artefacts(features: Iterable[Variable], folds: Folds) -> dict[str, float]:
    """The artefacts among these features, each with the held-out AUC that it reaches alone."""
    rows = balanced(folds.later, GLANCE)
    few = folds.at(rows)
    splits = list(few.splits())
    found = {}
    for feature in features:
        glimpse = feature.at(rows)
        area = _best_auc(glimpse, few.later, splits)
        distinct = len(np.unique(glimpse.values))
        if distinct > MANY_VALUES and (distinct < len(rows) / 2 or not is_measured(glimpse)):
            # The rows of one id meet only in the whole table.
            codes = groups_of(feature.values)
            area = max(area, auc(_held_out(codes, folds.later, folds.splits()), folds.later))
        if area >= LABEL_AUC and (area >= AMOUNT_AUC or is_flag(glimpse)):
            found[feature.name] = area
    return found


def level_odds(codes: Array, later: Array, levels: int) -> Array:
    """For each level, the log of its share of the test rows over that of the training rows."""
    counts = np.bincount(2 * codes + later, minlength=2 * levels).reshape(levels, 2)
    sizes = np.maximum(counts.sum(axis=0), 1)
    shares = counts / sizes + 0.5 / sizes.min()
    return np.asarray(np.log(shares[:, 1] / shares[:, 0]))


def _best_auc(feature: Variable, later: Array, splits: list[tuple[Array, Array]]) -> float:
    if feature.levels is not None:
        codes = np.nan_to_num(feature.values + 1).astype(int)
        return auc(_held_out(codes, later, splits), later)
    binned = auc(_held_out(_bins(feature.values, later), later, splits), later)
    # Plain order has nothing to overfit, and reaches periods that no fold has seen.
    return max(binned, 0.5 + abs(auc(midranks(feature.values), later) - 0.5))


def _bins(values: Array, later: Array) -> Array:
    """Bins at each side's own quantiles, so that the smaller side is resolved too."""
    edges = []
    for side in (values[later], values[~later]):
        present = np.sort(side[side == side])
        edges.append(present[:: max(ROWS_PER_BIN, len(present) // MOST_BINS)])
    codes = np.searchsorted(np.unique(np.concatenate(edges)), values, side="right") + 1
    return np.where(values == values, codes, 0)


def _held_out(codes: Array, later: Array, splits: Iterable[tuple[Array, Array]]) -> Array:
    odds = np.zeros(len(codes))
    for seen, held in splits:
        odds[held] = level_odds(codes[seen], later[seen], codes.max() + 1)[codes[held]]
    return odds
