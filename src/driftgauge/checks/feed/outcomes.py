"""The feed rule for outcomes that should have arrived."""

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.core.errors import InputError
from driftgauge.core.options import Options
from driftgauge.core.result import Finding
from driftgauge.core.spans import parse_duration, seconds
from driftgauge.core.wording import plural
from driftgauge.profile.runs import final_run
from driftgauge.table.axis import Axis

# Outcomes are in once their share reaches this part of the baseline's.
ARRIVED = 0.5
# An absence counts once this many outcomes were to be expected in it.
EXPECTED_OUTCOMES = 10
WINDOWS_WITHOUT_DELAY = 2


def check_outcomes(
    labelled: Array, coverage: float, axis: Axis, live: range, window: int, options: Options
) -> list[Finding]:
    """`labelled` counts the outcomes in each live period; `coverage` is the baseline's share."""
    if not axis.timed:
        return []
    expected = axis.rows[live.start : live.stop] * (coverage or 1)
    absent = labelled < ARRIVED * expected
    if options.outcome_delay is None:
        late = final_run(absent)
        if len(late) < WINDOWS_WITHOUT_DELAY * window:
            return []
        excuse = "more than two windows. If they take that long, give --outcome-delay"
    else:
        due = _due_periods(axis, live, options.outcome_delay)
        late = final_run(absent[:due])
        recent = slice(max(due - window, 0), due)
        if labelled[recent].sum() < ARRIVED * expected[recent].sum():
            late = range(min(late.start, recent.start + int(absent[recent].argmax())), due)
        if expected[late.start : late.stop].sum() < EXPECTED_OUTCOMES:
            return []
        excuse = f"past the --outcome-delay of {options.outcome_delay}"
    message = (
        f"{options.outcome!r} is absent from {axis.label(live[late[0]])} to "
        f"{axis.label(live[late[-1]])} ({plural(len(late), 'period')}), {excuse}."
    )
    status = "WATCH" if options.outcome_delay is None else "BROKEN"
    return [Finding(options.outcome, "outcomes_overdue", status, message)]  # type: ignore[arg-type]


def _due_periods(axis: Axis, live: range, delay: int | str) -> int:
    """How many live periods are older than the delay, as of the last stamp."""
    if isinstance(delay, int):
        if delay < 0:
            raise InputError("--outcome-delay cannot be negative.")
        return max(len(live) - delay, 0)
    count, unit = parse_duration(delay, "--outcome-delay")
    length = seconds(count, unit)
    if not axis.dated:
        raise InputError("--outcome-delay: time is numbered, so give a count of periods.")
    ticks = axis.ticks[live.start : live.stop]
    by_clock = int(np.searchsorted(ticks, ticks[-1] - length, "right"))
    if unit in ("w", "mo", "q", "y"):
        return by_clock
    # "5d" on a trading calendar means five trading days, which span a weekend.
    step = np.median(np.diff(ticks)) if len(ticks) > 1 else length
    return max(min(by_clock, len(ticks) - int(np.ceil(length / step))), 0)
