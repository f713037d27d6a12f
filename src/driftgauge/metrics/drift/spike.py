"""A new spike at one value, as a default, an imputed mean or a cap leaves."""

import numpy as np

from driftgauge.core import privacy
from driftgauge.core.arrays import Array
from driftgauge.core.wording import cell_number
from driftgauge.metrics.metric import Comparison, Figure, Null, Statistic
from driftgauge.metrics.nulls import share_quantile
from driftgauge.profile.bins import BINS
from driftgauge.profile.column_baseline import STATIC_SHARE
from driftgauge.profile.noise import PRECEDENTED, UNPRECEDENTED

# A value is no spike until it holds this many times the share that the column would give it.
GROWTH = 2.0  # a value gains less than that whenever the distribution moves
# Its neighbours lie within this many standard deviations, where the density is much the same.
NEIGHBOURHOOD = 0.25


class Spike(Statistic):
    """The share of the value that has gained most on what the column would give it."""

    name, label, phrase, kinds = "spike", "spike", "A share at one value of", ("numbers",)
    roles, conventional = ("feature", "score"), False
    bounds, budget, is_share = (0.05, 0.10), 0.02, True
    option_help = "Rise in the share at one value"

    def applies(self, sides: Comparison) -> bool:
        """Among a few codes, or the attributes of entities, every value is a spike."""
        temporal, tally = sides.baseline.temporal, sides.window.tally
        static = (
            temporal and tally and tally.followed.any() and temporal.repeat_share >= STATIC_SHARE
        )
        return not (static or sides.baseline.is_coded)

    def measure(self, sides: Comparison) -> Figure:
        value, share, before, _ = _strongest(sides)
        text = cell_number(value)
        shown = share >= self.bounds[0] and privacy.may_show(text, round(share * sides.now.present))
        detail = f"That value is {text}." if shown else ""
        return Figure(share, before, detail=detail)

    def null(self, sides: Comparison, figure: Figure, alert: float, risk: Array) -> Null:
        *_, before, ordinary = _strongest(sides)
        sampling = share_quantile(ordinary, sides.before.present, sides.now.present, risk)
        grown = GROWTH * ordinary + self.steps(sides.options)
        lasting = np.maximum(UNPRECEDENTED * _lasting(sides), PRECEDENTED * _swung(sides, before))
        return Null(np.max([grown, sampling, lasting], axis=0), "the ties that this column has")


def _strongest(sides: Comparison) -> tuple[float, float, float, float]:
    """A value, its share now and in the baseline, and the share that would be ordinary for it."""
    now, percentiles = sides.now, sides.baseline.percentiles
    tied = now.percentiles[1:] == now.percentiles[:-1]
    if not tied.any():
        return 0.0, 0.0, 0.0, 0.0
    values = np.unique(now.percentiles[1:][tied])
    held = now.held(values) / now.present
    gaps = np.abs(percentiles - values[:, None])
    radius = NEIGHBOURHOOD * (percentiles.std() or 1)
    before = (gaps <= now.rounding(values)[:, None]).mean(axis=1)

    # When a distribution moves, a value grows with its neighbours.
    near_before = (gaps <= radius).mean(axis=1) - before
    near_now = (now.below(values + radius) - now.below(values - radius)) / now.present - held
    growth = np.maximum(near_now / np.maximum(near_before, 1 / len(percentiles)), 1)
    # Any value may hold as much as the second commonest does.
    second = np.sort(np.unique(percentiles, return_counts=True)[1])[-2] - 1
    # Rounded values pile up side by side in a calm spell, where a spike stands alone.
    apart = np.abs(values - values[:, None])
    beside = (held * ((apart > 0) & (apart <= radius))).max(axis=1)
    ordinary = np.maximum(before * growth, beside).clip(second / len(percentiles), 1)
    pick = int((held - GROWTH * ordinary).argmax())
    return float(values[pick]), float(held[pick]), float(before[pick]), float(ordinary[pick])


def _lasting(sides: Comparison) -> float:
    """Where a period has one value: the share that it takes by lasting as long as ever."""
    temporal, tally = sides.baseline.temporal, sides.window.tally
    if temporal and tally and temporal.ever_uniform and (tally.low == tally.high).mean() > 0.5:
        return (temporal.longest_constant + 1) / len(tally.rows)
    return 0.0


def _swung(sides: Comparison, share: float) -> float:
    """How far the share of a value with a bin of its own may have swung in the baseline."""
    temporal, tally = sides.baseline.temporal, sides.window.tally
    if temporal and tally and share * BINS >= 1:
        return share + np.sqrt(share * (1 - share) * temporal.largest_psi(len(tally.rows)))
    return 0.0
