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
        # Rows that come in bursts count as fewer.
        burst, due = expected.row_variance[place] / share, share * rows
        seen = expected.weight / (expected.weight + rows)
        bursts = nbdtrik(1 - risk if grew else risk, share * expected.weight / burst, seen)
        # Where no rows at all would be ordinary, no fall can count.
        counts = (bursts + 1) * burst if grew else np.where(bursts > 0, bursts * burst, -0.499)
        timed = bool(expected.noises and tally)
        if tally and timed:
            # Counts are skewed, so their wander is taken on the scale of square roots.
            step = expected.reach(len(tally.rows), rows, risk)[place] / (2 * share)
            wander = due * np.maximum(1 + (step if grew else -step), 0) ** 2
            counts = np.maximum(counts, wander) if grew else np.minimum(counts, wander)
        *factors, limit = ((np.append(counts, rows * grew) + 0.5) / (due + 0.5)) ** (2 * grew - 1)
        return Null(np.array(factors), WINDOWS if timed else SAMPLES, expected.learnt, limit=limit)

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
    noise = (1 + rows / expected.weight) * expected.row_variance / expected.mean
    if expected.noises and tally:
        noise = np.maximum(noise, expected.noise.spread(len(tally.rows), 0.05)[0] * rows**2 / due)
    surprise = np.abs(np.sqrt(found) - np.sqrt(due)) / np.sqrt(noise)
    # A sure but small change in one bin must not hide a large one in another.
    doubled = np.abs(np.log2(found / due)).clip(max=1)
    place = int((surprise * doubled**2).argmax())
    return place, float(found[place] / due[place])
