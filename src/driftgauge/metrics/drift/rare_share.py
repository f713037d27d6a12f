"""Rare levels, flags and codes, and the rest of a column that is mostly one value."""

import numpy as np
from scipy.special import nbdtrik

from driftgauge.core.arrays import Array
from driftgauge.core.wording import percent
from driftgauge.metrics.metric import SAMPLES, WINDOWS, Comparison, Figure, Null, Statistic


class RareShare(Statistic):
    """The factor by which the share of one rare bin has grown or shrunk."""

    name, label, phrase = "rare_share", "rare share", "A change in a rare share by a factor of"
    conventional, bounds, budget = False, (1.0, 2.0), 0.06
    option_help = "The factor of change in a rare share, less 1"

    def applies(self, sides: Comparison) -> bool:
        return sides.baseline.rare is not None

    def measure(self, sides: Comparison) -> Figure:
        assert sides.baseline.rare is not None
        place, factor = _most_surprising(sides)
        before, now = sides.baseline.rare.mean[place], sides.window.rare[place] / sides.now.present
        what = sides.baseline.bins.rare_label(place)
        detail = f"The share of {what} went from {percent(before)} to {percent(now)}."
        return Figure(max(factor, 1 / factor), 1.0, detail=detail)

    def null(self, sides: Comparison, figure: Figure, alert: float, risk: Array) -> Null:
        """The wider of the negative binomial law of the count, and of its ordinary wander."""
        expected, rows, tally = sides.baseline.rare, sides.now.present, sides.window.tally
        assert expected is not None
        place, factor = _most_surprising(sides)
        risk, share, grew = risk / (2 * len(expected.mean)), expected.mean[place], factor > 1
        seen = expected.weight / (expected.weight + rows)
        counts = nbdtrik(1 - risk if grew else risk, share * expected.weight, seen) + grew
        bounds, timed = (counts + 0.5) / (share * rows + 0.5), bool(expected.noises and tally)
        if tally and timed:
            # Bursts are skewed, so the wander is taken on the scale of square roots.
            step = expected.reach(len(tally.rows), rows, risk)[place] / (2 * share)
            wander = (1 + step) ** 2 if grew else np.maximum(1 - step, 0) ** 2
            bounds = np.maximum(bounds, wander) if grew else np.minimum(bounds, wander)
        limit = (rows if grew else 0) + 0.5
        limit = limit / (share * rows + 0.5) if grew else (share * rows + 0.5) / limit
        factors = bounds if grew else 1 / np.maximum(bounds, 1e-9)
        return Null(factors, WINDOWS if timed else SAMPLES, expected.learnt, limit=limit)

    def rise(self, sides: Comparison, live: Comparison) -> tuple[Array, Array]:
        assert sides.baseline.rare is not None
        assert live.window.tally is not None
        (place, factor), tally = _most_surprising(sides), live.window.tally
        excess = tally.rare[:, place] - sides.baseline.rare.mean[place] * tally.present
        return excess if factor > 1 else -excess, tally.present


def _most_surprising(sides: Comparison) -> tuple[int, float]:
    """The rare bin whose change is largest and surest, and its ratio with half a row added."""
    expected, rows, tally = sides.baseline.rare, sides.now.present, sides.window.tally
    assert expected is not None
    due, found = expected.mean * rows + 0.5, sides.window.rare + 0.5
    noise = 1 + rows / expected.weight
    if expected.noises and tally:
        noise = np.maximum(noise, expected.noise.spread(len(tally.rows), 0.05)[0] * rows**2 / due)
    surprise = np.abs(np.sqrt(found) - np.sqrt(due)) / np.sqrt(noise)
    doubled = np.abs(np.log2(found / due)).clip(max=1)
    place = int((surprise * doubled**2).argmax())
    return place, float(found[place] / due[place])
