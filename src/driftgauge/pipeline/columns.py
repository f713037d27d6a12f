"""Taking each column through the feed check and the judge, window by window."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec import structs

from driftgauge.arrays import Array
from driftgauge.baseline.column import ColumnBaseline
from driftgauge.baseline.reference import Reference
from driftgauge.feed.columns import check_column
from driftgauge.feed.outcomes import ARRIVED, check_outcomes
from driftgauge.judge.bounds import unjudged
from driftgauge.judge.columns import ColumnJudge
from driftgauge.judge.dating import FLAGS, date_column_row
from driftgauge.pipeline.pictures import density, histogram
from driftgauge.pipeline.study import Study
from driftgauge.progress import track
from driftgauge.result import Check, Density, Finding, Histogram
from driftgauge.sources.cells import Column
from driftgauge.sources.table import Job
from driftgauge.summary.columns import ColumnSummary, summarise
from driftgauge.summary.numbers import Numbers

# With fewer rows in a window, Python's own work outweighs NumPy's, and threads only contend.
THREADED_ROWS = 15_000
MOST_THREADS = 8
OVERLAP = "The launch and current windows overlap. Shorten --window, or use --baseline reference."


class Track(NamedTuple):
    """A column, and one of the things that it is held against."""

    column: Column
    reference: Reference
    risk: Array
    # Set for the score's second comparison, which has a single row.
    only_metric: str | None = None


class Examined(NamedTuple):
    """What a track showed in each window, and in the one that counts."""

    findings: list[list[Finding]]
    rows: list[list[Check]]
    verdict: list[Check]
    histogram: Histogram | None = None
    density: Density | None = None
    digest: str = ""


def tracks_of(study: Study) -> list[Track]:
    features = study.layout.features
    tracks = [Track(c, study.reference, study.risk("features", len(features))) for c in features]
    score, outcome = study.layout.with_role("score"), study.layout.with_role("outcome")
    quarter = study.risk("score", 4)
    if score and study.launch:
        tracks.append(Track(score, study.reference, quarter, "psi_vs_reference"))
    if score:
        # The other two rows are WATCH at most, so they need none of the ALERT risk.
        tracks.append(Track(score, study.baseline, quarter * [2, 4]))
    if outcome:
        tracks.append(Track(outcome, study.baseline, quarter))
    return tracks


def examine_columns(study: Study, tracks: Sequence[Track], short: Sequence[bool]) -> list[Examined]:
    """Examine the tracks. `short` marks the windows that have too few rows to be judged."""
    batches = study.table.batches(tracks)
    rows = max(study.reference.window.rows, study.table.axis.count(study.current))
    threads = min(os.cpu_count() or 1, MOST_THREADS) if rows >= THREADED_ROWS else 1
    pool = ThreadPoolExecutor(threads)
    try:
        done = pool.map(partial(_examine_batch, study, short), batches)
        return [found for batch in track(done, len(batches), "Columns") for found in batch]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _examine_batch(study: Study, short: Sequence[bool], tracks: Sequence[Track]) -> list[Examined]:
    baselines = []
    for _, group in groupby(tracks, key=lambda each: id(each.reference)):
        alike = list(group)
        baselines += alike[0].reference.column_baselines([each.column for each in alike])
    jobs = [
        Job(span, partial(summarise, column=each.column, bins=baseline.bins), [each.column.name])
        for each, baseline in zip(tracks, baselines, strict=True)
        for span in study.windows
    ]
    summaries = iter(study.table.collect(jobs))
    return [
        _examine(study, each, baseline, [next(summaries) for _ in study.windows], short)
        for each, baseline in zip(tracks, baselines, strict=True)
    ]


def _examine(
    study: Study,
    each: Track,
    baseline: ColumnBaseline,
    windows: list[ColumnSummary],
    short: Sequence[bool],
) -> Examined:
    column, last = each.column, len(windows) - 1
    if each.only_metric and not baseline.values.present:
        return Examined([[]] * len(windows), [[]] * len(windows), [])
    dtype = study.table.schema.get(column.name)
    findings = [
        check_column(baseline, window, dtype)
        if study.whole and (dtype is None or not too_few)
        else []
        for window, too_few in zip(windows, short, strict=True)
    ]
    arrived, counted = [True] * len(windows), last
    if column.role == "outcome":
        coverage = baseline.values.present / max(baseline.values.rows, 1)
        arrived = [w.values.present >= max(ARRIVED * coverage * w.values.rows, 1) for w in windows]
        latest = study.latest_arrived(arrived)
        counted = last if latest is None else latest
        findings[last] = [*findings[counted], *_overdue(study, windows, coverage)]

    judge = ColumnJudge(baseline, study.options.for_column(column.name), each.risk)

    def rows_of(place: int) -> list[Check]:
        span, window = study.windows[place], windows[place]
        psi = judge.row(each.only_metric or "psi")
        faults = [
            f for f in findings[place] if f.status == "BROKEN" and f.problem != "outcomes_overdue"
        ]
        if faults:
            why = f"No drift verdict, as its feed is broken: {faults[0].message}"
            missing = unjudged(judge.missing_rate(window), None, why)
            missing = structs.replace(missing, watch=None, alert=None)
            return [unjudged(psi, "BROKEN", why), *([] if each.only_metric else [missing])]
        if short[place]:
            return [unjudged(psi, "UNKNOWN", "A side has too few rows.")]
        if not arrived[place]:
            return [unjudged(psi, "PENDING", "Its outcomes have not arrived.")]
        if each.reference is study.launch and study.overlaps_launch(span):
            if place == last:
                return [unjudged(psi, "UNKNOWN", OVERLAP)]
            return [_described(row) for row in judge.judge(window, study.labeller(span))]
        if each.only_metric:
            return [judge.psi(window, None, each.only_metric)] if window.values.present else []
        return judge.judge(window, study.labeller(span))

    rows = [rows_of(place) if study.traces(place, counted) else [] for place in range(len(windows))]
    verdict, window = rows[counted], windows[counted]
    if window.tally and any(row.status in FLAGS for row in verdict):
        since = study.after_baseline(each.reference)
        live = study.stitch([past.tally for past in windows[: counted + 1] if past.tally], since)
        label = study.labeller(since)
        verdict = [date_column_row(row, judge, window, live, label) for row in verdict]
    if each.only_metric or not (baseline.values.present and window.values.present):
        return Examined(findings, rows, verdict, digest=_digest(windows[last]))
    return Examined(
        findings,
        rows,
        verdict,
        histogram(baseline, window, study.options.epsilon),
        density(baseline, window) if column.role == "score" else None,
        _digest(windows[last]),
    )


def _described(row: Check) -> Check:
    return structs.replace(unjudged(row, None, "This is the baseline."), watch=None, alert=None)


def _overdue(study: Study, windows: list[ColumnSummary], coverage: float) -> list[Finding]:
    tallies = [window.tally for window in windows if window.tally]
    if not (tallies and study.live and study.whole):
        return []
    labelled = study.stitch(tallies, study.live).present
    axis, length = study.table.axis, len(study.current)
    return check_outcomes(labelled, coverage, axis, study.live, length, study.options)


def _digest(window: ColumnSummary) -> str:
    """Figures that the same rows always give, in whatever order."""
    values = window.values
    if isinstance(values, Numbers):
        mean = np.float32(np.clip(values.mean, -1e38, 1e38)) if values.present else None
        return f"{values.present} {values.missing} {values.low} {values.high} {mean}"
    return f"{values.missing} {list(values.counts.items())[:1000]}"
