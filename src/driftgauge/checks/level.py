"""The `level` check: is any stretch of a window's periods far from what was expected?

PSI stops growing once the rows sit in an outer bin, and a window's average hides a sharp change
in its last few periods. This check has neither fault.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.core.result import Label
from driftgauge.profile.expectation import Expectation, Stretch
from driftgauge.profile.noise import PRECEDENTED, STRETCHES
from driftgauge.profile.runs import despike

# Tails are heavier than any model of them, and a short part's most so. For WATCH and ALERT, one
# period must pass the history's most extreme by this many times that; n periods by an nth of it.
PAST_PRECEDENT, LONG_PART = np.array([2.5, 4.0]), 6
# It must also have moved this many times as far as would matter for the whole window.
PART_FACTOR = 2.0  # a brief move does less harm
# With fewer rows, one wild value could carry a period by itself.
SINGLE_PERIOD_ROWS = 30
# A history of so few periods doubles the move that matters, since it shows no precedent.
SCANT_HISTORY = 3


class Excursion(NamedTuple):
    """The stretch of one signal that comes closest to, or furthest past, its bounds."""

    signal: int
    periods: range
    expected: float
    move: float
    watch: float
    alert: float

    def when(self, window: int, label: Label) -> str:
        first, last = label(self.periods[0]), label(self.periods[-1])
        if len(self.periods) == window:
            return "Over the window"
        return f"On {first}" if first == last else f"From {first} to {last}"


@dataclass(frozen=True)
class Scanner:
    """Follows some signals through windows, knowing what is ordinary for each."""

    expectation: Expectation
    # signals x (WATCH, ALERT): the smallest move of a whole window that matters.
    matters: Array
    # The sign of the moves that count, or 0 for both.
    direction: Array
    risk: Array
    _known: dict[tuple[int, float], Array] = field(default_factory=dict)

    def furthest(self, window: Stretch, expected: Array) -> Excursion:
        """Search a window that holds some rows. `expected` is for each signal and period."""
        filled = np.flatnonzero(window.weights)
        expected = np.broadcast_to(expected, window.totals.shape)[:, filled]
        window = window.filled()
        lengths = self._lengths(len(filled))
        means = _stretch_means(window.totals / window.weights - expected, window.weights, lengths)
        direction = self.direction[:, None, None]
        sizes = np.where(direction, np.maximum(means * direction, 0), abs(means))
        starts, size = sizes.argmax(axis=2), sizes.max(axis=2)
        signs = np.sign(np.take_along_axis(means, starts[..., None], axis=2))

        bounds = self._bounds(len(filled), float(window.weights.sum())).copy()
        outlook = self.expectation.over(window.weights, window.ticks)
        seen = (outlook.seen - window.mean(expected))[:, None] * signs[:, -1]
        bounds[:, -1] = np.maximum(bounds[:, -1], seen + self.matters)
        # A trend that keeps on is new, but no alarm.
        bounds[..., 1] += np.maximum(outlook.drift[:, None] * signs[..., 0], 0)

        if self.direction[1:].any():
            # The spread is about the baseline's centre, so a move of the centre adds to it.
            centre = abs(means[0, np.arange(len(lengths)), starts[1]])
            bounds[1] = np.maximum(bounds[1], centre[:, None] + self.matters[1])

        passed = (size[..., None] >= bounds).sum(axis=2)
        gravity = passed + size / (size + bounds[..., 1] + 1e-300)
        signal, kind = divmod(int(gravity.argmax()), len(lengths))
        inside = slice(starts[signal, kind], starts[signal, kind] + lengths[kind])
        return Excursion(
            signal,
            range(filled[inside][0], filled[inside][-1] + 1),
            float(np.average(expected[signal, inside], weights=window.weights[inside])),
            float(signs[signal, kind, 0] * size[signal, kind]),
            *bounds[signal, kind].tolist(),
        )

    def _lengths(self, periods: int) -> Array:
        """Those of the parts, then the whole window's."""
        longest = min(periods, self.expectation.noise.history) / 2
        return np.append(STRETCHES[longest >= STRETCHES], periods)

    def _bounds(self, periods: int, weight: float) -> Array:
        """Signals x lengths x (WATCH, ALERT)."""
        key = periods, weight
        if key not in self._known:
            noise, (*parts, _) = self.expectation.noise, self._lengths(periods).tolist()
            matters = self.matters * (1 + SCANT_HISTORY / noise.history)
            # A quarter of the risk goes to each direction of the whole, and of all its parts.
            risk = self.risk / (4 * len(self.matters))
            bounds = []
            for length in parts:
                tests = len(parts) * periods / length
                reach = self.expectation.reach(length, weight * length / periods, risk / tests)
                precedent = np.outer(noise.extreme(length), past_precedent(length))
                bounds.append(np.max([reach, precedent, PART_FACTOR * matters], axis=0))
            reach = self.expectation.reach(periods, weight, risk)
            precedent = np.outer(noise.extreme(periods), PRECEDENTED)
            bounds.append(np.max([reach, precedent, matters], axis=0))
            self._known[key] = np.stack(bounds, axis=1)
        return self._known[key]


def past_precedent(length: int) -> Array:
    """The multiples of its precedent from which a part of a window is WATCH and ALERT."""
    return 1 + PAST_PRECEDENT / min(length, LONG_PART)


def _stretch_means(moves: Array, weights: Array, lengths: Array) -> Array:
    """Each signal's move over each length of stretch, from each period on."""
    shares = weights / weights.sum()
    # A thin period, such as a holiday, says little.
    parts = moves * np.sqrt(np.minimum(shares * len(shares), 1))
    sums = np.zeros((len(moves), len(shares) + 1))
    despike(parts).cumsum(axis=1, out=sums[:, 1:])
    # A late start repeats the last that fits.
    starts = np.minimum(np.arange(len(shares)), len(shares) - lengths[:, None])
    means = (sums[:, starts + lengths[:, None]] - sums[:, starts]) / lengths[:, None]
    means[:, 0] = parts * (weights >= SINGLE_PERIOD_ROWS)
    means[:, -1] = (moves @ shares)[:, None]
    return means
