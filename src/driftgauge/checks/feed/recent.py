"""The feed rules for a break late in a window, which the window as a whole would hide."""

import numpy as np

from driftgauge.checks.feed.number_rules import UNIT_AGREEMENT, UNIT_FACTOR
from driftgauge.core.arrays import Array
from driftgauge.core.result import Status
from driftgauge.core.wording import number, plural
from driftgauge.profile.column_baseline import ColumnBaseline
from driftgauge.profile.runs import final_run
from driftgauge.profile.summary import ColumnSummary

# A run is far longer than ever at this multiple of the reference's longest.
FAR_LONGER = 3
# An ongoing break counts from this many periods, and this many values lost.
LASTING = 3
EXPECTED_VALUES = 10
# A period shows its range once it has this many values.
RANGE_ROWS = 10
UNIT_PERIODS = 2
FORMER_ROWS = 100
# A column that holds one value in this share of its rows, as rainfall does, is at rest.
RESTING_SHARE = 0.5


def is_sparse(baseline: ColumnBaseline) -> bool:
    return baseline.values.present < baseline.values.rows / 2


def gone_missing(baseline: ColumnBaseline, window: ColumnSummary) -> tuple[Status, str] | None:
    """No value at all in the last periods, for far longer than ever in the reference."""
    temporal, tally = baseline.temporal, window.tally
    if temporal is None or tally is None or tally.present[-1] or is_sparse(baseline):
        return None
    gap = final_run(tally.present == 0)
    expected = tally.rows[gap.start :].sum() * baseline.values.present / baseline.values.rows
    if len(gap) <= FAR_LONGER * temporal.longest_absent or expected < EXPECTED_VALUES:
        return None
    lasting = len(gap) >= FAR_LONGER * temporal.longest_absent + LASTING
    text = f"has had no values for the last {plural(len(gap), 'period')}"
    return "BROKEN" if lasting else "WATCH", text


def changed_unit(baseline: ColumnBaseline, window: ColumnSummary) -> tuple[Status, str] | None:
    """From one period to the next, and ever since, size and range changed by one large factor."""
    tally = window.tally
    if tally is None or baseline.top_share > RESTING_SHARE:
        return None
    shown = (tally.present >= RANGE_ROWS) & (tally.high > tally.low)
    low, high = tally.low[shown], tally.high[shown]
    sizes = np.log(np.maximum(-low, high))
    if len(sizes) <= UNIT_PERIODS or np.ptp(sizes) < np.log(UNIT_FACTOR):
        return None
    for start in (*_clean_rises(sizes), *_clean_rises(-sizes)):
        if tally.present[shown][:start].sum() < FORMER_ROWS:
            continue
        size, width = (
            np.median(logs[start:]) - np.median(logs[:start])
            for logs in (sizes, np.log(high - low))
        )
        # If the earlier periods were the odd ones, the fault has been mended.
        usual = np.log(np.abs(baseline.percentiles).max() or 1)
        away = abs(sizes[start:].mean() - usual) > max(
            abs(sizes[:start].mean() - usual), np.log(UNIT_AGREEMENT)
        )
        seen = baseline.temporal.size_range if baseline.temporal else None
        if seen and seen[0] <= np.median(sizes[start:]) <= seen[1]:
            continue
        if away and abs(size) >= np.log(UNIT_FACTOR) and abs(size - width) < np.log(2):
            return "BROKEN", (
                f"has been about {number(float(np.exp(size)))} times its former size for the last "
                f"{plural(len(sizes) - start, 'period')}, as in a change of unit"
            )
    return None


def _clean_rises(logs: Array) -> list[int]:
    """The periods from which every one lies well above all the earlier ones."""
    margin = np.minimum.accumulate(logs[::-1])[::-1][1:] - np.maximum.accumulate(logs)[:-1]
    starts = 1 + np.flatnonzero(margin >= np.log(UNIT_AGREEMENT))
    return starts[starts <= len(logs) - UNIT_PERIODS].tolist()
