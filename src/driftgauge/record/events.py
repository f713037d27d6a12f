"""What a listener has yet to hear: the difference between the open incidents and what it knows."""

from collections.abc import Callable, Sequence
from typing import Literal
from uuid import uuid4

from msgspec import Struct

from driftgauge.record.entry import Detail, Flag, Run, subject_of
from driftgauge.record.incidents import replay
from driftgauge.result import SEVERITY, Cause, Check, Finding, Onset, Status, worst

# Of a subject's rows, an event carries this many, worst first: segments can make hundreds.
FIGURES_PER_EVENT = 5

Change = Literal["opened", "worsened", "resolved"]


class Event(Struct, frozen=True, kw_only=True):
    """One change in one incident, as a webhook gets it. Sent again, it keeps its `id`."""

    id: str
    event: Change
    subject: str
    role: str
    status: Status
    date: str
    opened: str
    onset: Onset | None
    feed: list[Finding]
    figures: list[Check]
    cause: Cause
    response: str


class Known(Struct, frozen=True):
    """An open incident, as a listener last had it."""

    flag: Flag
    opened: str
    position: str


class Listener(Struct, frozen=True):
    """What one destination knows of one model, and the events that have yet to reach it."""

    known: list[Known] = []
    pending: list[Event] = []


def brought_up_to_date(
    listener: Listener, runs: Sequence[Run], detail: Callable[[int | None], Detail]
) -> Listener:
    """Queue the news. Only the present counts, so an incident that is long over makes none."""
    before = {known.flag.key: known for known in listener.known}
    after, news = [], []
    for incident in replay(runs):
        if incident.resolver is None:
            flag, run = incident.level, incident.raiser
            known = Known(flag, incident.first.date, run.position or "")
            earlier = before.pop(flag.key, None)
            if earlier is None or SEVERITY[flag.status] > SEVERITY[earlier.flag.status]:
                news.append(_event("worsened" if earlier else "opened", known, run, detail(run.id)))
            after.append(known)
    for known in before.values():
        # A rerun can take an incident away without giving the all-clear.
        since = [run for run in runs if (run.position or "") >= known.position]
        if witnesses := [run for run in since if known.flag.role in run.judged]:
            news.append(_event("resolved", known, witnesses[-1], detail(witnesses[-1].id)))
        else:
            after.append(known)
    news.sort(key=lambda event: -SEVERITY[event.status])
    return Listener(after, [*listener.pending, *news])


def _event(change: Change, known: Known, run: Run, detail: Detail) -> Event:
    key = known.flag.key
    checks = [row for row in detail.checks if subject_of(row) == key and row.status]
    if change != "resolved":
        checks = [row for row in checks if SEVERITY[row.status]]
    checks.sort(key=lambda row: -SEVERITY[row.status])
    return Event(
        id=uuid4().hex,
        event=change,
        subject=known.flag.subject,
        role=known.flag.role,
        status=worst(flag.status for flag in run.flags if flag.key == key),
        date=run.date,
        opened=known.opened,
        onset=next((row.onset for row in checks if row.onset), None),
        feed=[finding for finding in detail.feed if subject_of(finding) == key],
        figures=checks[:FIGURES_PER_EVENT],
        cause=detail.diagnosis.cause,
        response=detail.diagnosis.response,
    )
