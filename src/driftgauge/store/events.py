"""What a destination has yet to hear: how the open incidents differ from what it knows."""

from collections.abc import Callable, Sequence
from uuid import uuid4

from msgspec import convert, to_builtins
from msgspec.structs import replace

from driftgauge.core.result import SEVERITY, Check, Finding, worst
from driftgauge.formats.store import Detail, Event, KnownIncident, Outbox
from driftgauge.store.incidents import Subject, replay, subject_of
from driftgauge.store.runs import Run, baseline_changes

# Of a subject's rows, an event carries this many, worst first: segments can make hundreds.
FIGURES_PER_EVENT = 5
# An open incident has worsened when a figure is this many times as far from its baseline.
WORSENED_FACTOR = 2


def queue_events(outbox: Outbox, runs: Sequence[Run], detail: Callable[[int], Detail]) -> Outbox:
    """Queue the news. Only the present counts, so an incident that is long over makes none."""
    before = {known.flag.key: known for known in outbox.known}
    after, news = [], []
    changes = baseline_changes(runs)

    def tell(change: str, known: KnownIncident, run: Run, since: str) -> None:
        dates = [each.date for each in changes if each.position >= since]
        event = _event(change, known, run, detail(run.id))
        news.append(replace(event, baseline_changed=dates[-1] if dates else None))

    for incident in replay(runs):
        if incident.resolved_by is not None:
            continue
        flag, run = incident.level, incident.level_run
        rows = _measurable(detail(run.id), flag.key)
        known = KnownIncident(flag, incident.first.date, run.position, _distances(rows))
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
        raised = min(known.position, runs[-1].position)
        # A rerun can take an incident away without giving the all-clear.
        judges = [run for run in runs if run.position >= raised and known.flag.role in run.judged]
        if judges:
            tell("resolved", known, judges[-1], raised)
        else:
            after.append(known)
    news.sort(key=lambda event: -SEVERITY[event.status])
    return Outbox(after, [*outbox.pending, news], outbox.id or uuid4().hex)


def _checks(detail: Detail, key: Subject) -> list[Check]:
    named = convert([row for row in detail.checks if row["subject"] == key[0]], list[Check])
    return [row for row in named if subject_of(row) == key]


def _measurable(detail: Detail, key: Subject) -> dict[str, Check]:
    """A subject's flagged rows that have a figure and a bound."""
    return {
        f"{row.metric} {row.segment or ''}": row
        for row in _checks(detail, key)
        if SEVERITY[row.status] and None not in (row.value, row.alert)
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


def _event(change: str, known: KnownIncident, run: Run, detail: Detail) -> Event:
    key = known.flag.key
    checks = [row for row in _checks(detail, key) if row.status]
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
        onset=next((to_builtins(row.onset) for row in checks if row.onset), None),
        feed=[row for row in detail.feed if subject_of(convert(row, Finding)) == key],
        figures=to_builtins(checks[:FIGURES_PER_EVENT]),
        cause=run.cause,
        response=detail.diagnosis["response"],
    )
