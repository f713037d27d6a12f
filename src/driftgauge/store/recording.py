"""Recording a run: place it in the history, store it, and tell whoever listens."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache

from driftgauge.core.errors import InputError
from driftgauge.core.options import Options
from driftgauge.core.result import SEVERITY, Status
from driftgauge.outputs.presentable import Report
from driftgauge.store.database import Database, check_store, open_database
from driftgauge.store.entry import Detail, Run, Trend, in_order
from driftgauge.store.events import brought_up_to_date
from driftgauge.store.identity import check_same_model
from driftgauge.store.incidents import flags_of, judged_roles
from driftgauge.store.ledger import Ledger
from driftgauge.store.notify import Target, parse_targets
from driftgauge.store.placing import Placement, place, with_moves

DEFAULT_NAME = "default"
NAME_LENGTH = 200
_FORGETFUL = "Without --store nothing is remembered, so every run that alerts will notify."


def check_recording(options: Options) -> None:
    """Refuse, before any work, the options that `record` could not use."""
    _name(options.name)
    _day(options.as_of)
    parse_targets(options.notify)
    if options.store is not None:
        check_store(options.store)


def record(report: Report, options: Options) -> Report:
    """Store a run and notify. Returns it with what the history adds, and what went undelivered."""
    name, today, targets = _name(options.name), _day(options.as_of), parse_targets(options.notify)
    with open_database(options.store, create=True) as database:
        # The run and its events are committed together, before anything is sent.
        with database.writing(name) as connection:
            ledger = Ledger(connection, name)
            past = in_order(ledger.runs())
            placement = place(report, options, today, past)
            for run in placement.moves:
                ledger.move(run)
            past = with_moves(past, placement.moves)
            named = options.name is not None
            check_same_model(report, placement.position, past, ledger, named=named)
            report = _with_history(report, placement)
            _store(ledger, report, placement, "WATCH" if options.fail_on == "watch" else "ALERT")
            _queue_events(ledger, targets)
        failures = [(target.label, _deliver(database, name, target)) for target in targets]
    retry = " The next run sends it again." if options.store else ""
    return replace(
        report,
        notes=[*report.notes, *([] if options.store else [_FORGETFUL])],
        undelivered=[f"Could not notify {to}: {why}.{retry}" for to, why in failures if why],
    )


def _name(name: str | None) -> str:
    if name is None:
        return DEFAULT_NAME
    if not name.isprintable() or not 0 < len(name) <= NAME_LENGTH:
        raise InputError(f"--name must be 1 to {NAME_LENGTH} printable characters.")
    return name


def _day(as_of: str | None) -> str:
    """The date of the run, as text that sorts. A job that runs hourly can add a time."""
    if as_of is None:
        return date.today().isoformat()
    try:
        moment = datetime.fromisoformat(as_of)
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        raise InputError(f"--as-of: write {as_of!r} like 2025-03-31 or 2025-03-31T14:00.") from None
    return moment.isoformat().removesuffix("T00:00:00")


def _with_history(report: Report, placement: Placement) -> Report:
    report = replace(report, notes=[*report.notes, *placement.notes])
    if not placement.findings:
        return report
    from driftgauge.diagnose.responses import broken_feed

    findings = [*placement.findings, *report.findings]
    return replace(report, findings=findings, diagnosis=broken_feed(findings))


def _store(ledger: Ledger, report: Report, placement: Placement, threshold: Status) -> None:
    if placement.stalled:  # its figures, if it has any, belong to an earlier run
        report = replace(report, rows=())
    window = report.windows.get("current")
    whole = [check for check in report.rows if check.segment is None]
    performance = [check.status for check in whole if check.role == "performance" and check.status]
    headline = [check for check in whole if check.metric == "psi" or check.role == "performance"]
    run = Run(
        id=next((old.id for old in placement.replaces if old.day == placement.day), None),
        name=ledger.name,
        position=placement.position,
        day=placement.day,
        stalled=placement.stalled,
        start=None if window is None or window.start is None else str(window.start),
        end=None if window is None or window.end is None else str(window.end),
        rows=None if window is None else window.rows,
        fingerprint=report.fingerprint,
        baseline=report.reference_fingerprint,
        status=report.status,
        performance=max(performance, key=lambda each: (SEVERITY[each], each != "OK"), default=None),
        cause=report.diagnosis.cause,
        recorded=datetime.now(UTC).isoformat(timespec="seconds"),
        flags=flags_of(report, threshold),
        judged=[] if placement.stalled else judged_roles(report),
    )
    trend = Trend(*([getattr(row, part) for row in headline] for part in Trend.__struct_fields__))
    detail = Detail(dict(report.windows), [*report.findings], [*report.rows], report.diagnosis)
    for superseded in placement.replaces:
        ledger.remove(superseded)
    ledger.add(run, trend, detail)


def _queue_events(ledger: Ledger, targets: Sequence[Target]) -> None:
    if not targets:
        return
    runs = in_order(ledger.runs())
    detail = cache(ledger.detail)
    for target in targets:
        listener = brought_up_to_date(ledger.listener(target.label), runs, detail)
        ledger.put_listener(target.label, listener)


def _deliver(database: Database, name: str, target: Target) -> str | None:
    """Empty one queue, or say why not. The lock is held, so that two runs do not both send it."""
    with database.writing(name) as connection:
        ledger = Ledger(connection, name)
        listener = ledger.listener(target.label)
        if not listener.pending:
            return None
        listener, failure = target.deliver(name, listener)
        ledger.put_listener(target.label, listener)
        return failure
