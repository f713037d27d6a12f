"""Correcting a classifier's probabilities for a new class rate."""

from typing import Any

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.core.errors import InputError

_BISECTIONS = 40


def correct_prior(scores: Any, old_rate: float, new_rate: float | None = None) -> Array:
    """Probabilities that were right at one class rate, made right for another.

    The odds are multiplied by the ratio of the new odds of the class to the old (Saerens,
    Latinne and Decaestecker, 2002). Without `new_rate`, the rate under which the scores are
    likeliest is used; the mean of the result is that rate. Missing scores stay missing.

    >>> correct_prior([0.2, 0.5], old_rate=0.2, new_rate=0.5).round(2).tolist()
    [0.5, 0.8]
    """
    try:
        values = np.asarray(scores, dtype=float)
    except (TypeError, ValueError):
        raise InputError("correct_prior: the scores must be numbers.") from None
    known = values[values == values]
    if ((known < 0) | (known > 1)).any():
        raise InputError("correct_prior: the scores must be probabilities, from 0 to 1.")
    for name, rate in (("old_rate", old_rate), ("new_rate", 0.5 if new_rate is None else new_rate)):
        if not (isinstance(rate, float | np.floating) and 0 < rate < 1):
            raise InputError(f"correct_prior: {name} must lie between 0 and 1, not {rate!r}.")
    if new_rate is None:
        new_rate = _likeliest_rate(known, old_rate) if len(known) else old_rate
    return _shifted(values, old_rate, new_rate)


def _shifted(scores: Array, old_rate: float, new_rate: float) -> Array:
    positive = scores * (new_rate / old_rate)
    return np.asarray(positive / (positive + (1 - scores) * ((1 - new_rate) / (1 - old_rate))))


def _likeliest_rate(scores: Array, old_rate: float) -> float:
    """The likelihood is concave, and rises while the corrected scores average above the rate."""
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        rate = (low + high) / 2
        low, high = (rate, high) if _shifted(scores, old_rate, rate).mean() > rate else (low, rate)
    return (low + high) / 2
