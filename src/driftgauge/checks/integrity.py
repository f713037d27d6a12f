"""The `agreement` checks: does each column still follow from the others?

The world moves columns together, and a bug moves one.
"""

from collections.abc import Collection

import numpy as np
from msgspec import structs
from scipy.special import ndtri

from driftgauge.checks.grade import capped, judged, superseded, verdict
from driftgauge.checks.importance import MINOR
from driftgauge.checks.level import past_precedent
from driftgauge.checks.sampled import SampledWindow
from driftgauge.core.arrays import Array
from driftgauge.core.result import Check
from driftgauge.metrics.metric import Bounds
from driftgauge.profile.agreement import Residuals, by_period, following
from driftgauge.profile.correlations import fisher, pairwise
from driftgauge.profile.expectation import Expectation, Stretch
from driftgauge.profile.noise import STRETCHES
from driftgauge.profile.surrogate import EXPLAINED

# For WATCH and ALERT, a column's error must pass the reference's worst stretch by these factors,
DISAGREEMENT = np.array([1.3, 1.45])
# or by this much over the root of the windows that the reference holds, if that is more.
UNSEEN = np.array([1.5, 2.0])
# The others have followed a column if their slope on it keeps this share of its usual size. They
# cannot follow one that they hardly predict, beyond the calendar.
FOLLOWED, HARDLY = 0.6, 0.1
# The shares of its correlation with the features that the score loses, for WATCH and ALERT:
# at least, and at most however the correlation has wandered.
SCORE_LOSS, SURE_LOSS = np.array([0.2, 0.4]), np.array([0.5, 0.65])
FEWEST_SCORES = 10  # a correlation of fewer says nothing


def feature_rows(window: SampledWindow, minor: Collection[str], risk: Array) -> list[Check]:
    """For each predictable column, its error from the others as a multiple of the usual one.

    That is over the whole window or its last periods, whichever comes nearest to its bound.
    """
    agreement = window.relations.agreement
    if agreement is None:
        return []
    lengths, bounds = _error_bounds(agreement.errors, window, risk / len(agreement.targets))
    starts = np.searchsorted(window.period, lengths[0] - lengths)
    sizes = window.residuals.sizes
    errors = np.array([sizes[at:].sum(axis=0) / max(len(sizes) - at, 1) for at in starts])
    rows = []
    for place, part in enumerate((errors / bounds[..., 1]).argmax(axis=0)):
        name, error = window.relations.predicted[place], float(errors[part, place])
        cap = MINOR if name in minor else None
        row = Check(subject=name, role="feature", metric="agreement", baseline=1.0, value=error)
        row = judged(row, Bounds(*bounds[part, place].tolist()), cap=cap)
        when = f"In the last {lengths[part]} periods, its" if part else "Its"
        reason = f"{when} error from the other columns and the calendar, in usual errors,"
        reason += f" of {verdict(row)}."
        row = capped(structs.replace(row, reason=reason), cap)
        if row.status != "OK" and _is_followed(window, place, starts[part]):
            row = superseded(row, "Its error has grown, but the other columns moved with it.")
        rows.append(row)
    return rows


def _error_bounds(errors: Expectation, window: SampledWindow, risk: Array) -> tuple[Array, Array]:
    """The lengths of the window and its last parts; and lengths x columns x (WATCH, ALERT)."""
    chance = errors.mean[:, None] + errors.sampling(len(window.period), risk)
    periods = window.periods
    if not (errors.noises and periods):
        return np.array([periods or 1]), np.maximum(DISAGREEMENT, chance)[None]
    noise = errors.noise
    whole = np.maximum(DISAGREEMENT, 1 + UNSEEN * np.sqrt(periods / noise.history))
    parts = STRETCHES[1:][2 * STRETCHES[1:] <= min(periods, noise.history)]
    factors = np.array([whole, *(np.maximum(past_precedent(each), whole) for each in parts)])
    lengths = np.append(periods, parts)
    precedent = np.array([errors.mean + noise.extreme(each) for each in lengths]).clip(1)
    return lengths, np.maximum(precedent[..., None] * factors[:, None], chance)


def _is_followed(window: SampledWindow, place: int, start: int) -> bool:
    """Whether the other columns went where this one did, as they do when the world changes."""
    assert window.relations.agreement is not None
    usual = window.relations.agreement.following[place]
    slope = following(Residuals(*(each[start:] for each in window.residuals)))[place]
    return bool(usual > HARDLY and FOLLOWED * usual < slope < 1 / FOLLOWED)


def score_rows(window: SampledWindow, risk: Array) -> list[Check]:
    """How much the score has lost of its correlation with what the features predict of it."""
    surrogate = window.relations.surrogate
    if surrogate is None or window.score is None or surrogate.explained < EXPLAINED**2:
        return []
    score, predicted, _ = window.scored
    if len(score) < FEWEST_SCORES or not predicted.std():
        return []
    before, now = surrogate.fit.baseline.item(), pairwise(np.array([score, predicted])).item()
    sampling = np.sqrt([1 / len(score) + 1 / surrogate.fit.rows])
    only = np.array([0])
    expected, [edges] = surrogate.fit.edges(only, only, np.array([-1]), window.size, sampling, risk)
    if surrogate.explained >= EXPLAINED:
        by_chance = np.tanh(fisher(expected) + sampling * ndtri(risk))
        edges = np.maximum(edges, np.minimum(expected * (1 - SURE_LOSS), by_chance))
    bounds = before - np.minimum(edges, expected * (1 - SCORE_LOSS))
    name, fall = surrogate.score.column, max(before - now, 0.0)
    row = Check(subject=name, role="score", metric="agreement", baseline=0.0, value=fall)
    row = judged(row, Bounds(*bounds.tolist()), limit=before + 1)
    reason = (
        f"Its correlation with what the features predict of it went from {before:.2f} to "
        f"{now:.2f}. That fall of {verdict(row)}."
    )
    return [structs.replace(row, reason=reason)]


def excess_errors(window: SampledWindow, name: str) -> Stretch | None:
    """For each period, the totals of a column's signed error, and of its size beyond the usual."""
    relations, period = window.relations, window.period
    if relations.surrogate and name == relations.surrogate.score.column:
        score, predicted, period = window.scored
        signed = (score - predicted) / max(relations.surrogate.residual_spread, 1e-3)
        excess = np.abs(signed) - np.sqrt(2 / np.pi)
    elif relations.agreement and name in relations.predicted:
        place = relations.predicted.index(name)
        signed = window.residuals.signed[:, place]
        excess = window.residuals.sizes[:, place] - relations.agreement.errors.mean[place]
    else:
        return None
    return by_period(np.column_stack([signed, excess]), period, window.periods or 1)
