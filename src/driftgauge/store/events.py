"""What a listener has yet to hear: the difference between the open incidents and what it knows."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal
from uuid import uuid4

from msgspec import Struct, field
from msgspec.structs import replace

from driftgauge.core.result import SEVERITY, Cause, Check, Finding, Onset, Status, worst
from driftgauge.store.entry import Detail, Flag, Run, Subject, baseline_changes, subject_of
from driftgauge.store.incidents import replay

# Of a subject's rows, an event carries this many, worst first: segments can make hundreds.
FIGURES_PER_EVENT = 5
# A queue keeps a subject's latest events, which can tell of an incident that came and went.
QUEUED_PER_SUBJECT = 2
# An open incident has worsened when a figure is this many times as far from its baseline.
WORSENED_FACTOR = 2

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
    # The date of a new reference, where that may be what opened, worsened or resolved it.
    baseline_changed: str | None = None

    @property
    def key(self) -> Subject:
        return self.subject, self.role not in ("performance", "joint")


class Known(Struct, frozen=True):
    """An open incident, as a listener last had it."""

    flag: Flag
    opened: str
    position: str
    # How far each flagged figure was from its baseline. Format 1 kept none.
    distances: dict[str, float] | None = None


class Listener(Struct, frozen=True):
    """What one destination knows of one model, and the events that have yet to reach it."""

    known: list[Known] = []
    # Each run's events, oldest first.
    pending: list[list[Event]] = []
    # Keeps its incidents at a pager apart from those of other models and stores.
    id: str = field(default_factory=lambda: uuid4().hex)

    @property
    def events(self) -> list[Event]:
        return [event for news in self.pending for event in news]

    def after_hearing(self, events: Sequence[Event]) -> "Listener":
        """Drop what was delivered, and any older event of those subjects: it is now untrue."""
        latest = {event.key: event.id for event in events}
        dropped = set()
        for event in self.events:
            if event.key in latest:
                dropped.add(event.id)
                if latest[event.key] == event.id:
                    del latest[event.key]
        return self._without(dropped)

    def trimmed(self) -> "Listener":
        """Bound the queue, however long the destination is down."""
        newer: Counter[Subject] = Counter()
        dropped = set()
        for event in reversed(self.events):
            if newer[event.key] >= QUEUED_PER_SUBJECT:
                dropped.add(event.id)
            newer[event.key] += 1
        return self._without(dropped)

    def _without(self, ids: set[str]) -> "Listener":
        kept = ([event for event in news if event.id not in ids] for news in self.pending)
        return replace(self, pending=[news for news in kept if news])


def brought_up_to_date(
    listener: Listener, runs: Sequence[Run], detail: Callable[[int | None], Detail]
) -> Listener:
    """Queue the news. Only the present counts, so an incident that is long over makes none."""
    before = {known.flag.key: known for known in listener.known}
    after, news = [], []
    changes = baseline_changes(runs)

    def tell(change: Change, known: Known, run: Run, since: str | None) -> None:
        dates = [each.date for each in changes if (each.position or "") >= (since or "")]
        event = _event(change, known, run, detail(run.id))
        news.append(replace(event, baseline_changed=dates[-1] if dates else None))

    for incident in replay(runs):
        if incident.resolver is not None:
            continue
        flag, run = incident.level, incident.raiser
        rows = _measurable(detail(run.id), flag.key)
        known = Known(flag, incident.first.date, run.position or "", _distances(rows))
        earlier = before.pop(flag.key, None)
        if earlier is None:
            tell("opened", known, run, incident.first.position)
        elif SEVERITY[flag.status] > SEVERITY[earlier.flag.status]:
            tell("worsened", known, run, earlier.position)
        elif flag.status == earlier.flag.status:
            told = earlier.distances
            if told is None:
                then = next((each for each in runs if each.position == earlier.position), run)
                told = _distances(_measurable(detail(then.id), flag.key))
            if _has_grown(rows, told):
                tell("worsened", known, run, earlier.position)
            else:  # a slow climb is held against what was last told
                known = replace(known, distances=told)
        after.append(known)
    for known in before.values():
        # The run that raised it may since have been moved back, as misdated.
        raised = min(known.position, runs[-1].position or "")
        # A rerun can take an incident away without giving the all-clear.
        since = [run for run in runs if (run.position or "") >= raised]
        if witnesses := [run for run in since if known.flag.role in run.judged]:
            tell("resolved", known, witnesses[-1], raised)
        else:
            after.append(known)
    news.sort(key=lambda event: -SEVERITY[event.status])
    return replace(listener, known=after, pending=[*listener.pending, news]).trimmed()


def _measurable(detail: Detail, key: Subject) -> dict[str, Check]:
    """A subject's flagged rows that have a figure and a bound."""
    return {
        f"{row.metric} {row.segment or ''}": row
        for row in detail.checks
        if SEVERITY[row.status] and subject_of(row) == key and None not in (row.value, row.alert)
    }


def _distance(figure: float | None, row: Check) -> float:
    return abs((figure or 0.0) - (row.baseline or 0.0))


def _distances(rows: dict[str, Check]) -> dict[str, float]:
    return {label: _distance(row.value, row) for label, row in rows.items()}


def _has_grown(rows: dict[str, Check], told: dict[str, float]) -> bool:
    """Growth counts from the alert bound at least, so that a small figure's noise is none."""
    return any(
        _distance(row.value, row)
        > WORSENED_FACTOR * max(told.get(label, 0.0), _distance(row.alert, row))
        for label, row in rows.items()
        if row.status == "ALERT"
    )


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
