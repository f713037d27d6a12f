"""What is ordinary for one column."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from driftgauge.core import privacy
from driftgauge.core.arrays import Array
from driftgauge.io.cells import Column
from driftgauge.profile.bins import KEPT_LEVELS, LevelBins, NumberBins
from driftgauge.profile.expectation import Expectation
from driftgauge.profile.kinds import Bins, Distribution
from driftgauge.profile.levels import Levels
from driftgauge.profile.noise import Noise, residuals
from driftgauge.profile.numbers import Numbers
from driftgauge.profile.runs import longest_run, rolling_mean
from driftgauge.profile.summary import ColumnSummary, Tally

# The bin shares move along many directions. This many are modelled; the rest add to the mean.
COMPONENTS = 9
SMOOTHING = 12
# A period is stale when this share of its entities repeat their last value.
STALE_SHARE = 0.98
BIAS_MARGIN = 3  # standard errors


class TemporalProfile(Struct, frozen=True):
    """How a column behaves from period to period."""

    shares: Noise  # of the bin shares' principal components, scaled so that squares add to PSI
    minor_components: float  # the variance of the others, in units of the last one's
    signals: Expectation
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
    selection_bias: float
    temporal: TemporalProfile | None
    # For each statistic that is a mean over rows. A snapshot lacks those that it predates.
    means: dict[str, Expectation | None] = {}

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
    percentiles, mean, selection_bias, temporal = np.empty(0), None, 0.0, None
    if isinstance(values, Levels):
        selection_bias = values.overcount(KEPT_LEVELS, BIAS_MARGIN)
    elif values.present:
        percentiles, mean = values.percentiles, values.mean
    if summary.tally and values.present:
        others = [piece.tally for piece in history if piece.tally and piece.values.present]
        temporal = _temporal_profile(summary.tally, others, bins, percentiles)
    if isinstance(values, Numbers) and values.present:
        rounded = privacy.blurred(percentiles, values.is_rare(percentiles))
        percentiles = np.sort(rounded).clip(values.low, values.high)
    means = {
        name: Expectation.of_series(
            series.mean, [piece.means[name] for piece in (summary, *history)], bool(temporal)
        )
        for name, series in summary.means.items()
    }
    figures = percentiles, mean, values.novelty, selection_bias
    return ColumnBaseline(column, bins, values, summary.counts, *figures, temporal, means)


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


def _temporal_profile(
    tally: Tally, others: Sequence[Tally], bins: Bins, percentiles: Array
) -> TemporalProfile:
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

    signals = [residuals(t.signals[has].T, present[has]) for t, present, has in filled]
    mean = tally.signals.sum(axis=0) / rows
    if isinstance(bins, NumberBins):
        scores = bins.compress(percentiles)
        variance = np.array([scores.var(), np.abs(scores).var()])
    else:
        variance = mean * (1 - mean)
    gaps = [residuals((t.rows - present)[None], t.rows) for t, present, _ in filled]
    return TemporalProfile(
        shares=Noise.learn([directions[:, -kept:].T @ move for move in moves], periods),
        minor_components=float(minor),
        signals=Expectation(mean, variance, rows, [Noise.learn(signals, periods)]),
        missing=Noise.learn(gaps, len(tally.rows)),
        repeat_share=float((tally.repeats.sum() + 1) / (tally.followed.sum() + 1)),
        longest_constant=max(len(longest_run(constant_periods(piece))) for piece in tallies),
        longest_stale=max(len(longest_run(stale_periods(piece))) for piece in tallies),
        ever_uniform=any(bool((piece.low == piece.high).any()) for piece in tallies),
        longest_absent=max(len(longest_run(~has)) for _, _, has in filled),
    )
