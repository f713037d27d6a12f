"""What is ordinary for a model's performance."""

from collections.abc import Sequence

from msgspec import Struct

from driftgauge.baseline.noise import Noise, residuals
from driftgauge.summary.performance import PerformanceSummary, Series


class MetricBaseline(Struct, frozen=True):
    """One metric's baseline, and its noise."""

    value: float
    sampling_variance: float
    weight: float
    # With time: the noise by the baseline's own history, then with the live windows added.
    # The narrower one counts, so that later data can sharpen a bound and never widen it.
    noises: list[Noise]


class PerformanceBaseline(Struct, frozen=True):
    """All that a window's performance is judged against."""

    metrics: dict[str, MetricBaseline]
    coverage: float
    has_probabilities: bool


def learn_performance(
    summary: PerformanceSummary,
    timed: bool,
    history: Sequence[PerformanceSummary] = (),
    later: Sequence[PerformanceSummary] = (),
) -> PerformanceBaseline:
    """Learn from the baseline, from the `history` before it, and from `later` windows."""
    metrics = {}
    for name, series in summary.metrics.items():
        value = summary.value(name)
        if value is None or not series.weight.any():
            continue
        pasts = [[summary, *history]] if timed else []
        if timed and later:
            pasts.append([summary, *history, *later])
        noises = [_noise([piece.metrics[name] for piece in past]) for past in pasts]
        weight = float(series.weight.sum())
        metrics[name] = MetricBaseline(value, series.sampling_variance, weight, noises)
    return PerformanceBaseline(metrics, summary.coverage, summary.has_probabilities)


def _noise(pieces: Sequence[Series]) -> Noise:
    series = [
        residuals(piece.total[None, piece.weight > 0], piece.weight[piece.weight > 0])
        for piece in pieces
        if piece.weight.any()
    ]
    return Noise.learn(series, series[0].shape[1])
