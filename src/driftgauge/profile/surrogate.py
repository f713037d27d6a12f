"""A small additive model of the score, from the features: what the real model does with each."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from driftgauge.core.arrays import Array, coarse
from driftgauge.profile.correlations import Correlations
from driftgauge.profile.encoding import Term
from driftgauge.profile.least_squares import LeastSquares

# The numbers most related to the score may bend, at these quantiles.
BENDING, KNOTS = 30, np.array([0.1, 0.3, 0.5, 0.7, 0.9])
ROWS_PER_TERM = 5
# Under this share of the score's variance, the features say too little to be weighed.
EXPLAINED = 0.5
# Scores are in-sample if what the features leave of them predicts the outcome this many times
# as steeply as the rest does, and by so many standard errors.
IN_SAMPLE_SLOPE, IN_SAMPLE_ERRORS = 1.5, 4.0


class Surrogate(Struct, frozen=True):
    """Effects are on the scale of the score's term. The last part is the calendar's."""

    score: Term
    low: Array
    high: Array
    bent: Array  # the term of each hinge
    knots: Array
    coefficients: Array
    parts: Array  # for each coefficient, its feature's place in `features`, or one past them
    features: list[str]
    effect_mean: Array
    effect_spread: Array
    explained: float
    score_spread: float
    residual_spread: float
    # The model's own error, in the score's standard deviations, where that is less than 1.
    error: float
    in_sample: bool | None
    fit: Correlations

    @property
    def importance(self) -> dict[str, float]:
        """Each feature's share of the variance of all the effects."""
        if self.explained < EXPLAINED:
            return {}
        shares = self.effect_spread**2 / (self.effect_spread**2).sum()
        return dict(zip(self.features, shares.tolist(), strict=False))

    def effects(self, matrix: Array, calendar: Array) -> Array:
        """Rows x parts, which add up to the predicted score."""
        design = _design(matrix, calendar, self.low, self.high, self.bent, self.knots)
        return _effects(design, self.coefficients, self.parts, len(self.features))


class Scored(NamedTuple):
    """The reference rows that have a score."""

    matrix: Array
    calendar: Array
    score: Array  # on its term
    outcome: Array | None  # a number, or 1 for the positive class; NaN where it is missing
    error: float
    block: Array
    size: float


def learn_surrogate(terms: list[Term], score: Term, rows: Scored) -> Surrogate | None:
    """Least squares on each feature's line and hinges, and on the calendar."""
    values, count = np.nan_to_num(rows.matrix), len(rows.score)
    room = count // ROWS_PER_TERM - len(terms) - rows.calendar.shape[1]
    if room < 0 or not terms or not rows.score.std():
        return None
    numbers = np.flatnonzero([term.level is None for term in terms])
    centred = rows.score - rows.score.mean()
    related = np.abs(centred @ values[:, numbers]) + np.abs(centred @ np.abs(values[:, numbers]))
    bending = numbers[np.argsort(-related, kind="stable")[: min(BENDING, room // len(KNOTS))]]
    bent = np.repeat(bending, len(KNOTS))
    # On a grid, so that no knot is the value of a row.
    knots = np.sort(values[:, bending], axis=0)[(KNOTS * count).astype(int)].T.ravel().round(2)
    low, high = values.min(axis=0).round(2), values.max(axis=0).round(2)
    design = _design(values, rows.calendar, low, high, bent, knots)
    solver = LeastSquares(np.column_stack([design, rows.score]), np.zeros(count))
    width = design.shape[1]
    coefficients = coarse(solver.fit([width], np.arange(width))[0, :width, 0])

    features = list(dict.fromkeys(term.column for term in terms))
    places = {name: place for place, name in enumerate(features)}
    owners = np.array([places[term.column] for term in terms])
    parts = np.concatenate([owners, owners[bent], np.full(rows.calendar.shape[1], len(features))])
    effects = _effects(design, coefficients, parts, len(features))
    predicted = effects.sum(axis=1)
    left = rows.score - predicted
    explained = 1 - left.var() / rows.score.var() * count / (count - width)
    in_sample = None if rows.outcome is None else _in_sample(predicted, left, rows.outcome)
    return Surrogate(
        *(score, low, high, bent, knots, coefficients, parts, features),
        effect_mean=effects.mean(axis=0),
        effect_spread=effects.std(axis=0),
        explained=float(explained),
        score_spread=float(rows.score.std()),
        residual_spread=float(left.std()),
        error=min(rows.error, 1.0),
        in_sample=in_sample
        or (False if in_sample is not None and explained >= EXPLAINED else None),
        fit=Correlations.learn(np.array([rows.score, predicted]), rows.block, rows.size),
    )


def _design(
    matrix: Array, calendar: Array, low: Array, high: Array, bent: Array, knots: Array
) -> Array:
    """Past the reference's range a feature's effect stays level, as a tree's does."""
    values = np.nan_to_num(matrix).clip(low, high)
    return np.hstack([values, np.maximum(values[:, bent] - knots, 0), calendar])


def _effects(design: Array, coefficients: Array, parts: Array, features: int) -> Array:
    spread = np.zeros((len(parts), features + 1))
    spread[np.arange(len(parts)), parts] = coefficients
    return design @ spread


def _in_sample(predicted: Array, left: Array, outcome: Array) -> bool | None:
    """Whether the scores seem to have learnt their own rows' outcomes.

    A model that has memorised rows leans towards their noise, which no smooth function of the
    features holds. So the outcome rises more steeply with that part than with the rest.
    """
    known = ~np.isnan(outcome)
    if known.sum() < 10 * ROWS_PER_TERM:
        return None
    design = np.column_stack([predicted, left, np.ones(len(left))])[known]
    inverse = np.linalg.pinv(design.T @ design)
    smooth, rough, _ = slopes = inverse @ design.T @ outcome[known]
    error = np.sqrt((outcome[known] - design @ slopes).var() * inverse[1, 1])
    excess = np.sign(smooth) * (rough - smooth)
    return bool(excess > max((IN_SAMPLE_SLOPE - 1) * abs(smooth), IN_SAMPLE_ERRORS * error))
