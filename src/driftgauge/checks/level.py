"""The `level` check: is any stretch of a window's periods far from the baseline's?

PSI stops growing once the rows sit in an outer bin, and a window's average hides a sharp change
in its last few periods. This check has neither fault.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy.special import ndtri

from driftgauge.checks.grade import status_of
from driftgauge.core.arrays import Array
from driftgauge.core.result import Check, Label
from driftgauge.core.wording import number
from driftgauge.metrics.metric import Bounds
from driftgauge.profile.expectation import Expectation
from driftgauge.profile.noise import STRETCHES
from driftgauge.profile.runs import despike

# Pairs are for WATCH and ALERT. A part of the window must pass the history's most extreme stretch
# of its length by these factors, since tails are heavier than any model of them.
PAST_PRECEDENT = {1: (3.5, 5.0), 3: (1.9, 2.4)}
PAST_PRECEDENT_LONG = (1.4, 1.7)
# With fewer rows, one wild value could carry a period by itself.
SINGLE_PERIOD_ROWS = 30
# A signal that counts in one direction, such as a spread or a loss, is skewed that way.
SKEW_ALLOWANCE = 1.4
# A part of the window must also have moved this many times as far as would matter for the whole.
PART_FACTOR = 2.0
# However uncertain the noise, this multiple of the history's most extreme periods is too far.
UNPRECEDENTED = np.array([1.8, 2.3])
CEILING_STRETCHES = (3, 10)
# A short history has seen less of its range: the multiple doubles at this many periods.
SHORT_HISTORY = 30
# With fewer periods than this there is no precedent, and only a huge move counts.
FEWEST_PERIODS = 4
HUGE_FACTOR = 4.0
# In a window of this many periods, odd periods can add only so much to the whole's move.
DESPIKED_FROM = 5
SPIKE_ALLOWANCE = 1.5
# With one row a period, a mean of running medians is this much noisier than a plain mean.
DESPIKED_NOISE = 0.25


class Excursion(NamedTuple):
    """The stretch of one signal that comes closest to, or furthest past, its bounds."""

    signal: int
    periods: range
    move: float
    watch: float
    alert: float

    def graded(
        self,
        check: Check,
        what: str,
        figures: Sequence[float],
        when: str,
        show: Callable[[float], str] = number,
    ) -> Check:
        """The `level` row. `figures` are the baseline and the stretch's value."""
        assert check.watch is not None
        status = status_of(check, Bounds(check.watch, check.alert))
        bound = check.alert if status == "ALERT" else check.watch
        reason = (
            f"{when}, {what} was {show(figures[1])}, against {show(figures[0])} in the baseline: "
            f"{'within' if status == 'OK' else 'beyond'} the {show(bound or 0.0)} by which it "
            "ordinarily moves."
        )
        return structs.replace(check, status=status, reason=reason)

    def when(self, window: int, label: Label) -> str:
        first, last = label(self.periods[0]), label(self.periods[-1])
        if len(self.periods) == window:
            return "Over the window"
        return f"On {first}" if first == last else f"From {first} to {last}"


class _Search(NamedTuple):
    """What does not depend on a window's values. Arrays are signals x lengths x (WATCH, ALERT)."""

    lengths: Array  # of the stretches; the last is the whole window
    starts: Array  # lengths x periods, where the late ones repeat the last that fits
    variance: Array
    multiple: Array
    normal: Array
    floor: Array
    ceiling: Array


@dataclass(frozen=True)
class Scanner:
    """Follows some signals through windows, knowing what is ordinary for each."""

    expected: Expectation
    # signals x (WATCH, ALERT): the smallest move of a whole window that matters.
    matters: Array
    # The sign of the moves that count, or 0 for both.
    direction: Array
    risk: Array
    huge: float = HUGE_FACTOR
    _searches: dict[int, _Search] = field(default_factory=dict)

    def furthest(self, totals: Array, weights: Array) -> Excursion:
        """Search a window (signals x periods) that holds some rows, and every stretch of it."""
        filled = weights.nonzero()[0]
        if len(filled) not in self._searches:
            self._searches[len(filled)] = self._plan(len(filled))
        search, weights = self._searches[len(filled)], weights[filled]
        means = _stretch_means(
            totals[:, filled] / weights - self.expected.mean[:, None], weights, search
        )
        direction = self.direction[:, None, None]
        sizes = np.where(direction, np.maximum(means * direction, 0), abs(means))
        size, bounds = sizes.max(axis=2), self._bounds(search, weights.sum() / len(weights))

        passed = (size >= bounds[..., 0]) + 4 * (size >= bounds[..., 1])
        passed[0] += 2 * (passed[0] >= 4)  # a move of the centre explains one of the spread
        gravity = passed + size / (size + bounds[..., 1] + 1e-300)
        signal, kind = divmod(int(gravity.argmax()), len(search.lengths))
        start = int(sizes[signal, kind].argmax())
        periods = range(filled[start], filled[start + search.lengths[kind] - 1] + 1)
        move = float(np.copysign(size[signal, kind], means[signal, kind, start]))
        return Excursion(signal, periods, move, *bounds[signal, kind].tolist())

    def _bounds(self, search: _Search, weight: float) -> Array:
        per_row = self.expected.row_variance[:, None, None] / search.lengths[:, None]
        sampling = np.sqrt(per_row / weight) * search.normal
        if self.expected.noise.history < FEWEST_PERIODS:
            return self.huge * search.floor + sampling
        fewer_rows = per_row * max(1 / weight - 1 / self.expected.period_weight, 0)
        modelled = np.sqrt(search.variance + fewer_rows) * search.multiple
        return np.maximum(np.minimum(modelled, search.ceiling), np.maximum(search.floor, sampling))

    def _plan(self, periods: int) -> _Search:
        noise = self.expected.noise
        parts = STRETCHES[min(periods, noise.history) >= 2 * STRETCHES]
        lengths = np.append(parts, periods)
        # A quarter of the risk goes to each direction of the whole, and of all its parts together.
        tests = np.append(len(parts) * np.minimum(periods, 3 * periods // parts), 1)
        risks = self.risk / (4 * len(self.expected.mean) * tests[:, None])
        variance, multiple = zip(*map(noise.spread, lengths.tolist(), risks), strict=True)

        precedent = noise.precedent * np.where(self.direction, SKEW_ALLOWANCE, 1)[:, None]
        # A long window is held against longer, and so milder, stretches of the history.
        stretch = np.clip(np.minimum(lengths / 3, noise.history / 8), *CEILING_STRETCHES)
        extreme = precedent[:, np.searchsorted(STRETCHES, stretch, "right") - 1, None]
        floors = [
            np.maximum(
                PART_FACTOR * self.matters,
                precedent[:, place, None] * PAST_PRECEDENT.get(length, PAST_PRECEDENT_LONG),
            )
            for place, length in enumerate(parts)
        ]
        roughness = 1 + (lengths < periods)[:, None] * DESPIKED_NOISE / max(
            self.expected.period_weight, 1
        )
        return _Search(
            lengths,
            starts=np.minimum(np.arange(periods), periods - lengths[:, None]),
            variance=np.stack(variance, axis=1)[..., None],
            multiple=np.stack(multiple, axis=1) * roughness,
            normal=-ndtri(risks) * roughness,
            floor=np.stack([*floors, self.matters], axis=1),
            ceiling=extreme * UNPRECEDENTED * (1 + SHORT_HISTORY / noise.history),
        )


def _stretch_means(moves: Array, weights: Array, search: _Search) -> Array:
    """Each signal's move over each length of stretch, from each period on."""
    shares = weights / weights.sum()
    # A thin period, such as a holiday, says little.
    parts = moves * np.sqrt(np.minimum(shares * len(shares), 1))
    smooth, lengths = despike(parts), search.lengths[:, None]
    sums = np.zeros((len(moves), len(shares) + 1))
    smooth.cumsum(axis=1, out=sums[:, 1:])
    means = (sums[:, search.starts + lengths] - sums[:, search.starts]) / lengths
    means[:, 0] = parts * (weights >= SINGLE_PERIOD_ROWS)
    whole = moves @ shares
    if len(shares) >= DESPIKED_FROM:
        steady = SPIKE_ALLOWANCE * abs(smooth @ shares)
        whole = np.minimum(np.maximum(whole, -steady), steady)
    means[:, -1] = whole[:, None]
    return means
