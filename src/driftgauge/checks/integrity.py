"""What a window's columns show together: whether they still agree, and which of them matter.

The world moves columns together, and a bug moves one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import structs

from driftgauge.checks.grade import explained, judged, superseded, verdict
from driftgauge.checks.level import PAST_PRECEDENT
from driftgauge.core.arrays import Array
from driftgauge.core.result import Check
from driftgauge.metrics.metric import Bounds
from driftgauge.profile.agreement import Residuals, by_period, following
from driftgauge.profile.correlations import pairwise
from driftgauge.profile.noise import STRETCHES
from driftgauge.profile.relations import Relations
from driftgauge.profile.surrogate import EXPLAINED

# For WATCH and ALERT, a column's error must pass the reference's worst stretch by these factors,
DISAGREEMENT = np.array([1.3, 1.45])
# or by this much over the root of the windows that the reference holds, if that is more.
UNSEEN = np.array([1.5, 2.0])
# The others have followed a column unless their slope on it is off by this factor. They cannot
# follow one that they hardly predict, beyond the calendar.
FOLLOWED, HARDLY = 0.6, 0.1
# The shares of its correlation with the features that the score loses, for WATCH and ALERT.
SCORE_LOSS = np.array([0.2, 0.4])
# A feature counts if it has this importance, or if its move shifts the score by so many of the
# score's standard deviations. Wrong values count from that share of the model's own error.
IMPORTANT, SCORE_SHIFT = 0.05, 0.15
MINOR = "The model hardly uses it, so it is WATCH at most."


@dataclass(frozen=True)
class Integrity:
    """A window's sampled rows beside the relations of the reference."""

    relations: Relations
    matrix: Array
    calendar: Array
    score: Array | None
    period: Array
    periods: int | None  # None without a time column

    @property
    def size(self) -> int:
        return self.periods if self.periods and self.relations.periods else len(self.period)

    @cached_property
    def residuals(self) -> Residuals | None:
        agreement = self.relations.agreement
        return agreement.residuals(self.matrix, self.calendar) if agreement else None

    @cached_property
    def _effects(self) -> Array:
        assert self.relations.surrogate is not None
        return self.relations.surrogate.effects(self.matrix, self.calendar)

    @cached_property
    def scored(self) -> tuple[Array, Array, Array]:
        """The scores that there are, their predictions, and their periods."""
        assert self.score is not None
        has = ~np.isnan(self.score)
        return self.score[has], self._effects.sum(axis=1)[has], self.period[has]

    def minor(self, damaged: bool = False) -> set[str]:
        """The features that the model hardly uses, and whose move does not shift the score."""
        surrogate = self.relations.surrogate
        if surrogate is None or not surrogate.importance or self.score is None:
            return set()
        score, predicted, _ = self.scored
        scale = surrogate.score_spread
        left = score - predicted
        if not len(left):
            return set()
        unexplained = np.hypot(left.mean(), max(left.std() - surrogate.residual_spread, 0))
        if unexplained > SCORE_SHIFT * scale + surrogate.residual_spread / 2:
            return set()  # the score has moved in a way that any feature may lie behind
        shifts = np.hypot(
            self._effects.mean(axis=0) - surrogate.effect_mean,
            self._effects.std(axis=0) - surrogate.effect_spread,
        )
        if damaged:
            shifts = np.maximum(shifts, surrogate.effect_spread) / max(surrogate.error, 1e-9)
        found = zip(surrogate.importance.items(), shifts, strict=False)
        return {
            name
            for (name, share), shift in found
            if share < IMPORTANT and shift < SCORE_SHIFT * scale
        }

    def agreement_rows(self, minor: set[str], risk: Array) -> dict[str, Check]:
        """For each predictable column, its error from the others as a multiple of the usual."""
        agreement, found = self.relations.agreement, self.residuals
        if agreement is None or found is None:
            return {}
        errors, rows = agreement.errors, len(self.period)
        chance = errors.mean[:, None] + errors.sampling(rows, risk / len(agreement.targets))
        candidates = [(self.periods or 1, np.maximum(DISAGREEMENT, chance))]
        if errors.noises and self.periods:
            noise = errors.noise
            factors = np.maximum(DISAGREEMENT, 1 + UNSEEN * np.sqrt(self.periods / noise.history))
            stretches = {self.periods: factors}
            parts = STRETCHES[1:][2 * STRETCHES[1:] <= min(self.periods, noise.history)]
            stretches |= dict.fromkeys(parts.tolist(), np.maximum(PAST_PRECEDENT, factors))
            candidates = [
                (
                    length,
                    np.maximum(
                        np.outer(np.maximum(errors.mean + noise.extreme(length), 1), each), chance
                    ),
                )
                for length, each in stretches.items()
            ]
        # The whole window, or its last periods.
        starts = [np.searchsorted(self.period, (self.periods or 1) - n) for n, _ in candidates]
        values = np.array(
            [found.sizes[start:].sum(axis=0) / max(rows - start, 1) for start in starts]
        )
        worst = (values / np.array([bounds[:, 1] for _, bounds in candidates])).argmax(axis=0)

        checks = {}
        for place, (term, kind) in enumerate(zip(agreement.targets, worst, strict=True)):
            name, (length, bounds) = self.relations.terms[term].column, candidates[kind]
            watch, alert = bounds[place].tolist()
            check = Check(
                subject=name,
                role="feature",
                metric="agreement",
                baseline=1.0,
                value=float(values[kind, place]),
            )
            check = judged(check, Bounds(watch, None if name in minor else alert))
            when = f"In the last {length} periods, its" if kind else "Its"
            reason = f"{when} error from the other columns, as a multiple of the usual one,"
            check = structs.replace(check, reason=f"{reason} of {verdict(check)}.")
            if check.status != "OK":
                if self._followed(place, starts[kind]):
                    check = superseded(
                        check, "Its error has grown, but the other columns moved with it."
                    )
                elif name in minor:
                    check = explained(check, MINOR)
            checks[name] = check
        return checks

    def _followed(self, place: int, start: int) -> bool:
        assert self.relations.agreement is not None
        assert self.residuals is not None
        usual = self.relations.agreement.following[place]
        slope = following(Residuals(*(each[start:] for each in self.residuals)))[place]
        return bool(usual > HARDLY and FOLLOWED * usual < slope < 1 / FOLLOWED)

    def score_row(self, risk: Array) -> Check | None:
        """How much of its correlation with a model of it from the features the score has lost."""
        surrogate = self.relations.surrogate
        if surrogate is None or self.score is None or surrogate.explained < EXPLAINED**2:
            return None
        score, predicted, _ = self.scored
        if len(score) < 10 or not predicted.std():
            return None
        before, now = surrogate.fit.baseline.item(), pairwise(np.array([score, predicted])).item()
        sampling = np.sqrt([1 / len(score) + 1 / surrogate.fit.rows])
        expected, edges = surrogate.fit.edges(
            np.array([0]), np.array([-1]), self.size, sampling, risk
        )
        bounds = before - np.minimum(edges[0], expected * (1 - SCORE_LOSS))
        check = Check(
            subject=surrogate.score.column,
            role="score",
            metric="agreement",
            baseline=0.0,
            value=max(before - now, 0.0),
        )
        check = judged(check, Bounds(*bounds.tolist()), limit=before + 1)
        reason = (
            f"Its correlation with what the features predict of it went from {before:.2f} to "
            f"{now:.2f}. That fall of {verdict(check)}."
        )
        return structs.replace(check, reason=reason)

    def rises(self, name: str) -> tuple[Array, Array] | None:
        """For each period, a column's signed and absolute excess error: totals, and their rows."""
        surrogate, agreement = self.relations.surrogate, self.relations.agreement
        if surrogate and name == surrogate.score.column and self.score is not None:
            score, predicted, period = self.scored
            signed = (score - predicted) / max(surrogate.residual_spread, 1e-3)
            errors = np.column_stack([signed, np.abs(signed) - np.sqrt(2 / np.pi)])
            return by_period(errors, period, self.periods or 1)[:2]
        names = (
            [self.relations.terms[term].column for term in agreement.targets] if agreement else []
        )
        if name not in names or self.residuals is None or agreement is None:
            return None
        place = names.index(name)
        excess = self.residuals.sizes[:, place] - agreement.errors.mean[place]
        errors = np.column_stack([self.residuals.signed[:, place], excess])
        return by_period(errors, self.period, self.periods or 1)[:2]
