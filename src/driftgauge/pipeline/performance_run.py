"""Taking a model's performance through the judge, window by window."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from driftgauge.checks.onset import dated
from driftgauge.checks.performance import PerformanceJudge, cannot_rank
from driftgauge.core.arrays import Array
from driftgauge.core.result import Check
from driftgauge.pipeline.reference import measure_performance
from driftgauge.pipeline.study import OVERLAP, TOO_FEW_ROWS, Study
from driftgauge.profile.series import Series

# A rolling figure needs this part of its window.
ROLLING_SHARE = 1 / 3


class PerformanceResult(NamedTuple):
    """Performance in each window, the verdict, and the window on which that was reached."""

    rows: list[list[Check]]
    verdict: list[Check]
    judged: range | None
    curves: pl.DataFrame
    skipped: Sequence[str] = ()  # the metrics that a snapshot predates


def examine_performance(
    study: Study, short: Sequence[bool], broken: Sequence[Collection[str | None]]
) -> PerformanceResult:
    """`short` marks the windows with too few rows; `broken` holds each one's broken columns."""
    model = study.layout.model
    if model is None:
        return PerformanceResult([[] for _ in study.windows], [], None, pl.DataFrame())
    windows = measure_performance(study.table, study.windows, model)
    since = study.after_baseline(study.baseline)
    between = {}
    if study.launch and len(windows) > 2:
        parts = {name: [past.metrics[name] for past in windows[:-1]] for name in windows[0].metrics}
        between = {name: study.stitch(series, since) for name, series in parts.items()}
    baseline = study.baseline.performance_baseline(model, between)
    judge = PerformanceJudge(model.task, baseline, study.options, study.risk("performance"))
    counted = study.counted([judge.has_arrived(window) for window in windows])

    def rows_of(place: int) -> list[Check]:
        span, window = study.windows[place], windows[place]
        # Pairs that cannot be ranked are an ALERT of their own, whatever the feed check says.
        faulty = [c.name for c in (model.score, model.outcome) if c.name in broken[place]]
        if faulty and not cannot_rank(window):
            return judge.withhold(window, "UNKNOWN", f"The feed of {faulty[0]!r} is broken.")
        if short[place]:
            return judge.withhold(window, "UNKNOWN", TOO_FEW_ROWS)
        if judge.has_arrived(window) and study.overlaps_launch(span):
            return judge.withhold(window, "UNKNOWN" if place == counted else None, OVERLAP)
        return judge.judge(window, study.labeller(span) if study.table.axis.timed else None)

    rows = [rows_of(place) if study.traces(place, counted) else [] for place in range(len(windows))]
    judged = study.windows[counted] if judge.has_arrived(windows[counted]) else None
    if not (study.table.axis.timed and study.live):
        return PerformanceResult(rows, rows[counted], judged, pl.DataFrame(), judge.skipped)

    def rise(check: Check) -> tuple[Array, Array]:
        metric = next((m for m in judge.metrics if m.name == check.metric), judge.metrics[0])
        expected, past = baseline.metrics[metric.name], windows[: counted + 1]
        live = study.stitch([window.metrics[metric.name] for window in past], since)
        if check.value is None or expected is None:
            # Where the metric has stopped being measurable, that is the change.
            return (live.weight == 0).astype(float), np.ones(len(live.weight))
        return metric.worse * (live.total - expected.mean * live.weight), live.weight

    length, label = len(study.windows[counted]), study.labeller(since)
    verdict = [dated(check, partial(rise, check), length, label) for check in rows[counted]]
    curves = [
        _curve(study, m.name, study.stitch([each.metrics[m.name] for each in windows], study.live))
        for m in judge.metrics
    ]
    return PerformanceResult(rows, verdict, judged, pl.concat(curves), judge.skipped)


def _curve(study: Study, name: str, live: Series) -> pl.DataFrame:
    stamps = study.table.axis.stamps
    assert stamps is not None
    # In `compare` the one window is all there is, so roll over a part of it.
    length = len(study.current) if len(study.windows) > 1 else max(len(study.current) // 4, 1)

    def trailing(values: Array) -> Array:
        return pl.Series(values, dtype=pl.Float64).rolling_sum(length, min_samples=1).to_numpy()

    def ratio(total: Array, weight: Array, known: Array) -> pl.Series:
        return pl.Series(
            np.where(known, total / np.where(known, weight, 1), np.nan), nan_to_null=True
        )

    seen = live.weight > 0
    enough = trailing(seen.astype(float)) >= max(ROLLING_SHARE * length - 1e-9, 1)
    return pl.DataFrame(
        {
            "period": stamps[study.live.start : study.live.stop],
            "metric": name,
            "value": ratio(live.total, live.weight, seen),
            "rolling": ratio(trailing(live.total), trailing(live.weight), enough),
        }
    )
