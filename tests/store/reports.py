"""Small reports made by hand, and a short way to record them."""

from dataclasses import replace
from datetime import date, timedelta

import msgspec

from driftgauge.core.options import Options
from driftgauge.core.result import Check, Diagnosis, Finding, Onset, Window
from driftgauge.outputs.presentable import Report
from driftgauge.store.history import read_history
from driftgauge.store.recording import record

PSI = {"OK": 0.01, "WATCH": 0.15, "ALERT": 0.61}
AUC = {"OK": 0.8, "ALERT": 0.6, "PENDING": None, "UNKNOWN": None}


def day(week, plus=0):
    return str(date(2024, 1, 7) + timedelta(weeks=week, days=plus))


def report(week, income="OK", *, model=None, others=None, rows=1000, timed=True, key=(), data=None):
    """One week's result. Equal `data` means equal input."""
    findings, checks = [], []
    for subject, status in {"income": income, **(others or {})}.items():
        if status == "BROKEN":
            findings.append(Finding(subject, "all_missing", "BROKEN", "It has no values."))
            continue
        onset = Onset(day(week, -3), day(week, -5), day(week, -2)) if status == "ALERT" else None
        figures = {"baseline": 0.0, "value": PSI[status], "watch": 0.1, "alert": 0.25}
        role = "joint" if subject == "features" else "feature"
        checks.append(
            Check(subject=subject, role=role, metric="psi", status=status, onset=onset, **figures)
        )
    if model:
        checks.append(
            Check(subject="model", role="performance", metric="auc", value=AUC[model], status=model)
        )
    ends = (day(week, -6), day(week)) if timed else (None, None)
    return Report(
        command="compare",
        policy="fixed",
        diagnosis=Diagnosis(cause="none" if income == "OK" else "covariate_shift", response="Act."),
        windows={"current": Window(*ends, rows)},
        findings=findings,
        rows=checks,
        options={"key": list(key)},
        fingerprint=str(data or (week, income, model, others, rows)),
    )


def with_psi(week, value):
    result = report(week, "ALERT", data=(week, value))
    return replace(result, rows=[msgspec.structs.replace(result.rows[0], value=value)])


def unreadable():
    return Report(
        command="compare",
        policy="fixed",
        diagnosis=Diagnosis(cause="broken_feed", response="Repair the feed."),
        findings=[Finding(None, "unreadable", "BROKEN", "There is no file week.parquet.")],
    )


def run(result, store, *notify, **options):
    return record(result, Options(store=store, notify=notify, **options))


def runs(store, *columns):
    return read_history(store).runs.select(*(columns or ("date", "status"))).rows()


def incidents(store):
    return read_history(store).incidents.select("subject", "opened", "resolved").rows()
