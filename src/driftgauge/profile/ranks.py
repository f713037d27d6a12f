"""Ranks, and the AUC that follows from them."""

import numpy as np
from scipy.special import ndtri

from driftgauge.core.arrays import Array

_GRID = np.linspace(0.001, 0.999, 65)


def midranks(values: Array) -> Array:
    """The share of the present values under each one, ties counting half. Missing is 0.5."""
    shares = np.full(len(values), 0.5)
    order = np.argsort(values)[: np.count_nonzero(values == values)]
    ordered = values[order]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    sizes = np.diff(starts, append=len(order))
    shares[order] = np.repeat(starts + sizes / 2, sizes) / max(len(order), 1)
    return shares


def normal_scores(values: Array, like: Array) -> Array:
    """Values on a scale where those of `like` are standard normal. Missing is 0."""
    present = like[like == like]
    if not len(present):
        return np.zeros(len(values))
    knots, tied = np.unique(np.quantile(present, _GRID), return_inverse=True)
    scores = np.bincount(tied, ndtri(_GRID)) / np.bincount(tied)
    return np.asarray(np.nan_to_num(np.interp(values, knots, scores)))


def auc(scores: Array, positive: Array) -> float:
    """The chance that a positive row outscores a negative one. With one class only, 0.5."""
    rate = positive.mean()
    if not 0 < rate < 1:
        return 0.5
    area = 0.5 + (midranks(scores)[positive].mean() - 0.5) / (1 - rate)
    return round(float(area), 12)  # so that full separation is exactly 1


def auc_terms(scores: Array, positive: Array) -> Array:
    """A value per row whose mean is the AUC, and whose variance gives DeLong's."""
    rate = positive.mean()
    if not 0 < rate < 1:
        return np.full(len(scores), 0.5)
    overall = midranks(scores)
    wins = (overall[positive] - rate * midranks(scores[positive])) / (1 - rate)
    losses = (overall[~positive] - (1 - rate) * midranks(scores[~positive])) / rate
    area = wins.mean()
    terms = np.empty(len(scores))
    terms[positive] = area + (wins - area) / rate
    terms[~positive] = area + (1 - losses - area) / (1 - rate)
    return terms
