"""Where a run belongs among the past ones, and whether they show that its pipeline has stopped."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile

from driftgauge.errors import InputError
from driftgauge.options import Options
from driftgauge.record.entry import FEED, NUMBERED, Run, measured, position_of
from driftgauge.report import Report
from driftgauge.result import Finding, Window

# A run has collapsed if its rows are under this share of the usual count.
COLLAPSE_SHARE = 0.5
# The usual count is a low quantile of recent runs, so that quiet weekends are usual.
RECENT_RUNS = 28
USUAL_QUANTILE = 0.25


@dataclass(frozen=True)
class Placement:
    """A run's place, what the past says about it, and the stored runs that it replaces."""

    position: str | None
    day: str
    stalled: bool
    replaces: Sequence[Run]
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()


def place(report: Report, options: Options, today: str, past: Sequence[Run]) -> Placement:
    """Place a report among one model's ordered runs."""
    window = report.windows.get("current")
    if window is None or not window.rows or (options.time and window.end is None):
        return _stalled(_where_data_stopped(past, today), today, past)
    position = today if window.end is None else position_of(window.end)
    sound = measured(past)
    _check_clock(position, sound)
    start = None if window.start is None else str(window.start)
    same = next((run for run in sound if (run.position, run.start) == (position, start)), None)
    earlier = [run for run in sound if (run.position or "") < position]
    later = [run for run in sound if (run.position or "") > position]

    if same is None or same.fingerprint != report.fingerprint:
        suspects = earlier
    else:
        suspects = [same] if same.day < today and not later else []
    twin = next((run for run in suspects if run.fingerprint == report.fingerprint), None)
    if twin and report.fingerprint and not options.outcomes:
        return _stalled(
            position, today, past, _stale(twin, redated=twin is not same and start is not None)
        )

    # Late outcomes and backfills are no sign of life, so they leave a stall after them in place.
    day = today if same is None else same.day if later or options.outcomes else max(same.day, today)
    replaces = [*filter(None, [same]), *_stalls(position, day, past)]
    notes = []
    if same:
        hint = " To keep both, give each its own --as-of." if window.end is None else ""
        notes.append(f"This replaces the stored run of {same.date}.{hint}")
    elif later:
        notes.append(f"Stored as a backfill: the history already reaches {later[-1].date}.")
    return Placement(position, day, False, replaces, _collapse(window, earlier), notes)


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
    return today if sound[-1].end is None else min(today, sound[-1].position or today)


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
