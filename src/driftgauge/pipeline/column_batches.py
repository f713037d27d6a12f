"""Summarising and examining all the columns, in as few passes as their table needs."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby

from driftgauge.core.progress import track
from driftgauge.pipeline.column_run import ColumnResult, ColumnRun, Pairing
from driftgauge.pipeline.launch import reconcile
from driftgauge.pipeline.reference import column_kernel
from driftgauge.pipeline.relations_run import RelationsResult
from driftgauge.pipeline.study import Study
from driftgauge.table.memory import Job

# With fewer rows in a window, Python's own work outweighs NumPy's, and threads only contend.
THREADED_ROWS = 15_000
MOST_THREADS = 8


def pairings_of(study: Study) -> list[Pairing]:
    features = study.layout.features
    pairings = [
        Pairing(c, study.reference, study.risk("features", len(features))) for c in features
    ]
    if watched := study.layout.watched if study.whole else []:
        risk = study.risk("features", len(features) + len(watched))
        pairings += [Pairing(column, study.reference, risk) for column in watched]
    scores = [column for column in study.layout.columns if column.role == "score"]
    quarter = study.risk("score", 4)
    # The outcome is WATCH at most, and only one of a score's pairings decides.
    risks = {column: 2 * quarter / len(scores) for column in scores}
    risks |= {column: quarter for column in study.layout.columns if column.role == "outcome"}
    for column, risk in risks.items():
        if study.launch and (column in scores or study.options.policy == "calibrated"):
            pairings.append(Pairing(column, study.reference, risk, second=True))
        pairings.append(Pairing(column, study.baseline, risk))
    return pairings


def examine_columns(
    study: Study, pairings: Sequence[Pairing], short: Sequence[bool], relations: RelationsResult
) -> list[ColumnResult]:
    """One result for each column. `short` marks the windows that have too few rows."""
    batches = study.table.batches(pairings)
    rows = max(study.reference.window.rows, study.table.axis.count(study.current))
    threads = min(os.cpu_count() or 1, MOST_THREADS) if rows >= THREADED_ROWS else 1
    pool = ThreadPoolExecutor(threads)
    try:
        done = pool.map(partial(_examine_batch, study, short, relations), batches)
        results = iter([each for batch in track(done, len(batches), "Columns") for each in batch])
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return [
        reconcile(next(results), next(results)) if pairing.second else next(results)
        for pairing, before in zip(pairings, [None, *pairings], strict=False)
        if not (before and before.second)
    ]


def _examine_batch(
    study: Study, short: Sequence[bool], relations: RelationsResult, pairings: Sequence[Pairing]
) -> list[ColumnResult]:
    baselines = []
    for _, group in groupby(pairings, key=lambda each: id(each.reference)):
        alike = list(group)
        baselines += alike[0].reference.column_baselines([each.column for each in alike])
    jobs = [
        Job(span, column_kernel(each.column, baseline.bins), [each.column.name])
        for each, baseline in zip(pairings, baselines, strict=True)
        for span in study.windows
    ]
    summaries = iter(study.table.collect(jobs))
    return [
        ColumnRun(
            study, each, baseline, [next(summaries) for _ in study.windows], short, relations
        ).result()
        for each, baseline in zip(pairings, baselines, strict=True)
    ]
