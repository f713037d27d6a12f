"""For each flagged row, the series in which its change shows, and so its onset."""

import numpy as np
from msgspec import structs

from driftgauge.checks.drift import ColumnJudge
from driftgauge.checks.onset import find_onset
from driftgauge.core.arrays import Array
from driftgauge.core.result import HIGHER_IS_BETTER, Check, Label
from driftgauge.metrics.binned import EMPTY_BIN_ROWS
from driftgauge.profile.column_baseline import signal_totals
from driftgauge.profile.scoring import Series
from driftgauge.profile.summary import ColumnSummary, Tally

FLAGS = ("WATCH", "ALERT")


def date_column_row(
    check: Check, judge: ColumnJudge, window: ColumnSummary, live: Tally, label: Label
) -> Check:
    """Add the onset to a flagged row. `live` holds all live periods up to the window's end."""
    if check.status not in FLAGS or window.tally is None:
        return check
    baseline, weights = judge.baseline, live.present
    usual: float | Array
    if check.metric == "missing_rate":
        totals, weights, usual = live.rows - live.present, live.rows, check.baseline or 0
    elif check.metric == "out_of_range":
        pooled = 0 if baseline.column.numeric else baseline.counts[-1] / baseline.values.present
        totals, usual = live.outside, pooled
    elif check.metric == "level":
        found = judge.excursion(window.tally)
        sign = np.copysign(1, found.move)
        totals = sign * signal_totals(live, baseline.bins)[found.signal]
        usual = sign * judge.scanner.mean[found.signal]
    else:
        # Each row's log-likelihood ratio between the window's shares and the baseline's.
        before, now = (_shares(side.counts) for side in (baseline, window))
        evidence = np.log(now / before)
        totals, usual = live.counts @ evidence, before @ evidence
    onset = find_onset(totals - usual * weights, weights, len(window.tally.rows), label)
    return structs.replace(check, onset=onset)


def date_performance_row(
    check: Check, metric: str, usual: float, live: Series, window: int, label: Label
) -> Check:
    """Add the onset of the decay in `metric`, from its `usual` value, to a flagged row."""
    if check.status not in FLAGS:
        return check
    sign = -1 if metric in HIGHER_IS_BETTER else 1
    # Where the metric has stopped being measurable, that is the change.
    rise, weights = sign * (live.total - usual * live.weight), live.weight
    if check.value is None:
        rise, weights = (live.weight == 0).astype(float), np.ones(len(weights))
    return structs.replace(check, onset=find_onset(rise, weights, window, label))


def _shares(counts: Array) -> Array:
    return np.asarray(np.maximum(counts, EMPTY_BIN_ROWS) / counts.sum())
