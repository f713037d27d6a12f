"""Which features matter too little to the model to raise an ALERT."""

import numpy as np

from driftgauge.checks.grade import Cap
from driftgauge.checks.sampled import SampledWindow

# A feature counts if it has this importance, or if its move shifts the score by so many of the
# score's standard deviations.
IMPORTANT, SCORE_SHIFT = 0.05, 0.15
MINOR = Cap("The model hardly uses it, so it is WATCH at most.", slight=True)


def minor_features(window: SampledWindow, damaged: bool) -> set[str]:
    """Those that the model hardly uses, and whose move does not shift the score.

    If a feature is `damaged`, all of its effect is error, which adds to the model's own.
    """
    surrogate = window.relations.surrogate
    if surrogate is None or not surrogate.importance or window.score is None:
        return set()
    score, predicted, _ = window.scored
    if not len(score):
        return set()
    left, matters = score - predicted, SCORE_SHIFT * surrogate.score_spread
    # The score's move that the effects do not give, beyond half of the surrogate's usual error.
    unexplained = np.hypot(left.mean(), max(left.std() - surrogate.residual_spread, 0))
    if unexplained > matters + surrogate.residual_spread / 2:
        return set()  # the score has moved in a way that any feature may lie behind
    shifts = np.hypot(
        window.effects.mean(axis=0) - surrogate.effect_mean,
        window.effects.std(axis=0) - surrogate.effect_spread,
    )
    if damaged:
        shifts = np.maximum(shifts, surrogate.effect_spread) / max(surrogate.error, 1e-9)
    found = zip(surrogate.importance.items(), shifts, strict=False)
    return {name for (name, share), shift in found if share < IMPORTANT and shift < matters}
