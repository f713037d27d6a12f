"""Where a run belongs among the past ones, and whether they show that its pipeline has stopped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import dropwhile, pairwise
from statistics import median_high

from driftgauge.core.errors import InputError
from driftgauge.core.options import Options
from driftgauge.core.result import Finding, Window
from driftgauge.outputs.presentable import Report
from driftgauge.store.dates import backdated, days_between, is_future, misdated
from driftgauge.store.entry import FEED, NUMBERED, Run, in_order, measured, position_of

# A run has collapsed if its rows are under this share of the usual count.
COLLAPSE_SHARE = 0.5
# The usual count is a low quantile of recent runs, so that quiet weekends are usual.
RECENT_RUNS = 28
USUAL_QUANTILE = 0.25
# The days between runs, until two of them show it.
DEFAULT_GAP_DAYS = 7


@dataclass(frozen=True)
class Placement:
    """A run's place, what the past says about it, and the stored runs that it replaces."""

    position: str | None
    day: str
    stalled: bool
    replaces: Sequence[Run]
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()
    # Misdated runs, at their new positions.
    moves: Sequence[Run] = ()


def place(report: Report, options: Options, today: str, past: Sequence[Run]) -> Placement:
    """Place a report among one model's ordered runs."""
    window = report.windows.get("current")
    if window is None or not window.rows or (options.time and window.end is None):
        moves = misdated(past, _where_data_stopped(past, today) or today, None)
        past = with_moves(past, moves)
        placement = _stalled(_where_data_stopped(past, today), today, past)
    else:
        position = today if window.end is None else position_of(window.end)
        _check_clock(position, measured(past))
        moves = misdated(
            past, position, None if window.start is None else position_of(window.start)
        )
        # The same input under a mended date takes the misdated run's place.
        suspects = [*measured(moves), *backdated(past)]
        mended = [run for run in suspects if run.fingerprint == report.fingerprint]
        past = [run for run in with_moves(past, moves) if run not in mended]
        placement = _place_data(report, bool(options.outcomes), position, today, past)
        placement = replace(placement, replaces=[*placement.replaces, *mended])
    notes = [f"The stored run of {run.date} looks misdated: this one follows it." for run in moves]
    return replace(placement, moves=moves, notes=[*placement.notes, *notes])


def with_moves(past: Sequence[Run], moves: Sequence[Run]) -> list[Run]:
    return in_order(list({run.id: run for run in (*past, *moves)}.values()))


def _place_data(
    report: Report, has_outcomes: bool, position: str, today: str, past: Sequence[Run]
) -> Placement:
    window, sound = report.windows["current"], measured(past)
    of_window = [run for run in sound if _is_of_window(run, window, today)]
    # A run against another reference is a verdict of its own, which this one does not replace.
    same = next((run for run in reversed(of_window) if _has_baseline(run, report)), None)
    position = (of_window[-1].position if of_window else None) or position
    earlier = [run for run in sound if (run.position or "") <= position and run not in of_window]
    later = [run for run in sound if (run.position or "") > position]

    twin = _twin(report, of_window) or _twin(report, earlier)
    if twin and twin in earlier and window.end is not None:
        return _stalled(position, today, past, _stale(twin, redated=True))
    if twin and twin.day != today:
        if _is_overdue(twin, sound, today, has_outcomes):
            stopped = position if window.end is None else sound[-1].position
            return _stalled(stopped, today, past, _stale(twin, redated=False))
        if twin in earlier:
            if not has_outcomes:
                return _stalled(position, today, past, _stale(twin, redated=False))
            same, position = twin, twin.position or position

    # Late outcomes and backfills are no sign of life, so they leave a stall after them in place.
    day = same.day if same and (later or has_outcomes) else today
    replaces = [*filter(None, [same]), *_stalls(position, day, past)]
    notes = []
    if same:
        hint = " To keep both, give each its own --as-of." if window.end is None else ""
        notes.append(f"This replaces the stored run of {same.date}.{hint}")
    elif later:
        notes.append(f"Stored as a backfill: the history already reaches {later[-1].date}.")
    elif sound and not _has_baseline(sound[-1], report):
        notes.append(
            f"The baseline changed: the run of {sound[-1].date} had another reference. "
            "If this is another model, give it its own --name."
        )
    return Placement(position, day, False, replaces, _collapse(window, earlier), notes)


def _is_of_window(run: Run, window: Window, today: str) -> bool:
    if window.end is None:
        return run.end is None and run.position == run.day == today
    return (run.start, run.end) == (str(window.start), str(window.end))


def _has_baseline(run: Run, report: Report) -> bool:
    return run.baseline in (None, report.reference_fingerprint)


def _twin(report: Report, runs: Sequence[Run]) -> Run | None:
    """The run that had this input already. It may be judged once more against a new reference."""
    twins = [run for run in runs if run.fingerprint and run.fingerprint == report.fingerprint]
    if not twins or (len(twins) == 1 and not _has_baseline(twins[0], report)):
        return None
    return twins[-1]


def _is_overdue(twin: Run, sound: Sequence[Run], today: str, has_outcomes: bool) -> bool:
    """Whether new data was due today, so that a repeated input means a feed that is stuck."""
    now = str(date.today())
    # A mistyped --as-of says nothing of when data last came.
    dated = [run for run in sound if is_future(today, now) or not is_future(run.day, now)]
    if not dated:
        return True
    if twin is dated[-1] and not has_outcomes:
        return today > twin.day
    # Between two windows, a job may judge an older one again, or look for outcomes and find none.
    days = sorted({run.day for run in dated[-RECENT_RUNS:]})
    gap = median_high([days_between(*pair) for pair in pairwise(days)] or [DEFAULT_GAP_DAYS])
    waited = days_between(dated[-1].day, today)
    # On the day itself, it may look for older outcomes first, or be mending that --as-of.
    may_come_first = (has_outcomes and twin is not sound[-1]) or twin not in dated
    return waited > gap if may_come_first else waited >= gap


def _stalled(position: str | None, day: str, past: Sequence[Run], *found: Finding) -> Placement:
    """A run with no new data is kept beside the good one, never in its place."""
    return Placement(position, day, True, _stalls(position, day, past), found)


def _stalls(position: str | None, day: str, past: Sequence[Run]) -> list[Run]:
    """The failed attempts of which this run is a retry."""
    retried = [run for run in past if run.stalled and run.day == day]
    return [run for run in retried if (run.position or day) == (position or day)]


def _where_data_stopped(past: Sequence[Run], today: str) -> str | None:
    """Data lags the calendar: dated today, a stall would outrank the late file that ends it."""
    if not (sound := measured(past)):
        return None
    if (newest := sound[-1]).end is None:
        return today
    return newest.position if today >= newest.day else min(today, newest.position or today)


def _check_clock(position: str, sound: Sequence[Run]) -> None:
    if sound and (sound[-1].position or "").startswith(NUMBERED) != position.startswith(NUMBERED):
        raise InputError(
            f"The runs named {sound[-1].name!r} cannot mix dates and numbered periods. "
            "Give this run another --name."
        )


def _stale(twin: Run, redated: bool) -> Finding:
    message = f"No new data: this is the same input as on {twin.day}. Check the job that writes it."
    hint = "Only its dates differ." if redated else f"To judge it again, pass --as-of {twin.day}."
    return Finding(None, "stale_input", "BROKEN", f"{message} {hint}")


def _collapse(window: Window, earlier: Sequence[Run]) -> list[Finding]:
    # The runs of a collapse that is still going on are no yardstick, until it is all there is.
    recent = dropwhile(_is_broken_table, reversed(earlier[-RECENT_RUNS:]))
    if not (counts := sorted(run.rows or 0 for run in recent)):
        return []
    usual = counts[int(USUAL_QUANTILE * (len(counts) - 1))]
    if window.rows >= COLLAPSE_SHARE * usual:
        return []
    message = f"Only {window.rows:,} rows, where past runs usually had {usual:,} or more."
    return [Finding(None, "row_collapse", "BROKEN", message)]


def _is_broken_table(run: Run) -> bool:
    return any(flag.key == (FEED, False) and flag.status == "BROKEN" for flag in run.flags)
