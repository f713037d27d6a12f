"""The `level` check: is any stretch of a window's periods far from the baseline's?

PSI stops growing once the rows sit in an outer bin, and a window's average hides a sharp change
in its last few periods. This check has neither fault.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from driftgauge.arrays import Array
from driftgauge.baseline.noise import STRETCHES, Noise
from driftgauge.result import Label
from driftgauge.stats.runs import despike, rolling_mean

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


class Signals(NamedTuple):
    """Series to follow through a window, and what is ordinary for each."""

    totals: Array  # signals x periods
    weights: Array
    mean: Array
    noise: Noise
    row_variance: Array
    usual_weight: float
    # signals x (WATCH, ALERT): the smallest move of a whole window that matters.
    matters: Array
    # The sign of the moves that count, or 0 for both.
    direction: Array


class Excursion(NamedTuple):
    """The stretch of one signal that comes closest to, or furthest past, its bounds."""

    signal: int
    periods: range
    move: float
    watch: float
    alert: float

    def when(self, window: int, label: Label) -> str:
        first, last = label(self.periods[0]), label(self.periods[-1])
        if len(self.periods) == window:
            return "Over the window"
        return f"On {first}" if first == last else f"From {first} to {last}"


def furthest_excursion(signals: Signals, risk: Array) -> Excursion:
    """Search the whole window, which must hold some rows, and every stretch of it."""
    filled = np.flatnonzero(signals.weights)
    weights = signals.weights[filled]
    moves = signals.totals[:, filled] / weights - signals.mean[:, None]
    # A thin period, such as a holiday, says little.
    parts = moves * np.sqrt(np.minimum(weights / weights.mean(), 1))
    smooth, single = despike(parts), parts * (weights >= SINGLE_PERIOD_ROWS)
    lengths = STRETCHES[(len(filled) >= 2 * STRETCHES) & (signals.noise.periods >= 2 * STRETCHES)]
    searches = [(n, rolling_mean(smooth, n) if n > 1 else single) for n in lengths.tolist()]
    whole = moves @ weights / weights.sum()
    if len(filled) >= DESPIKED_FROM:
        steady = SPIKE_ALLOWANCE * np.abs(smooth @ weights / weights.sum())
        whole = np.clip(whole, -steady, steady)
    searches.append((len(filled), whole[:, None]))

    found = []
    for length, means in searches:
        sizes = np.where(signals.direction[:, None], means * signals.direction[:, None], abs(means))
        is_whole = length == len(filled)
        tests = 1 if is_whole else len(lengths) * min(len(filled), 3 * len(filled) // length)
        bounds = _bounds(signals, length, is_whole, weights.mean(), risk / (4 * len(means) * tests))
        for signal, start in enumerate(sizes.argmax(axis=1).tolist()):
            periods = range(filled[start], filled[start + length - 1] + 1)
            move = float(means[signal, start]) if sizes[signal, start] > 0 else 0.0
            found.append(Excursion(signal, periods, move, *bounds[signal].tolist()))
    return max(found, key=_gravity)


def _gravity(found: Excursion) -> tuple[bool, bool, bool, float]:
    size = abs(found.move)
    # A move of the first signal, such as the centre, explains one of the others.
    alerts = size >= found.alert
    return alerts, size >= found.watch, alerts and found.signal == 0, size / (found.alert or 1)


def _bounds(signals: Signals, length: int, is_whole: bool, weight: float, risk: Array) -> Array:
    noise = signals.noise
    sampling = np.sqrt(signals.row_variance / (length * weight))[:, None] * -ndtri(risk)
    if noise.periods < FEWEST_PERIODS:
        return np.asarray(HUGE_FACTOR * signals.matters + sampling)
    fewer_rows = signals.row_variance * max(1 / weight - 1 / signals.usual_weight, 0) / length
    precedent = noise.precedent * np.where(signals.direction, SKEW_ALLOWANCE, 1)[:, None]
    # A long window is held against longer, and so milder, stretches of the history.
    stretch = np.clip(min(length / 3, noise.periods / 8), *CEILING_STRETCHES)
    extreme = precedent[:, np.searchsorted(STRETCHES, stretch, "right") - 1, None]
    ceiling = extreme * UNPRECEDENTED * (1 + SHORT_HISTORY / noise.periods)
    floor = np.maximum(signals.matters * (1 if is_whole else PART_FACTOR), sampling)
    if not is_whole:
        extreme = precedent[:, np.searchsorted(STRETCHES, length), None]
        floor = np.maximum(floor, extreme * PAST_PRECEDENT.get(length, PAST_PRECEDENT_LONG))
    return np.asarray(np.maximum(np.minimum(noise.bound(length, risk, fewer_rows), ceiling), floor))
