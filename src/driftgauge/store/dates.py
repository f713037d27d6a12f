"""Stored runs whose dates cannot be right, and so must not stand for the present."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from msgspec.structs import replace

from driftgauge.store.entry import NUMBERED, Run, measured, position_of

# A mistyped year puts a run at least this far ahead of the one that follows it.
MISTYPED_YEAR_DAYS = 300


def days_between(first: str, last: str) -> float:
    start, end = (datetime.fromisoformat(stamp).replace(tzinfo=None) for stamp in (first, last))
    return (end - start) / timedelta(days=1)


def is_future(stamp: str, now: str) -> bool:
    """Tomorrow is not: it is today in another time zone."""
    return stamp[:10] > str(date.fromisoformat(now[:10]) + timedelta(days=1))


def misdated(past: Sequence[Run], position: str, start: str | None) -> list[Run]:
    """The runs that are ahead of a new one only by a bad date, each moved to where it arrived.

    If even one run is rightly ahead, the new one is a backfill, and nothing moves.
    """
    if start is None and not any(run.end for run in past):  # as `in_order` has them
        past = [replace(run, position=run.position or run.day) for run in past]
    ahead = [run for run in past if (run.position or "") > position]
    behind = [run for run in past if (run.position or "") <= position]
    # A stall shares the position of the data that it stopped at, and moves with it.
    dated = measured(ahead) or [run for run in ahead if run.position == run.day]
    if not dated or not all(
        _reaches_over(run, start, measured(behind))
        or _leaps(run, position, behind if len(dated) == 1 else [])
        for run in dated
    ):
        return []
    return [replace(run, position=_present_before(run, behind) or position) for run in ahead]


def backdated(past: Sequence[Run]) -> list[Run]:
    """The run that arrived last, if its --as-of put it a year behind the present."""
    sound = measured(past)
    if len(sound) < 2 or sound[0].end or sound[0].id != max(run.id or 0 for run in sound):
        return []
    return sound[:1] if days_between(sound[0].day, sound[-1].day) >= MISTYPED_YEAR_DAYS else []


def _reaches_over(run: Run, start: str | None, behind: Sequence[Run]) -> bool:
    """A stray row stretched its window: it starts in turn, and ends after the next one."""
    if start is None or (own := _start(run)) is None:
        return False
    return own < start and not (behind and own < (_start(behind[-1]) or ""))


def _leaps(run: Run, position: str, behind: Sequence[Run]) -> bool:
    """It was dated in the future, or a year on from a history that now carries on without it."""
    if run.position is None or NUMBERED in run.position + position:
        return False
    is_far = days_between(position, run.position) >= MISTYPED_YEAR_DAYS
    if is_future(run.position, run.recorded):
        return is_far or not is_future(position, str(date.today()))
    before = _present_before(run, behind)
    return is_far and before is not None and before < position


def _start(run: Run) -> str | None:
    if run.start is not None and (run.position or "").startswith(NUMBERED):
        return position_of(int(run.start))
    return run.start


def _present_before(run: Run, others: Sequence[Run]) -> str | None:
    arrived = [other for other in others if (other.id or 0) < (run.id or 0)]
    return arrived[-1].position if arrived else None
