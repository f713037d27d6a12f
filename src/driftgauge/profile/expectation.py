"""What is ordinary for a model's performance."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from driftgauge.profile.noise import Noise, residuals
from driftgauge.profile.scoring import PerformanceSummary, Series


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
    history: Sequence[PerformanceSummary],
    later: Mapping[str, Series],
) -> PerformanceBaseline:
    """Learn from the baseline, the `history` before it, and the `later` live periods."""
    metrics = {}
    for name, series in summary.metrics.items():
        value = summary.value(name)
        if value is None or not series.weight.any():
            continue
        own = [series, *(piece.metrics[name] for piece in history)]
        noises = [_noise(own)] if timed else []
        if name in later:
            noises.append(_noise([*own, later[name]]))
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
