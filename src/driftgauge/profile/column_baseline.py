"""What is ordinary for one column."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from driftgauge.core import privacy
from driftgauge.core.arrays import Array
from driftgauge.io.cells import Column
from driftgauge.profile.bins import KEPT_LEVELS, Bins, Distribution, LevelBins, NumberBins
from driftgauge.profile.noise import Noise, residuals
from driftgauge.profile.numbers import Numbers
from driftgauge.profile.runs import longest_run, rolling_mean
from driftgauge.profile.summary import ColumnSummary, Tally

# The bin shares move along many directions. This many are modelled; the rest add to the mean.
COMPONENTS = 9
SMOOTHING = 12
# The `level` check follows the shares of this many levels, and of the pooled rest.
FOLLOWED_LEVELS = 7
# A period is stale when this share of its entities repeat their last value.
STALE_SHARE = 0.98
LUCK_MARGIN = 3  # standard errors


class Habits(Struct, frozen=True):
    """How a column behaves from period to period."""

    rows_per_period: float  # with a value
    shares: Noise  # of the bin shares' principal components, scaled so that squares add to PSI
    minor_components: float  # the variance of the others, in units of the last one's
    signals: Noise
    signal_mean: Array
    signal_variance: Array  # of one row
    missing: Noise
    repeat_share: float  # of the rows that follow one of the same entity; 1 if none does
    # The longest runs of periods that were constant, stale, and without any value.
    longest_constant: int
    longest_stale: int
    longest_absent: int
    ever_uniform: bool  # whether some period held a single value


class ColumnBaseline(Struct, frozen=True):
    """All that a window of a column is judged against."""

    column: Column
    bins: Bins
    values: Distribution
    counts: Array
    # Kept apart from `values`, which a snapshot reduces, so that the feed check stays the same.
    percentiles: Array
    mean: float | None
    # The share of rows expected outside the known range or levels, with nothing changed.
    novelty: float
    # The share by which the kept levels may be overcounted, as they were kept for their counts.
    luck: float
    habits: Habits | None

    @property
    def top_share(self) -> float:
        """The share of the commonest value."""
        if isinstance(self.bins, LevelBins):
            return float(self.counts[0] / self.values.present)
        return float(np.unique(self.percentiles, return_counts=True)[1].max() / 99)


def learn_column(
    column: Column, bins: Bins, summary: ColumnSummary, history: Sequence[ColumnSummary] = ()
) -> ColumnBaseline:
    """Learn from the baseline's summary. `history` is other data that only tells of noise."""
    values = summary.values
    percentiles, mean, luck, habits = np.empty(0), None, 0.0, None
    if isinstance(values, Numbers):
        novelty = 2 / (values.present + 1)
        if values.present:
            percentiles, mean = values.percentiles, values.mean
    else:
        novelty, luck = (
            values.overcount(len(values.counts)),
            values.overcount(KEPT_LEVELS, LUCK_MARGIN),
        )
    if summary.tally and values.present:
        others = [piece.tally for piece in history if piece.tally and piece.values.present]
        habits = _habits(summary.tally, others, bins, percentiles)
    if isinstance(values, Numbers) and values.present:
        rounded = privacy.blurred(percentiles, values.is_rare(percentiles))
        percentiles = np.sort(rounded).clip(values.low, values.high)
    figures = percentiles, mean, novelty, luck
    return ColumnBaseline(column, bins, values, summary.counts, *figures, habits)


def signal_totals(tally: Tally, bins: Bins) -> Array:
    """What `level` follows, summed per period: the centre and spread, or the commonest levels."""
    if isinstance(bins, NumberBins):
        return np.array([tally.centre, tally.spread])
    named = min(FOLLOWED_LEVELS, len(bins.levels))
    return np.vstack([tally.counts[:, :named].T, tally.counts[:, named:].sum(axis=1)])


def constant_periods(tally: Tally) -> Array:
    """Whether each period holds one value, which a neighbouring period's one value equals."""
    single = tally.low == tally.high
    if len(single) == 1:
        return np.asarray(single)
    joined = single[1:] & single[:-1] & (tally.low[1:] == tally.low[:-1])
    return np.append(False, joined)


def stale_periods(tally: Tally) -> Array:
    """For each period that has entities to follow, whether they repeat their last values."""
    return (tally.repeats >= STALE_SHARE * tally.followed)[tally.followed > 0]


def _habits(tally: Tally, others: Sequence[Tally], bins: Bins, percentiles: Array) -> Habits:
    tallies = [tally, *others]
    filled = [(piece, piece.present, piece.present > 0) for piece in tallies]
    periods, rows = int(filled[0][2].sum()), int(tally.counts.sum())

    shares = np.maximum(tally.counts.sum(axis=0), 0.5)[:, None] / rows
    moves = [residuals(t.counts[has].T, present[has]) / shares**0.5 for t, present, has in filled]
    # Smoothing brings out the slow directions, which are the ones that move a window.
    slow = [rolling_mean(move, min(SMOOTHING, move.shape[1] // SMOOTHING + 1)) for move in moves]
    variances, directions = np.linalg.eigh(sum(move @ move.T for move in slow))
    kept = min(COMPONENTS, len(variances))
    minor = variances[:-kept].clip(0).sum() / max(variances[-kept], 1e-12)

    signals = [
        residuals(signal_totals(t, bins)[:, has], present[has]) for t, present, has in filled
    ]
    mean = signal_totals(tally, bins).sum(axis=1) / rows
    if isinstance(bins, NumberBins):
        scores = bins.compress(percentiles)
        variance = np.array([scores.var(), np.abs(scores).var()])
    else:
        variance = mean * (1 - mean)
    gaps = [residuals((t.rows - present)[None], t.rows) for t, present, _ in filled]
    return Habits(
        rows_per_period=rows / periods,
        shares=Noise.learn([directions[:, -kept:].T @ move for move in moves], periods),
        minor_components=float(minor),
        signals=Noise.learn(signals, periods),
        signal_mean=mean,
        signal_variance=variance,
        missing=Noise.learn(gaps, len(tally.rows)),
        repeat_share=float((tally.repeats.sum() + 1) / (tally.followed.sum() + 1)),
        longest_constant=max(len(longest_run(constant_periods(piece))) for piece in tallies),
        longest_stale=max(len(longest_run(stale_periods(piece))) for piece in tallies),
        ever_uniform=any(bool((piece.low == piece.high).any()) for piece in tallies),
        longest_absent=max(len(longest_run(~has)) for _, _, has in filled),
    )
